// Asks OpenGL for its state, and puts back all that the probe changes. OpenGL's headers must have been included.
#pragma once

#include "message.hpp"

#include <array>
#include <cstring>
#include <functional>

namespace okeditor::detail {

using Rect = std::array<GLint, 4>;   // Left, bottom, width and height.
using Issue = std::function<void()>; // Makes a call of the program's, as often as is needed.

template <size_t N> std::array<GLint, N> integers(GLenum name) {
  std::array<GLint, N> values{};
  glGetIntegerv(name, values.data());
  return values;
}
inline GLint integer(GLenum name) { return integers<1>(name)[0]; }
inline GLuint named(GLenum name) { return static_cast<GLuint>(integer(name)); } // An enumerant or an object.
template <size_t N> std::array<GLfloat, N> floats(GLenum name) {
  std::array<GLfloat, N> values{};
  glGetFloatv(name, values.data());
  return values;
}
inline std::array<bool, 3> colorMask() {
  const auto mask = integers<4>(GL_COLOR_WRITEMASK);
  return {mask[0] != 0, mask[1] != 0, mask[2] != 0};
}
inline bool isOn(GLenum capability) { return glIsEnabled(capability) == GL_TRUE; }
inline void turn(GLenum capability, bool on) { on ? glEnable(capability) : glDisable(capability); }
inline std::string glText(GLenum name) {
  const GLubyte *text = glGetString(name);
  return text != nullptr ? reinterpret_cast<const char *>(text) : "";
}
// Returns whether there was one. A lost context reports its error for ever.
inline bool takeErrors() {
  int count = 0;
  while (count < 16 && glGetError() != GL_NO_ERROR) count++;
  return count > 0;
}

struct Version {
  bool isEs = false;
  int major = 0, minor = 0;

  static Version current() {
    const std::string text = glText(GL_VERSION);
    const size_t dot = text.find('.');
    if (dot == std::string::npos || dot == 0) return {};
    return {text.rfind("OpenGL ES", 0) == 0, text[dot - 1] - '0', text[dot + 1] - '0'};
  }
  // Takes versions such as 43: that of desktop OpenGL, and that of OpenGL ES.
  bool isAtLeast(int desktop, int es) const { return major * 10 + minor >= (isEs ? es : desktop); }
  bool hasDebugging() const { return isAtLeast(43, 32); }
  std::string title() const {
    return (isEs ? "OpenGL ES " : "OpenGL ") + std::to_string(major) + "." + std::to_string(minor);
  }
};

// Each change that is made through it is taken back, last first, when it goes out of scope.
class Scope {
public:
  const Version version;

  explicit Scope(const Version &of) : version(of) {
    constexpr GLenum DEBUG_OUTPUT = 0x92E0;                  // macOS has no name for it.
    if (version.hasDebugging()) enable(DEBUG_OUTPUT, false); // A program's callback may stop at an error of ours.
  }
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope() {
    for (auto each = undos.rbegin(); each != undos.rend(); ++each) (*each)();
  }

  void later(std::function<void()> undo) { undos.push_back(std::move(undo)); }

  void enable(GLenum capability, bool on) {
    if (isOn(capability) == on) return;
    turn(capability, on);
    later([=] { turn(capability, !on); });
  }

  void bindFramebuffers(GLuint read, GLuint draw) {
    later([oldRead = named(GL_READ_FRAMEBUFFER_BINDING), oldDraw = named(GL_DRAW_FRAMEBUFFER_BINDING)] {
      glBindFramebuffer(GL_READ_FRAMEBUFFER, oldRead);
      glBindFramebuffer(GL_DRAW_FRAMEBUFFER, oldDraw);
    });
    glBindFramebuffer(GL_READ_FRAMEBUFFER, read);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, draw);
  }

  void bindRenderbuffer(GLuint renderbuffer) {
    later([old = named(GL_RENDERBUFFER_BINDING)] { glBindRenderbuffer(GL_RENDERBUFFER, old); });
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
  }

  // Pixels are then read into memory, row after row without gaps.
  void packTightly() {
    later([old = named(GL_PIXEL_PACK_BUFFER_BINDING)] { glBindBuffer(GL_PIXEL_PACK_BUFFER, old); });
    glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    for (const GLenum name : {GL_PACK_ALIGNMENT, GL_PACK_ROW_LENGTH, GL_PACK_SKIP_PIXELS, GL_PACK_SKIP_ROWS}) {
      later([name, old = integer(name)] { glPixelStorei(name, old); });
      glPixelStorei(name, name == GL_PACK_ALIGNMENT ? 1 : 0);
    }
  }

  void scissor(const Rect &rect) {
    enable(GL_SCISSOR_TEST, true);
    later([old = integers<4>(GL_SCISSOR_BOX)] { glScissor(old[0], old[1], old[2], old[3]); });
    glScissor(rect[0], rect[1], rect[2], rect[3]);
  }

