// A small engine with the classes and calls that Okinawa documents, for tests of okeditor.hpp and of exported C++.
//
// With the folder "recent" on the include path it has materials, two passes, culling, a shadow map, post-processing
// and a GUI. Without it, it is as the early versions are: one pass in the order of the tree.
#pragma once

#if __has_include("okinawa/item/material.hpp")
#define RECENT_ENGINE
#endif

#include <GL/glew.h>

#include <GLFW/glfw3.h>
#include <array>
#include <functional>
#include <glm/glm.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

class OkPoint {
public:
  OkPoint() = default;
  OkPoint(float x, float y, float z) : v(x, y, z) {}
  float x() const { return v.x; }
  float y() const { return v.y; }
  float z() const { return v.z; }
  glm::vec3 toVec3() const { return v; }

private:
  glm::vec3 v{0};
};

class OkRotation {
public:
  OkRotation() = default;
  OkRotation(float pitch, float yaw, float roll) : angles(pitch, yaw, roll) {}
  const glm::vec3 &getAngles() const { return angles; }

private:
  glm::vec3 angles{0};
};

class OkObject {
public:
  explicit OkObject(const std::string &called) : name(called) {}
  OkObject(const OkObject &) = delete;
  OkObject &operator=(const OkObject &) = delete;
  virtual ~OkObject();

  const std::string &getName() const { return name; }
  void setPosition(float x, float y, float z) { position = {x, y, z}; }
  void setRotation(float x, float y, float z) { rotation = {x, y, z}; }
  void setScaling(float x, float y, float z) { scaling = {x, y, z}; }
  void setSpeed(float x, float y, float z) { speed = {x, y, z}; }
  OkPoint getScaling() const { return scaling; }
  OkPoint getSpeed() const { return speed; }
  glm::mat4 getTransformMatrix() const;

  void attachTo(OkObject *parent);
  void detachFromParent();
  OkObject *getParent() const { return _parent; }
  OkObject *getFirstChild() const { return _firstChild; }
  OkObject *getNextSibling() const { return _nextSibling; }

  void step(float dt);
  void draw();
#ifdef RECENT_ENGINE
  void drawPass(bool blended);
  virtual bool shouldDraw() const { return true; }
  virtual bool isBlended() const { return false; }
  virtual bool drawsInPass(bool blended) const { return isBlended() == blended; }
#endif

protected:
  std::string name;
  OkPoint position, scaling{1, 1, 1}, speed, vRot, accelRot;
  OkRotation rotation;
  OkObject *_parent = nullptr, *_firstChild = nullptr, *_nextSibling = nullptr;

  virtual void drawSelf() = 0;
  virtual void stepSelf(float dt) = 0;
  virtual void updateTransformSelf() = 0;
};

class OkTexture {
public:
  OkTexture(const unsigned char *rgba, int width, int height);
  OkTexture(const OkTexture &) = delete;
  OkTexture &operator=(const OkTexture &) = delete;
  ~OkTexture() { glDeleteTextures(1, &id); }
  void bind() const { glBindTexture(GL_TEXTURE_2D, id); }
  static void unbind() { glBindTexture(GL_TEXTURE_2D, 0); }

private:
  GLuint id = 0;
};

class OkTextureHandler {
public:
  static OkTextureHandler *getInstance();
  OkTexture *createTextureFromRawData(const std::string &name, const unsigned char *data, int width, int height,
                                      int channels);
  OkTexture *createTextureFromFile(const std::string &path); // It finds only what is in the cache.
  void removeReference(const std::string &name);

private:
  std::map<std::string, std::pair<std::unique_ptr<OkTexture>, int>> cache;
};

#ifdef RECENT_ENGINE
enum OkBlendMode { OK_BLEND_OPAQUE = 0, OK_BLEND_CUTOUT, OK_BLEND_ALPHA, OK_BLEND_ADDITIVE };

struct OkMaterial {
  OkBlendMode blend = OK_BLEND_OPAQUE;
  bool unlit = false;
  std::array<float, 4> tint = {1, 1, 1, 1};
  bool isBlended() const { return blend >= OK_BLEND_ALPHA; }
};

// Only what is wholly behind the camera is culled.
class OkFrustum {
public:
  glm::mat4 view{1};
  static void setActive(const OkFrustum *frustum) { active = frustum; }
  static const OkFrustum *getActive() { return active; }

private:
  static inline const OkFrustum *active = nullptr;
};
#endif

class OkItem : public OkObject {
public:
  OkItem(const std::string &called, float *vertexData, long floatCount, unsigned int *indexData, long indexCount);
  ~OkItem() override;

