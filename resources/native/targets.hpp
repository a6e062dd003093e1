// Describes the framebuffer that the program draws to, reads what is really in it, and makes framebuffers of our own.
#pragma once

#include "gl_state.hpp"

namespace okeditor::detail {

using Size = std::array<GLint, 2>;
using Words = std::vector<uint32_t>; // Pixels: each is one word of bytes, or four words of floats.

// A `Framebuffer` of core/capture/record.py, and what is needed to read it.
struct Target {
  GLuint framebuffer = 0;
  Size size{};
  std::string color, depth, format = "unorm";
  std::array<GLint, 4> bits{};
  GLint depthBits = 0, samples = 0;
  GLenum storage = GL_RGBA8, drawBuffer = GL_NONE;
  bool hasStencil = false;

  size_t pixelCount() const { return static_cast<size_t>(size[0]) * static_cast<size_t>(size[1]); }
  size_t wordsInPixel() const { return format == "float" ? 4 : 1; }
  GLenum pixelType() const { return format == "float" ? GL_FLOAT : GL_UNSIGNED_BYTE; }

  Json json() const {
    Json out;
    out.open('{').field("width", size[0]).field("height", size[1]).field("color", color).field("depth", depth);
    out.field("format", format).field("color_bits", bits[2] > 0 ? bits[2] : bits[0]).field("has_alpha", bits[3] > 0);
    out.field("channels", std::count_if(bits.begin(), bits.begin() + 3, [](GLint each) { return each > 0; }));
    return out.field("depth_bits", depthBits).field("has_stencil", hasStencil).field("samples", samples).close('}');
  }
};

// A framebuffer with renderbuffers. It belongs to one context, so it is deleted by hand while that is current.
struct Offscreen {
  GLuint framebuffer = 0;
  std::array<GLuint, 2> images{};

  Offscreen(const Version &version, Size size, GLenum color, bool hasDepth) {
    Scope scope(version);
    glGenFramebuffers(1, &framebuffer);
    glGenRenderbuffers(2, images.data());
    scope.bindFramebuffers(framebuffer, framebuffer);
    const auto attach = [&](GLenum point, GLuint image, GLenum format) {
      scope.bindRenderbuffer(image);
      glRenderbufferStorage(GL_RENDERBUFFER, format, size[0], size[1]);
      glFramebufferRenderbuffer(GL_FRAMEBUFFER, point, GL_RENDERBUFFER, image);
    };
    attach(GL_COLOR_ATTACHMENT0, images[0], color);
    if (hasDepth) attach(GL_DEPTH_STENCIL_ATTACHMENT, images[1], GL_DEPTH32F_STENCIL8);
    if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) {
      dispose();
      throw std::runtime_error("the driver gives no framebuffer of " + std::to_string(size[0]) + "x" +
                               std::to_string(size[1]));
    }
  }

  // Mesa stores a window upside down. That changes which pixels a texture's derivatives come from, so a stand-in for
  // the window is stored the same way. Other drivers refuse this, and are left as they are.
  void orientAsWindow([[maybe_unused]] const Version &version) const {
#ifndef __APPLE__
    constexpr GLenum FRAMEBUFFER_FLIP_Y_MESA = 0x8BBB;
    Scope scope(version);
    scope.bindFramebuffers(framebuffer, framebuffer);
    if (version.isAtLeast(43, 31)) glFramebufferParameteri(GL_FRAMEBUFFER, FRAMEBUFFER_FLIP_Y_MESA, GL_TRUE);
    takeErrors();
#endif
  }

  void dispose() const {
    glDeleteFramebuffers(1, &framebuffer);
    glDeleteRenderbuffers(2, images.data());
  }
};

inline GLint attachment(GLenum binding, GLenum point, GLenum name) {
  GLint value = 0;
  glGetFramebufferAttachmentParameteriv(binding, point, name, &value);
  return value;
}

// Returns a name that every framebuffer with this image has for it, or an empty one if nothing is attached.
inline std::string imageName(GLenum binding, GLenum point) {
  const GLint type = attachment(binding, point, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE);
  if (type == GL_NONE) return "";
  if (type == GL_FRAMEBUFFER_DEFAULT) return point == GL_DEPTH ? "canvas depth" : "canvas";
  std::string name = std::to_string(attachment(binding, point, GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME));
  if (type == GL_RENDERBUFFER) return name;
  for (const GLenum part : {GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL, GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_CUBE_MAP_FACE,
                            GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER}) {
    name += "," + std::to_string(attachment(binding, point, part));
  }
  return name;
}