  // The first colour attachment gets the shader's colour as it is, or with `blacken` zero in its place.
  // The blending of other attachments cannot be asked for in one go, so it is left alone where it can differ.
  void writeColor(bool blacken) {
    const bool isIndexed = version.isAtLeast(40, 32), blends = isOn(GL_BLEND);
    const auto mask = integers<4>(GL_COLOR_WRITEMASK);
    const auto setOutput = [hasIndex = version.isAtLeast(30, 32)](bool blend, const std::array<GLint, 4> &on) {
      if (hasIndex) {
        blend ? glEnablei(GL_BLEND, 0) : glDisablei(GL_BLEND, 0);
        glColorMaski(0, on[0] != 0, on[1] != 0, on[2] != 0, on[3] != 0);
      } else {
        turn(GL_BLEND, blend);
        glColorMask(on[0] != 0, on[1] != 0, on[2] != 0, on[3] != 0);
      }
    };
    later([=] { setOutput(blends, mask); });
    setOutput(blacken, {1, 1, 1, 1});
    if (!blacken) return;
    const auto setBlend = [isIndexed](const std::array<GLenum, 6> &to) {
      isIndexed ? glBlendFuncSeparatei(0, to[0], to[1], to[2], to[3]) : glBlendFuncSeparate(to[0], to[1], to[2], to[3]);
      isIndexed ? glBlendEquationSeparatei(0, to[4], to[5]) : glBlendEquationSeparate(to[4], to[5]);
    };
    const std::array<GLenum, 6> old = {named(GL_BLEND_SRC_RGB),      named(GL_BLEND_DST_RGB),
                                       named(GL_BLEND_SRC_ALPHA),    named(GL_BLEND_DST_ALPHA),
                                       named(GL_BLEND_EQUATION_RGB), named(GL_BLEND_EQUATION_ALPHA)};
    later([=] { setBlend(old); });
    setBlend({GL_ZERO, GL_ZERO, GL_ZERO, GL_ZERO, GL_FUNC_ADD, GL_FUNC_ADD});
  }

  void writeDepth(GLenum func) {
    enable(GL_DEPTH_TEST, true);
    later([old = named(GL_DEPTH_FUNC), writes = integer(GL_DEPTH_WRITEMASK) != 0] {
      glDepthFunc(old);
      glDepthMask(writes);
    });
    glDepthFunc(func);
    glDepthMask(GL_TRUE);
  }

  // Every fragment then adds one to the stencil. The caller sets the stencil's function.
  void countInStencil() {
    enable(GL_STENCIL_TEST, true);
    for (const GLenum face : {GL_FRONT, GL_BACK}) {
      later([face, old = stencilSide(face)] {
        glStencilFuncSeparate(face, old[0], static_cast<GLint>(old[1]), old[2]);
        glStencilOpSeparate(face, old[3], old[4], old[5]);
        glStencilMaskSeparate(face, old[6]);
      });
    }
    glStencilOp(GL_INCR, GL_INCR, GL_INCR);
    glStencilMask(255);
  }

  // The function, reference and mask, the three operations, and the write mask.
  static std::array<GLuint, 7> stencilSide(GLenum face) {
    const auto of = [face](GLenum front, GLenum back) { return named(face == GL_FRONT ? front : back); };
    return {of(GL_STENCIL_FUNC, GL_STENCIL_BACK_FUNC),
            of(GL_STENCIL_REF, GL_STENCIL_BACK_REF),
            of(GL_STENCIL_VALUE_MASK, GL_STENCIL_BACK_VALUE_MASK) & 255,
            of(GL_STENCIL_FAIL, GL_STENCIL_BACK_FAIL),
            of(GL_STENCIL_PASS_DEPTH_FAIL, GL_STENCIL_BACK_PASS_DEPTH_FAIL),
            of(GL_STENCIL_PASS_DEPTH_PASS, GL_STENCIL_BACK_PASS_DEPTH_PASS),
            of(GL_STENCIL_WRITEMASK, GL_STENCIL_BACK_WRITEMASK) & 255};
  }

private:
  std::vector<std::function<void()>> undos;
};

// Returns a `State` of core/capture/record.py. A copy between framebuffers is subject to none of the tests.
inline Json describeState(bool isCopy = false) {
  Json state;
  const auto isUsed = [&](const char *name, GLenum capability) {
    state.key(name);
    if (isCopy || !isOn(capability)) state.raw("null");
    return !isCopy && isOn(capability);
  };
  state.open('{');
  if (isUsed("blend", GL_BLEND)) {
    state.add(std::array{named(GL_BLEND_SRC_RGB), named(GL_BLEND_DST_RGB), named(GL_BLEND_EQUATION_RGB)});
    state.field("blend_color", floats<4>(GL_BLEND_COLOR));
  }
  if (isUsed("depth_func", GL_DEPTH_TEST)) state.add(named(GL_DEPTH_FUNC));
  if (isUsed("cull", GL_CULL_FACE)) state.add(named(GL_CULL_FACE_MODE));
  if (isUsed("stencil", GL_STENCIL_TEST))
    state.add(std::array{Scope::stencilSide(GL_FRONT), Scope::stencilSide(GL_BACK)});
  if (isOn(GL_POLYGON_OFFSET_FILL)) {
    state.field("polygon_offset",
                std::array{floats<1>(GL_POLYGON_OFFSET_FACTOR)[0], floats<1>(GL_POLYGON_OFFSET_UNITS)[0]});
  }
  state.field("depth_write", !isCopy && integer(GL_DEPTH_WRITEMASK) != 0);
  state.field("clockwise", named(GL_FRONT_FACE) == GL_CW).field("color_mask", colorMask());
  return state.field("alpha_to_coverage", isOn(GL_SAMPLE_ALPHA_TO_COVERAGE)).close('}');
}

} // namespace okeditor::detail