  void loadTextureFromFile(const std::string &path);
  void setFillColor(float r, float g, float b) { fill = {r, g, b}; }
  void setDrawMode(GLenum to) { mode = to; }
  void setVisible(bool to) { visible = to; }
  bool getVisible() const { return visible; }
  void drawSelf() override;
  void stepSelf(float /*dt*/) override {}

#ifdef RECENT_ENGINE
  explicit OkItem(const std::string &called) : OkObject(called) {}
  void addMesh(const float *vertexData, long floatCount, const unsigned int *indexData, long indexCount,
               const std::string &texturePath, int stride = 5) {
    addRange(vertexData, floatCount, indexData, indexCount, texturePath, stride);
  }
  void upload() { makeBuffers(); }
  void setBlendMode(OkBlendMode blend) { material.blend = blend; }
  OkBlendMode getBlendMode() const { return material.blend; }
  void setOpacity(float opacity) { material.tint[3] = glm::clamp(opacity, 0.0F, 1.0F); }
  float getOpacity() const { return material.tint[3]; }
  void setUnlit(bool unlit) { material.unlit = unlit; }
  size_t getMaterialCount() const { return ranges.size(); }
  bool setRangeMaterial(size_t range, const OkMaterial &own) {
    return ownMaterials.insert_or_assign(range, own).second;
  }
  const OkMaterial *getRangeMaterial(size_t range) const {
    return ownMaterials.count(range) > 0 ? &ownMaterials.at(range) : &material;
  }
  bool isBlended() const override { return material.isBlended(); }
  bool drawsInPass(bool blended) const override;
#endif

protected:
  void updateTransformSelf() override {}

private:
  struct Range {
    size_t first, count;
    glm::vec3 centre;
    std::string textureName;
    OkTexture *texture;
  };
  std::vector<Range> ranges;
  std::vector<float> mesh;
  std::vector<unsigned int> corners;
  std::array<float, 3> fill = {1, 1, 1};
  GLuint array = 0;
  std::array<GLuint, 2> buffers{};
  GLenum mode = GL_TRIANGLES;
  float reach = 0;
  bool visible = true;
#ifdef RECENT_ENGINE
  OkMaterial material;
  std::map<size_t, OkMaterial> ownMaterials;
#endif

  void addRange(const float *vertexData, long floatCount, const unsigned int *indexData, long indexCount,
                const std::string &texturePath, int stride);
  void makeBuffers();
  void drawRange(const Range &range, GLuint program) const;
};

// It draws its items, and is not their parent.
class OkItemGroup : public OkObject {
public:
  using OkObject::OkObject;
  void addItem(OkItem *item, const std::vector<std::string> &itemTags = {});
  void removeItem(OkItem *item);
  std::vector<OkItem *> getAllItems() const { return items; }
  std::vector<std::string> getItemTags(OkItem *item) const { return tags.at(item); }
#ifdef RECENT_ENGINE
  bool drawsInPass(bool /*blended*/) const override { return true; }
#endif

protected:
  void drawSelf() override;
  void stepSelf(float /*dt*/) override {}
  void updateTransformSelf() override {}

private:
  std::vector<OkItem *> items;
  std::map<OkItem *, std::vector<std::string>> tags;
};

class OkCamera : public OkObject {
public:
  using OkObject::OkObject;
  void setPerspective(float fieldOfView, float nearPlane, float farPlane);
  const glm::mat4 &getView() const { return view; }
  const float *getViewPtr() const { return &view[0][0]; }
  const float *getProjectionPtr() const { return &projection[0][0]; }
  void stepSelf(float /*dt*/) override { view = glm::inverse(getTransformMatrix()); }

protected:
  void drawSelf() override {}
  void updateTransformSelf() override {}

private:
  glm::mat4 view{1}, projection{1};
};

class OkScene {
public:
  explicit OkScene(const std::string &called) : name(called) {}
  const std::string &getName() const { return name; }
  bool isActive() const { return true; }
  void addObject(OkObject *object);
  void step(float dt);
  void draw();
#ifdef RECENT_ENGINE
  void removeObject(OkObject *object); // It deletes the object.
  void invalidateDrawOrder() { _drawOrder.clear(); }
#endif

private:
  std::string name;
  std::vector<OkObject *> rootObjects, _drawOrder;
  unsigned sortTimer = 0;
};

class OkSceneHandler {
public:
  void addScene(OkScene *scene, const std::string & /*name*/) { scenes.push_back(scene); }
  void setScene(int index) { current = scenes.at(static_cast<size_t>(index)); }
  OkScene *getCurrentScene() const { return current; }

private:
  std::vector<OkScene *> scenes;
  OkScene *current = nullptr;
};

class OkConfig {
public:
  static void setInt(const std::string &key, int value) { values[key] = static_cast<float>(value); }
  static void setBool(const std::string &key, bool value) { values[key] = value ? 1 : 0; }
  static void setFloat(const std::string &key, float value) { values[key] = value; }
  static inline std::map<std::string, float> values = {{"graphics.time-per-frame", 1000.0F / 60}};
};

class OkCore {
public:
  using OkCoreCallback = std::function<void(float)>;
  static bool initialize();
  static void loop(const OkCoreCallback &stepCallback, const OkCoreCallback &drawCallback);
  static void askForExit() { glfwSetWindowShouldClose(window, GLFW_TRUE); }
  static OkSceneHandler *getSceneHandler() { return &scenes; }
  static OkCamera *getCamera() { return camera; }
  static GLFWwindow *getWindow() { return window; }
  static GLuint getShaderProgram() { return program; }

private:
  static inline GLFWwindow *window = nullptr;
  static inline OkSceneHandler scenes;
  static inline OkCamera *camera = nullptr;
  static inline GLuint program = 0;
};
