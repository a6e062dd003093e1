"""Describes a USD stage, with usd-core, at its first moment and with the variants that the file selects."""

import math
from contextlib import suppress
from typing import Any

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdLux, UsdShade, UsdSkel

from okeditor.core.data.arrays import Array
from okeditor.core.data.lens import Lens
from okeditor.core.errors import LoadError, SceneError
from okeditor.core.formats.imported.description import Description, Node
from okeditor.core.formats.imported.messages import ModelFile
from okeditor.core.formats.imported.parent_link import ParentLink
from okeditor.core.formats.imported.usd_geometry import UsdGeometry
from okeditor.core.formats.imported.usd_layers import Layers
from okeditor.core.formats.imported.usd_materials import UsdMaterials
from okeditor.core.formats.limits import check_count

_Z_UP_TO_Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], np.float64)
_NO_OBJECTS = (UsdShade.NodeGraph, UsdShade.Shader, UsdGeom.Subset, UsdSkel.BlendShape, UsdSkel.Animation)
_THROUGH_INSTANCES = Usd.TraverseInstanceProxies(Usd.PrimDefaultPredicate)
# A point instancer's prototypes are often under an `over` or a `class`, so that they are not drawn by themselves.
_OF_PROTOTYPES = Usd.TraverseInstanceProxies(Usd.PrimIsActive & Usd.PrimHasDefiningSpecifier)


def describe(file: ModelFile, link: ParentLink) -> Description:
    description = Description()
    layers = Layers(link, description)
    stage = layers.open_stage(file)
    check_count(_prim_count(stage.GetPseudoRoot(), {}), "nodes")
    time = Usd.TimeCode(stage.GetStartTimeCode()) if stage.HasAuthoredTimeCodeRange() else Usd.TimeCode.EarliestTime()
    _pose_skins(stage, time, description)
    metres = UsdGeom.GetStageMetersPerUnit(stage)
    if not 0 < metres < math.inf:
        raise LoadError(f"its metersPerUnit is {metres:g}, and must be above 0")
    to_metres = np.diag([metres, metres, metres, 1])
    if UsdGeom.GetStageUpAxis(stage) == UsdGeom.Tokens.z:
        to_metres = _Z_UP_TO_Y_UP @ to_metres
    traversal = _Traversal(UsdMaterials(layers, time, description), time, to_metres, description, link)
    description.nodes = traversal.subtrees(stage.GetPseudoRoot().GetFilteredChildren(_THROUGH_INSTANCES), to_metres)
    return description


def _prim_count(root: Any, of_prototypes: dict[Any, int]) -> int:
    """Counts the prims with all instances expanded, but without expanding them: nested ones multiply."""
    count = 0
    for prim in Usd.PrimRange(root):
        count += 1
        if prim.IsInstance():
            if (prototype := prim.GetPrototype()) not in of_prototypes:
                of_prototypes[prototype] = _prim_count(prototype, of_prototypes) - 1
            count += of_prototypes[prototype]
    return count


def _pose_skins(stage: Any, time: Any, description: Description) -> None:
    """Writes the skinned and morphed points into the stage, as the meshes' own."""
    if not any(prim.IsA(UsdSkel.Root) for prim in stage.TraverseAll()) and not stage.GetPrototypes():
        return
    roots = [prim.GetPath() for prim in stage.Traverse(_THROUGH_INSTANCES) if prim.IsA(UsdSkel.Root)]
    if not roots:
        return
    description.leave_out("skins and morph targets (the pose is kept)")
    stage.SetEditTarget(stage.GetSessionLayer())
    for path in roots:  # Nothing in an instance can be written to.
        for above in path.GetPrefixes():
            if (prim := stage.GetPrimAtPath(above)).IsInstance():
                prim.SetInstanceable(False)
    for prim in stage.TraverseAll():
        if prim.IsA(UsdSkel.Animation):
            description.is_animated |= any(each.ValueMightBeTimeVarying() for each in prim.GetAttributes())
    moment = 0.0 if time.IsEarliestTime() else time.GetValue()
    if not UsdSkel.BakeSkinning(stage.Traverse(), Gf.Interval(moment, moment)):
        description.cannot_read("its skins cannot be posed")


