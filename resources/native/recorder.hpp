// Records one frame: its draws, clears and targets, their fragments, and the real pixels to check those against.
// The result is the record that core/capture/record.py declares. A *run* is a stretch of calls to one framebuffer.
#pragma once

#include "hooks.hpp"
#include "link.hpp"
#include "peeler.hpp"

#include <cctype>
#include <map>
#include <tuple>

namespace okeditor::detail {

// What the recorder needs to know of the program that it is in.
class Host {
public:
  Host() = default;
  Host(const Host &) = delete;
  Host &operator=(const Host &) = delete;
  virtual ~Host() = default;
  virtual Size windowSize() = 0;
  // Returns a way to make a draw that leaves no state changed.
  virtual Issue repeatable(const char * /*name*/, const Issue &issue) { return issue; }
  virtual std::string programName(GLuint /*program*/) { return ""; }
  // Adds what it knows of the draw that is about to be made, such as its "role".
  virtual void labelDraw(Json &draw, bool isShadow) = 0;
  // At the end of the frame: adds what it has found out about draw `index`, and then the record's "scene".
  virtual void finishDraw(Json & /*draw*/, size_t /*index*/) {}
  virtual void finishRecord(Json &record) = 0;
};

// A failure ends the recording, and never reaches the program: its own calls are always made.
class Recorder : public Listener {
public:
  std::string failure;
  Data data;

  explicit Recorder(Host &in) : host(in) {
    if (!version.isAtLeast(30, 31)) failure = "it has " + version.title() + ", and a capture needs 3.0, or ES 3.1";
  }

  size_t drawCount() const { return draws.size(); }

  void draw(const char *name, const Issue &issue, const DrawCall &call) override {
    guarded([&] { addDraw(name, issue, call); });
    issue();
    keepUp();
  }

  void clear(const char * /*name*/, const Issue &issue, const ClearCall &call) override {
    guarded([&] { addClear(call); });
    issue();
    keepUp();
  }

  void copy(const char * /*name*/, const Issue &issue, GLbitfield mask) override {
    guarded([&] { endRun(); });
    issue();
    guarded([&] { addCopy(mask); });
  }

  void leaveTarget(const char * /*name*/, const Issue &issue) override {
    guarded([&] { endRun(); });
    issue();
  }

  // For a host that does not hear of the swap, after which the window's pixels are gone. From now on they are read
  // after each call.
  void expectSwap() {
    expectsSwap = true;
    keepUp();
  }

  // The program is about to make another context current, or the frame has ended.
  void leaveContext() {
    guarded([&] { endRun(); });
    for (const auto &each : peelers) each.second.dispose();
    peelers.clear();
  }

  Json record(long frame) {
    Json out;
    out.open('{').field("api", version.title()).field("gpu", gpu).field("subpixel_bits", subpixelBits);
    out.field("frame", frame).field("runs", runs).open("draws", '[');
    for (size_t index = 0; index < draws.size(); index++) {
      host.finishDraw(draws[index], index);
      out.add(draws[index].close('}'));
    }
    out.close(']').field("states", states).field("programs", programs);
    host.finishRecord(out);
    return out.close('}');
  }

private:
  static constexpr size_t MAX_DRAWS = 200000;
  // After this long no more fragments are taken, and the draws that are left are not judged.
  static constexpr double PEELING_SECONDS = 120;

  struct Run {
    Target target;
    size_t firstDraw = 0;
    bool isShadow = false, isCaptured = false, isStarted = false, isUpToDate = false;
    Json steps;
    Words start, end;
  };

  Host &host;
  const Version version = Version::current();
  const std::string gpu = glText(GL_RENDERER);
  const GLint subpixelBits = std::max(integer(GL_SUBPIXEL_BITS), 1);
  const double deadline = now() + PEELING_SECONDS;
  bool expectsSwap = false;
  std::optional<Run> run;
  std::vector<Json> runs, draws, states; // A draw's JSON is still open.
  std::vector<std::string> programs;
  std::map<std::string, size_t> stateNumbers;
  std::map<GLuint, size_t> programNumbers;
  std::map<std::tuple<Size, std::string, bool>, Peeler> peelers;

  void guarded(const std::function<void()> &work) {
    try {
      if (failure.empty()) work();
    } catch (const std::exception &error) {
      failure = error.what();
    }
  }

  Run &openRun() {
    if (run) return *run;
    Run &own = run.emplace(Run{});
    const Size window = host.windowSize();
    const Target &target = own.target = describeTarget(version, window);
    const auto [width, height] = target.size;
    own.firstDraw = draws.size();
    // Of the targets with only depth, a pre-pass has the window's shape, and a shadow map has a size of its own.
    const double shape = static_cast<double>(width) * window[1] / (static_cast<double>(height) * window[0]);
    const bool hasOwnSize = !(std::abs(shape - 1) < 0.02) || (width == height && width != window[0]);
    own.isShadow = target.color.empty() && !target.depth.empty() && hasOwnSize;
    own.isCaptured = target.pixelCount() > 0 && target.format != "integer" && !own.isShadow &&
                     (target.framebuffer == 0 || !target.depth.empty());
    own.steps.open('[');
    return own;
  }

  Peeler &peelerFor(const Target &target) {
    return peelers.try_emplace({target.size, target.format, target.framebuffer == 0}, version, target).first->second;
  }

