"""The columns of nodes and of ranges."""

from typing import ClassVar

import numpy as np

from okeditor.core.data.arrays import Array, Table
from okeditor.core.data.transforms import IDENTITY_TRS

# The parent of a node that nothing holds. A root's parent is its scene's key, which is lower still.
FREE = -1
NO_MATRIX = -1


class NodeTable(Table):
    DEFAULTS: ClassVar = {
        "parent": np.array(FREE, np.int32),
        "kind": np.array(0, np.int8),
        "deleted": np.array(False),
        "trs": IDENTITY_TRS,
        "matrix": np.array(NO_MATRIX, np.int32),
        "first_primitive": np.array(0, np.int32),
        "primitive_count": np.array(0, np.int32),
    }
    parent: Array
    kind: Array
    deleted: Array
    trs: Array
    matrix: Array  # A row of the MatrixTable, for as long as a file's matrix stands in place of the TRS.
    first_primitive: Array
    primitive_count: Array


class MatrixTable(Table):
    """Its rows never change."""

    DEFAULTS: ClassVar = {"local": np.eye(4)}
    local: Array


class PrimitiveTable(Table):
    """A slot is one range of one node. Its node and mesh never change, so the GPU can keep it."""

    DEFAULTS: ClassVar = {
        **{name: np.array(0, np.int32) for name in ("node", "mesh", "material", "vertex_count", "index_count")},
        **{name: np.array(0, np.int8) for name in ("topology", "attribute_mask")},
        **{name: np.zeros(3, np.float32) for name in ("low", "high")},
    }
    node: Array
    mesh: Array
    material: Array
    low: Array
    high: Array
