#include "engine.hpp"

#include <algorithm>
#include <chrono>
#include <glm/gtc/matrix_transform.hpp>
#include <thread>

namespace {

const char *const VERTEX_SHADER = R"(#version 330
layout(location = 0) in vec3 position; layout(location = 1) in vec2 coordinates;
uniform mat4 model, view, projection; out vec2 uv;
void main() { gl_Position = projection * view * model * vec4(position, 1); uv = coordinates; })";
const char *const FRAGMENT_SHADER = R"(#version 330
uniform sampler2D texture0; uniform bool hasTexture, cutsOut; uniform vec4 wireframeColor, tintColor = vec4(1);
in vec2 uv; out vec4 color;
void main() {
  color = (hasTexture ? texture(texture0, uv) : wireframeColor) * tintColor;
  if (cutsOut && color.a < 0.5) discard;
})";

GLuint makeProgram(const char *vertexShader, const char *fragmentShader) {
  const GLuint program = glCreateProgram();
  for (const auto &[kind, source] : {std::pair{GL_VERTEX_SHADER, vertexShader}, {GL_FRAGMENT_SHADER, fragmentShader}}) {
    const GLuint shader = glCreateShader(static_cast<GLenum>(kind));
    glShaderSource(shader, 1, &source, nullptr);
    glCompileShader(shader);
    glAttachShader(program, shader);
  }
  glLinkProgram(program);
  return program;
}

void setMatrix(GLuint program, const char *name, const float *matrix) {
  glUniformMatrix4fv(glGetUniformLocation(program, name), 1, GL_FALSE, matrix);
}

GLsizei setting(const char *key) { return static_cast<GLsizei>(OkConfig::values[key]); }

} // namespace

OkObject::~OkObject() {
  detachFromParent();
  while (_firstChild != nullptr) _firstChild->detachFromParent();
}

glm::mat4 OkObject::getTransformMatrix() const {
  const glm::vec3 &angles = rotation.getAngles();
  glm::mat4 matrix =
      glm::translate(_parent != nullptr ? _parent->getTransformMatrix() : glm::mat4(1), position.toVec3());
  matrix = glm::rotate(glm::rotate(glm::rotate(matrix, angles.y, {0, 1, 0}), angles.x, {1, 0, 0}), angles.z, {0, 0, 1});
  return glm::scale(matrix, scaling.toVec3());
}

void OkObject::attachTo(OkObject *parent) {
  if (parent == _parent) return;
  detachFromParent();
  _parent = parent;
  _nextSibling = parent->_firstChild;
  parent->_firstChild = this;
}

void OkObject::detachFromParent() {
  if (_parent == nullptr) return;
  OkObject **link = &_parent->_firstChild;
  while (*link != this) link = &(*link)->_nextSibling;
  *link = _nextSibling;
  _parent = _nextSibling = nullptr;
}

void OkObject::step(float dt) {
  const float steps = dt * 60 / 1000;
  const glm::vec3 moved = position.toVec3() + speed.toVec3() * steps,
                  turned = rotation.getAngles() + vRot.toVec3() * steps;
  setPosition(moved.x, moved.y, moved.z);
  setRotation(turned.x, turned.y, turned.z);
  stepSelf(dt);
  for (OkObject *child = _firstChild; child != nullptr; child = child->_nextSibling) child->step(dt);
}

OkTexture::OkTexture(const unsigned char *rgba, int width, int height) {
  glGenTextures(1, &id);
  bind();
  glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE, rgba);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
  glGenerateMipmap(GL_TEXTURE_2D);
}

OkTextureHandler *OkTextureHandler::getInstance() {
  static auto *const handler = new OkTextureHandler();
  return handler;
}

OkTexture *OkTextureHandler::createTextureFromRawData(const std::string &name, const unsigned char *data, int width,
                                                      int height, int /*channels*/) {
  if (cache.count(name) == 0) cache[name].first = std::make_unique<OkTexture>(data, width, height);
  return createTextureFromFile(name);
}

OkTexture *OkTextureHandler::createTextureFromFile(const std::string &path) {
  cache.at(path).second++;
  return cache.at(path).first.get();
}

void OkTextureHandler::removeReference(const std::string &name) {
  if (--cache.at(name).second == 0) cache.erase(name);
}

OkItem::OkItem(const std::string &called, float *vertexData, long floatCount, unsigned int *indexData, long indexCount)
    : OkObject(called) {
  addRange(vertexData, floatCount, indexData, indexCount, "", 5);
  makeBuffers();
}