  Json &listDraw(const char *name, const Json &state, GLuint program) {
    if (draws.size() >= MAX_DRAWS) throw std::runtime_error("it has over 200,000 draws");
    if (stateNumbers.try_emplace(state.text, states.size()).second) states.push_back(state);
    if (programNumbers.try_emplace(program, programs.size()).second) programs.push_back(host.programName(program));
    std::string call = name;
    call[0] = static_cast<char>(std::tolower(call[0]));
    Json &draw = draws.emplace_back().open('{').field("call", call);
    return draw.field("state", stateNumbers[state.text]).field("program", programNumbers[program]);
  }

  std::string whyNotAgain() const {
    GLint query = 0;
    if (!version.isEs) glGetQueryiv(GL_SAMPLES_PASSED, GL_CURRENT_QUERY, &query);
    if (query == 0 && version.isAtLeast(33, 30)) glGetQueryiv(GL_ANY_SAMPLES_PASSED, GL_CURRENT_QUERY, &query);
    if (query != 0) return "it cannot be issued again, since an occlusion query of the program would count it";
    if (version.isAtLeast(40, 30) && integer(GL_TRANSFORM_FEEDBACK_BUFFER_ACTIVE) != 0) {
      return "it cannot be issued again, since it writes to transform feedback";
    }
    if (!version.isEs && isOn(GL_COLOR_LOGIC_OP)) return "it uses a logic operation";
    return now() > deadline ? "the time for taking fragments had run out" : "";
  }

  void addDraw(const char *name, const Issue &issue, const DrawCall &call) {
    Run &own = openRun();
    const auto index = static_cast<uint32_t>(draws.size());
    Json &draw = listDraw(name, describeState(), named(GL_CURRENT_PROGRAM));
    draw.field("mode", call.mode).field("vertices", std::max(call.vertices, 0)).field("parts", std::max(call.parts, 0));
    host.labelDraw(draw, own.isShadow);
    if (!own.isCaptured || isOn(GL_RASTERIZER_DISCARD)) return;
    takeErrors();
    if (!own.isStarted && !own.target.color.empty()) own.start = snapshot(version, own.target);
    own.isStarted = true;
    std::string problem = whyNotAgain();
    if (problem.empty()) peelerFor(own.target).take(index, host.repeatable(name, issue));
    if (takeErrors()) problem = "OpenGL reported an error when it was issued again";
    if (!problem.empty()) draw.field("problem", problem);
  }

  void addClear(const ClearCall &call) {
    if (isOn(GL_RASTERIZER_DISCARD)) return;
    const auto [width, height] = openRun().target.size;
    const auto [x, y, wide, high] = isOn(GL_SCISSOR_TEST) ? integers<4>(GL_SCISSOR_BOX) : Rect{0, 0, width, height};
    const bool isWhole = x <= 0 && y <= 0 && int64_t{x} + wide >= width && int64_t{y} + high >= height;
    const bool wipes = call.color && isWhole && colorMask() == std::array{true, true, true};
    if (wipes && draws.size() > openRun().firstDraw) endRun();
    Run &own = openRun();
    flushFragments(own);
    own.isStarted = own.isStarted || wipes;
    Json &step = own.steps.open('{').field("type", "clear").field("before_draw", draws.size());
    step.field("rect", std::array<int64_t, 4>{x, int64_t{height} - y - high, wide, high})
        .field("color_mask", colorMask());
    if (call.color) step.field("color", *call.color);
    if (call.depth && integer(GL_DEPTH_WRITEMASK) != 0) step.field("depth", *call.depth);
    if (call.stencil) step.field("stencil", *call.stencil & 255);
    step.field("stencil_mask", named(GL_STENCIL_WRITEMASK) & 255).close('}');
  }

  void addCopy(GLbitfield mask) {
    if ((mask & GL_DEPTH_BUFFER_BIT) != 0) {
      const GLenum point = named(GL_READ_FRAMEBUFFER_BINDING) == 0 ? GL_DEPTH : GL_DEPTH_ATTACHMENT;
      Json &step = openRun().steps.open('{').field("type", "depth copy").field("before_draw", draws.size());
      step.field("source", imageName(GL_READ_FRAMEBUFFER, point)).close('}');
      endRun();
    }
    // A program may draw offscreen and only copy that to its window. The copy is listed as a draw without fragments.
    if ((mask & GL_COLOR_BUFFER_BIT) != 0 && named(GL_DRAW_FRAMEBUFFER_BINDING) == 0 && openRun().isCaptured) {
      Run &own = openRun();
      listDraw("blitFramebuffer", describeState(true), 0).field("mode", 0);
      own.start = snapshot(version, own.target);
      endRun();
    }
  }

  void keepUp() {
    if (!run) return;
    run->isUpToDate = false;
    if (expectsSwap && run->target.framebuffer == 0) guarded([&] { readEnd(*run); });
  }

  void readEnd(Run &own) {
    const bool isWanted = own.isCaptured && draws.size() > own.firstDraw && !own.target.color.empty();
    if (isWanted && !own.isUpToDate) own.end = snapshot(version, own.target);
    own.isUpToDate = true;
  }

  void flushFragments(Run &own) {
    if (own.isCaptured && draws.size() > own.firstDraw) peelerFor(own.target).flush(own.steps, data);
  }

  void endRun() {
    if (!run) return;
    Run &own = *run;
    flushFragments(own);
    readEnd(own);
    Json &out = runs.emplace_back().open('{').field("target", own.target.json());
    out.field("first_draw", own.firstDraw).field("draw_count", draws.size() - own.firstDraw);
    if (own.isCaptured) out.field("is_captured", true).field("steps", own.steps.close(']'));
    if (!own.start.empty()) out.field("start", data.add(own.start));
    if (!own.end.empty()) out.field("end", data.add(own.end));
    out.close('}');
    run.reset();
  }
};

} // namespace okeditor::detail
