// The probe as a library for LD_PRELOAD, which puts it into any OpenGL program on Linux, over GLX or EGL.
//
// It defines the hooked functions itself, and hands them out in place of the driver's wherever a program looks a
// function up. A frame lasts from the first draw or clear after one swap until the next swap.

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>

#include "preload_calls.hpp"
#include "preload_probe.hpp"

#include <dlfcn.h>

using namespace okeditor::detail;

#define EXPORTED extern "C" __attribute__((visibility("default")))

namespace {

using Lookup = void *(*)(void *, const char *) noexcept; // Without noexcept, a call of it could be no tail call.

// This can be called before the C++ library or a sanitizer has started, so it uses nothing of theirs.
Lookup realDlsym() {
  static Lookup found = nullptr;
  for (const char *version : {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5", "GLIBC_2.0"}) {
    if (found == nullptr) found = reinterpret_cast<Lookup>(dlvsym(RTLD_NEXT, "dlsym", version));
  }
  return found;
}

template <class F> F *realFunction(const char *name) {
  // libGL is linked to this library. It has every function of OpenGL and OpenGL ES, and those of GLX.
  void *library = dlopen(name[0] == 'e' ? "libEGL.so.1" : "libGL.so.1", RTLD_LAZY);
  return reinterpret_cast<F *>(library != nullptr ? realDlsym()(library, name) : nullptr);
}

// Calls a function of GLX or EGL. Their handles are all as wide as a pointer, so their headers are not needed.
#define REAL(type, name)                                                                                               \
  [] {                                                                                                                 \
    static auto *const function = realFunction<type>(name);                                                            \
    return function;                                                                                                   \
  }()

std::atomic<bool> usesEgl = false;

Size currentWindowSize() {
  constexpr int GLX_WIDTH = 0x801D, GLX_HEIGHT = 0x801E, EGL_WIDTH = 0x3057, EGL_HEIGHT = 0x3056, EGL_DRAW = 0x3059;
  Size size{};
  for (size_t axis = 0; axis < 2; axis++) {
    if (usesEgl && REAL(void *(), "eglGetCurrentContext")() != nullptr) {
      void *surface = REAL(void *(int), "eglGetCurrentSurface")(EGL_DRAW);
      if (surface == nullptr) break;
      REAL(unsigned(void *, void *, int, int *), "eglQuerySurface")
      (REAL(void *(), "eglGetCurrentDisplay")(), surface, axis == 0 ? EGL_WIDTH : EGL_HEIGHT, &size[axis]);
    } else if (void *drawable = REAL(void *(), "glXGetCurrentDrawable")()) {
      REAL(void(void *, void *, int, int *), "glXQueryDrawable")
      (REAL(void *(), "glXGetCurrentDisplay")(), drawable, axis == 0 ? GLX_WIDTH : GLX_HEIGHT, &size[axis]);
    }
  }
  return size;
}

ThreadGate &gate() {
  static auto *const made = new ThreadGate(currentWindowSize); // Never deleted: a program may draw while it exits.
  return *made;
}

void *hookOr(const char *name, void *found);

} // namespace

#define DEFINE_FUNCTION(function, parameters, arguments, report)                                                       \
  EXPORTED void function parameters { hook_##function arguments; }
#define FIND_REAL(function, parameters, arguments, report) real_##function = realFunction<void parameters>(#function);
#define LIST_HOOK(function, parameters, arguments, report) {#function, reinterpret_cast<void *>(hook_##function)},
#define ALL_CALLS(X) OKEDITOR_CALLS_OF_GL_1_1(X) OKEDITOR_CALLS_OF_GL_4_1(X) OKEDITOR_OTHER_CALLS(X)

ALL_CALLS(DEFINE_FUNCTION)

// Unlike glBindFramebuffer, this takes a name that the program has made up. Other suffixes change nothing.
EXPORTED void glBindFramebufferEXT(GLenum to, GLuint framebuffer) {
  gate().leaveTarget("", [] {});
  REAL(void(GLenum, GLuint), "glBindFramebufferEXT")(to, framebuffer);
}

EXPORTED void glBegin(GLenum mode) {
  gate().beginImmediate(mode);
  REAL(void(GLenum), "glBegin")(mode);
}

EXPORTED void glEnd() {
  REAL(void(), "glEnd")();
  gate().endImmediate();
}

EXPORTED void glPushDebugGroup(GLenum source, GLuint id, GLsizei length, const GLchar *text) {
  REAL(void(GLenum, GLuint, GLsizei, const GLchar *), "glPushDebugGroup")(source, id, length, text);
  debugGroups.emplace_back(text, length < 0 ? std::strlen(text) : static_cast<size_t>(length));
}

EXPORTED void glPopDebugGroup() {
  REAL(void(), "glPopDebugGroup")();
  if (!debugGroups.empty()) debugGroups.pop_back();
}

EXPORTED void glXSwapBuffers(void *display, void *drawable) {
  gate().swap(drawable);
  REAL(void(void *, void *), "glXSwapBuffers")(display, drawable);
}

EXPORTED unsigned eglSwapBuffers(void *display, void *surface) {
  gate().swap(surface);
  return REAL(unsigned(void *, void *), "eglSwapBuffers")(display, surface);
}

// Damage is only a hint to the compositor, so a plain swap may stand in for this.
EXPORTED unsigned eglSwapBuffersWithDamage(void *display, void *surface, const int * /*rects*/, int /*count*/) {
  return eglSwapBuffers(display, surface);
}

EXPORTED int glXMakeCurrent(void *display, void *drawable, void *context) {
  gate().switchContext();
  return REAL(int(void *, void *, void *), "glXMakeCurrent")(display, drawable, context);
}

EXPORTED int glXMakeContextCurrent(void *display, void *draw, void *read, void *context) {
  gate().switchContext();
  return REAL(int(void *, void *, void *, void *), "glXMakeContextCurrent")(display, draw, read, context);
}

EXPORTED unsigned eglMakeCurrent(void *display, void *draw, void *read, void *context) {
  usesEgl = true;
  gate().switchContext();
  return REAL(unsigned(void *, void *, void *, void *), "eglMakeCurrent")(display, draw, read, context);
}

EXPORTED void *glXGetProcAddress(const char *name) {
  return hookOr(name, REAL(void *(const char *), "glXGetProcAddress")(name));
}

EXPORTED void *glXGetProcAddressARB(const char *name) { return glXGetProcAddress(name); }

EXPORTED void *eglGetProcAddress(const char *name) {
  return hookOr(name, REAL(void *(const char *), "eglGetProcAddress")(name));
}

EXPORTED void *dlsym(void *library, const char *name) noexcept {
  const bool isGl = (name[0] == 'g' && name[1] == 'l') || (name[0] == 'e' && name[1] == 'g' && name[2] == 'l');
  if (isGl && library != RTLD_NEXT && library != RTLD_DEFAULT) return hookOr(name, realDlsym()(library, name));
  // Those two depend on who calls. As a tail call, which -O2 makes of it, this keeps the caller's return address.
  return realDlsym()(library, name);
}

// A game that has okeditor.hpp calls this, and then does the work itself.
EXPORTED void okeditorStandDown() { gate().standDown(); }

namespace {

__attribute__((constructor(101))) void start() {
  firstListener = &gate();
  ALL_CALLS(FIND_REAL)
}

void *hookOr(const char *name, void *found) {
#define LIST(function)                                                                                                 \
  { #function, reinterpret_cast < void *>(function) }
  static const auto *const hooks = new std::map<std::string, void *>{ALL_CALLS(LIST_HOOK) LIST(glBindFramebufferEXT),
                                                                     LIST(glBegin),
                                                                     LIST(glEnd),
                                                                     LIST(glPushDebugGroup),
                                                                     LIST(glPopDebugGroup),
                                                                     LIST(glXSwapBuffers),
                                                                     LIST(eglSwapBuffers),
                                                                     LIST(eglSwapBuffersWithDamage),
                                                                     LIST(glXMakeCurrent),
                                                                     LIST(glXMakeContextCurrent),
                                                                     LIST(eglMakeCurrent),
                                                                     LIST(glXGetProcAddress),
                                                                     LIST(eglGetProcAddress)};
  if (found == nullptr) return nullptr;
  const std::string whole = name, stem = whole.substr(0, whole.size() - std::min<size_t>(whole.size(), 3));
  if (const auto hook = hooks->find(whole); hook != hooks->end()) return hook->second;
  for (const char *suffix : {"ARB", "EXT", "OES", "KHR"}) {
    if (const auto hook = hooks->find(stem); hook != hooks->end() && whole == stem + suffix) return hook->second;
  }
  return found;
}

} // namespace
