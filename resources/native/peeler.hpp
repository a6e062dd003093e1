// Takes the fragments of each draw, by issuing it again into framebuffers of ours with the program's own shaders.
//
// The first replay only finds the rectangle that the draw covers, so that no more than that has to be read back. In
// the others the stencil counts each pixel's fragments, and replay k keeps only the k-th.
#pragma once

#include "targets.hpp"

namespace okeditor::detail {

// Framebuffers for targets of one size and format, and the fragments that have been taken since the last `flush`.
class Peeler {
public:
  Peeler(const Version &of, const Target &like)
      : version(of), target(like), coverage(of, like.size, GL_R8, false), layer(of, like.size, colorFormat(like), true),
        covered(like.pixelCount()), lists(like.pixelCount()) {
    if (like.framebuffer != 0) return;
    coverage.orientAsWindow(version);
    layer.orientAsWindow(version);
  }

  void dispose() const {
    coverage.dispose();
    layer.dispose();
  }

  // `draw` is its number in the frame.
  void take(uint32_t draw, const Issue &issue) {
    const Rect rect = boundsOf(issue);
    if (rect[2] <= 0) return;
    const Effect effect = currentEffect();
    Scope scope(version);
    scope.bindFramebuffers(layer.framebuffer, layer.framebuffer);
    scope.packTightly();
    scope.enable(GL_DITHER, false);
    scope.writeColor(false);
    scope.writeDepth(GL_ALWAYS);
    scope.countInStencil();
    std::vector<DepthAndCount> depths(static_cast<size_t>(rect[2]) * static_cast<size_t>(rect[3]));
    for (uint32_t number = 0, most = 1; number < std::min(most, MAX_LAYERS); number++) {
      clearStencil(rect);
      glStencilFunc(GL_EQUAL, static_cast<GLint>(number), 255);
      issue();
      glReadPixels(rect[0], rect[1], rect[2], rect[3], GL_DEPTH_STENCIL, GL_FLOAT_32_UNSIGNED_INT_24_8_REV,
                   depths.data());
      most = gather(draw, number, effect, rect, depths.data(), readColors(version, target, rect).data());
    }
  }

  // Writes the fragments as `Layer` steps of core/capture/record.py: layer k has the k-th fragment of each pixel.
  void flush(Json &steps, Data &data) {
    if (fragments.empty()) return;
    Words pixels, tooDeep, current; // `current` has, for each of `pixels`, its fragment in this layer.
    for (uint32_t pixel = 0; pixel < lists.size(); pixel++) {
      if (lists[pixel].count == 0) continue;
      if (lists[pixel].isTooDeep) tooDeep.push_back(pixel);
      pixels.push_back(pixel);
      current.push_back(lists[pixel].first);
    }
    const size_t words = target.wordsInPixel();
    while (!pixels.empty()) {
      Words draws(pixels.size()), layerColors(pixels.size() * words);
      std::vector<float> depths(pixels.size());
      steps.open('{').field("type", "layer").field("pixels", data.add(pixels));
      size_t kept = 0;
      for (size_t at = 0; at < pixels.size(); at++) {
        const Fragment &fragment = fragments[current[at]];
        draws[at] = fragment.draw;
        depths[at] = fragment.depth;
        std::memcpy(&layerColors[at * words], &colors[current[at] * words], words * sizeof(uint32_t));
        if (fragment.next == 0) continue;
        pixels[kept] = pixels[at];
        current[kept++] = fragment.next;
      }
      steps.field("draws", data.add(draws)).field("depths", data.add(depths));
      steps.field("colors", data.add(layerColors)).close('}');
      pixels.resize(kept);
    }
    if (!tooDeep.empty()) steps.open('{').field("type", "too deep").field("pixels", data.add(tooDeep)).close('}');
    lists.assign(lists.size(), {});
    fragments.clear();
    colors.clear();
  }

private:
  // The stencil has 8 bits, and stops counting at 255.
  static constexpr uint32_t MAX_LAYERS = 254;
  // Opaque fragments that are hidden matter to no order. They are kept up to this depth, to show and for z-fighting.
  static constexpr uint32_t HIDDEN_LAYERS = 12;

  struct DepthAndCount {
    float depth;
    uint32_t count; // In its lowest byte.
  };
  struct Fragment {
    uint32_t draw;
    float depth;
    uint32_t next; // The same pixel's next fragment, or 0.
  };
  // The fragments of one pixel. `isHidden` keeps the two depths.
  struct List {
    uint32_t first = 0, last = 0, count = 0;
    float least = 1, greatest = 0;
    bool isTooDeep = false;
  };
  // What a draw does to the depth buffer: nothing, lower it, raise it, or anything.
  enum class Effect { NONE, LOWERS, RAISES, ANY };

