"""Proposes the fixes that the search tries: for the materials that are to blame, and for the findings of a view."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from okeditor.core.analysis.measuring import findings_in
from okeditor.core.analysis.states import SceneState
from okeditor.core.analysis.viewpoints import Sample
from okeditor.core.data.material import Material
from okeditor.core.data.text import counted, printable
from okeditor.core.diagnose.findings import Finding
from okeditor.core.edit.alpha_splitting import Method
from okeditor.core.edit.materials import look_without_color
from okeditor.core.engines.engine import Engine
from okeditor.core.engines.registry import engine_named
from okeditor.core.fix.alpha_fixes import BlendGlass, SplitByAlpha
from okeditor.core.fix.by_material import ByMaterial
from okeditor.core.fix.context import FixContext
from okeditor.core.fix.fix import Fix
from okeditor.core.fix.mesh_fixes import BackFacesFirst, SortTriangles
from okeditor.core.fix.presort_fixes import Layering, Presort, Scope
from okeditor.core.fix.shell_fixes import StackShells
from okeditor.core.repair.cost import Budget
from okeditor.core.repair.judge import FRAGMENTS_BLAMED, Judge
from okeditor.core.repair.scratch_scene import ScratchScene
from okeditor.core.repair.setting_fixes import SetOnMaterials, SetOrder
from okeditor.core.repair.skin_fixes import MergeAsSkin

# A material that takes part in less than this share of the error is left alone.
LEAST_BLAME = 0.003
# This many of the worst materials are tried one at a time, and the others together.
TRIED_ALONE = 4
NEARLY_SOLID = 0.9
FINDINGS_TRIED = 6
# An unstable sort leaves ties alone in a list of up to 16, and the scene may have other blended draws.
MOST_FRAIL_LAYERS = 12

_ALPHA_TITLES = {
    "solid": "Make the solid faces of {names} OPAQUE",
    "cut-outs": "Split the faces of {names} into cut-out and blended ones",
    "mask": "Make {names} MASK, with a cut-off of {level:g}",
    "core": "Put a MASK core under {names}, from an alpha of {level:g}",
}
_PRESORT_TITLES = {
    "range": "Presort the triangles of {}",
    "material": "Merge the parts of {} into one presorted draw for each material",
    "touching": "Merge and presort the parts of {} that touch",
    "all": "Merge and presort {}",
}


def _listed(names: Sequence[str]) -> str:
    if len(names) > 2:
        return counted(len(names), "material")
    return " and ".join(f"'{printable(each)}'" if each else "the unnamed material" for each in names)


def ties_of(engines: Sequence[Engine]) -> dict[str, Any]:
    """How layers that tie must be listed for these engines, and how many there may be."""
    return {
        "ties_reversed": all(each.ties_reversed for each in engines),
        "most_layers": Layering.most_layers if all(each.ties_are_stable for each in engines) else MOST_FRAIL_LAYERS,
    }


class Proposals:
    """Materials go by their names here, since each fix may give them new ids."""

    def __init__(self, judge: Judge, samples: Sequence[Sample], states: Sequence[SceneState]) -> None:
        self._keeps_tangents = all(engine_named(each.view.engine).keeps_tangents for each in samples)
        self._judge, data = judge, judge.start.store.data
        self._states = list(dict.fromkeys(SceneState(each.scene) for each in states if each.wanted))
        with_any, with_itself = judge.blame(samples)
        fights = Counter[int]()
        for sample in samples:
            fights.update(dict(judge.reference(sample).fights))

        def names_of(errors: Counter[int]) -> list[str]:
            by_name = Counter[str]()
            for primitive, error in errors.items():
                if primitive < data.primitives.count:  # What a hook has submitted is not in the file.
                    by_name[data.materials[data.primitives.material[primitive]].name] += error
            return [name for name, error in by_name.most_common() if error > LEAST_BLAME * (with_any + fights).total()]

        self.blamed, self._overlapping_themselves, self._fighting = map(names_of, (with_any, with_itself, fights))
        self.share_within_ranges = with_itself.total() / (with_any.total() or 1)

    def _of(
        self, kind: type[ByMaterial], title: str, scratch: ScratchScene, names: Sequence[str], **values: Any
    ) -> Iterator[Fix]:
        """Yields the fix for all the objects with these materials, if there are any."""
        if targets := scratch.users_of(names, (each.scene for each in self._states)):
            yield kind(title, targets, tuple(names), True, keeps_tangents=self._keeps_tangents, **values)

    @cached_property
    def _involved(self) -> list[str]:
        """The materials that are to blame, and the see-through ones among them. Merging without those would put them
        all before or behind the rest."""
        names = list(self.blamed)
        for queue in map(self._judge.start.queue, self._states):
            is_blamed = queue.material_mask(lambda each: each.name in self.blamed)
            if is_blamed.any():
                low, high = queue.boxes(np.arange(len(queue)))
                is_among = ((low <= high[is_blamed].max(0)) & (high >= low[is_blamed].min(0))).all(1)
                names += [queue.material(rows[0]).name for rows in queue.by_material(np.flatnonzero(is_among))]
        return list(dict.fromkeys(names))

    def _materials(self, names: Collection[str]) -> list[Material]:
        return [each for each in self._judge.start.store.data.materials if each.name in names]

    def _still_blended(self, scratch: ScratchScene, names: Sequence[str]) -> list[str]:
        blended = {each.name for state in self._states for each in scratch.queue(state).used_materials() if each.blends}
        return [name for name in names if name in blended]

    @property
    def material_groups(self) -> list[list[str]]:
        return list(filter(None, [*([name] for name in self.blamed[:TRIED_ALONE]), self.blamed[TRIED_ALONE:]]))

    def alpha_ways(self, names: Sequence[str]) -> list[tuple[Method, float]]:
        plain = [each for each in self._materials(names) if each.alpha_mode == "blend" and each.color[3] >= 0.5]
        if any(each.texture and each.texture.image.has_alpha for each in plain):
            return [("solid", 1), ("solid", NEARLY_SOLID), ("cut-outs", 0.5), ("mask", 0.5), ("core", NEARLY_SOLID)]
        return [("solid", NEARLY_SOLID)] if plain else []

    def split_by_alpha(
        self, scratch: ScratchScene, names: Sequence[str], method: Method, level: float
    ) -> Iterator[Fix]:
        title = _ALPHA_TITLES[method].format(names=_listed(names), level=level)
        title = title.replace("the solid", "the nearly solid", 1) if level < 1 and method == "solid" else title
        return self._of(SplitByAlpha, title, scratch, names, method=method, level=float(level))

    def blend_glass(self, scratch: ScratchScene, names: Sequence[str]) -> Iterator[Fix]:
        if glass := list(dict.fromkeys(each.name for each in self._materials(names) if each.transmission)):
            yield from self._of(BlendGlass, f"Give {_listed(glass)} BLEND in place of transmission", scratch, glass)

    def presort(self, scratch: ScratchScene, scope: Scope, budget: Budget, **values: Any) -> Iterator[Fix]:
        names = self._still_blended(scratch, self._overlapping_themselves if scope == "range" else self._involved)
        title = _PRESORT_TITLES[scope].format(_listed(names))
        if values.get("bake_colors"):
            title += ", with vertex colours"
        return self._of(Presort, title, scratch, names, scope=scope, **values, **budget.left_over(scratch.cost))

    def has_colors_to_bake(self, scratch: ScratchScene) -> bool:
        own = self._materials(self._still_blended(scratch, self._involved))
        looks = [look for each in own if each.blends and (look := look_without_color(each))]
        return len(set(looks)) < len(looks)

    def for_moving_parts(self, scratch: ScratchScene, budget: Budget, engines: Sequence[Engine]) -> Iterator[Fix]:
        names = self._still_blended(scratch, self._involved)
        values = ties_of(engines) | budget.left_over(scratch.cost)
        images = {frozenset(texture.image for texture in each.maps if texture) for each in self._materials(names)}
        if len(images) == 1 or not any(each.ties_wait_for_images for each in engines):
            yield from self._of(
                StackShells, f"Stack the shells of {_listed(names)} from the inside out", scratch, names, **values
            )
        # Where no engine was chosen, Okinawa is among them, and would show a skinned mesh standing still.
        if scratch.store.data.animations and all(each.has_skins for each in engines):
            title = f"Merge the moving parts of {_listed(names)} into one presorted, skinned mesh"
            yield from self._of(MergeAsSkin, title, scratch, names, **values)

    def settings(self, scratch: ScratchScene, engine: Engine, budget: Budget) -> Iterator[Fix]:
        """An order must take in every see-through object, or the others would come before or after them all."""
        every = self._still_blended(scratch, list(dict.fromkeys(each.name for each in scratch.store.data.materials)))
        if engine.ranking and self.share_within_ranges < 1:
            name, values = engine.ranking.setting, {"engine": engine.name, **budget.left_over(scratch.cost)}
            yield from self._of(SetOrder, f"Set the {name} of the see-through objects", scratch, every, **values)
            title = f"Presort the see-through objects into layers, and set the {name} of each"
            yield from self._of(SetOrder, title, scratch, every, in_layers=True, **values)
        for name in self._still_blended(scratch, self._overlapping_themselves)[:TRIED_ALONE] if engine.pre_pass else ():
            yield from self._of(
                SetOnMaterials, f"Give {_listed([name])} a depth pre-pass", scratch, [name], engine=engine.name
            )

    def offsets(self, scratch: ScratchScene, engine: Engine) -> Iterator[Fix]:
        for name in self._fighting[:TRIED_ALONE] if engine.in_front else ():
            title = f"Bring {_listed([name])} forward with a polygon offset"
            yield from self._of(SetOnMaterials, title, scratch, [name], engine=engine.name, setting="in_front")

    def for_findings(
        self, scratch: ScratchScene, samples: Sequence[Sample], about: Collection[int] = ()
    ) -> Iterator[Fix]:
        """Yields what the checks of these views offer, as far as it keeps the look.

        Given `about`, it looks only at findings in those nodes' subtrees.
        """
        # A finding's rows are those of its own state's queue, so each state has its own context.
        by_state, lineage = defaultdict[SceneState, list[Finding]](list), scratch.store.data.lineage
        for sample in samples:
            comparison = self._judge.compare(scratch, sample, FRAGMENTS_BLAMED * 4, with_depth=False)
            by_state[sample.state] += [
                finding
                for finding in findings_in(comparison, self._judge.checkpoint)
                if not about or any(set(lineage(node)).intersection(about) for node in finding.nodes)
            ]
        fixes: list[Fix] = []
        for state, findings in by_state.items():
            context = FixContext(scratch.store, scratch.queue(state))
            findings.sort(key=lambda each: -each.visible_error)
            own = [*context.bulk_fixes(findings), *chain(*map(context.fixes_for, findings[:FINDINGS_TRIED]))]
            # Presorting is proposed apart, but only for materials that blend by default.
            apart = (Presort,) if state.variant else (Presort, BackFacesFirst, SortTriangles)
            fixes += [fix for fix in own if fix.saved_in_file and not fix.changes_look and not isinstance(fix, apart)]
        return iter(dict.fromkeys(fixes))
