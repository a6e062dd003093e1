// What follows, up to the data, is the same in every file that okeditor writes. It builds objects from tables.
#pragma once

#include "okinawa_engine.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

// The engine has stb_image compiled in.
extern "C" {
unsigned char *stbi_load_from_memory(const unsigned char *file, int length, int *width, int *height, int *channels,
                                     int wanted);
void stbi_set_flip_vertically_on_load(int flips);
void stbi_image_free(void *pixels);
}

namespace {

enum class Blend { Opaque, Cutout, Alpha, Additive };
using Triple = std::array<float, 3>;

// A material. Its colour is baked into its texture, which is a PNG or JPEG file in base64, or else one texel.
struct MaterialData {
  const char *textureName;
  const char *const *file; // Pieces of text, and then null.
  std::array<unsigned char, 4> texel;
  std::array<GLint, 4> sampler; // The wrap modes, and the filters for magnifying and for minifying.
  Blend blend;
  bool unlit;
};

// A vertex is a position and texture coordinates, and with a stride of 8 also a normal.
struct RangeData {
  const float *vertices;
  long floatCount;
  int stride;
  const unsigned int *indices;
  long indexCount;
  Triple centre;
  size_t material;
};

// Parents come before their children. Speed and spin are for 1/60 of a second, as the engine counts them.
struct ObjectData {
  const char *name;
  int parent;
  Triple position, rotation, scaling;
  size_t firstRange = 0, rangeCount = 0;
  GLenum drawMode = GL_TRIANGLES;
  bool visible = true;
  Triple speed = {}, spin = {};
};

// An object that only has a place.
class Node : public OkObject {
public:
  using OkObject::OkObject;
  // The engine has no setter for it.
  static void setSpin(OkObject &object, const Triple &spin) {
    object.*&Node::vRot = OkPoint(spin[0], spin[1], spin[2]);
  }

protected:
  void drawSelf() override {}
  void stepSelf(float /*dt*/) override {}
  void updateTransformSelf() override {}
};

std::vector<unsigned char> fromBase64(const char *const *pieces) {
  const char *const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::vector<unsigned char> bytes;
  for (unsigned bits = 0, count = 0; *pieces != nullptr; pieces++) {
    for (const char *each = *pieces; *each != '\0' && *each != '='; each++) {
      bits = bits << 6 | static_cast<unsigned>(std::strchr(digits, *each) - digits);
      count += 6;
      if (count < 8) continue;
      count -= 8;
      bytes.push_back(static_cast<unsigned char>(bits >> count));
    }
  }
  return bytes;
}

// Puts the texture into the engine's cache, with one reference that is the caller's.
void cacheTexture(const MaterialData &material) {
  int width = 1, height = 1, channels = 0;
  std::unique_ptr<unsigned char, void (*)(void *)> decoded(nullptr, stbi_image_free);
  if (material.file != nullptr) {
    const std::vector<unsigned char> file = fromBase64(material.file);
    stbi_set_flip_vertically_on_load(0);
    decoded.reset(stbi_load_from_memory(file.data(), static_cast<int>(file.size()), &width, &height, &channels, 4));
    stbi_set_flip_vertically_on_load(1); // As the engine sets it.
  }
#ifndef OKEDITOR_HAS_MATERIALS
  for (int at = 3; decoded && material.blend == Blend::Cutout && at < width * height * 4; at += 4) {
    decoded.get()[at] = decoded.get()[at] < 128 ? 0 : 255; // This engine's shader does not cut. See `drawNow`.
  }
#endif
  OkTextureHandler *const cache = OkTextureHandler::getInstance();
  if (!decoded) width = height = 1;
  cache
      ->createTextureFromRawData(material.textureName, decoded ? decoded.get() : material.texel.data(), width, height,
                                 4)
      ->bind();
  const std::array<GLenum, 4> names = {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_MAG_FILTER,
                                       GL_TEXTURE_MIN_FILTER};
  for (size_t at = 0; at < names.size(); at++) glTexParameteri(GL_TEXTURE_2D, names[at], material.sampler[at]);
  OkTexture::unbind();
}

#ifdef OKEDITOR_HAS_MATERIALS

class ItemMaker {
public:
  OkObject *make(const ObjectData &object, const std::vector<RangeData> &ranges,
                 const std::vector<MaterialData> &materials) {
    const auto materialOf = [&](size_t range) {
      const MaterialData &data = materials[ranges[range].material];
      OkMaterial material;
      material.blend = std::array{OK_BLEND_OPAQUE, OK_BLEND_CUTOUT, OK_BLEND_ALPHA,
                                  OK_BLEND_ADDITIVE}[static_cast<size_t>(data.blend)];
      material.unlit = data.unlit;
      return material;
    };
    auto *const item = new OkItem(object.name);
    for (size_t at = object.firstRange; at < object.firstRange + object.rangeCount; at++) {
      const RangeData &range = ranges[at];
      item->addMesh(range.vertices, range.floatCount, range.indices, range.indexCount,
                    materials[range.material].textureName, range.stride);
    }
    item->upload();
    item->setBlendMode(materialOf(object.firstRange).blend);
    item->setUnlit(materialOf(object.firstRange).unlit);
    for (size_t at = 1; at < object.rangeCount; at++) item->setRangeMaterial(at, materialOf(object.firstRange + at));
    item->setDrawMode(object.drawMode);
    item->setVisible(object.visible);
    return item;
  }

