// A game for the tests and the benchmark. It uses only the calls that real versions of Okinawa have too.
//
// Its arguments are words, and settings as name=number. It looks for the same in the file that GAME_ORDERS names, in
// each frame, which is how a test has it spawn, hang or crash. `buildLevel` is code that okeditor has written.
#include "okeditor.hpp"

#if __has_include("okinawa/config/config.hpp")
#include "okinawa/config/config.hpp"
#elif __has_include("config/config.hpp")
#include "config/config.hpp"
#endif

#include <chrono>
#include <clocale>
#include <cstdio>
#include <deque>
#include <fstream>
#include <map>
#include <thread>

void buildLevel(OkScene *scene);

namespace {

std::map<std::string, float> options;
using Color = std::array<unsigned char, 4>;

void readOption(const std::string &word) {
  const size_t sign = word.find('=');
  options[word.substr(0, sign)] = sign == std::string::npos ? 1 : std::stof(word.substr(sign + 1));
}

float option(const std::string &name, float otherwise = 0) {
  return options.count(name) > 0 ? options[name] : otherwise;
}
bool takeOrder(const std::string &name) { return options.erase(name) > 0; }

class Area : public OkObject {
public:
  using OkObject::OkObject;
#ifdef OKEDITOR_HAS_MATERIALS
  bool shouldDraw() const override { return name != "cellar"; }
#endif

protected:
  void drawSelf() override {}
  void stepSelf(float /*dt*/) override {}
  void updateTransformSelf() override {}
};

// With an engine that has no blend modes, a game sets the state itself.
class Pane : public OkItem {
public:
  using OkItem::OkItem;
#ifndef OKEDITOR_HAS_MATERIALS
  void drawSelf() override {
    glEnable(GL_BLEND);
    glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
    glDepthMask(GL_FALSE);
    OkItem::drawSelf();
    glDepthMask(GL_TRUE);
    glDisable(GL_BLEND);
  }
#endif
};

// A square that faces +Z, whose upper half is darker. `offset` moves its mesh away from its origin, along Z.
OkItem *square(const std::string &name, Color color, glm::vec3 position, float half, float offset = 0) {
  std::array<float, 20> vertices = {-half, -half, offset, 0, 0, half,  -half, offset, 1, 0,
                                    half,  half,  offset, 1, 1, -half, half,  offset, 0, 1};
  std::array<unsigned, 6> indices = {0, 1, 2, 0, 2, 3};
  const bool isGlass = color[3] < 255;
  OkItem *item = isGlass ? new Pane(name, vertices.data(), 20, indices.data(), 6)
                         : new OkItem(name, vertices.data(), 20, indices.data(), 6);
#ifdef OKEDITOR_HAS_MATERIALS
  if (isGlass) item->setBlendMode(OK_BLEND_ALPHA);
#endif
  std::vector<unsigned char> texels;
  for (int row = 0; row < 8; row++) {
    for (size_t channel = 0; channel < 4; channel++)
      texels.push_back(row < 4 || channel == 3 ? color[channel] : color[channel] / 2);
  }
  const std::string texture(color.begin(), color.end());
  OkTextureHandler::getInstance()->createTextureFromRawData(texture, texels.data(), 1, 8, 4);
  item->loadTextureFromFile(texture);
  item->setPosition(position.x, position.y, position.z);
  return item;
}

constexpr Color RED = {255, 40, 40, 150}, BLUE = {40, 80, 255, 150}, GREEN = {40, 220, 60, 150},
                STONE = {200, 190, 170, 255};

// The near pane is attached last, and so is drawn first. That is the fault.
void buildGreenhouse(OkScene *scene) {
  scene->addObject(square("wall", STONE, {0, 0, -4}, 3));
  auto *shelf = new OkItemGroup("shelf");
  shelf->setPosition(9, 9, 9);
  for (const float x : {-2.6F, 2.6F})
    shelf->addItem(square("pot", {180, 90, 50, 255}, {x, -1.5F, -1}, 0.3F), std::vector<std::string>{"clay"});
  scene->addObject(shelf);
  auto *cellar = new Area("cellar");
  square("barrel", {120, 80, 40, 255}, {0, -2, -3}, 0.4F)->attachTo(cellar);
  scene->addObject(cellar);
  OkItem *ghost = square("ghost", {250, 250, 250, 255}, {2, 2, -2}, 0.3F);
  ghost->setVisible(false);
  scene->addObject(ghost);
  scene->addObject(square("behind the camera", STONE, {0, 0, 20}, 1));
  auto *house = new Area("greenhouse");
  house->setPosition(0.2F, 0, -0.5F);
  house->setRotation(0.1F, 0.3F, 0);
  house->setScaling(1.1F, 1.1F, 1.1F);
  square("far pane", BLUE, {0.4F, 0.2F, -1}, 1)->attachTo(house);
  square("near pane", RED, {-0.6F, 0, 1}, 0.8F)->attachTo(house);
  scene->addObject(house);
}

void buildOthers(OkScene *scene) {
  if (option("origins") > 0) { // The nearer mesh has the further origin.
    scene->addObject(square("misplaced", RED, {0, 0, -3}, 1, 4));
    scene->addObject(square("centred", BLUE, {0.3F, 0, -1}, 1));
  }
  if (option("names") > 0) {
    auto *root = new Area("say \"hi\"\\ ?\?/\n*/ <b>é");
    for (const float z : {-1.0F, 1.0F}) square("twin", z < 0 ? BLUE : RED, {0, 0, z}, 1)->attachTo(root);
    scene->addObject(root);
    scene->addObject(new Area("not UTF-8 \xff"));
  }
  const auto count = static_cast<int>(option("crowd"));
  const int side = static_cast<int>(std::ceil(std::sqrt(count)));
  OkObject *block = nullptr;
  for (int at = 0; at < count; at++) {
    const int row = at / side;
    const glm::vec2 place = glm::vec2(at % side, row) / static_cast<float>(side) * 4.0F - 2.0F;
    if (at % 10 == 0) {
      scene->addObject(block = new Area("block " + std::to_string(at / 10)));
    } else {
      square("brick " + std::to_string(at), at % 10 == 1 ? GREEN : STONE, {place, 0}, 1.6F / static_cast<float>(side))
          ->attachTo(block);
    }
  }
}

// Deleting first makes it likely that the new object gets the old one's address.
void respawn(OkScene *scene, size_t alive) {
  static std::deque<OkItem *> bullets;
  static auto *const gun = new Area("gun");
  if (bullets.empty()) scene->addObject(gun);
  if (bullets.size() >= alive) {
    delete bullets.front();
    bullets.pop_front();
  }
  bullets.push_back(square("bullet", STONE, {2, 1, 0}, 0.1F));
  bullets.back()->attachTo(gun);
}

void step(OkScene *scene) {
  static long frames = 0;
  if (const char *orders = std::getenv("GAME_ORDERS")) {
    std::ifstream file(orders);
    for (std::string word; file >> word; std::remove(orders)) readOption(word);
  }
  if (takeOrder("respawn")) respawn(scene, 1);
  for (int left = static_cast<int>(option("spawning")); left > 0; left--) respawn(scene, 100);
  if (takeOrder("pass")) okeditor::find(scene, {"centred"})->setPosition(0.3F, 0, -9);
  if (takeOrder("crash")) std::_Exit(7);
  if (takeOrder("quit") || ++frames == static_cast<long>(option("frames"))) OkCore::askForExit();
  std::this_thread::sleep_for(std::chrono::duration<float>(option("hang")));
  takeOrder("hang");
  if (const char *log = std::getenv("GAME_FRAMES")) std::ofstream(log, std::ios::app) << '.';
}

} // namespace

