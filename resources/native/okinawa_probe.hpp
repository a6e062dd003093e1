// The probe in an Okinawa game. It works in the two callbacks of the engine's loop: a frame begins in the step
// callback, and the draw callback comes right after the scene, while the state of the world pass is still set.
#pragma once

#include "okinawa_hooks.hpp"
#include "okinawa_thumbnail.hpp"
#include "probe.hpp"

namespace okeditor::detail {

class GameProbe final : public Probe {
public:
  explicit GameProbe(const std::string &title) : Probe(title) {
    installHooks();
    current = this;
    earlierKeyCallback = glfwSetKeyCallback(OkCore::getWindow(), onKey);
  }
  ~GameProbe() override { current = nullptr; }

  void step() {
    if (phase != Phase::BEFORE_THE_LOOP) endFrame();
    phase = Phase::WORLD;
    keys.clear();
    owners.clear();
    beginFrame();
  }

  void afterScene() {
    const Listening nobody(nullptr);
    // Until now, the recorder has only noted each draw's key.
    if (recorder) findOwners();
    isAfterScene = true;
    if (!recorder) serve(0);
    isAfterScene = false;
  }

  void afterWorld() {
    const Listening nobody(nullptr);
    phase = Phase::OVERLAYS;
    if (recorder) recorder->expectSwap();
  }

  Size windowSize() override {
    Size size{};
    glfwGetFramebufferSize(OkCore::getWindow(), &size[0], &size[1]);
    return size;
  }

  std::string programName(GLuint program) override {
    return program == OkCore::getShaderProgram() ? "engine shader" : "";
  }

  void labelDraw(Json &draw, bool isShadow) override {
    keys.resize(recorder->drawCount());
    if (phase == Phase::WORLD) keys.back() = currentDrawKey();
    if (isShadow) draw.field("role", "shadow");
    // The GUI and what is attached to a camera use the engine's shader. The steps of post-processing have their own.
    const bool isPlain = named(GL_CURRENT_PROGRAM) == OkCore::getShaderProgram();
    if (phase == Phase::OVERLAYS && !isShadow) draw.field("role", isPlain || hasGui ? "gui" : "post-processing");
    hasGui = phase == Phase::OVERLAYS && (hasGui || isPlain);
  }

  void finishDraw(Json &draw, size_t index) override {
    if (index >= keys.size() || !keys[index]) return;
    auto owner = owners.find(*keys[index]);
    if (owner == owners.end()) owner = owners.find({keys[index]->first, {}});
    if (owner == owners.end() || owner->second.empty()) return;
    // Objects that share a mesh and a place take turns.
    draw.field("node", owner->second.front());
    std::rotate(owner->second.begin(), owner->second.begin() + 1, owner->second.end());
  }

  void finishRecord(Json &record) override { record.field("scene", sceneOfFrame); }

protected:
  // A tool's window may have a context of its own.
  bool isRecording() override { return recorder && glfwGetCurrentContext() == OkCore::getWindow(); }
  bool hasScene() override { return true; }

  bool obey(const std::string &command, std::istream &arguments) override {
    long first = 0, second = 0;
    if (command == "scene" && arguments >> first >> second) {
      mirror.walk();
      const uint32_t checksum = mirror.checksum(second);
      Json answer;
      answer.open('{').field("checksum", checksum);
      if (static_cast<uint32_t>(first) != checksum || first < 0) answer.field("scene", mirror.json());
      link.answer(answer.close('}'));
    } else if (command == "set" && arguments >> first) {
      link.answer(Json().open('{').field("old", mirror.change(arguments, first != 0)).close('}'));
    } else if (command != "content" && command != "thumbnail") {
      throw std::runtime_error("the game does not know the request '" + command + "'");
    } else if (!isAfterScene) {
      return false;
    } else {
      mirror.walk();
      command == "content" ? answerContent() : answerThumbnail(arguments);
    }
    return true;
  }

private:
  enum class Phase { BEFORE_THE_LOOP, WORLD, OVERLAYS };

  static inline GameProbe *current = nullptr;
  static inline GLFWkeyfun earlierKeyCallback = nullptr;

  SceneMirror mirror;
  Phase phase = Phase::BEFORE_THE_LOOP;
  bool isAfterScene = false, hasGui = false;
  // Of the frame that is being recorded. A key without a matrix stands for a vertex array that only one object uses.
  std::vector<std::optional<DrawKey>> keys;
  std::map<DrawKey, std::vector<long>> owners;
  Json sceneOfFrame;

  static void onKey(GLFWwindow *window, int key, int scancode, int action, int modifiers) {
    if (current != nullptr && key == GLFW_KEY_F9 && action == GLFW_PRESS) current->keyPresses++;
    if (earlierKeyCallback != nullptr) earlierKeyCallback(window, key, scancode, action, modifiers);
  }

  void findOwners() {
    mirror.walk();
    sceneOfFrame = mirror.json();
    std::map<GLuint, long> onlyUser;
    for (const SceneMirror::Entry &entry : mirror.entries) {
      DryRun::of(entry, false, [&](const DrawCall &) {
        const DrawKey key = currentDrawKey();
        owners[key].push_back(entry.id);
        if (onlyUser.try_emplace(key.first, entry.id).first->second != entry.id) onlyUser[key.first] = -1;
      });
    }
    for (const auto &[array, id] : onlyUser) {
      if (id >= 0 && glIsVertexArray(array) == GL_TRUE) owners[{array, {}}] = {id};
    }
  }

  void answerContent() {
    ContentWriter writer;
    const Json content = writer.write(mirror);
    link.answer(content, writer.data);
  }

  void answerThumbnail(std::istream &arguments) {
    long id = 0;
    Size size{};
    std::array<GLfloat, 4> background = {0, 0, 0, 1};
    arguments >> id >> size[0] >> size[1] >> background[0] >> background[1] >> background[2];
    const SceneMirror::Entry *entry = mirror.entryWith(id);
    if (entry == nullptr) throw std::runtime_error("that object is no longer in the game");
    Data data;
    data.add(thumbnail(mirror, *entry, size, background));
    link.answer(Json().open('{').close('}'), data);
  }
};

} // namespace okeditor::detail
