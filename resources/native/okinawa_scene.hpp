// Lists a running scene as the `Scene` of core/capture/record.py, gives its objects ids, and changes them.
#pragma once

#include "message.hpp"
#include "okinawa_hierarchy.hpp"

#include <array>
#include <cctype>
#include <cstring>
#include <istream>
#include <typeinfo>
#include <unordered_map>

namespace okeditor::detail {

// Protected members are reached as a subclass would. The public getters give no local transform.
struct Protected : OkObject {
  static OkPoint &positionOf(OkObject &object) { return object.*&Protected::position; }
  static OkRotation &rotationOf(OkObject &object) { return object.*&Protected::rotation; }
  static OkPoint &angularAccelerationOf(OkObject &object) { return object.*&Protected::accelRot; }
  static OkPoint &spinOf(OkObject &object) { return object.*&Protected::vRot; }
  static OkObject *&firstChildOf(OkObject &object) { return object.*&Protected::_firstChild; }
  static void drawSelfOf(OkObject &object) { (object.*&Protected::drawSelf)(); }
};

using Values = std::vector<double>;

inline Values valuesOf(const OkPoint &point) { return {point.x(), point.y(), point.z()}; }
inline Values valuesOf(const glm::vec3 &vector) { return {vector.x, vector.y, vector.z}; }

// The blend mode of each of an item's ranges, as OkBlendMode numbers them. An engine without materials has none.
inline std::vector<int> blendModes([[maybe_unused]] OkItem &item) {
  std::vector<int> modes;
#ifdef OKEDITOR_HAS_MATERIALS
  for (size_t at = 0; at < item.getMaterialCount(); at++) modes.push_back(item.getRangeMaterial(at)->blend);
  if (modes.empty()) modes.push_back(item.getBlendMode());
#endif
  return modes;
}

class SceneMirror {
public:
  struct Entry {
    OkObject *object;
    OkItem *item;                       // The same object, if it is one.
    long id, parent;                    // `parent` is an index into the entries, or -1.
    bool isMember, isAsked, shouldDraw; // Nothing is asked below an object that has answered no.
  };

  std::vector<Entry> entries; // In preorder. They hold only until the game runs on.

  void walk() {
    scene = OkCore::getSceneHandler()->getCurrentScene();
    walks++;
    entries.clear();
    std::vector<Entry> waiting;
    const auto await = [&](const std::vector<OkObject *> &listed, long parent, bool areMembers, bool areAsked) {
      for (size_t left = listed.size(); left > 0; left--) {
        waiting.push_back({listed[left - 1], nullptr, 0, parent, areMembers, areAsked, true});
      }
    };
    if (scene != nullptr) await(rootsOf(*scene), -1, false, true);
    while (!waiting.empty()) {
      Entry entry = waiting.back();
      waiting.pop_back();
      Known &own = known[entry.object];
      if (own.walk == walks) continue; // It is in several groups.
      if (!markAsSeen(*entry.object) || own.walk == 0 || own.name != entry.object->getName()) {
        own = {nextId++, 0, entry.object->getName(), {}};
      }
      own.walk = walks;
      entry.id = own.id;
      entry.item = dynamic_cast<OkItem *>(entry.object);
      entry.shouldDraw = !entry.isAsked || OKEDITOR_ASK(*entry.object, it.shouldDraw(), true);
      const auto index = static_cast<long>(entries.size());
      entries.push_back(entry);
      const bool areAsked = entry.isAsked && entry.shouldDraw;
      if (entry.object->getFirstChild() != nullptr) await(childrenOf(*entry.object), index, false, areAsked);
      if (entry.item == nullptr) await(membersOf(*entry.object), index, true, areAsked);
    }
    if (known.size() == entries.size()) return;
    for (auto each = known.begin(); each != known.end();)
      each = each->second.walk == walks ? ++each : known.erase(each);
  }

  // Changes when the listing would, except for the transforms of all objects but the watched one.
  uint32_t checksum(long watched) const {
    uint32_t sum = scene != nullptr && scene->isActive() ? 1 : 2;
    const auto add = [&sum](long value) { sum = (sum ^ static_cast<uint32_t>(value)) * 16777619U; };
    for (const Entry &each : entries) {
      add(each.id);
      add(each.parent * 8 + (each.isMember ? 4 : 0) + (each.shouldDraw ? 2 : 0) + (isBlended(each) ? 1 : 0));
      if (each.item != nullptr) {
        add(each.item->getVisible() ? 1 : 0);
        for (const int mode : blendModes(*each.item)) add(mode);
      }
      if (each.id == watched) add(static_cast<long>(std::hash<std::string>()(describe(Json(), each).text)));
    }
    return sum;
  }