  Version version;
  Target target;
  Offscreen coverage, layer;
  std::vector<unsigned char> covered;
  std::vector<List> lists;
  std::vector<Fragment> fragments;
  Words colors;

  static GLenum colorFormat(const Target &like) {
    if (like.format == "float") return GL_RGBA32F;
    return like.format == "srgb" ? GL_SRGB8_ALPHA8 : GL_RGBA8;
  }

  static Effect currentEffect() {
    if (!isOn(GL_DEPTH_TEST) || integer(GL_DEPTH_WRITEMASK) == 0) return Effect::NONE;
    if (isOn(GL_BLEND) || isOn(GL_STENCIL_TEST) || isOn(GL_SAMPLE_ALPHA_TO_COVERAGE)) return Effect::ANY;
    const GLenum func = named(GL_DEPTH_FUNC);
    if (func == GL_LESS || func == GL_LEQUAL) return Effect::LOWERS;
    return func == GL_GREATER || func == GL_GEQUAL ? Effect::RAISES : Effect::ANY;
  }

  Rect boundsOf(const Issue &issue) {
    const auto [width, height] = target.size;
    Scope scope(version);
    scope.bindFramebuffers(coverage.framebuffer, coverage.framebuffer);
    scope.packTightly();
    scope.writeColor(true);
    {
      Scope clearing(version);
      clearing.enable(GL_SCISSOR_TEST, false);
      const std::array<GLfloat, 4> white = {1, 1, 1, 1};
      glClearBufferfv(GL_COLOR, 0, white.data());
    }
    issue();
    glReadPixels(0, 0, width, height, GL_RED, GL_UNSIGNED_BYTE, covered.data());

    GLint left = width, right = 0, bottom = height, top = 0;
    for (GLint y = 0; y < height; y++) {
      const unsigned char *row = covered.data() + static_cast<size_t>(y) * static_cast<size_t>(width);
      const auto *first = static_cast<const unsigned char *>(std::memchr(row, 0, static_cast<size_t>(width)));
      if (first == nullptr) continue;
      GLint end = width;
      while (end > right && row[end - 1] != 0) end--;
      left = std::min(left, static_cast<GLint>(first - row));
      right = end;
      bottom = std::min(bottom, y);
      top = y + 1;
    }
    return {left, bottom, right - left, top - bottom};
  }

  void clearStencil(const Rect &rect) const {
    Scope scope(version);
    scope.scissor(rect);
    const GLint zero = 0;
    glClearBufferiv(GL_STENCIL, 0, &zero);
  }

  // Adds the fragments of replay `number` to their pixels' lists. Returns the most that the draw has in any pixel.
  uint32_t gather(uint32_t draw, uint32_t number, Effect effect, const Rect &rect, const DepthAndCount *read,
                  const uint32_t *color) {
    const size_t words = target.wordsInPixel();
    const GLint width = rect[2];
    uint32_t most = 0;
    for (GLint y = rect[1]; y < rect[1] + rect[3]; y++) {
      // Pixels count from the top left as they are sent, and from the bottom left in OpenGL.
      List *list = lists.data() + static_cast<ptrdiff_t>(target.size[1] - 1 - y) * target.size[0] + rect[0];
      for (GLint x = 0; x < width; x++, list++, read++, color += words) {
        const uint32_t count = read->count & 255;
        if (count <= number) continue;
        if (count > most) most = count;
        if (count > MAX_LAYERS) list->isTooDeep = true;
        const float depth = std::fmin(std::fmax(read->depth, 0.0F), 1.0F);
        if (isHidden(*list, depth, effect) && list->count >= HIDDEN_LAYERS) continue;
        const auto index = static_cast<uint32_t>(fragments.size());
        (list->count++ == 0 ? list->first : fragments[list->last].next) = index;
        list->last = index;
        fragments.push_back({draw, depth, 0});
        for (size_t word = 0; word < words; word++) colors.push_back(color[word]);
      }
    }
    if (fragments.size() * (words + 3) * sizeof(uint32_t) > MAX_DATA_BYTES) {
      throw std::runtime_error("its fragments take over 1024 MB: try a smaller window");
    }
    return most;
  }

  // Follows what the fragments so far say of the depth buffer: it is at most `least`, and at least `greatest`.
  static bool isHidden(List &list, float depth, Effect effect) {
    if (effect == Effect::NONE) return false;
    if ((effect == Effect::LOWERS && depth > list.least) || (effect == Effect::RAISES && depth < list.greatest))
      return true;
    list.least = effect == Effect::LOWERS ? depth : 1;
    list.greatest = effect == Effect::RAISES ? depth : 0;
    return false;
  }
};

} // namespace okeditor::detail
