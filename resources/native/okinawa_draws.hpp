// Learns what each object draws, through the engine's public interface: the object is asked to draw itself while its
// draw calls are heard and not made. That ties a frame's draws to objects, and finds their meshes and textures.
#pragma once

#include "hooks.hpp"
#include "okinawa_scene.hpp"
#include "targets.hpp"

#include <map>

#include <glm/gtc/matrix_transform.hpp>
#include <glm/gtc/type_ptr.hpp>

namespace okeditor::detail {

// Returns a uniform of the program in use, or `otherwise` if it has none of that name.
template <size_t N> std::array<GLfloat, N> uniform(const char *name, std::array<GLfloat, N> otherwise = {}) {
  const GLuint program = named(GL_CURRENT_PROGRAM);
  const GLint location = program != 0 ? glGetUniformLocation(program, name) : -1;
  if (location < 0) return otherwise;
  std::vector<GLfloat> values(16); // Enough for any type that a game's own shader may give it.
  glGetUniformfv(program, location, values.data());
  std::copy_n(values.begin(), N, otherwise.begin());
  return otherwise;
}

// What tells one object's draws from another's: the vertex array and the model matrix.
using DrawKey = std::pair<GLuint, std::array<GLfloat, 16>>;

inline DrawKey currentDrawKey() { return {named(GL_VERTEX_ARRAY_BINDING), uniform<16>("model")}; }

// Turns the engine's frustum culling off for a scope.
inline void stopCulling([[maybe_unused]] Scope &scope) {
#ifdef OKEDITOR_HAS_FRUSTUM
  scope.later([old = OkFrustum::getActive()] { OkFrustum::setActive(old); });
  OkFrustum::setActive(nullptr);
#endif
}

class DryRun : public Listener {
public:
  using OnDraw = std::function<void(const DrawCall &)>;

  // Hears the draws of one object, in both passes and without its children. With `evenIfHidden`, an item that is
  // invisible or answers no to shouldDraw is made to draw too.
  static void of(const SceneMirror::Entry &entry, bool evenIfHidden, const OnDraw &onDraw) {
    OkObject &object = *entry.object;
    const bool isHidden = !entry.isAsked || !entry.shouldDraw;
    if (dynamic_cast<OkItemGroup *>(&object) != nullptr || (isHidden && !evenIfHidden)) return;
    Scope scope({});
    stopCulling(scope);
    scope.later([&object, old = Protected::firstChildOf(object)] { Protected::firstChildOf(object) = old; });
    Protected::firstChildOf(object) = nullptr;
    if (evenIfHidden && entry.item != nullptr && !entry.item->getVisible()) {
      scope.later([&entry] { entry.item->setVisible(false); });
      entry.item->setVisible(true);
    }
    DryRun run(onDraw);
    const Listening listening(&run);
    if (OKEDITOR_ASK(object, it.shouldDraw(), true)) {
      object.draw();
    } else if (entry.item != nullptr) {
      Protected::drawSelfOf(object);
    }
  }

  void draw(const char * /*name*/, const Issue & /*issue*/, const DrawCall &call) override { onDraw(call); }

private:
  const OnDraw &onDraw;

  explicit DryRun(const OnDraw &heard) : onDraw(heard) {}
};

inline Words readBuffer(GLuint buffer) {
  const GLuint old = named(GL_COPY_READ_BUFFER);
  GLint size = 0;
  glBindBuffer(GL_COPY_READ_BUFFER, buffer);
  glGetBufferParameteriv(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &size);
  Words words((static_cast<size_t>(size) + 3) / 4);
  glGetBufferSubData(GL_COPY_READ_BUFFER, 0, size, words.data());
  glBindBuffer(GL_COPY_READ_BUFFER, old);
  return words;
}

// An array of floats in the bound vertex array. The offset and the stride are in floats. Its buffer is 0 if it is none.
struct Attribute {
  GLuint buffer = 0;
  size_t offset = 0, stride = 0;

  static Attribute at(GLuint index, GLint width) {
    const auto ask = [index](GLenum name) {
      GLint value = 0;
      glGetVertexAttribiv(index, name, &value);
      return value;
    };
    void *pointer = nullptr;
    glGetVertexAttribPointerv(index, GL_VERTEX_ATTRIB_ARRAY_POINTER, &pointer);
    const GLint size = ask(GL_VERTEX_ATTRIB_ARRAY_SIZE), stride = ask(GL_VERTEX_ATTRIB_ARRAY_STRIDE) / 4;
    if (ask(GL_VERTEX_ATTRIB_ARRAY_ENABLED) == 0 || ask(GL_VERTEX_ATTRIB_ARRAY_TYPE) != GL_FLOAT || size < width ||
        ask(GL_VERTEX_ATTRIB_ARRAY_DIVISOR) != 0) {
      return {};
    }
    return {static_cast<GLuint>(ask(GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING)), reinterpret_cast<size_t>(pointer) / 4,
            static_cast<size_t>(stride > 0 ? stride : size)};
  }
};

// Gathers a `Content` of core/native/taking.py: what every object draws, with its buffers and textures.
class ContentWriter {
public:
  Data data;

