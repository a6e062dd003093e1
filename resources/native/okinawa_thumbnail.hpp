// A picture of one subtree, made by the game's own draw() with its own shaders.
#pragma once

#include "okinawa_draws.hpp"

namespace okeditor::detail {

struct Box {
  glm::vec3 low{3e38F}, high{-3e38F};

  // Grows by the vertices of the draw that is about to be made.
  void addDraw() {
    const Attribute positions = Attribute::at(0, 3);
    if (positions.buffer == 0) return;
    const Words words = readBuffer(positions.buffer);
    const glm::mat4 model = glm::make_mat4(uniform<16>("model").data());
    for (size_t at = positions.offset; at + 3 <= words.size(); at += positions.stride) {
      std::array<float, 3> local{};
      std::memcpy(local.data(), &words[at], sizeof local);
      const glm::vec3 point(model * glm::vec4(local[0], local[1], local[2], 1));
      low = glm::min(low, point);
      high = glm::max(high, point);
    }
  }
};

inline void setMatrix(Scope &scope, const char *name, const glm::mat4 &matrix) {
  const GLint location = glGetUniformLocation(named(GL_CURRENT_PROGRAM), name);
  scope.later([location, old = uniform<16>(name)] { glUniformMatrix4fv(location, 1, GL_FALSE, old.data()); });
  glUniformMatrix4fv(location, 1, GL_FALSE, glm::value_ptr(matrix));
}

// Returns RGBA with the top row first, or nothing if the subtree draws nothing. It needs the world pass's state.
// The subtree is seen from where the camera is, so that billboards and one-sided faces show as they do in the game.
inline Words thumbnail(const SceneMirror &mirror, const SceneMirror::Entry &top, Size size,
                       std::array<GLfloat, 4> background) {
  constexpr float FIELD_OF_VIEW = 0.5F;
  Box box;
  const long first = &top - mirror.entries.data();
  for (const auto *each = &top; each != mirror.entries.data() + mirror.entries.size(); each++) {
    if (each != &top && each->parent < first) break;
    SceneMirror::Entry asked = *each;
    asked.isAsked = asked.shouldDraw = true; // No ancestor has a say in a subtree's own draw().
    DryRun::of(asked, false, [&](const DrawCall &) { box.addDraw(); });
  }
  const glm::vec3 centre = (box.low + box.high) / 2.0F;
  const float radius = box.low.x <= box.high.x ? glm::length(box.high - box.low) / 2 : 0;
  if (!(radius > 0)) return {};
  const glm::mat4 camera = glm::inverse(OkCore::getCamera()->getView());
  const glm::vec3 toEye = glm::vec3(camera[3]) - centre, up(camera[1]);
  const bool isAside = glm::length(glm::cross(toEye, up)) > radius / 2;
  const glm::vec3 back = isAside ? glm::normalize(toEye) : glm::vec3(camera[2]);
  const float distance = radius / std::sin(FIELD_OF_VIEW / 2),
              aspect = static_cast<float>(size[0]) / static_cast<float>(size[1]);

  const Version version = Version::current();
  const Offscreen picture(version, size, GL_RGBA8, true);
  Scope scope(version);
  scope.later([picture] { picture.dispose(); });
  scope.bindFramebuffers(picture.framebuffer, picture.framebuffer);
  scope.later([old = integers<4>(GL_VIEWPORT)] { glViewport(old[0], old[1], old[2], old[3]); });
  glViewport(0, 0, size[0], size[1]);
  scope.enable(GL_SCISSOR_TEST, false);
  scope.writeDepth(named(GL_DEPTH_FUNC));
  glClearBufferfv(GL_COLOR, 0, background.data());
  glClearBufferfi(GL_DEPTH_STENCIL, 0, 1, 0);
  stopCulling(scope);
  setMatrix(scope, "view", glm::lookAt(centre + back * distance, centre, up));
  setMatrix(scope, "projection",
            glm::perspective(FIELD_OF_VIEW, aspect, distance - radius * 1.5F, distance + radius * 1.5F));
  top.object->draw();
  Target target;
  target.framebuffer = picture.framebuffer;
  target.size = size;
  target.drawBuffer = GL_COLOR_ATTACHMENT0;
  return snapshot(version, target);
}

} // namespace okeditor::detail
