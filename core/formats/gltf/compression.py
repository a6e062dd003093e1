"""Compresses a glTF's geometry with meshopt or Draco, and keeps the order of its triangles and vertices.

The usual encoders reorder both, which undoes presorted transparency. They also round positions, which would close the
small gaps between layers and move the bounds that engines sort by. Here positions, indices and declared bounds stay
exactly as they are. Only normals, tangents and UVs are rounded.
"""

from typing import Literal, get_args

from okeditor.core.formats.gltf.copier import DRACO, unknown_extensions
from okeditor.core.formats.gltf.draco_writer import write_draco
from okeditor.core.formats.gltf.geometry_to_compress import Geometry
from okeditor.core.formats.gltf.meshopt_writer import MeshoptWriter
from okeditor.core.formats.gltf.output import (
    Output,
)
from okeditor.core.formats.gltf.pruning import drop_unused_new_data
from okeditor.core.formats.gltf.schema import MESHOPT_EXTENSIONS

Compression = Literal["meshopt", "draco"]
COMPRESSIONS: tuple[Compression, ...] = get_args(Compression)


def compress(output: Output, asked: Compression | None) -> None:
    """Compresses the meshes that nodes use. With no `asked` method, it compresses new data as the base's own is.

    Primitives get new accessors. The old ones are released, for pruning to remove.
    """
    base = output.base
    required = base.read_only_entries("extensionsRequired") if base else []
    meshopt_name = next((each for each in MESHOPT_EXTENSIONS if each in required), None)
    if not (method := asked or ("draco" if DRACO in required else "meshopt" if meshopt_name else None)):
        return
    unknown = unknown_extensions(base) if base else []
    if asked and unknown:
        output.note(f"Only new geometry is compressed, because {unknown[0]} may refer to the file's own.")
    geometry = Geometry(output, only_new=not asked or bool(unknown))
    if method == "draco":
        write_draco(output, geometry)
    else:
        MeshoptWriter(output, geometry, meshopt_name or MESHOPT_EXTENSIONS[0]).compress()
    drop_unused_new_data(output)