  Json write(const SceneMirror &mirror) {
    const OkCamera &camera = *OkCore::getCamera();
    Json out;
    out.open('{').field("scene", mirror.json()).field("view", matrix(camera.getViewPtr()));
    out.field("projection", matrix(camera.getProjectionPtr())).open("draws", '[');
    for (const SceneMirror::Entry &entry : mirror.entries) {
      buffers.clear(); // A name may have been that of a temporary buffer.
      DryRun::of(entry, true, [&](const DrawCall &call) { writeDraw(out, entry.id, call); });
    }
    out.close(']').open("traits", '[');
    for (const SceneMirror::Entry &entry : mirror.entries) {
      OkObject *const holder = entry.isMember ? mirror.entries[static_cast<size_t>(entry.parent)].object : nullptr;
      out.open('[').add(valuesOf(entry.object->getSpeed())).add(valuesOf(Protected::spinOf(*entry.object)));
      out.add(holder != nullptr ? static_cast<OkItemGroup *>(holder)->getItemTags(entry.item)
                                : std::vector<std::string>())
          .close(']');
    }
    return out.close(']').field("textures", textures).close('}');
  }

private:
  std::map<GLuint, std::vector<size_t>> buffers;
  std::map<GLuint, size_t> textureNumbers;
  std::vector<Json> textures;

  static std::vector<float> matrix(const float *columns) { return {columns, columns + 16}; }

  const std::vector<size_t> &spanOf(GLuint buffer) {
    if (buffers.count(buffer) == 0) buffers[buffer] = data.add(readBuffer(buffer));
    return buffers[buffer];
  }

  void writeDraw(Json &out, long id, const DrawCall &call) {
    if (integers<2>(GL_POLYGON_MODE)[0] == GL_LINE) return; // The engine's wireframe lies over the faces.
    out.open('{')
        .field("node", id)
        .field("mode", call.mode)
        .field("vertices", call.vertices)
        .field("parts", call.parts);
    out.field("index_type", call.indexType).field("first", call.first).field("base_vertex", call.baseVertex);
    const GLuint indices = named(GL_ELEMENT_ARRAY_BUFFER_BINDING);
    if (call.indexType != GL_NONE && indices != 0) out.field("indices", spanOf(indices));
    const std::array<std::pair<const char *, GLint>, 3> attributes = {{{"positions", 3}, {"uvs", 2}, {"normals", 3}}};
    for (GLuint index = 0; index < attributes.size(); index++) {
      if (const Attribute own = Attribute::at(index, attributes[index].second); own.buffer != 0) {
        out.open(attributes[index].first, '[').add(spanOf(own.buffer)).add(own.offset).add(own.stride).close(']');
      }
    }
    out.field("state", describeState())
        .field("model", uniform<16>("model"))
        .field("is_lit", uniform<1>("lightingOn")[0] > 0);
    out.field("fill", uniform<4>("wireframeColor", {1, 1, 1, 1})).field("tint", uniform<4>("tintColor", {1, 1, 1, 1}));
    if (uniform<1>("hasTexture")[0] != 0) writeTexture(out);
    out.close('}');
  }

  void writeTexture(Json &out) {
    Scope scope({});
    scope.later([old = named(GL_ACTIVE_TEXTURE)] { glActiveTexture(old); });
    glActiveTexture(GL_TEXTURE0);
    const GLuint texture = named(GL_TEXTURE_BINDING_2D);
    if (textureNumbers.count(texture) == 0) {
      Size size{};
      glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_WIDTH, &size[0]);
      glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, GL_TEXTURE_HEIGHT, &size[1]);
      Words pixels(static_cast<size_t>(size[0]) * static_cast<size_t>(size[1]));
      if (pixels.empty()) return;
      scope.packTightly();
      glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
      textureNumbers[texture] = textures.size();
      Json &own =
          textures.emplace_back().open('{').field("size", size).field("pixels", data.add(pixels)).open("sampler", '[');
      for (const GLenum name : {GL_TEXTURE_WRAP_S, GL_TEXTURE_WRAP_T, GL_TEXTURE_MAG_FILTER, GL_TEXTURE_MIN_FILTER}) {
        GLint value = 0;
        glGetTexParameteriv(GL_TEXTURE_2D, name, &value);
        own.add(value);
      }
      own.close(']').close('}');
    }
    out.field("texture", textureNumbers[texture]);
  }
};

} // namespace okeditor::detail