OkItem::~OkItem() {
  glDeleteVertexArrays(1, &array);
  glDeleteBuffers(2, buffers.data());
  for (const Range &range : ranges) {
    if (range.texture != nullptr) OkTextureHandler::getInstance()->removeReference(range.textureName);
  }
}

void OkItem::addRange(const float *vertexData, long floatCount, const unsigned int *indexData, long indexCount,
                      const std::string &texturePath, int stride) {
  const auto base = static_cast<unsigned>(mesh.size() / 5);
  glm::vec3 low(1e30F), high(-1e30F);
  for (const float *vertex = vertexData; vertex < vertexData + floatCount; vertex += stride) {
    mesh.insert(mesh.end(), vertex, vertex + 5);
    const glm::vec3 point(vertex[0], vertex[1], vertex[2]);
    low = glm::min(low, point);
    high = glm::max(high, point);
    reach = std::max(reach, glm::length(point));
  }
  OkTexture *texture =
      texturePath.empty() ? nullptr : OkTextureHandler::getInstance()->createTextureFromFile(texturePath);
  ranges.push_back({corners.size(), static_cast<size_t>(indexCount), (low + high) / 2.0F, texturePath, texture});
  for (long at = 0; at < indexCount; at++) corners.push_back(base + indexData[at]);
}

void OkItem::makeBuffers() {
  glGenVertexArrays(1, &array);
  glGenBuffers(2, buffers.data());
  glBindVertexArray(array);
  glBindBuffer(GL_ARRAY_BUFFER, buffers[0]);
  glBufferData(GL_ARRAY_BUFFER, static_cast<GLsizeiptr>(mesh.size() * 4), mesh.data(), GL_STATIC_DRAW);
  glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, buffers[1]);
  glBufferData(GL_ELEMENT_ARRAY_BUFFER, static_cast<GLsizeiptr>(corners.size() * 4), corners.data(), GL_STATIC_DRAW);
  for (const GLuint index : {0U, 1U}) {
    glVertexAttribPointer(index, index == 0 ? 3 : 2, GL_FLOAT, GL_FALSE, 20,
                          reinterpret_cast<void *>(size_t{index} * 12));
    glEnableVertexAttribArray(index);
  }
  glBindVertexArray(0);
}

void OkItem::loadTextureFromFile(const std::string &path) {
  ranges[0].textureName = path;
  ranges[0].texture = OkTextureHandler::getInstance()->createTextureFromFile(path);
}

void OkItem::drawRange(const Range &range, GLuint program) const {
  glUniform1i(glGetUniformLocation(program, "hasTexture"), range.texture != nullptr ? 1 : 0);
  glUniform4f(glGetUniformLocation(program, "wireframeColor"), fill[0], fill[1], fill[2], 1);
  if (range.texture != nullptr) range.texture->bind();
  glBindVertexArray(array);
  glDrawElements(mode, static_cast<GLsizei>(range.count), GL_UNSIGNED_INT, reinterpret_cast<void *>(range.first * 4));
}

void OkItemGroup::addItem(OkItem *item, const std::vector<std::string> &itemTags) {
  items.push_back(item);
  tags[item] = itemTags;
}

void OkItemGroup::removeItem(OkItem *item) {
  items.erase(std::find(items.begin(), items.end(), item));
  tags.erase(item);
}

void OkCamera::setPerspective(float fieldOfView, float nearPlane, float farPlane) {
  const float aspect = OkConfig::values["window.width"] / OkConfig::values["window.height"];
  projection = glm::perspective(glm::radians(fieldOfView), aspect, nearPlane, farPlane);
}

void OkScene::addObject(OkObject *object) {
  if (object->getParent() == nullptr) rootObjects.push_back(object);
}

void OkScene::step(float dt) {
  for (OkObject *root : rootObjects) root->step(dt);
}

bool OkCore::initialize() {
  if (glfwInit() == GLFW_FALSE) return false;
  glfwWindowHint(GLFW_SAMPLES, setting("window.samples"));
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  window = glfwCreateWindow(setting("window.width"), setting("window.height"), "test game", nullptr, nullptr);
  if (window == nullptr) return false;
  glfwMakeContextCurrent(window);
  if (glewInit() != GLEW_OK) return false;
  program = makeProgram(VERTEX_SHADER, FRAGMENT_SHADER);
  camera = new OkCamera("camera");
  return true;
}

#ifdef RECENT_ENGINE

namespace {

bool inBlendedPass = false, inShadowPass = false;

// A framebuffer with textures for its depth and, unless it is a shadow map, its colour.
struct RenderTarget {
  GLuint framebuffer = 0, color = 0;
  GLsizei width, height;