int main(int count, char **words) {
  for (int at = 1; at < count; at++) readOption(words[at]);
  std::setlocale(LC_ALL, "");
  OkConfig::setInt("window.width", static_cast<int>(option("width", 320)));
  OkConfig::setInt("window.height", static_cast<int>(option("height", 240)));
  OkConfig::setInt("window.samples", static_cast<int>(option("samples")));
  OkConfig::setInt("scene.sortinterval", static_cast<int>(option("sortinterval")));
  OkConfig::setBool("render.post", option("post") > 0);
  if (option("unpaced") > 0) OkConfig::setFloat("graphics.time-per-frame", 0.01F);
  if (!OkCore::initialize()) return 1;
  for (int left = option("splash") > 0 ? 20 : 0; left > 0; left--) { // A loading screen, before the link is on.
    glClear(GL_COLOR_BUFFER_BIT);
    glfwSwapBuffers(OkCore::getWindow());
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  auto *scene = new OkScene("test scene");
  OkCore::getSceneHandler()->addScene(scene, "test scene");
  OkCore::getSceneHandler()->setScene(0);
  OkCore::getCamera()->setPerspective(45, option("near", 0.1F), option("far", 100));
  OkCore::getCamera()->setPosition(option("x"), option("y"), option("z", 6));
  OkCore::getCamera()->setRotation(option("pitch"), option("yaw"), 0);
  if (option("empty") == 0) buildGreenhouse(scene);
  buildOthers(scene);
  buildLevel(scene);
  const auto stepCallback = [scene](float /*dt*/) { step(scene); };
  option("nolink") > 0 ? OkCore::loop(stepCallback, nullptr) : okeditor::loop(stepCallback, nullptr, "greenhouse");
}
