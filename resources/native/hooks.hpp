// The OpenGL calls that the probe hears. okinawa_hooks.hpp and preload.cpp each make the program's calls come here.
#pragma once

#include "gl_state.hpp"

#include <optional>

#ifdef _WIN32
#define OKEDITOR_GL_CALL __stdcall
#else
#define OKEDITOR_GL_CALL
#endif

namespace okeditor::detail {

// `parts` counts instances, or the draws of a multi-draw call. A draw without indices has GL_NONE for their type.
// `first` is its first vertex, or with indices the offset in bytes of the first index.
struct DrawCall {
  GLenum mode = GL_TRIANGLES;
  GLsizei vertices = 0, parts = 1;
  GLenum indexType = GL_NONE;
  intptr_t first = 0;
  GLint baseVertex = 0;
};

struct ClearCall {
  std::optional<std::array<GLfloat, 4>> color;
  std::optional<GLfloat> depth;
  std::optional<GLint> stencil;

  static ClearCall ofBits(GLbitfield mask) {
    ClearCall call;
    if ((mask & GL_COLOR_BUFFER_BIT) != 0) call.color = floats<4>(GL_COLOR_CLEAR_VALUE);
    if ((mask & GL_DEPTH_BUFFER_BIT) != 0) call.depth = floats<1>(GL_DEPTH_CLEAR_VALUE)[0];
    if ((mask & GL_STENCIL_BUFFER_BIT) != 0) call.stencil = integer(GL_STENCIL_CLEAR_VALUE);
    return call;
  }
  static ClearCall ofFloats(GLenum buffer, GLint index, const GLfloat *value) {
    if (buffer == GL_DEPTH) return {{}, value[0], {}};
    return index == 0 ? ClearCall{{{value[0], value[1], value[2], value[3]}}, {}, {}} : ClearCall{};
  }
  static ClearCall ofIntegers(GLenum buffer, const GLint *value) {
    return buffer == GL_STENCIL ? ClearCall{{}, {}, value[0]} : ClearCall{};
  }
};

// Each method gets the name of the function without its "gl", and decides whether and when the call is made.
class Listener {
public:
  Listener() = default;
  Listener(const Listener &) = delete;
  Listener &operator=(const Listener &) = delete;
  virtual ~Listener() = default;
  virtual void draw(const char *name, const Issue &issue, const DrawCall &call) = 0;
  virtual void clear(const char * /*name*/, const Issue & /*issue*/, const ClearCall & /*call*/) {}
  virtual void copy(const char * /*name*/, const Issue & /*issue*/, GLbitfield /*mask*/) {}
  // The call changes where draws go, or may drop what has been drawn there.
  virtual void leaveTarget(const char * /*name*/, const Issue &issue) { issue(); }