// Returns the width, height and internal format of an image of the draw framebuffer.
inline std::array<GLint, 3> imageStorage(Scope &scope, GLenum point) {
  const auto ask = [point](GLenum name) { return attachment(GL_DRAW_FRAMEBUFFER, point, name); };
  const auto image = static_cast<GLuint>(ask(GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME));
  std::array<GLint, 3> found{};
  if (ask(GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == GL_RENDERBUFFER) {
    const std::array<GLenum, 3> names = {GL_RENDERBUFFER_WIDTH, GL_RENDERBUFFER_HEIGHT,
                                         GL_RENDERBUFFER_INTERNAL_FORMAT};
    scope.bindRenderbuffer(image);
    for (size_t at = 0; at < 3; at++) glGetRenderbufferParameteriv(GL_RENDERBUFFER, names[at], &found[at]);
    return found;
  }
  // Before OpenGL 4.5 a texture does not tell its kind. Binding it as another kind is an error, and does nothing.
  constexpr std::array<std::array<GLenum, 2>, 6> KINDS = {
      {{GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D},
       {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY},
       {GL_TEXTURE_2D_MULTISAMPLE, GL_TEXTURE_BINDING_2D_MULTISAMPLE},
       {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP},
       {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D},
       {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE}}};
  const std::array<GLenum, 3> names = {GL_TEXTURE_WIDTH, GL_TEXTURE_HEIGHT, GL_TEXTURE_INTERNAL_FORMAT};
  const GLint level = ask(GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL);
  for (const auto &[kind, binding] : KINDS) {
    const GLuint old = named(binding);
    glBindTexture(kind, image);
    if (takeErrors()) continue;
    const GLenum face = kind == GL_TEXTURE_CUBE_MAP ? GL_TEXTURE_CUBE_MAP_POSITIVE_X : kind;
    for (size_t at = 0; at < 3; at++) glGetTexLevelParameteriv(face, level, names[at], &found[at]);
    glBindTexture(kind, old);
    break;
  }
  return found;
}

// Returns the point at which the first colour output of the shader arrives, or GL_NONE.
inline GLenum colorPoint(const Version &version, const Target &target) {
  if (target.framebuffer != 0 || target.drawBuffer == GL_NONE || version.isEs) return target.drawBuffer;
  return target.drawBuffer == GL_FRONT || target.drawBuffer == GL_FRONT_LEFT ? GL_FRONT_LEFT : GL_BACK_LEFT;
}

inline Target describeTarget(const Version &version, Size windowSize) {
  Scope scope(version);
  takeErrors();
  Target target;
  target.framebuffer = named(GL_DRAW_FRAMEBUFFER_BINDING);
  target.drawBuffer = named(GL_DRAW_BUFFER0);
  target.samples = integer(GL_SAMPLES);
  const bool isWindow = target.framebuffer == 0;
  const GLenum color = colorPoint(version, target), depth = isWindow ? GL_DEPTH : GL_DEPTH_ATTACHMENT;
  const auto ask = [](GLenum point, GLenum name) { return attachment(GL_DRAW_FRAMEBUFFER, point, name); };
  target.color = color != GL_NONE ? imageName(GL_DRAW_FRAMEBUFFER, color) : "";
  target.depth = imageName(GL_DRAW_FRAMEBUFFER, depth);
  target.hasStencil = !imageName(GL_DRAW_FRAMEBUFFER, isWindow ? GL_STENCIL : GL_STENCIL_ATTACHMENT).empty();
  if (!target.depth.empty()) target.depthBits = ask(depth, GL_FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE);
  if (isWindow) {
    target.size = windowSize;
  } else if (!target.color.empty() || !target.depth.empty()) {
    const auto [width, height, storage] = imageStorage(scope, target.color.empty() ? depth : color);
    target.size = {width, height};
    target.storage = static_cast<GLenum>(storage);
  }
  if (!target.color.empty()) {
    for (GLenum at = 0; at < 4; at++) target.bits[at] = ask(color, GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE + at);
    const GLint type = ask(color, GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE);
    const bool isSrgb = ask(color, GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) == GL_SRGB;
    if (isSrgb && (version.isEs || isOn(GL_FRAMEBUFFER_SRGB))) target.format = "srgb";
    if (type == GL_FLOAT) target.format = "float";
    if (type == GL_INT || type == GL_UNSIGNED_INT) target.format = "integer";
  }
  takeErrors();
  return target;
}

// Reads RGBA from the read framebuffer, bottom row first, in the target's own encoding.
inline Words readColors(const Version &version, const Target &target, const Rect &rect) {
  Scope scope(version);
  scope.packTightly();
  if (!version.isEs) scope.enable(GL_FRAMEBUFFER_SRGB, false);
  Words pixels(static_cast<size_t>(rect[2]) * static_cast<size_t>(rect[3]) * target.wordsInPixel());
  glReadPixels(rect[0], rect[1], rect[2], rect[3], GL_RGBA, target.pixelType(), pixels.data());
  return pixels;
}

// Returns the real pixels of a target, top row first.
inline Words snapshot(const Version &version, const Target &target) {
  const auto [width, height] = target.size;
  Scope scope(version);
  scope.bindFramebuffers(target.framebuffer, target.framebuffer);
  scope.later([old = named(GL_READ_BUFFER)] { glReadBuffer(old); });
  glReadBuffer(colorPoint(version, target));
  if (target.framebuffer != 0 && target.samples > 0) {
    const Offscreen resolved(version, target.size, target.storage, false);
    scope.later([resolved] { resolved.dispose(); });
    scope.enable(GL_SCISSOR_TEST, false);
    scope.bindFramebuffers(target.framebuffer, resolved.framebuffer);
    glBlitFramebuffer(0, 0, width, height, 0, 0, width, height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    scope.bindFramebuffers(resolved.framebuffer, resolved.framebuffer);
  }
  const Words upsideDown = readColors(version, target, {0, 0, width, height});
  Words pixels(upsideDown.size());
  const size_t row = static_cast<size_t>(width) * target.wordsInPixel();
  for (size_t start = 0; start < pixels.size(); start += row) {
    std::memcpy(&pixels[start], &upsideDown[pixels.size() - start - row], row * sizeof(uint32_t));
  }
  return pixels;
}

} // namespace okeditor::detail
