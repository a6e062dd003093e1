// The calls that only the preloaded probe hears: those from after OpenGL 4.1, and display lists.
#pragma once

#include "hooks.hpp"

namespace okeditor::detail {

// clang-format off
#define OKEDITOR_OTHER_CALLS(X) \
  X(glCallList, (GLuint list), (list), draw(name, issue, unknownVertices(GL_TRIANGLES, 1))) \
  X(glCallLists, (GLsizei count, GLenum type, const void *lists), (count, type, lists), \
    draw(name, issue, unknownVertices(GL_TRIANGLES, 1))) \
  X(glRectf, (GLfloat x0, GLfloat y0, GLfloat x1, GLfloat y1), (x0, y0, x1, y1), \
    draw(name, issue, arrays(GL_TRIANGLE_FAN, 0, 4))) \
  X(glDrawArraysInstancedBaseInstance, (GLenum mode, GLint first, GLsizei count, GLsizei parts, GLuint from), \
    (mode, first, count, parts, from), draw(name, issue, arrays(mode, first, count, parts))) \
  X(glDrawElementsInstancedBaseInstance, \
    (GLenum mode, GLsizei count, GLenum type, const void *at, GLsizei parts, GLuint from), \
    (mode, count, type, at, parts, from), draw(name, issue, elements(mode, count, type, at, parts))) \
  X(glDrawElementsInstancedBaseVertexBaseInstance, \
    (GLenum mode, GLsizei count, GLenum type, const void *at, GLsizei parts, GLint base, GLuint from), \
    (mode, count, type, at, parts, base, from), draw(name, issue, elements(mode, count, type, at, parts, base))) \
  X(glMultiDrawArraysIndirect, (GLenum mode, const void *at, GLsizei parts, GLsizei stride), \
    (mode, at, parts, stride), draw(name, issue, unknownVertices(mode, parts))) \
  X(glMultiDrawElementsIndirect, (GLenum mode, GLenum type, const void *at, GLsizei parts, GLsizei stride), \
    (mode, type, at, parts, stride), draw(name, issue, unknownVertices(mode, parts))) \
  X(glMultiDrawArraysIndirectCount, (GLenum mode, const void *at, GLintptr count, GLsizei parts, GLsizei stride), \
    (mode, at, count, parts, stride), draw(name, issue, unknownVertices(mode, parts))) \
  X(glMultiDrawElementsIndirectCount, \
    (GLenum mode, GLenum type, const void *at, GLintptr count, GLsizei parts, GLsizei stride), \
    (mode, type, at, count, parts, stride), draw(name, issue, unknownVertices(mode, parts))) \
  X(glInvalidateFramebuffer, (GLenum to, GLsizei count, const GLenum *points), (to, count, points), \
    leaveTarget(name, issue)) \
  X(glInvalidateNamedFramebufferData, (GLuint to, GLsizei count, const GLenum *points), (to, count, points), \
    leaveTarget(name, issue)) \
  X(glNamedFramebufferTexture, (GLuint to, GLenum point, GLuint image, GLint level), (to, point, image, level), \
    leaveTarget(name, issue)) \
  X(glNamedFramebufferTextureLayer, (GLuint to, GLenum point, GLuint image, GLint level, GLint layer), \
    (to, point, image, level, layer), leaveTarget(name, issue)) \
  X(glNamedFramebufferDrawBuffers, (GLuint to, GLsizei count, const GLenum *buffers), (to, count, buffers), \
    leaveTarget(name, issue)) \
  X(glClearNamedFramebufferfv, (GLuint to, GLenum buffer, GLint index, const GLfloat *value), \
    (to, buffer, index, value), \
    whileBound(to, to, [&] { told->clear(name, issue, ClearCall::ofFloats(buffer, index, value)); })) \
  X(glClearNamedFramebufferfi, (GLuint to, GLenum buffer, GLint index, GLfloat depth, GLint stencil), \
    (to, buffer, index, depth, stencil), \
    whileBound(to, to, [&] { told->clear(name, issue, ClearCall{{}, depth, stencil}); })) \
  X(glBlitNamedFramebuffer, \
    (GLuint from, GLuint to, GLint x0, GLint y0, GLint x1, GLint y1, GLint u0, GLint v0, GLint u1, GLint v1, \
     GLbitfield mask, GLenum filter), \
    (from, to, x0, y0, x1, y1, u0, v0, u1, v1, mask, filter), \
    whileBound(from, to, [&] { told->copy(name, issue, mask); }))
// clang-format on

OKEDITOR_OTHER_CALLS(OKEDITOR_HOOK)

} // namespace okeditor::detail
