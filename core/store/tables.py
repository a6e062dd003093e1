"""The column layout of the tables of nodes, matrices and primitive instances."""

from typing import ClassVar

import numpy as np

from okeditor.core.data.arrays import Array, Table
from okeditor.core.data.transforms import IDENTITY_TRS

# The parent of a node that is in no scene and under no node. A root's parent is its scene's key, which is below this.
NO_PARENT = -1
NO_MATRIX = -1


class NodeTable(Table):
    DEFAULTS: ClassVar = {
        "parent": np.array(NO_PARENT, np.int32),
        "kind": np.array(0, np.int8),
        "deleted": np.array(False),
        "trs": IDENTITY_TRS,
        "matrix": np.array(NO_MATRIX, np.int32),
        "first_primitive": np.array(0, np.int32),
        "primitive_count": np.array(0, np.int32),
    }
    parent: Array
    kind: Array  # An index into KINDS.
    deleted: Array
    trs: Array  # nodes x 10: the local translation, rotation and scale.
    matrix: Array  # A row of the MatrixTable that overrides `trs` until the node is moved, or NO_MATRIX.
    first_primitive: Array  # With `primitive_count`, the node's rows in the PrimitiveTable.
    primitive_count: Array


class MatrixTable(Table):
    """The exact local matrices of nodes that a file gave a matrix in place of a TRS. Its rows never change."""

    DEFAULTS: ClassVar = {"local": np.eye(4)}
    local: Array


class PrimitiveTable(Table):
    """A row is a primitive instance: one range of one node. `PrimitiveInstances` describes the columns.

    Only a row's material ever changes, so the GPU can keep its geometry. A node that gets another mesh gets new rows.
    """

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
