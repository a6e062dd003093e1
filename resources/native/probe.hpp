// Counts the program's frames, records one when asked, and answers core/native/session.py.
#pragma once

#include "recorder.hpp"

#include <memory>
#include <sstream>

namespace okeditor::detail {

// A host calls `beginFrame` and `endFrame`, and makes this the listener in between.
class Probe : public Listener, public Host {
public:
  explicit Probe(const std::string &title) : link(title) {}

  void draw(const char *name, const Issue &issue, const DrawCall &call) override {
    draws++;
    isRecording() ? recorder->draw(name, issue, call) : issue();
  }
  void clear(const char *name, const Issue &issue, const ClearCall &call) override {
    isRecording() ? recorder->clear(name, issue, call) : issue();
  }
  void copy(const char *name, const Issue &issue, GLbitfield mask) override {
    draws++;
    isRecording() ? recorder->copy(name, issue, mask) : issue();
  }
  void leaveTarget(const char *name, const Issue &issue) override {
    isRecording() ? recorder->leaveTarget(name, issue) : issue();
  }

protected:
  Link link;
  std::unique_ptr<Recorder> recorder;
  long keyPresses = 0;

  virtual bool isRecording() { return recorder != nullptr; }
  virtual bool hasScene() { return false; }
  // Answers a request of the host's own. It may leave it for a later point of the frame, and then returns false.
  virtual bool obey(const std::string & /*command*/, std::istream & /*arguments*/) {
    throw std::runtime_error("the program has no scene that okeditor knows");
  }

  void beginFrame() {
    const Listening nobody(nullptr);
    draws = 0;
    // `okeditor capture` lets the program draw one frame at a time, so that it can take a frame by its number.
    const double giveUp = now() + PACING_SECONDS;
    while (isPaced && serve(1) && awaited.empty()) {
      if (link.isAttached()) wasAttached = true;
      isPaced = link.isAttached() || (!wasAttached && now() < giveUp);
    }
    if (!isPaced) serve(0);
    if (awaited == "capture") recorder = std::make_unique<Recorder>(*this);
  }

  void endFrame() {
    const Listening nobody(nullptr);
    if (draws > 0) frames++;
    mostDraws = std::max(mostDraws, draws);
    if (recorder) recorder->leaveContext();
    const std::string request = !awaited.empty() && link.request() == awaited ? awaited : ""; // okeditor may have gone.
    try {
      if (request == "next") answerStatus();
      if (request == "capture" && recorder) {
        if (!recorder->failure.empty()) throw std::runtime_error(recorder->failure);
        if (recorder->drawCount() > 0) link.answer(recorder->record(frames), recorder->data);
      }
    } catch (const std::exception &error) {
      link.refuse(error.what());
    }
    recorder.reset();
    awaited.clear();
    if (isPaced) link.finishSending();
  }

  // Answers the next request. Returns false if there is one that has to wait until later in the frame.
  bool serve(int waitMilliseconds) {
    std::istringstream request(link.request(waitMilliseconds));
    request.imbue(std::locale::classic());
    std::string command;
    if (!(request >> command)) return true;
    try {
      if (command == "next" || command == "capture") {
        awaited = command;
      } else if (command == "status") {
        answerStatus();
      } else {
        return obey(command, request);
      }
    } catch (const std::exception &error) {
      link.refuse(error.what());
    }
    return true;
  }

private:
  static constexpr double PACING_SECONDS = 10; // For okeditor to attach.

  bool isPaced = !environment("OKEDITOR_PACED").empty(), wasAttached = false;
  std::string awaited; // A request that is answered at the end of the frame.
  long frames = 0, draws = 0, mostDraws = 0;

  void answerStatus() {
    Json status;
    status.open('{').field("frames", frames).field("most_draws", mostDraws).field("key_presses", keyPresses);
    link.answer(status.field("has_scene", hasScene()).close('}'));
  }
};

} // namespace okeditor::detail
