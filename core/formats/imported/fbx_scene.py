"""Describes an FBX file, with ufbx. It resolves pivots, units and axes, and poses the skins as the file has them."""

from contextlib import suppress
from typing import Any

import numpy as np
import ufbx

from okeditor.core.data.arrays import Array, concat_ranges
from okeditor.core.data.color import to_linear
from okeditor.core.data.lens import Lens
from okeditor.core.errors import LoadError, SceneError
from okeditor.core.formats.imported.description import Description, Node
from okeditor.core.formats.imported.fbx_library import at_corners, elements, integers, matrix_of, rows
from okeditor.core.formats.imported.fbx_materials import FbxMaterials
from okeditor.core.formats.imported.messages import ModelFile
from okeditor.core.formats.imported.parent_link import ParentLink
from okeditor.core.formats.imported.polygon_meshes import Polygons

# The lists of a ufbx scene that are not read, by what a notice calls them.
_LEFT_OUT = {
    "lights": "lights",
    "skin_deformers": "skins (the pose is kept)",
    "blend_deformers": "morph targets (the shape is kept)",
    "constraints": "constraints",
    "nurbs_curves": "curves",
    "line_curves": "curves",
    "audio_clips": "sounds",
}
_UNREAD = {
    "nurbs_surfaces": "NURBS surfaces",
    "procedural_geometries": "procedural geometry",
    "cache_deformers": "geometry caches",
}
_DAMAGE = (ufbx.WarningType.TRUNCATED_ARRAY, ufbx.WarningType.MISSING_GEOMETRY_DATA, ufbx.WarningType.INDEX_CLAMPED)
_UNUSED_DATA = ("Smoothing", "Crease", "Visibility", "Tangents", "Binormals")


def describe(file: ModelFile, link: ParentLink) -> Description:
    scene, description = _load(file.data), Description()
    elements([scene])
    for name, kind in _LEFT_OUT.items():
        if len(getattr(scene, name)):
            description.leave_out(kind)
    for name, kind in _UNREAD.items():
        if len(getattr(scene, name)):
            description.cannot_read(f"it has {kind}, which okeditor does not draw")
    for warning in elements(scene.metadata.warnings):
        if warning.type in _DAMAGE and not warning.description.endswith(_UNUSED_DATA):
            description.cannot_read(f"some of its geometry is damaged ({warning.description})")
    description.is_animated = any(curve.min_value != curve.max_value for curve in elements(scene.anim_curves))

    meshes = _Meshes(description, FbxMaterials(scene, file, description))
    # The file's root is no object. Its transform converts the units and axes, and is folded into its children.
    to_metres = matrix_of(scene.root_node.node_to_parent)
    waiting: list[tuple[Any, int | None]] = [(node, None) for node in reversed(elements(scene.root_node.children))]
    while waiting:
        link.still_working()
        node, parent = waiting.pop()
        matrix = matrix_of(node.node_to_parent)
        matrix = to_metres @ matrix if parent is None else matrix
        index = description.add_node(Node(node.name, parent, matrix, meshes.of(node), node.visible, _lens(node.camera)))
        children = elements(node.children)
        if node.attrib_type == ufbx.ElementType.LOD_GROUP and children[1:]:
            children = children[:1]
            description.leave_out("lower levels of detail")
        waiting += [(child, index) for child in reversed(children)]
    return description


def _load(data: bytes) -> Any:
    try:
        return ufbx.load_memory(
            data,
            file_format=ufbx.FileFormat.FBX,
            load_external_files=False,
            evaluate_skinning=True,
            generate_missing_normals=True,
            use_blender_pbr_material=True,
            target_axes=ufbx.axes_right_handed_y_up,
            target_camera_axes=ufbx.axes_right_handed_y_up,
            target_unit_meters=1.0,
            geometry_transform_handling=ufbx.GeometryTransformHandling.MODIFY_GEOMETRY,
            inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
            geometry_transform_helper_name="geometry",
            scale_helper_name="scale",
        )
    except ufbx.UfbxError as error:
        raise LoadError(f"it is damaged, or not FBX ({error})") from None


def _lens(camera: Any) -> Lens | None:
    if camera is None:
        return None
    with suppress(SceneError):
        if camera.projection_mode == ufbx.ProjectionMode.PERSPECTIVE:
            return Lens(camera.field_of_view_deg.y)
        return Lens(ortho_height=camera.orthographic_size.y * camera.scene.metadata.root_scale)
    return Lens()


class _Meshes:
    """Converts each mesh once, however many nodes use it."""

    def __init__(self, description: Description, materials: FbxMaterials) -> None:
        self._description, self._materials = description, materials
        self._converted: dict[object, list[int | None]] = {}

    def of(self, node: Any) -> tuple[tuple[int, int], ...]:
        """Returns a node's primitives. The materials belong to the node, so two instances of a mesh may differ."""
        if (mesh := node.mesh) is None or not mesh.num_faces:
            return ()
        slots, materials = max(len(mesh.material_parts), 1), elements(node.materials)
        surfaces = [self._materials.surface(each) for each in [*materials, *[None] * slots][:slots]]
        uv_names = tuple(self._description.surfaces[each].uv_names for each in surfaces)
        key = mesh.typed_id, uv_names, None if mesh.skinned_is_local else node.typed_id
        if key not in self._converted:
            self._converted[key] = self._convert(node, uv_names)
        return tuple(pair for pair in zip(self._converted[key], surfaces, strict=True) if pair[0] is not None)  # type: ignore[misc]

    def _convert(self, node: Any, uv_names: tuple[tuple[str, ...], ...]) -> list[int | None]:
        """Returns a mesh for each material slot that has faces. `uv_names` has the UV sets that each slot needs."""
        mesh = node.mesh
        starts, sizes = rows(mesh.faces, 2).astype(np.int64).T
        corners = concat_ranges(starts, sizes)

        def values(attribute: Any, width: int) -> Array | None:
            found = at_corners(attribute, width)
            return None if found is None else found[corners]

        positions, normals = rows(mesh.skinned_position.values, 3), values(mesh.skinned_normal, 3)
        if not mesh.skinned_is_local:  # A skin leaves its vertices in world space.
            to_world = matrix_of(node.node_to_world)
            positions = (positions - to_world[:3, 3]) @ np.linalg.pinv(to_world[:3, :3]).T
            normals = None if normals is None else normals @ to_world[:3, :3]
        if (colors := values(mesh.vertex_color, 4)) is not None:
            colors[:, :3] = to_linear(colors[:, :3])
        if mesh.subdivision_display_mode != ufbx.SubdivisionDisplayMode.DISABLED and mesh.subdivision_preview_levels:
            self._description.leave_out("subdivision (the cage is drawn)")
        if (sizes < 3).any():
            self._description.leave_out("loose edges and points")
        vertices = integers(mesh.skinned_position.indices)[corners]
        polygons = Polygons(f"'{node.name}'", positions, vertices, sizes, normals, colors)
        uv_sets = {each.name: values(each.vertex_uv, 2) for each in elements(mesh.uv_sets)}
        first_uvs = next(iter(uv_sets.values()), None)
        slot_of = integers(mesh.face_material) if len(mesh.face_material) else np.zeros(len(sizes), np.int64)
        converted: list[int | None] = []
        for slot, names in enumerate(uv_names):
            used = [uv_sets.get(name, first_uvs) for name in names]
            spare = [uvs for uvs in uv_sets.values() if not any(uvs is each for each in used)]
            made = polygons.mesh(np.flatnonzero(slot_of == slot), used + spare)
            converted.append(self._description.add_mesh(made) if made else None)
        return converted