  RenderTarget(GLsizei wide, GLsizei high, bool hasColor) : width(wide), height(high) {
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    attach(GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT24, GL_DEPTH_COMPONENT);
    color = hasColor ? attach(GL_COLOR_ATTACHMENT0, GL_RGBA8, GL_RGBA) : 0;
    glDrawBuffer(hasColor ? GL_COLOR_ATTACHMENT0 : GL_NONE);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
  }

  GLuint attach(GLenum point, GLint storage, GLenum format) const {
    GLuint texture = 0;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, storage, width, height, 0, format, GL_FLOAT, nullptr);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glFramebufferTexture2D(GL_FRAMEBUFFER, point, GL_TEXTURE_2D, texture, 0);
    return texture;
  }

  void bind() const {
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glViewport(0, 0, width, height);
  }
};

void drawShadowMap(OkScene &scene) {
  static const RenderTarget map(64, 64, false);
  static const GLuint program = makeProgram(VERTEX_SHADER, "#version 330\nvoid main() {}");
  const glm::mat4 view = glm::lookAt(glm::vec3(1, 9, 1), {0, 0, 0}, {0, 0, 1}),
                  lens = glm::ortho(-9.0F, 9.0F, -9.0F, 9.0F, 1.0F, 20.0F);
  map.bind();
  glClear(GL_DEPTH_BUFFER_BIT);
  glUseProgram(program);
  setMatrix(program, "view", &view[0][0]);
  setMatrix(program, "projection", &lens[0][0]);
  inShadowPass = true;
  scene.draw();
  inShadowPass = false;
}

const RenderTarget &worldTarget() {
  static const RenderTarget target(setting("window.width"), setting("window.height"), true);
  return target;
}

void beginWorld(OkScene &scene) {
  static OkFrustum frustum;
  glEnable(GL_CULL_FACE);
  if (setting("render.post") != 0) {
    drawShadowMap(scene);
    worldTarget().bind();
  }
  frustum.view = OkCore::getCamera()->getView();
  OkFrustum::setActive(&frustum);
}

void endWorld() {
  OkFrustum::setActive(nullptr);
  if (setting("render.post") == 0) return;
  static const GLuint darkening = makeProgram(
      "#version 330\nvoid main() { gl_Position = vec4(gl_VertexID / 2 * 4 - 1, gl_VertexID % 2 * 4 - 1, 0, 1); }",
      "#version 330\nuniform sampler2D world; out vec4 color;"
      "void main() { color = texelFetch(world, ivec2(gl_FragCoord.xy), 0) * 0.9; }");
  static OkItem *const bar = [] {
    std::array<float, 15> vertices = {-1, -1, 0, 0, 0, 0, -1, 0, 0, 0, -1, -0.8F, 0, 0, 0};
    std::array<unsigned, 3> indices = {0, 1, 2};
    return new OkItem("health bar", vertices.data(), 15, indices.data(), 3);
  }();
  static const GLuint noVertices = [] {
    GLuint array = 0;
    glGenVertexArrays(1, &array);
    return array;
  }();
  glBindFramebuffer(GL_FRAMEBUFFER, 0);
  glDisable(GL_DEPTH_TEST);
  glDisable(GL_CULL_FACE);
  glUseProgram(darkening);
  glBindTexture(GL_TEXTURE_2D, worldTarget().color);
  glBindVertexArray(noVertices);
  glDrawArraysInstanced(GL_TRIANGLES, 0, 3, 1);
  glUseProgram(OkCore::getShaderProgram());
  const glm::mat4 flat(1);
  for (const char *name : {"view", "projection"}) setMatrix(OkCore::getShaderProgram(), name, &flat[0][0]);
  bar->draw();
}

} // namespace

void OkObject::draw() {
  drawPass(false);
  drawPass(true);
}

void OkObject::drawPass(bool blended) {
  if (!shouldDraw()) return;
  inBlendedPass = blended;
  if (drawsInPass(blended)) drawSelf();
  for (OkObject *child = _firstChild; child != nullptr; child = child->_nextSibling) child->drawPass(blended);
}

bool OkItem::drawsInPass(bool blended) const {
  for (size_t at = 0; at < ranges.size(); at++) {
    if (getRangeMaterial(at)->isBlended() == blended) return !(blended && inShadowPass);
  }
  return false;
}