  // Tells of a call that names its framebuffers, as if they were bound.
  void whileBound(GLuint readFramebuffer, GLuint drawFramebuffer, const std::function<void()> &report) {
    Scope scope(Version::current());
    leaveTarget("", [&] { scope.bindFramebuffers(readFramebuffer, drawFramebuffer); });
    report();
    leaveTarget("", [] {});
  }
};

// Who hears the calls of this thread. While it is nobody, a hook costs one comparison.
inline Listener *firstListener = nullptr;
inline thread_local Listener *listener = firstListener;

// Sets the listener until it goes out of scope. With none, the probe's own calls go unheard.
class Listening {
public:
  explicit Listening(Listener *to) : old(listener) { listener = to; }
  Listening(const Listening &) = delete;
  Listening &operator=(const Listening &) = delete;
  ~Listening() { listener = old; }

private:
  Listener *old;
};

inline DrawCall arrays(GLenum mode, GLint first, GLsizei count, GLsizei parts = 1) {
  return {mode, count, parts, GL_NONE, first, 0};
}
inline DrawCall elements(GLenum mode, GLsizei count, GLenum type, const void *at, GLsizei parts = 1, GLint base = 0) {
  return {mode, count, parts, type, reinterpret_cast<intptr_t>(at), base};
}
inline DrawCall unknownVertices(GLenum mode, GLsizei parts) { return {mode, 0, parts, GL_NONE, 0, 0}; }

// An entry has the function's name, its parameters, those as arguments, and what the listener is told.
// clang-format off
#define OKEDITOR_CALLS_OF_GL_1_1(X) \
  X(glDrawArrays, (GLenum mode, GLint first, GLsizei count), (mode, first, count), \
    draw(name, issue, arrays(mode, first, count))) \
  X(glDrawElements, (GLenum mode, GLsizei count, GLenum type, const void *at), (mode, count, type, at), \
    draw(name, issue, elements(mode, count, type, at))) \
  X(glClear, (GLbitfield mask), (mask), clear(name, issue, ClearCall::ofBits(mask))) \
  X(glDrawBuffer, (GLenum buffer), (buffer), leaveTarget(name, issue))

#define OKEDITOR_CALLS_OF_GL_4_1(X) \
  X(glDrawArraysInstanced, (GLenum mode, GLint first, GLsizei count, GLsizei parts), (mode, first, count, parts), \
    draw(name, issue, arrays(mode, first, count, parts))) \
  X(glDrawElementsInstanced, (GLenum mode, GLsizei count, GLenum type, const void *at, GLsizei parts), \
    (mode, count, type, at, parts), draw(name, issue, elements(mode, count, type, at, parts))) \
  X(glDrawElementsBaseVertex, (GLenum mode, GLsizei count, GLenum type, const void *at, GLint base), \
    (mode, count, type, at, base), draw(name, issue, elements(mode, count, type, at, 1, base))) \
  X(glDrawElementsInstancedBaseVertex, \
    (GLenum mode, GLsizei count, GLenum type, const void *at, GLsizei parts, GLint base), \
    (mode, count, type, at, parts, base), draw(name, issue, elements(mode, count, type, at, parts, base))) \
  X(glDrawRangeElements, (GLenum mode, GLuint low, GLuint high, GLsizei count, GLenum type, const void *at), \
    (mode, low, high, count, type, at), draw(name, issue, elements(mode, count, type, at))) \
  X(glDrawRangeElementsBaseVertex, \
    (GLenum mode, GLuint low, GLuint high, GLsizei count, GLenum type, const void *at, GLint base), \
    (mode, low, high, count, type, at, base), draw(name, issue, elements(mode, count, type, at, 1, base))) \
  X(glMultiDrawArrays, (GLenum mode, const GLint *firsts, const GLsizei *counts, GLsizei parts), \
    (mode, firsts, counts, parts), draw(name, issue, unknownVertices(mode, parts))) \
  X(glMultiDrawElements, (GLenum mode, const GLsizei *counts, GLenum type, const void *const *at, GLsizei parts), \
    (mode, counts, type, at, parts), draw(name, issue, unknownVertices(mode, parts))) \
  X(glMultiDrawElementsBaseVertex, \
    (GLenum mode, const GLsizei *counts, GLenum type, const void *const *at, GLsizei parts, const GLint *bases), \
    (mode, counts, type, at, parts, bases), draw(name, issue, unknownVertices(mode, parts))) \
  X(glDrawArraysIndirect, (GLenum mode, const void *at), (mode, at), draw(name, issue, unknownVertices(mode, 1))) \
  X(glDrawElementsIndirect, (GLenum mode, GLenum type, const void *at), (mode, type, at), \
    draw(name, issue, unknownVertices(mode, 1))) \
  X(glDrawTransformFeedback, (GLenum mode, GLuint id), (mode, id), draw(name, issue, unknownVertices(mode, 1))) \
  X(glClearBufferfv, (GLenum buffer, GLint index, const GLfloat *value), (buffer, index, value), \
    clear(name, issue, ClearCall::ofFloats(buffer, index, value))) \
  X(glClearBufferiv, (GLenum buffer, GLint index, const GLint *value), (buffer, index, value), \
    clear(name, issue, ClearCall::ofIntegers(buffer, value))) \
  X(glClearBufferfi, (GLenum buffer, GLint index, GLfloat depth, GLint stencil), (buffer, index, depth, stencil), \
    clear(name, issue, ClearCall{{}, depth, stencil})) \
  X(glBlitFramebuffer, \
    (GLint x0, GLint y0, GLint x1, GLint y1, GLint u0, GLint v0, GLint u1, GLint v1, GLbitfield mask, GLenum filter), \
    (x0, y0, x1, y1, u0, v0, u1, v1, mask, filter), copy(name, issue, mask)) \
  X(glBindFramebuffer, (GLenum to, GLuint framebuffer), (to, framebuffer), leaveTarget(name, issue)) \
  X(glDeleteFramebuffers, (GLsizei count, const GLuint *framebuffers), (count, framebuffers), \
    leaveTarget(name, issue)) \
  X(glDrawBuffers, (GLsizei count, const GLenum *buffers), (count, buffers), leaveTarget(name, issue)) \
  X(glFramebufferRenderbuffer, (GLenum to, GLenum point, GLenum kind, GLuint image), (to, point, kind, image), \
    leaveTarget(name, issue)) \
  X(glFramebufferTexture, (GLenum to, GLenum point, GLuint image, GLint level), (to, point, image, level), \
    leaveTarget(name, issue)) \
  X(glFramebufferTexture2D, (GLenum to, GLenum point, GLenum kind, GLuint image, GLint level), \
    (to, point, kind, image, level), leaveTarget(name, issue)) \
  X(glFramebufferTextureLayer, (GLenum to, GLenum point, GLuint image, GLint level, GLint layer), \
    (to, point, image, level, layer), leaveTarget(name, issue))
// clang-format on

// Defines real_glName, which points to the driver's function, and hook_glName, which stands in for that.
#define OKEDITOR_HOOK(function, parameters, arguments, report)                                                         \
  inline void(OKEDITOR_GL_CALL * real_##function) parameters = nullptr;                                                \
  inline void OKEDITOR_GL_CALL hook_##function parameters {                                                            \
    Listener *const told = listener;                                                                                   \
    if (told == nullptr) return real_##function arguments;                                                             \
    const Listening nobody(nullptr);                                                                                   \
    const char *const name = &#function[2];                                                                            \
    const auto call = [&] { real_##function arguments; };                                                              \
    const Issue issue = std::ref(call);                                                                                \
    told->report;                                                                                                      \
  }

OKEDITOR_CALLS_OF_GL_1_1(OKEDITOR_HOOK)
OKEDITOR_CALLS_OF_GL_4_1(OKEDITOR_HOOK)

} // namespace okeditor::detail
