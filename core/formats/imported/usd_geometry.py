"""Describes what a USD prim draws: a mesh with its subsets, points, or one of the built-in shapes."""

from typing import Any

import numpy as np
from pxr import UsdGeom, UsdShade

from okeditor.core.data import shapes
from okeditor.core.data.arrays import Array, concat_ranges, normalized, starts_of
from okeditor.core.data.mesh import POINTS, Mesh
from okeditor.core.formats.imported.description import Description
from okeditor.core.formats.imported.polygon_meshes import Polygons, check_positions
from okeditor.core.formats.imported.usd_materials import UsdMaterials
from okeditor.core.formats.polygons import smooth_normals, triangulate

_DISPLAY_PRIMVARS = ("displayColor", "displayOpacity")
_UV_TYPES = ("texCoord2f[]", "texCoord2d[]", "texCoord2h[]")
# For each value of a shape's `axis`: the rotation that takes Y there, as the axes that X, Y and Z come from.
_FROM_Y = {"X": [1, 2, 0], "Y": [0, 1, 2], "Z": [2, 0, 1]}


class UsdGeometry:
    def __init__(self, materials: UsdMaterials, time: Any, description: Description) -> None:
        self._materials, self._time, self._description = materials, time, description
        self._meshes: dict[object, int | None] = {}
        self._polygons: tuple[Any, Polygons | None] = None, None  # The last prim's, which its subsets share.

    def primitives(self, prim: Any) -> tuple[tuple[int, int], ...]:
        """Returns a mesh and a surface for each subset. Instances share meshes, though their materials may differ."""
        subsets = UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets() if prim.IsA(UsdGeom.Mesh) else []
        shared = (prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath()
        double_sided = bool(self._get(UsdGeom.Gprim(prim).GetDoubleSidedAttr()))
        primitives = []
        for part, owner in enumerate([*(each.GetPrim() for each in subsets), prim]):
            if owner is prim and subsets and not len(self._faces(prim, subsets, part)):
                continue
            if material := self._materials.bound_to(owner):
                surface, color_names = self._materials.surface(material, double_sided)
            else:
                surface, color_names = self._display_surface(prim, double_sided)
            uv_names = self._description.surfaces[surface].uv_names
            # An instance may inherit colours from above, which its prototype does not have.
            key = shared, part, uv_names, color_names, tuple(self._inherited_from(prim, each) for each in color_names)
            if key not in self._meshes:
                mesh = self._mesh(prim, subsets, part, uv_names, color_names)
                self._meshes[key] = self._description.add_mesh(mesh) if mesh else None
            if (index := self._meshes[key]) is not None:
                primitives.append((index, surface))
        return tuple(primitives)

    def _get(self, attribute: Any) -> Any:
        self._description.is_animated |= attribute.ValueMightBeTimeVarying()
        return attribute.Get(self._time)

    def _array(self, attribute: Any, dtype: type) -> Array:
        value = self._get(attribute)
        return np.array(() if value is None else value, dtype)

    @staticmethod
    def _inherited_from(prim: Any, name: str | None) -> Any:
        primvar = name and UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
        return primvar.GetAttr().GetPath() if primvar and primvar.GetAttr().GetPrim() != prim else None

    def _primvar(self, prim: Any, name: str | None) -> tuple[Array, str] | None:
        """Returns a primvar's values, one to a row, and its interpolation."""
        primvar = name and UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
        if not primvar or (values := primvar.ComputeFlattened(self._time)) is None:
            return None
        self._description.is_animated |= primvar.ValueMightBeTimeVarying()
        rows = np.array(values if primvar.GetTypeName().isArray else [values], np.float64)
        return (rows.reshape(len(rows), -1), primvar.GetInterpolation()) if len(rows) else None

    def _display_surface(self, prim: Any, double_sided: bool) -> tuple[int, tuple[str | None, str | None]]:
        """A single colour or opacity goes into the material. One that varies becomes vertex colours."""
        color, opacity = (self._primvar(prim, name) for name in _DISPLAY_PRIMVARS)
        color_varies, opacity_varies = (each is not None and len(each[0]) > 1 for each in (color, opacity))
        rgb = (1.0,) * 3 if color_varies else color[0][0, :3] if color else (0.6,) * 3
        alpha = opacity[0][0, 0] if opacity and not opacity_varies else 1.0
        blends = opacity is not None and bool((opacity[0] < 1).any())
        rgba = tuple(np.nan_to_num([*rgb, alpha]).clip(0, 1).tolist())
        names = _DISPLAY_PRIMVARS[0] if color_varies else None, _DISPLAY_PRIMVARS[1] if opacity_varies else None
        return self._materials.display_surface(rgba, blends, double_sided), names

    def _faces(self, prim: Any, subsets: list[Any], part: int) -> Array:
        """Returns the faces of a subset or, for the part after the last, those that are in none."""
        mesh = UsdGeom.Mesh(prim)
        faces = np.arange(len(self._array(mesh.GetFaceVertexCountsAttr(), np.int64)))
        listed = [self._array(each.GetIndicesAttr(), np.int64) for each in subsets[part : part + 1] or subsets]
        is_listed = np.isin(faces, np.concatenate([np.zeros(0, np.int64), *listed]))
        is_hole = np.isin(faces, self._array(mesh.GetHoleIndicesAttr(), np.int64))
        return faces[(is_listed if part < len(subsets) else ~is_listed) & ~is_hole]

    def _mesh(
        self, prim: Any, subsets: list[Any], part: int, uv_names: tuple[str, ...], color_names: tuple[str | None, ...]
    ) -> Mesh | None:
        if prim.IsA(UsdGeom.Points):
            return self._points(prim, color_names)
        if not prim.IsA(UsdGeom.Mesh):
            return self._shape(prim)
        if self._polygons[0] != prim:
            self._polygons = prim, self._read_polygons(prim)
        if (polygons := self._polygons[1]) is None:
            return None
        polygons.colors = self._colors(prim, color_names, polygons.corners, polygons.sizes)
        primvars = UsdGeom.PrimvarsAPI(prim).GetPrimvarsWithValues()
        own = [
            each.GetPrimvarName() for each in primvars if each.GetTypeName() in _UV_TYPES or each.GetBaseName() == "st"
        ]
        # A material that names no primvar, or one that is not there, gets the mesh's first UVs.
        wanted = [name if self._primvar(prim, name) or not own else own[0] for name in uv_names]
        names = [*wanted, *(name for name in own if name not in wanted)]
        uv_sets = [
            self._at_corners(prim, self._primvar(prim, name), polygons.corners, polygons.sizes) for name in names
        ]
        return polygons.mesh(
            self._faces(prim, subsets, part), [None if each is None else each[:, :2] for each in uv_sets]
        )

    def _read_polygons(self, prim: Any) -> Polygons | None:
        mesh, location = UsdGeom.Mesh(prim), str(prim.GetPath())
        positions = self._array(mesh.GetPointsAttr(), np.float32).reshape(-1, 3)
        corners = self._array(mesh.GetFaceVertexIndicesAttr(), np.int64)
        sizes = self._array(mesh.GetFaceVertexCountsAttr(), np.int64)
        if not len(corners) and not len(sizes):
            return None
        clockwise = self._get(mesh.GetOrientationAttr()) == UsdGeom.Tokens.leftHanded
        polygons = Polygons(location, positions, corners, sizes, clockwise=clockwise)
        normals = self._primvar(prim, "normals")
        if normals is None and len(values := self._array(mesh.GetNormalsAttr(), np.float32)):
            normals = values, mesh.GetNormalsInterpolation()
        polygons.normals = self._at_corners(prim, normals, corners, sizes)
        # Subdivision is the default, and exporters that mean none often leave it so, but then they write normals.
        if polygons.normals is None and self._get(mesh.GetSubdivisionSchemeAttr()) not in ("none", "bilinear"):
            self._description.leave_out("subdivision (the cage is drawn)")
            polygons.normals = _smoothed(polygons)
        return polygons

    def _at_corners(self, prim: Any, primvar: tuple[Array, str] | None, corners: Array, sizes: Array) -> Array | None:
        """Spreads a primvar over the corners of the faces, as its interpolation says."""
        if primvar is None or not len(corners):
            return None
        values, interpolation = primvar
        if interpolation == "constant":
            rows = np.zeros(len(corners), np.int64)
        elif interpolation == "uniform":
            rows = np.repeat(np.arange(len(sizes)), sizes)
        else:
            rows = np.arange(len(corners)) if interpolation == "faceVarying" else corners
        if rows.max() >= len(values):
            self._description.cannot_read(f"{prim.GetPath()} has too few normals, UVs or colours for its faces")
            return None
        return values[rows]

    def _colors(self, prim: Any, names: tuple[str | None, ...], corners: Array, sizes: Array) -> Array | None:
        color, opacity = (self._at_corners(prim, self._primvar(prim, name), corners, sizes) for name in names)
        if color is None and opacity is None:
            return None
        rgba = np.ones((len(corners), 4), np.float32)
        rgba[:, :3] = 1 if color is None else color[:, :3]
        rgba[:, 3] = 1 if opacity is None else opacity[:, -1]
        return np.nan_to_num(rgba).clip(0, 1)

    def _points(self, prim: Any, color_names: tuple[str | None, ...]) -> Mesh | None:
        positions = self._array(UsdGeom.Points(prim).GetPointsAttr(), np.float32).reshape(-1, 3)
        if not len(positions):
            return None
        check_positions(positions, str(prim.GetPath()))
        self._description.leave_out("the widths of points")
        colors = self._colors(prim, color_names, np.arange(len(positions)), np.array([len(positions)]))
        return Mesh(positions, colors=colors, topology=POINTS)

    def _shape(self, prim: Any) -> Mesh | None:
        def value(name: str) -> Any:
            return self._get(prim.GetAttribute(name))

        kind = prim.GetTypeName()
        if kind == "Cube":
            return _placed(shapes.box(), [value("size")] * 3, "Y")
        if kind == "Sphere":
            return _placed(shapes.sphere(), [2 * value("radius")] * 3, "Y")
        if kind in ("Cylinder", "Cone"):
            size = [2 * value("radius"), value("height"), 2 * value("radius")]
            return _placed(shapes.SHAPES[kind.lower()](), size, value("axis"))
        if kind == "Capsule":
            return _placed(_capsule(value("radius"), value("height")), [1, 1, 1], value("axis"))
        if kind == "Plane":
            # The width runs along X, or along Z for a plane that faces X.
            facing_y = _placed(shapes.plane(), [1, 1, 1], "X")
            size = (
                [value("width"), 1, value("length")] if value("axis") == "Y" else [value("length"), 1, value("width")]
            )
            return _placed(facing_y, size[::-1] if value("axis") == "X" else size, value("axis"))
        self._description.cannot_read(f"it has {kind} prims, which okeditor does not draw")
        return None


def _smoothed(polygons: Polygons) -> Array | None:
    """Returns a normal for each corner: the average of the faces around its vertex."""
    faces = polygons.sizes >= 3
    if not faces.any():
        return None
    used = concat_ranges(starts_of(polygons.sizes)[faces], polygons.sizes[faces])
    triangles, _ = triangulate(
        polygons.positions, polygons.corners[used], polygons.sizes[faces], lambda _: polygons.location
    )
    shared = np.unique(polygons.corners, return_inverse=True)[1]
    normals: Array = smooth_normals(polygons.positions[polygons.corners], used[triangles], shared)[shared]
    return -normals if polygons.clockwise else normals


def _capsule(radius: float, height: float) -> Mesh:
    rise = np.concatenate([np.linspace(-np.pi / 2, 0, 9), np.linspace(0, np.pi / 2, 9)])
    centres = np.repeat([-height / 2, height / 2], 9)
    return shapes.lathe(
        np.stack([radius * np.cos(rise), radius * np.sin(rise) + centres, np.cos(rise), np.sin(rise)], 1)
    )


def _placed(shape: Mesh, size: list[float], axis: str) -> Mesh:
    """Scales a shape that stands along Y, and turns it to stand along `axis`."""
    assert shape.normals is not None
    order = _FROM_Y.get(axis, _FROM_Y["Z"])
    normals = normalized(shape.normals / np.maximum(np.abs(size), 1e-20))
    return Mesh((shape.positions * size)[:, order], shape.indices, normals=normals[:, order], uvs=shape.uvs)
