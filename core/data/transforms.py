"""Math on matrices, quaternions and the engine's Euler angles.

A quaternion is (x, y, z, w). A TRS is ten numbers: a translation, a rotation quaternion and a scale.
"""

from functools import reduce

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, lengths, normalized, slices

POSITION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
IDENTITY_TRS = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1], np.float64)
BOX_CORNERS = np.array(list(np.ndindex(2, 2, 2)), np.float64)
BOX_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])


def _rotation(x: Array, y: Array, z: Array, w: Array) -> Array:
    """Returns rotation matrices as 3 x 3 x the shape of `x`. The quaternions need not have unit length."""
    s = 2 / np.maximum(x * x + y * y + z * z + w * w, 1e-300)
    rows = [
        [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
        [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
        [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
    ]
    return np.array(rows)


def compose(trs: Array) -> Array:
    """Converts each TRS to the 4 x 4 matrix translation @ rotation @ scale."""
    rows = trs.reshape(-1, 10)
    matrices = np.empty((len(rows), 4, 4))
    for part in slices(len(rows)):
        columns = np.ascontiguousarray(rows[part].T)  # 10 x nodes: numpy is fastest along a long last axis.
        batch = np.zeros((4, 4, columns.shape[1]))
        batch[:3, :3] = _rotation(*columns[ROTATION]) * columns[SCALE]
        batch[:3, 3], batch[3, 3] = columns[POSITION], 1
        matrices[part] = batch.transpose(2, 0, 1)
    return matrices.reshape(*trs.shape[:-1], 4, 4)


def world_from_locals(locals_from_root: Array) -> Array:
    """Multiplies the local matrices from a root down to a node, which gives the node's world matrix."""
    with np.errstate(over="ignore", invalid="ignore"):
        matrix: Array = collapse_overflowed(reduce(np.matmul, locals_from_root, np.eye(4))[None])[0]
    return matrix


def collapse_overflowed(matrices: Array) -> Array:
    """Replaces, in place, each matrix that is too large for a GPU by a zero scale. Nested scales can grow so far."""
    if not -LARGEST_NUMBER < matrices.min(initial=0) <= matrices.max(initial=0) < LARGEST_NUMBER:
        matrices[~(np.abs(matrices).max((1, 2)) < LARGEST_NUMBER)] = np.diag([0, 0, 0, 1])
    return matrices


def decompose(matrices: Array) -> Array:
    """Converts n x 4 x 4 matrices to n TRS. A reflection becomes a negative scale in X, and shear is lost."""
    linear = matrices[:, :3, :3]
    scale = lengths(linear.transpose(0, 2, 1))
    scale[np.linalg.det(linear) < 0, 0] *= -1
    axes = linear / np.where(scale == 0, 1, scale)[:, None, :]
    for axis in range(3):  # An axis with a zero scale has no direction, so take it from the other two.
        flattened = scale[:, axis] == 0
        axes[flattened, :, axis] = np.cross(axes[flattened, :, axis - 2], axes[flattened, :, axis - 1])
    (a, b, c), (d, e, f), (g, h, i) = axes.transpose(1, 2, 0)
    # Row k is the quaternion times its component k, so the row with the largest diagonal is the most accurate.
    candidates = np.array([
        [1 + a - e - i, b + d, c + g, h - f],
        [b + d, 1 - a + e - i, f + h, c - g],
        [c + g, f + h, 1 - a - e + i, d - b],
        [h - f, c - g, d - b, 1 + a + e + i],
    ]).transpose(2, 0, 1)  # fmt: skip
    rotation = candidates[np.arange(len(matrices)), np.einsum("nii->ni", candidates).argmax(1)]
    return np.hstack([matrices[:, :3, 3], normalized(rotation), scale])


def quaternion_from_euler(angles: Array) -> Array:
    """Converts (pitch, yaw, roll) in radians to the rotation yaw (Y) @ pitch (X) @ roll (Z)."""
    (sx, sy, sz), (cx, cy, cz) = np.sin(angles.T / 2), np.cos(angles.T / 2)
    return np.array([
        sx * cy * cz + cx * sy * sz,
        cx * sy * cz - sx * cy * sz,
        cx * cy * sz - sx * sy * cz,
        cx * cy * cz + sx * sy * sz,
    ]).T  # fmt: skip


def euler_from_quaternion(quaternions: Array) -> Array:
    """Returns (pitch, yaw, roll) in radians. It is the inverse of `quaternion_from_euler`."""
    m = _rotation(*np.moveaxis(quaternions, -1, 0))
    cos_pitch = np.hypot(m[1, 0], m[1, 1])
    locked = cos_pitch < 1e-7  # Gimbal lock: straight up or down, yaw and roll share an axis.
    yaw = np.where(locked, np.arctan2(-m[2, 0], m[0, 0]), np.arctan2(m[0, 2], m[2, 2]))
    pitch, roll = np.arctan2(-m[1, 2], cos_pitch), np.arctan2(m[1, 0], m[1, 1])
    angles: Array = np.stack([pitch, yaw, np.where(locked, 0, roll)], -1) + 0.0  # Adding 0 turns -0.0 into 0.0.
    return angles


def quaternion_product(a: Array, b: Array) -> Array:
    """Returns the rotation that applies `b` and then `a`."""
    vector = a[..., 3:] * b[..., :3] + b[..., 3:] * a[..., :3] + np.cross(a[..., :3], b[..., :3])
    product = np.concatenate([vector, a[..., 3:] * b[..., 3:] - (a[..., :3] * b[..., :3]).sum(-1, keepdims=True)], -1)
    return normalized(product)


def slerp(a: Array, b: Array, t: Array | float) -> Array:
    """Interpolates rows of unit quaternions spherically, along the shorter arc."""
    cosine = np.einsum("ni,ni->n", a, b)[:, None]
    angle = np.arccos(np.minimum(np.abs(cosine), 1 - 1e-12))
    scale = 1 / np.sin(angle)
    between: Array = a * (np.sin(angle * (1 - t)) * scale) + b * np.copysign(np.sin(angle * t) * scale, cosine)
    return between


def transform_points(matrices: Array, points: Array) -> Array:
    moved: Array = np.einsum("...ij,...j->...i", matrices[..., :3, :3], points) + matrices[..., :3, 3]
    return moved


def cofactors(matrices: Array) -> Array:
    """Returns the matrices that transform normals. Unlike the inverse transpose, they exist for singular ones too."""
    a, b, c = (matrices[..., row, :3] for row in range(3))
    return np.stack([np.cross(b, c), np.cross(c, a), np.cross(a, b)], axis=-2)


def box_corners(matrices: Array, low: Array, high: Array) -> Array:
    """Returns the corners of n boxes, each transformed by its matrix: n x 8 x 3."""
    local = low[:, None] + (high - low)[:, None] * BOX_CORNERS
    corners: Array = local @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
    return corners


def world_boxes(matrices: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """Returns the low and high corners of the axis-aligned boxes around n transformed boxes."""
    center = transform_points(matrices, (low + high) / 2)
    half_size = np.einsum("nij,nj->ni", np.abs(matrices[:, :3, :3]), (high - low) / 2)
    return center - half_size, center + half_size