  Json json() const {
    Json out;
    out.open('{').field("engine", "okinawa");
    if (scene != nullptr) {
      out.field("sorts", OKEDITOR_HAS(*OkCore::getCamera(), it.drawPass(true)));
      out.field("name", scene->getName())
          .field("eye", valuesOf(glm::vec3(glm::inverse(OkCore::getCamera()->getView())[3])));
    }
#ifdef OKEDITOR_HAS_MATERIALS
    out.open("materials", '[');
    for (const auto &[mode, name] : {std::pair{OK_BLEND_OPAQUE, "opaque"},
                                     {OK_BLEND_CUTOUT, "cutout"},
                                     {OK_BLEND_ALPHA, "alpha"},
                                     {OK_BLEND_ADDITIVE, "additive"}}) {
      out.open('{')
          .field("id", int{mode})
          .field("name", name)
          .field("type", "OkMaterial")
          .open("settings", '{')
          .close('}')
          .close('}');
    }
    out.close(']');
#endif
    out.open("nodes", '[');
    for (const Entry &each : entries) out = describe(std::move(out), each);
    return out.close(']').close('}');
  }

  const Entry *entryWith(long id) const {
    const auto found = std::find_if(entries.begin(), entries.end(), [id](const Entry &each) { return each.id == id; });
    return found != entries.end() ? &*found : nullptr;
  }

  // Reads changes, each an id, a name, a count and that many numbers, and returns the values that they replace.
  // If one is not possible none is made, but with `skipsGone` those of objects that have gone are passed over.
  std::vector<Values> change(std::istream &request, bool skipsGone) {
    walk();
    objects.clear();
    holders.clear();
    for (const Entry &each : entries) {
      objects[each.id] = each.object;
      if (each.isMember) holders[each.object] = entries[static_cast<size_t>(each.parent)].object;
    }
    std::vector<std::pair<long, std::string>> made;
    std::vector<Values> old;
    try {
      long id = 0;
      size_t count = 0;
      for (std::string name; request >> id >> name >> count;) {
        Values values(std::min<size_t>(count, PLACE_WITH_TRANSFORM));
        for (double &each : values) request >> each;
        const bool isParentGone = name == "place" && !values.empty() && values[0] >= 0 && !has(values[0]);
        const bool isGone = !has(static_cast<double>(id)) || isParentGone;
        if (isGone && !skipsGone) throw std::runtime_error("that object is no longer in the game");
        old.push_back(isGone || values.empty() ? Values() : exchange(*objects[id], name, values));
        made.emplace_back(id, name);
      }
    } catch (const std::exception &) {
      for (size_t left = made.size(); left > 0; left--) {
        if (!old[left - 1].empty()) exchange(*objects[made[left - 1].first], made[left - 1].second, old[left - 1]);
      }
      throw;
    }
    return old;
  }

private:
  static constexpr size_t PLACE = 3, PLACE_WITH_TRANSFORM = 12;

  struct Known {
    long id = 0, walk = 0;
    std::string name;
    std::vector<std::string> tags; // Those that it had in the group that an edit took it from.
  };

  OkScene *scene = nullptr;
  std::unordered_map<OkObject *, Known> known;
  long nextId = 16, walks = 0; // Lower ids are left for the blend modes.
  // During a change: each object by its id, and the group of each member.
  std::unordered_map<long, OkObject *> objects;
  std::unordered_map<OkObject *, OkObject *> holders;

  // A new object may get the address and the name of a deleted one, and nothing else tells the two apart. So each is
  // marked in a way that changes no result: a zero that the engine never sets becomes minus zero.
  // Returns false if it was not marked yet.
  static bool markAsSeen(OkObject &object) {
    OkPoint &value = Protected::angularAccelerationOf(object);
    const float z = value.z();
    uint32_t bits = 0; // As bits, since a game may be built with -ffast-math.
    std::memcpy(&bits, &z, sizeof bits);
    if (bits != 0) return true;
    volatile uint32_t sign = 0x80000000U;
    bits = sign;
    float marked = 0;
    std::memcpy(&marked, &bits, sizeof marked);
    value = OkPoint(value.x(), value.y(), marked);
    return false;
  }

  static bool isBlended(const Entry &entry) { return OKEDITOR_ASK(*entry.object, it.isBlended(), false); }

  bool has(double id) const { return id < 4e9 && objects.count(static_cast<long>(id)) > 0; }

  // The class's own name, from one such as "6OkItem" or "class OkItem".
  static std::string typeOf(const OkObject &object) {
    const std::string whole = typeid(object).name();
    if (const size_t gap = whole.find_last_of(" :"); gap != std::string::npos) return whole.substr(gap + 1);
    std::string last = whole;
    for (size_t at = whole.find_first_of("123456789"); at < whole.size() && std::isdigit(whole[at]) != 0;) {
      size_t digits = 0;
      const size_t length = std::stoul(whole.substr(at), &digits);
      last = whole.substr(at + digits, length);
      at += digits + length;
    }
    return last;
  }