class _Traversal:
    def __init__(
        self, materials: UsdMaterials, time: Any, to_metres: Array, description: Description, link: ParentLink
    ) -> None:
        self._time, self._to_metres, self._description, self._link = time, to_metres, description, link
        self._geometry = UsdGeometry(materials, time, description)
        self._open_instancers: list[Any] = []

    def subtrees(self, roots: list[Any], above: Array, predicate: Any = _THROUGH_INSTANCES) -> list[Node]:
        """Returns the nodes of these prims and all below them, in preorder. `above` is folded into the roots."""
        nodes: list[Node] = []
        waiting: list[tuple[Any, int | None]] = [(prim, None) for prim in reversed(roots)]
        while waiting:
            self._link.still_working()
            prim, parent = waiting.pop()
            if not self._is_object(prim):
                continue
            matrix, ignores_parents = self._transform(prim)
            if ignores_parents and not self._open_instancers:
                parent = None
            imageable, index = UsdGeom.Imageable(prim), len(nodes)
            visibility = imageable and imageable.GetVisibilityAttr()
            self._description.is_animated |= bool(visibility and visibility.ValueMightBeTimeVarying())
            visible = not visibility or visibility.Get(self._time) != UsdGeom.Tokens.invisible
            primitives = self._geometry.primitives(prim) if prim.IsA(UsdGeom.Gprim) else ()
            matrix = above @ matrix if parent is None else matrix
            nodes.append(Node(prim.GetName(), parent, matrix, primitives, visible, self._lens(prim)))
            if prim.IsA(UsdGeom.PointInstancer):
                self._add_instances(UsdGeom.PointInstancer(prim), nodes)
            else:
                waiting += [(child, index) for child in reversed(prim.GetFilteredChildren(predicate))]
        return nodes

    def _is_object(self, prim: Any) -> bool:
        """Tells whether a prim becomes a node, and takes note of what else it has that is not read."""
        leave_out = self._description.leave_out
        if any(prim.IsA(kind) for kind in _NO_OBJECTS):
            return False
        # The usual scope of materials would be an empty group.
        if prim.IsA(UsdGeom.Scope) and all(
            each.IsA(UsdShade.Material) for each in prim.GetFilteredChildren(_OF_PROTOTYPES)
        ):
            return False
        if (imageable := UsdGeom.Imageable(prim)) and imageable.GetPurposeAttr().Get() in ("guide", "proxy"):
            leave_out("guides and proxies")
            return False
        if prim.HasAPI(UsdLux.LightAPI):
            leave_out("lights")
        if prim.HasVariantSets():
            leave_out("the variants that are not selected")
        return True

    def _transform(self, prim: Any) -> tuple[Array, bool]:
        """Returns the local matrix, and whether it is meant to ignore those of the parents."""
        if not (xformable := UsdGeom.Xformable(prim)):
            return np.eye(4), False
        self._description.is_animated |= xformable.TransformMightBeTimeVarying()
        # USD multiplies row vectors from the left, so its matrices are the transposes of ours.
        return np.array(xformable.GetLocalTransformation(self._time)).T, xformable.GetResetXformStack()

    def _lens(self, prim: Any) -> Lens | None:
        if not prim.IsA(UsdGeom.Camera):
            return None
        camera = UsdGeom.Camera(prim).GetCamera(self._time)
        with suppress(SceneError):
            if camera.projection == Gf.Camera.Perspective:
                return Lens(camera.GetFieldOfView(Gf.Camera.FOVVertical))
            return Lens(ortho_height=camera.verticalAperture * Gf.Camera.APERTURE_UNIT * self._to_metres[0, 0])
        return Lens()

    def _add_instances(self, instancer: Any, nodes: list[Node]) -> None:
        """Appends a copy of its prototype's nodes for each point, under the instancer, which is the last of `nodes`."""
        prim, parent, time = instancer.GetPrim(), len(nodes) - 1, self._time
        if prim in self._open_instancers:
            raise LoadError(f"{prim.GetPath()}: it is an instance of itself")
        self._description.is_animated |= any(each.ValueMightBeTimeVarying() for each in prim.GetAttributes())
        chosen = np.array(instancer.GetProtoIndicesAttr().Get(time) or (), np.int64)
        if not len(chosen):
            return
        sources = [prim.GetStage().GetPrimAtPath(path) for path in instancer.GetPrototypesRel().GetTargets()]
        placements = instancer.ComputeInstanceTransformsAtTime(
            time, time, UsdGeom.PointInstancer.ExcludeProtoXform, UsdGeom.PointInstancer.IgnoreMask
        )
        if len(placements) != len(chosen) or not all(sources) or not 0 <= chosen.min() <= chosen.max() < len(sources):
            return self._description.cannot_read(f"the points and the prototypes of {prim.GetPath()} do not match")
        if UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithAuthoredValues():
            self._description.leave_out("the primvars of point instancers")
            if UsdGeom.PrimvarsAPI(prim).GetPrimvar("displayOpacity"):
                self._description.cannot_read(f"the opacity of each instance of {prim.GetPath()} is not read")
        self._open_instancers.append(prim)
        prototypes = [self.subtrees([each], np.eye(4), _OF_PROTOTYPES) for each in sources]
        self._open_instancers.pop()
        shown = np.array(instancer.ComputeMaskAtTime(time) or [True] * len(chosen), bool)
        check_count(len(nodes) + int(np.array([len(each) for each in prototypes])[chosen[shown]].sum()), "nodes")
        for which, placement in zip(chosen[shown], np.array(placements).transpose(0, 2, 1)[shown], strict=True):
            self._link.still_working()
            first = len(nodes)
            nodes += [
                node._replace(parent=parent, matrix=placement @ node.matrix)
                if node.parent is None
                else node._replace(parent=first + node.parent)
                for node in prototypes[which]
            ]