  void finish(OkScene * /*scene*/) {}
};

#else

// An engine without OkMaterial has neither ranges nor blend modes, and may have no second pass. So here each range is
// an item that sets its own state, and one more root draws the blended ones, in the order of later versions.
class RangeItem : public OkItem {
public:
  using List = std::vector<RangeItem *>;

  const OkObject *owner = this; // The object whose range it is.
  Triple centre{};
  Blend blend = Blend::Opaque;
  std::shared_ptr<List> blendedPass; // Null if it draws in its turn.

  using OkItem::OkItem;
  // Some versions delete the GL objects that an item's uninitialised members happen to name. Zeros name none.
  static void *operator new(size_t size) {
    void *const memory = std::calloc(1, size);
    return memory != nullptr ? memory : throw std::bad_alloc();
  }
  static void operator delete(void *memory) { std::free(memory); }
  ~RangeItem() override {
    if (blendedPass) blendedPass->erase(std::find(blendedPass->begin(), blendedPass->end(), this));
  }

  void drawSelf() override {
    if (!blendedPass) drawNow();
  }

  void drawNow() {
    const auto turn = [](GLenum capability, bool on) {
      const bool was = glIsEnabled(capability) == GL_TRUE;
      on ? glEnable(capability) : glDisable(capability);
      return was;
    };
    std::array<GLint, 5> old{};
    const std::array<GLenum, 5> names = {GL_BLEND_SRC_RGB, GL_BLEND_DST_RGB, GL_BLEND_SRC_ALPHA, GL_BLEND_DST_ALPHA,
                                         GL_DEPTH_WRITEMASK};
    for (size_t at = 0; at < names.size(); at++) glGetIntegerv(names[at], &old[at]);
    // The shader cannot discard, so a cut-out uses alpha to coverage. The engine's window has the samples for that.
    const bool seeThrough = blend == Blend::Alpha || blend == Blend::Additive;
    const bool culled = turn(GL_CULL_FACE, true), blended = turn(GL_BLEND, seeThrough);
    const bool covered = turn(GL_SAMPLE_ALPHA_TO_COVERAGE, blend == Blend::Cutout);
    glBlendFunc(GL_SRC_ALPHA, blend == Blend::Additive ? GL_ONE : GL_ONE_MINUS_SRC_ALPHA);
    glDepthMask(seeThrough ? GL_FALSE : GL_TRUE);
    OkItem::drawSelf();
    turn(GL_SAMPLE_ALPHA_TO_COVERAGE, covered);
    glBlendFuncSeparate(old[0], old[1], old[2], old[3]);
    glDepthMask(old[4] != 0);
    turn(GL_CULL_FACE, culled);
    turn(GL_BLEND, blended);
  }
};

class BlendedPass : public Node {
public:
  const std::shared_ptr<RangeItem::List> items = std::make_shared<RangeItem::List>();