void OkItem::drawSelf() {
  const glm::mat4 model = getTransformMatrix(), toEye = OkCore::getCamera()->getView() * model;
  const float scale = std::max({glm::length(model[0]), glm::length(model[1]), glm::length(model[2])});
  if (!visible || (OkFrustum::getActive() != nullptr && (OkFrustum::getActive()->view * model[3]).z > reach * scale))
    return;
  GLint program = 0;
  glGetIntegerv(GL_CURRENT_PROGRAM, &program);
  setMatrix(static_cast<GLuint>(program), "model", &model[0][0]);
  std::vector<std::pair<float, size_t>> order;
  for (size_t at = 0; at < ranges.size(); at++) {
    if (getRangeMaterial(at)->isBlended() == inBlendedPass)
      order.emplace_back(inBlendedPass ? (toEye * glm::vec4(ranges[at].centre, 1)).z : 0, at);
  }
  std::sort(order.begin(), order.end());
  for (const auto &[depth, at] : order) {
    const OkMaterial &own = *getRangeMaterial(at);
    glUniform4fv(glGetUniformLocation(static_cast<GLuint>(program), "tintColor"), 1, own.tint.data());
    glUniform1i(glGetUniformLocation(static_cast<GLuint>(program), "cutsOut"), own.blend == OK_BLEND_CUTOUT ? 1 : 0);
    if (inBlendedPass) {
      glEnable(GL_BLEND);
      glBlendFunc(GL_SRC_ALPHA, own.blend == OK_BLEND_ADDITIVE ? GL_ONE : GL_ONE_MINUS_SRC_ALPHA);
      glDepthMask(GL_FALSE);
    }
    drawRange(ranges[at], static_cast<GLuint>(program));
    glDisable(GL_BLEND);
    glDepthMask(GL_TRUE);
  }
}

void OkItemGroup::drawSelf() {
  const bool blended = inBlendedPass;
  for (OkItem *item : items) item->drawPass(blended);
}

void OkScene::removeObject(OkObject *object) {
  const auto found = std::find(rootObjects.begin(), rootObjects.end(), object);
  if (found == rootObjects.end()) return;
  rootObjects.erase(found);
  invalidateDrawOrder();
  delete object;
}

void OkScene::draw() {
  const auto interval = static_cast<unsigned>(setting("scene.sortinterval") > 0 ? setting("scene.sortinterval") : 12);
  if (_drawOrder.size() != rootObjects.size() || ++sortTimer % interval == 0) {
    std::vector<std::pair<float, size_t>> distances;
    for (const OkObject *root : rootObjects) {
      distances.emplace_back(glm::length(glm::vec3(OkCore::getCamera()->getView() * root->getTransformMatrix()[3])),
                             distances.size());
    }
    std::sort(distances.begin(), distances.end());
    _drawOrder.clear();
    for (const auto &each : distances) _drawOrder.push_back(rootObjects[each.second]);
  }
  for (OkObject *root : _drawOrder) root->drawPass(false);
  for (auto root = _drawOrder.rbegin(); root != _drawOrder.rend(); ++root) (*root)->drawPass(true);
}

#else

namespace {
void beginWorld(OkScene & /*scene*/) {}
void endWorld() {}
} // namespace

void OkObject::draw() {
  drawSelf();
  for (OkObject *child = _firstChild; child != nullptr; child = child->_nextSibling) child->draw();
}

void OkItem::drawSelf() {
  if (!visible) return;
  setMatrix(OkCore::getShaderProgram(), "model", &getTransformMatrix()[0][0]);
  drawRange(ranges[0], OkCore::getShaderProgram());
}

void OkItemGroup::drawSelf() {
  for (OkItem *item : items) item->draw();
}

void OkScene::draw() {
  for (OkObject *root : rootObjects) root->draw();
}

#endif

void OkCore::loop(const OkCoreCallback &stepCallback, const OkCoreCallback &drawCallback) {
  using Milliseconds = std::chrono::duration<float, std::milli>;
  auto last = std::chrono::steady_clock::now();
  while (glfwWindowShouldClose(window) == GLFW_FALSE) {
    std::this_thread::sleep_for(Milliseconds(OkConfig::values["graphics.time-per-frame"]) -
                                (std::chrono::steady_clock::now() - last));
    const float dt = Milliseconds(std::chrono::steady_clock::now() - last).count();
    last = std::chrono::steady_clock::now();
    if (stepCallback) stepCallback(dt);
    OkScene &scene = *scenes.getCurrentScene();
    camera->step(dt);
    scene.step(dt);
    glEnable(GL_DEPTH_TEST);
    beginWorld(scene);
    glClearColor(0.2F, 0.3F, 0.3F, 1);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    glUseProgram(program);
    setMatrix(program, "view", camera->getViewPtr());
    setMatrix(program, "projection", camera->getProjectionPtr());
    scene.draw();
    if (drawCallback) drawCallback(dt);
    endWorld();
    glfwSwapBuffers(window);
    glfwPollEvents();
  }
  glfwTerminate();
}
