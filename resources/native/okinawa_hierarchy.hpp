// Finds and moves a scene's objects. The probe does that live, and the code that okeditor writes calls the same.
#pragma once

#include "okinawa_engine.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace okeditor::detail {

// The only private member that is used: no call lists all the roots, or takes one out without deleting it.
// An explicit instantiation may name a private member, and hands it on through a friend.
std::vector<OkObject *> &rootsOf(OkScene &scene);
template <auto roots> struct RootsAccess {
  friend std::vector<OkObject *> &rootsOf(OkScene &scene) { return scene.*roots; }
};
template struct RootsAccess<&OkScene::rootObjects>;

// Evaluates an expression of `it` if this version of the engine has what that names, and else gives `otherwise`.
#define OKEDITOR_ASK(object, expression, otherwise)                                                                    \
  okeditor::detail::ask([](auto &it) -> decltype(expression) { return expression; }, object, otherwise)
#define OKEDITOR_HAS(object, expression) OKEDITOR_ASK(object, std::is_pointer_v<decltype(expression) *>, false)

template <class Question, class Object, class Answer> Answer ask(Question question, Object &object, Answer otherwise) {
  if constexpr (std::is_invocable_v<Question, Object &>) {
    return question(object);
  } else {
    return otherwise;
  }
}

// A group draws its items, but is not their parent. One that has a parent is listed under that.
inline std::vector<OkObject *> membersOf(OkObject &object) {
  std::vector<OkObject *> members;
  if (const auto *group = dynamic_cast<OkItemGroup *>(&object)) {
    for (OkItem *item : group->getAllItems()) {
      if (item != nullptr && item->getParent() == nullptr) members.push_back(item);
    }
  }
  return members;
}

inline std::vector<OkObject *> childrenOf(OkObject &object) {
  std::vector<OkObject *> children;
  for (OkObject *child = object.getFirstChild(); child != nullptr; child = child->getNextSibling()) {
    children.push_back(child);
  }
  return children;
}

inline void sortAgain(OkScene &scene) { OKEDITOR_ASK(scene, (it.invalidateDrawOrder(), true), false); }

} // namespace okeditor::detail

namespace okeditor {

// An object's name, and how many of the siblings before it have that name too.
struct Name {
  Name(const char *name, int namesakes = 0) : text(name), before(namesakes) {} // NOLINT(google-explicit-constructor)
  std::string text;
  int before;
};

// Returns the object at a path from a root. Throws std::out_of_range if there is none.
inline OkObject *find(OkScene *scene, std::initializer_list<Name> path) {
  OkObject *found = nullptr;
  std::vector<OkObject *> choices = detail::rootsOf(*scene);
  for (const Name &name : path) {
    int before = name.before;
    const auto match = std::find_if(choices.begin(), choices.end(), [&](const OkObject *each) {
      return each->getName() == name.text && before-- == 0;
    });
    if (match == choices.end()) throw std::out_of_range("okeditor::find: no object is called '" + name.text + "'");
    found = *match;
    choices = detail::membersOf(*found);
    for (OkObject *child : detail::childrenOf(*found)) choices.push_back(child);
  }
  return found;
}

// The same for an OkItem. Throws std::bad_cast if the object is none.
inline OkItem *findItem(OkScene *scene, std::initializer_list<Name> path) {
  return &dynamic_cast<OkItem &>(*find(scene, path));
}

inline OkItemGroup *findGroup(OkScene *scene, std::initializer_list<Name> path) {
  return &dynamic_cast<OkItemGroup &>(*find(scene, path));
}

// Takes an object from its parent, or from the roots. It is not deleted, and now belongs to the caller.
inline void takeOut(OkScene *scene, OkObject *object) {
  std::vector<OkObject *> &roots = detail::rootsOf(*scene);
  roots.erase(std::remove(roots.begin(), roots.end(), object), roots.end());
  object->detachFromParent();
  detail::sortAgain(*scene);
}

// Makes an object the child of `parent` with this index, or without a parent that root. It keeps its local transform.
inline void place(OkScene *scene, OkObject *object, OkObject *parent, size_t index) {
  takeOut(scene, object);
  std::vector<OkObject *> children = parent != nullptr ? detail::childrenOf(*parent) : std::vector<OkObject *>();
  std::vector<OkObject *> &siblings = parent != nullptr ? children : detail::rootsOf(*scene);
  index = std::min(index, siblings.size());
  siblings.insert(siblings.begin() + static_cast<ptrdiff_t>(index), object);
  // The engine attaches a child in front of the others, so those that stay before it are attached again.
  for (size_t left = parent != nullptr ? index + 1 : 0; left > 0; left--) {
    children[left - 1]->detachFromParent();
    children[left - 1]->attachTo(parent);
  }
}

// Moves one of a group's items to an index among them. The engine adds at the end, so all from there are added again.
inline void placeInGroup(OkItemGroup *group, OkItem *item, size_t index) {
  std::vector<OkObject *> members = detail::membersOf(*group);
  members.erase(std::remove(members.begin(), members.end(), item), members.end());
  index = std::min(index, members.size());
  members.insert(members.begin() + static_cast<ptrdiff_t>(index), item);
  for (; index < members.size(); index++) {
    auto *const member = static_cast<OkItem *>(members[index]);
    const std::vector<std::string> tags = group->getItemTags(member);
    group->removeItem(member);
    group->addItem(member, tags);
  }
}

} // namespace okeditor