  BlendedPass() : Node("blended pass") {}
#if defined(__clang__)
#pragma clang diagnostic ignored "-Winconsistent-missing-override"
#endif
  bool isBlended() const { return true; } // It overrides in a version that has a second pass.

protected:
  // Roots draw far to near, the objects under a root in the tree's order, and an object's ranges far to near.
  void drawSelf() override {
    const glm::mat4 view = OkCore::getCamera()->getView();
    std::vector<std::tuple<float, ptrdiff_t, size_t, float, size_t>> order;
    const OkObject *lastRoot = nullptr, *lastOwner = nullptr;
    size_t roots = 0, owners = 0;
    for (const RangeItem *item : *items) {
      const OkObject *root = item;
      while (root->getParent() != nullptr) root = root->getParent();
      roots += root != lastRoot ? 1 : 0;
      owners += item->owner != lastOwner ? 1 : 0;
      std::tie(lastRoot, lastOwner) = std::tie(root, item->owner);
      const float distance = glm::length(glm::vec3(view * root->getTransformMatrix()[3]));
      const glm::vec4 centre =
          view * item->getTransformMatrix() * glm::vec4(item->centre[0], item->centre[1], item->centre[2], 1);
      order.emplace_back(-distance, -static_cast<ptrdiff_t>(roots), owners, centre.z, order.size());
    }
    std::sort(order.begin(), order.end());
    for (const auto &each : order) (*items)[std::get<4>(each)]->drawNow();
  }
};

class ItemMaker {
public:
  OkObject *make(const ObjectData &object, const std::vector<RangeData> &ranges,
                 const std::vector<MaterialData> &materials) {
    std::vector<RangeItem *> parts;
    for (size_t at = object.firstRange; at < object.firstRange + object.rangeCount; at++) {
      const RangeData &range = ranges[at];
      const MaterialData &material = materials[range.material];
      std::vector<float> vertices;
      for (long start = 0; start < range.floatCount; start += range.stride) {
        vertices.insert(vertices.end(), range.vertices + start, range.vertices + start + 5);
      }
      std::vector<unsigned int> indices(range.indices, range.indices + range.indexCount);
      const std::string name = object.name + (parts.empty() ? "" : " range " + std::to_string(parts.size()));
      RangeItem *const part = parts.emplace_back(
          new RangeItem(name, vertices.data(), static_cast<long>(vertices.size()), indices.data(), range.indexCount));
      part->loadTextureFromFile(material.textureName); // It is found in the cache.
      part->setDrawMode(object.drawMode);
      part->setVisible(object.visible);
      std::tie(part->owner, part->centre, part->blend) = std::tuple(parts[0], range.centre, material.blend);
      if (material.blend == Blend::Opaque || material.blend == Blend::Cutout) continue;
      part->blendedPass = pass->items;
      pass->items->push_back(part);
    }
    for (size_t at = parts.size() - 1; at > 0; at--) parts[at]->attachTo(parts[0]);
    return parts[0];
  }

  void finish(OkScene *scene) {
    if (!pass->items->empty()) scene->addObject(pass.release());
  }

private:
  std::unique_ptr<BlendedPass> pass = std::make_unique<BlendedPass>();
};

#endif

// Returns an object for each entry, with the children attached. The roots are in no scene yet.
std::vector<OkObject *> makeObjects(ItemMaker &maker, const std::vector<ObjectData> &objects,
                                    const std::vector<RangeData> &ranges, const std::vector<MaterialData> &materials) {
  for (const MaterialData &material : materials) cacheTexture(material);
  std::vector<OkObject *> made;
  for (const ObjectData &data : objects) {
    OkObject *const object =
        made.emplace_back(data.rangeCount == 0 ? new Node(data.name) : maker.make(data, ranges, materials));
    object->setScaling(data.scaling[0], data.scaling[1], data.scaling[2]);
    object->setRotation(data.rotation[0], data.rotation[1], data.rotation[2]);
    object->setPosition(data.position[0], data.position[1], data.position[2]);
    object->setSpeed(data.speed[0], data.speed[1], data.speed[2]);
    Node::setSpin(*object, data.spin);
  }
  // The engine attaches a child in front of the others, so the last comes first.
  for (size_t left = objects.size(); left > 0; left--) {
    if (const int parent = objects[left - 1].parent; parent >= 0)
      made[left - 1]->attachTo(made[static_cast<size_t>(parent)]);
  }
  for (const MaterialData &material : materials) OkTextureHandler::getInstance()->removeReference(material.textureName);
  return made;
}

} // namespace
