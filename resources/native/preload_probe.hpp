// The probe of a program that knows nothing of it, and that may draw on several threads and to several windows.
#pragma once

#include "probe.hpp"

#include <atomic>
#include <cerrno>
#include <mutex>
#include <thread>
#include <utility>

namespace okeditor::detail {

// The KHR_debug groups that are open on this thread, outermost first.
inline thread_local std::vector<std::string> debugGroups;

inline std::atomic<long> drawsOfOtherThreads = 0;

class PreloadedProbe final : public Probe {
public:
  explicit PreloadedProbe(Size (*sizeOfWindow)()) : Probe(program_invocation_short_name), currentSize(sizeOfWindow) {}

  bool isInRecordedFrame() const { return recorder != nullptr; }

  void enterFrame() {
    if (std::exchange(isInFrame, true)) return;
    beginFrame();
    drawsOfOtherThreads = 0;
    if (!recorder) return;
    const Scope scope(Version::current());
    // Only a context that has display lists answers this without an error.
    takeErrors();
    integer(GL_LIST_INDEX);
    hasLists = !takeErrors();
  }

  void swap(void *window) {
    if (lastWindow != nullptr && window != lastWindow) lastOtherWindow = now();
    lastWindow = window;
    if (std::exchange(isInFrame, false)) endFrame();
  }

  void switchContext() {
    if (recorder) recorder->leaveContext();
  }

  // Whether a call now goes into a display list, and is not carried out.
  bool isCompiling() const { return recorder && hasLists && integer(GL_LIST_INDEX) != 0; }

  void draw(const char *name, const Issue &issue, const DrawCall &call) override {
    isCompiling() ? issue() : Probe::draw(name, issue, call);
  }

  // What is drawn between glBegin and glEnd is compiled into a display list, which can be issued again.
  void beginImmediate(GLenum mode) {
    if (isCompiling()) return;
    if (!recorder) return Probe::draw("Begin", [] {}, {});
    immediate = {glGenLists(1), mode};
    glNewList(immediate.first, GL_COMPILE);
  }

  void endImmediate() {
    const auto [list, mode] = std::exchange(immediate, {});
    if (list == 0) return;
    glEndList();
    draw(
        "Begin", [list = list] { glCallList(list); }, unknownVertices(mode, 1));
    glDeleteLists(list, 1);
  }

  // A display list may move the matrix or set a colour.
  Issue repeatable(const char *name, const Issue &issue) override {
    if (std::strncmp(name, "CallList", 8) != 0 && std::strcmp(name, "Begin") != 0) return issue;
    return [issue] {
      glPushAttrib(GL_ALL_ATTRIB_BITS);
      glPushMatrix();
      issue();
      glPopMatrix();
      glPopAttrib();
    };
  }

  Size windowSize() override { return currentSize(); }

  std::string programName(GLuint program) override {
    std::array<GLchar, 200> label{};
    if (program != 0 && Version::current().hasDebugging()) {
      glGetObjectLabel(GL_PROGRAM, program, label.size(), nullptr, label.data());
    }
    return program == 0 ? "fixed function" : label.data();
  }

  void labelDraw(Json &draw, bool isShadow) override {
    if (isShadow) draw.field("role", "shadow");
    if (!debugGroups.empty()) draw.field("groups", debugGroups);
  }

  void finishRecord(Json &record) override {
    record.open("scene", '{').field("engine", "").close('}').open("doubts", '[');
    if (drawsOfOtherThreads > 0) record.add("another thread drew during this frame, and its draws were not captured");
    if (now() - lastOtherWindow < 1) record.add("the program draws to several windows, and this is only one of them");
    record.close(']');
  }

private:
  Size (*currentSize)();
  bool isInFrame = false, hasLists = false;
  void *lastWindow = nullptr;
  double lastOtherWindow = -HUGE_VAL;
  std::pair<GLuint, GLenum> immediate{}; // The list that is being compiled for glBegin, and its mode.
};

// Lets the calls of one thread through to the probe: the thread that swapped last. The link opens with the first draw,
// so a process that draws nothing, such as a launcher, has none.
class ThreadGate final : public Listener {
public:
  explicit ThreadGate(Size (*sizeOfWindow)()) : currentSize(sizeOfWindow) {}

  void draw(const char *name, const Issue &issue, const DrawCall &call) override {
    if (inFrame([&] { probe->draw(name, issue, call); })) return;
    drawsOfOtherThreads++;
    issue();
  }
  void clear(const char *name, const Issue &issue, const ClearCall &call) override {
    if (!inFrame([&] { probe->clear(name, issue, call); })) issue();
  }
  void copy(const char *name, const Issue &issue, GLbitfield mask) override {
    if (!inFrame([&] { probe->copy(name, issue, mask); })) issue();
  }
  void leaveTarget(const char *name, const Issue &issue) override {
    if (!ifOwner([&] { probe->leaveTarget(name, issue); })) issue();
  }
  void beginImmediate(GLenum mode) {
    inFrame([&] { probe->beginImmediate(mode); });
  }
  void endImmediate() {
    ifOwner([&] { probe->endImmediate(); });
  }
  void switchContext() {
    ifOwner([&] { probe->switchContext(); });
  }

  void swap(void *window) {
    if (!isOff && owner != std::this_thread::get_id()) {
      const std::lock_guard<std::mutex> lock(mutex);
      if (probe != nullptr && !probe->isInRecordedFrame()) owner = std::this_thread::get_id();
    }
    ifOwner([&] { probe->swap(window); });
  }

  void standDown() {
    const std::lock_guard<std::mutex> lock(mutex);
    isOff = true;
    owner = std::thread::id();
    probe.reset();
  }

private:
  Size (*currentSize)();
  std::unique_ptr<PreloadedProbe> probe;
  std::mutex mutex;
  std::atomic<std::thread::id> owner{};
  std::atomic<bool> isOff = false;

  template <class Work> bool ifOwner(const Work &work) {
    // A driver may call a hooked function from inside another.
    static thread_local bool isInside = false;
    if (isInside || owner != std::this_thread::get_id()) return false;
    const std::lock_guard<std::mutex> lock(mutex);
    if (owner != std::this_thread::get_id()) return false;
    const Listening nobody(nullptr);
    isInside = true;
    work();
    isInside = false;
    return true;
  }

  template <class Work> bool inFrame(const Work &work) {
    if (!isOff && owner == std::thread::id()) {
      const std::lock_guard<std::mutex> lock(mutex);
      if (probe == nullptr) {
        probe = std::make_unique<PreloadedProbe>(currentSize);
        owner = std::this_thread::get_id();
      }
    }
    return ifOwner([&] {
      probe->enterFrame();
      work();
    });
  }
};

} // namespace okeditor::detail