  Json describe(Json out, const Entry &entry) const {
    OkObject &object = *entry.object;
    const bool isVisible = entry.item == nullptr || entry.item->getVisible();
    const char *obstacle = !entry.shouldDraw ? "should not draw" : !isVisible ? "item invisible" : "";
    out.open('{').field("id", entry.id).field("name", object.getName()).field("type", typeOf(object));
    out.field("parent", entry.parent).field("obstacle", scene->isActive() ? obstacle : "scene inactive");
    out.field("materials", entry.item != nullptr ? blendModes(*entry.item) : std::vector<int>());
    out.open("settings", '{').field("position", valuesOf(Protected::positionOf(object)));
    out.field("rotation", valuesOf(Protected::rotationOf(object).getAngles()))
        .field("scaling", valuesOf(object.getScaling()));
    if (entry.item != nullptr) out.field("visible", isVisible);
#ifdef OKEDITOR_HAS_MATERIALS
    if (entry.item != nullptr) {
      out.field("blendMode", static_cast<int>(entry.item->getBlendMode())).field("opacity", entry.item->getOpacity());
    }
#endif
    out.close('}').open("answers", '{');
    if (entry.isAsked && OKEDITOR_HAS(object, it.shouldDraw())) out.field("shouldDraw", entry.shouldDraw);
    if (OKEDITOR_HAS(object, it.isBlended())) out.field("isBlended", isBlended(entry));
    out.close('}');
    if (entry.item != nullptr) out.field("has_mesh", true);
    if (entry.isMember) out.field("is_member", true);
    out.close('}');
    return out;
  }

  // Sets a value, and returns the one that it had.
  Values exchange(OkObject &object, const std::string &name, const Values &values) {
    auto *item = dynamic_cast<OkItem *>(&object);
    const auto at = [&values](size_t index) { return static_cast<float>(values.at(index)); };
    Values old;
    if (name == "place") {
      old = exchangePlace(object, values);
    } else if (name == "position") {
      old = valuesOf(Protected::positionOf(object));
      object.setPosition(at(0), at(1), at(2));
    } else if (name == "rotation") {
      old = valuesOf(Protected::rotationOf(object).getAngles());
      object.setRotation(at(0), at(1), at(2));
    } else if (name == "scaling") {
      old = valuesOf(object.getScaling());
      object.setScaling(at(0), at(1), at(2));
    } else if (name == "visible" && item != nullptr) {
      old = {item->getVisible() ? 1.0 : 0.0};
      item->setVisible(at(0) != 0);
#ifdef OKEDITOR_HAS_MATERIALS
    } else if (name == "blendMode" && item != nullptr && at(0) >= 0 && values[0] <= int{OK_BLEND_ADDITIVE}) {
      old = {static_cast<double>(item->getBlendMode())};
      item->setBlendMode(static_cast<OkBlendMode>(static_cast<int>(at(0))));
    } else if (name == "opacity" && item != nullptr) {
      old = {item->getOpacity()};
      item->setOpacity(at(0));
#endif
    } else {
      throw std::runtime_error("'" + object.getName() + "' cannot be given that " + name);
    }
    sortAgain(*scene);
    return old;
  }

  OkObject *holderOf(OkObject *object) { return holders.count(object) > 0 ? holders[object] : object->getParent(); }

  // A place is the id of the parent or -1, the index there, and whether that is as a member of a group. A position,
  // a rotation and a scaling may follow.
  Values exchangePlace(OkObject &object, const Values &values) {
    OkObject *const parent = values.at(0) >= 0 ? objects[static_cast<long>(values[0])] : nullptr;
    const auto index = static_cast<size_t>(std::clamp(values.at(1), 0.0, 1e9));
    auto *const item = dynamic_cast<OkItem *>(&object);
    auto *const group = values.at(2) != 0 ? dynamic_cast<OkItemGroup *>(parent) : nullptr;
    if (values[2] != 0 && (group == nullptr || item == nullptr))
      throw std::runtime_error("only an item can be in a group");
    for (OkObject *above = parent; above != nullptr; above = holderOf(above)) {
      if (above == &object) throw std::runtime_error("'" + object.getName() + "' would be its own ancestor");
    }

    OkObject *const holder = holderOf(&object);
    const bool wasMember = holders.erase(&object) > 0;
    const auto siblings = holder == nullptr ? rootsOf(*scene) : wasMember ? membersOf(*holder) : childrenOf(*holder);
    const auto oldIndex = std::find(siblings.begin(), siblings.end(), &object) - siblings.begin();
    Values old = {holder != nullptr ? static_cast<double>(known[holder].id) : -1, static_cast<double>(oldIndex),
                  wasMember ? 1.0 : 0.0};
    if (wasMember) {
      known[item].tags = static_cast<OkItemGroup *>(holder)->getItemTags(item);
      static_cast<OkItemGroup *>(holder)->removeItem(item);
    }
    if (group != nullptr) {
      takeOut(scene, item);
      group->addItem(item, known[item].tags);
      placeInGroup(group, item, index);
      holders[item] = group;
    } else {
      place(scene, &object, parent, index);
    }
    for (size_t at = PLACE; values.size() == PLACE_WITH_TRANSFORM && at < values.size(); at += 3) {
      const char *name = std::array{"position", "rotation", "scaling"}[at / 3 - 1];
      for (const double each : exchange(object, name, {values[at], values[at + 1], values[at + 2]}))
        old.push_back(each);
    }
    return old;
  }
};

} // namespace okeditor::detail
