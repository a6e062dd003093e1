// Makes the engine's OpenGL calls reach hooks.hpp, with no change to the engine. Each system needs its own way.
//
// - macOS: the game defines the functions. The linker prefers those to the framework's, for the engine's code too.
// - Linux: the same for OpenGL 1.1. GLEW calls all later functions through pointers, which are replaced.
// - Windows: OpenGL 1.1 is called through the import table, whose entries are replaced as GLEW's are.
#pragma once

#include "okinawa_engine.hpp"

#include "hooks.hpp"
#include "link.hpp"

#ifndef _WIN32
#include <dlfcn.h>

// They are weak, so that several files of a game can include this header. A game may call one before the link is on.
#define OKEDITOR_DEFINE(function, parameters, arguments, report)                                                       \
  extern "C" __attribute__((weak)) void function parameters {                                                          \
    auto &real = okeditor::detail::real_##function;                                                                    \
    if (real == nullptr) real = reinterpret_cast<void(*) parameters>(dlsym(RTLD_NEXT, #function));                     \
    okeditor::detail::hook_##function arguments;                                                                       \
  }

OKEDITOR_CALLS_OF_GL_1_1(OKEDITOR_DEFINE)
#ifdef __APPLE__
OKEDITOR_CALLS_OF_GL_4_1(OKEDITOR_DEFINE)
#endif
#endif

namespace okeditor::detail {

// Returns the function that the pointer had.
template <class Pointer, class Hook> Hook replacePointer(Pointer &pointer, Hook hook, Hook known) {
  const auto old = reinterpret_cast<Hook>(pointer);
  if (old == nullptr || old == hook) return known;
  pointer = reinterpret_cast<Pointer>(hook);
  return old;
}

#ifdef _WIN32
template <class Hook> Hook replaceImport(const char *name, Hook hook) {
  void *const real = reinterpret_cast<void *>(GetProcAddress(GetModuleHandleA("opengl32.dll"), name));
  auto *const base = reinterpret_cast<char *>(GetModuleHandleA(nullptr));
  const auto *headers =
      reinterpret_cast<IMAGE_NT_HEADERS *>(base + reinterpret_cast<IMAGE_DOS_HEADER *>(base)->e_lfanew);
  const DWORD imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  for (auto *library = reinterpret_cast<IMAGE_IMPORT_DESCRIPTOR *>(base + imports); library->Name != 0; library++) {
    for (auto **entry = reinterpret_cast<void **>(base + library->FirstThunk); *entry != nullptr; entry++) {
      DWORD protection = 0;
      if (*entry != real || VirtualProtect(entry, sizeof *entry, PAGE_READWRITE, &protection) == 0) continue;
      *entry = reinterpret_cast<void *>(hook);
      VirtualProtect(entry, sizeof *entry, protection, &protection);
    }
  }
  return reinterpret_cast<Hook>(real);
}
#endif

// The engine must have been initialised, since that loads GLEW's pointers.
inline void installHooks() {
#ifdef _WIN32
#define OKEDITOR_REPLACE_IMPORT(function, parameters, arguments, report)                                               \
  real_##function = replaceImport(#function, hook_##function);
  OKEDITOR_CALLS_OF_GL_1_1(OKEDITOR_REPLACE_IMPORT)
#else
  // okeditor preloads its probe into a command in which it has not found this header, such as a script.
  if (void *standDown = dlsym(RTLD_DEFAULT, "okeditorStandDown")) reinterpret_cast<void (*)()>(standDown)();
#endif
#ifndef __APPLE__
#define OKEDITOR_REPLACE_POINTER(function, parameters, arguments, report)                                              \
  real_##function = replacePointer(function, hook_##function, real_##function);
  OKEDITOR_CALLS_OF_GL_4_1(OKEDITOR_REPLACE_POINTER)
#endif
}

} // namespace okeditor::detail
