"""Writes the difference between two states of a scene as the engine calls that make it in a game."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from okeditor.core.data.extras import member_object
from okeditor.core.data.material import ALPHA_MODES
from okeditor.core.data.traits import NO_TRAITS
from okeditor.core.data.transforms import decompose
from okeditor.core.formats.cpp.layout import IDENTITY, SCENE, TRANSFORM, Layout, Place
from okeditor.core.formats.cpp.objects import EngineObject, engine_objects, engine_transforms
from okeditor.core.formats.cpp.tables import STEPS_A_SECOND, Tables
from okeditor.core.formats.cpp.text import arguments, comment
from okeditor.core.store.store import Store

# In the extras of an object that was taken from a game: {"member": true} for an item that its group only draws, and
# {"added": true} for one that the game's scene does not have.
IN_GAME = "inGame"
SIGNATURE = "void applyEdits(OkScene *scene)"


class SceneState:
    """A scene's objects at one moment of its history."""

    def __init__(self, store: Store, roots: list[int]) -> None:
        def marked(node: int, key: str) -> bool:
            return member_object(store.data.extras.get(node), IN_GAME).get(key) is True

        self.objects = dict[int, EngineObject]()
        for node, each in engine_objects(store, roots).items():
            if not marked(node, "added") and (each.parent == SCENE or each.parent in self.objects):
                self.objects[node] = each
        self.members = {node for node, each in self.objects.items() if marked(node, "member") and each.parent != SCENE}


def edit_code(before: SceneState, after: SceneState) -> str:
    """Returns statements for where the game has built its scene. With new meshes it is a file with one function."""
    return _Edits(before, after).code()


class _Edits:
    def __init__(self, before: SceneState, after: SceneState) -> None:
        self._old, self._new, self._tables = before.objects, after.objects, Tables()
        self._members = {node for node in before.members & self._new.keys() if not self._has_moved(node)}
        names, parents = (
            {node: getattr(each, field) for node, each in self._old.items()} for field in ("name", "parent")
        )
        self._layout = Layout(names, parents, before.members)

    def code(self) -> str:
        kept = [node for node in self._new if node in self._old]
        lines = [line for node in kept for line in self._settings(node)]
        lines += [*self._moves(), *self._removals(), *self._reorders()]
        # Children come before their parents, whose new first child could otherwise get in the way of a lookup.
        lines += [line for node in reversed(kept) for line in self._new_mesh(node)]
        if len(self._tables):
            return self._tables.source(SIGNATURE, lines, ['#include "okeditor.hpp"'])
        return "".join(f"{line}\n" for line in lines)

    def _has_moved(self, node: int) -> bool:
        return node not in self._old or self._old[node].parent != self._new[node].parent

    @staticmethod
    def _transform(each: EngineObject, is_member: bool) -> tuple[float, ...]:
        """A member has no parent in the engine, so its transform is that in the world."""
        return tuple(engine_transforms(decompose(each.world[None]))[0].tolist()) if is_member else each.transform

    def _settings(self, node: int) -> Iterator[str]:
        old, new, layout = self._old[node], self._new[node], self._layout
        if not self._has_moved(node):
            was, now = (np.reshape(self._transform(each, node in self._members), (3, 3)) for each in (old, new))
            for name, old_part, part in zip(TRANSFORM, was, now, strict=True):
                if not np.allclose(old_part, part, rtol=1e-7, atol=1e-8):
                    yield layout.setter(node, name, part.tolist())
        if old.ranges and (old.visible != new.visible or self._needs_new_mesh(node)):
            yield layout.setter(node, "visible", new.visible and not self._needs_new_mesh(node))
        if old.ranges != new.ranges and not self._needs_new_mesh(node):
            [(_, was_like)], [(_, material)] = old.ranges, new.ranges
            if material.alpha_mode != was_like.alpha_mode:
                yield layout.setter(node, "blendMode", ALPHA_MODES.index(material.alpha_mode))
            if material.color[3] != was_like.color[3]:
                yield layout.setter(node, "opacity", material.color[3])
        if old.traits.speed != new.traits.speed:
            speed = np.divide(new.traits.speed or (0, 0, 0), STEPS_A_SECOND)
            yield f"{layout.lookup(node)}->setSpeed({arguments(speed)});"
        unset = {"name": old.name != new.name, "spin": old.traits.spin != new.traits.spin}
        unset |= dict.fromkeys(sorted({*new.losses} - {*old.losses}), True)
        for what in (what for what, differs in unset.items() if differs):
            yield comment(f"The engine has no call for this edit of '{old.name}': {what}.")

    def _needs_new_mesh(self, node: int) -> bool:
        """Of an item's ranges, the engine's calls can only change the blend mode and the opacity."""
        old, new = self._old[node], self._new[node]
        if not (old.ranges and new.ranges) or len(old.ranges) != len(new.ranges):
            return bool(old.ranges or new.ranges)
        was_mirrored, is_mirrored = (np.linalg.det(each.world[:3, :3]) < 0 for each in (old, new))
        if was_mirrored != is_mirrored or any(
            a is not b for (a, _), (b, _) in zip(old.ranges, new.ranges, strict=True)
        ):
            return True
        if old.ranges == new.ranges:
            return False
        was_like, material = old.ranges[0][1], new.ranges[0][1]
        color = (*material.color[:3], was_like.color[3])
        but_for_blending = replace(
            material, color=color, alpha_mode=was_like.alpha_mode, name=was_like.name, origin=was_like.origin
        )
        return len(old.ranges) > 1 or was_like != but_for_blending

    def _moves(self) -> Iterator[str]:
        """In preorder, each object's new ancestors are in their places before it is."""
        layout, count = self._layout, dict[int, int]()
        for node, each in self._new.items():
            index = count[each.parent] = count.get(each.parent, -1) + (node not in self._members)
            if node not in self._old:
                layout.names[node] = each.name
                layout.made[node] = f"made[{each.add_to(self._tables, -1, each.transform)}]"
            if self._has_moved(node):
                place = Place(each.parent, min(index, len(layout.under(each.parent))))
                yield layout.move(node, place, each.transform if node in self._old else ())

    def _removals(self) -> Iterator[str]:
        for node, each in self._old.items():
            if node not in self._new and (each.parent == SCENE or each.parent in self._new):
                yield self._layout.take_out(node)

    def _reorders(self) -> Iterator[str]:
        siblings: dict[tuple[int, bool], list[int]] = {}
        for node, each in self._new.items():
            siblings.setdefault((each.parent, node in self._members), []).append(node)
        for key, order in siblings.items():
            for node, place in self._layout.moves_to(order) if order != self._layout.under(*key) else ():
                yield self._layout.move(node, place)

    def _new_mesh(self, node: int) -> Iterator[str]:
        """The game keeps its own object, which it may hold a pointer to. That is hidden, and gets a new first child."""
        if self._needs_new_mesh(node) and (each := self._new[node]).ranges:
            mesh_only = each._replace(name=f"{each.name} mesh", traits=NO_TRAITS, losses=())
            made = f"made[{mesh_only.add_to(self._tables, -1, IDENTITY)}]"
            yield f"{made}->attachTo({self._layout.lookup(node)});"
