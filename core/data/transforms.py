"""Matrices, quaternions (x, y, z, w) and the engine's Euler angles. A TRS is ten numbers: 3 + 4 + 3."""

from functools import reduce

import numpy as np

from okeditor.core.data.arrays import LARGEST_NUMBER, Array, lengths, normalized, slices

POSITION, ROTATION, SCALE = slice(0, 3), slice(3, 7), slice(7, 10)
IDENTITY_TRS = np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1], np.float64)
BOX_CORNERS = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], np.float64)
BOX_EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])


def _rotation(x: Array, y: Array, z: Array, w: Array) -> Array:
    """Rows, columns, and then whatever axes the quaternion's parts have."""
    s = 2 / np.maximum(x * x + y * y + z * z + w * w, 1e-300)
    rows = [
        [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
        [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
        [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
    ]
    return np.array(rows)


def compose(trs: Array) -> Array:
    """translate x rotate x scale"""
    rows = trs.reshape(-1, 10)
    matrices = np.empty((len(rows), 4, 4))
    for part in slices(len(rows)):  # With the nodes along the last axis, where numpy is quick.
        columns = np.ascontiguousarray(rows[part].T)
        turned = np.zeros((4, 4, columns.shape[1]))
        turned[:3, :3], turned[:3, 3], turned[3, 3] = (
            _rotation(*columns[ROTATION]) * columns[SCALE],
            columns[POSITION],
            1,
        )
        matrices[part] = turned.transpose(2, 0, 1)
    return matrices.reshape(*trs.shape[:-1], 4, 4)


def world_along(locals_from_root: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):
        matrix: Array = within_reach(reduce(np.matmul, locals_from_root, np.eye(4))[None])[0]
    return matrix


def within_reach(matrices: Array) -> Array:
    """Scales can multiply up past what a GPU holds. Such a node counts as scaled to nothing. It works in place."""
    if not -LARGEST_NUMBER < matrices.min(initial=0) <= matrices.max(initial=0) < LARGEST_NUMBER:
        matrices[~(np.abs(matrices).max((1, 2)) < LARGEST_NUMBER)] = np.diag([0, 0, 0, 1])
    return matrices


def decompose(matrices: Array) -> Array:
    """The TRS of each of n matrices. A mirror goes into the scale of X, and shear is lost."""
    linear = matrices[:, :3, :3]
    scale = lengths(linear.transpose(0, 2, 1))
    scale[np.linalg.det(linear) < 0, 0] *= -1
    axes = linear / np.where(scale == 0, 1, scale)[:, None, :]
    for axis in range(3):
        lost = scale[:, axis] == 0
        axes[lost, :, axis] = np.cross(axes[lost, :, axis - 2], axes[lost, :, axis - 1])
    (a, b, c), (d, e, f), (g, h, i) = axes.transpose(1, 2, 0)
    # Row k is the quaternion times its component k, so the row with the largest diagonal is the most accurate.
    candidates = np.array([
        [1 + a - e - i, b + d, c + g, h - f],
        [b + d, 1 - a + e - i, f + h, c - g],
        [c + g, f + h, 1 - a - e + i, d - b],
        [h - f, c - g, d - b, 1 + a + e + i],
    ]).transpose(2, 0, 1)  # fmt: skip
    rotation = candidates[np.arange(len(matrices)), np.einsum("nii->ni", candidates).argmax(1)]
    return np.hstack([matrices[:, :3, 3], rotation / lengths(rotation)[:, None], scale])


def quaternion_from_euler(angles: Array) -> Array:
    """From (pitch, yaw, roll): yaw (Y) x pitch (X) x roll (Z)."""
    (sx, sy, sz), (cx, cy, cz) = np.sin(angles.T / 2), np.cos(angles.T / 2)
    return np.array([
        sx * cy * cz + cx * sy * sz,
        cx * sy * cz - sx * cy * sz,
        cx * cy * sz - sx * sy * cz,
        cx * cy * cz + sx * sy * sz,
    ]).T  # fmt: skip


def euler_from_quaternion(quaternions: Array) -> Array:
    m = _rotation(*np.moveaxis(quaternions, -1, 0))
    level = np.hypot(m[1, 0], m[1, 1])
    locked = level < 1e-7  # Straight up or down, yaw and roll share an axis.
    yaw_if_locked, yaw_if_free = np.arctan2(-m[2, 0], m[0, 0]), np.arctan2(m[0, 2], m[2, 2])
    yaw = np.where(locked, yaw_if_locked, yaw_if_free)
    pitch, roll = np.arctan2(-m[1, 2], level), np.arctan2(m[1, 0], m[1, 1])
    angles: Array = np.stack([pitch, yaw, np.where(locked, 0, roll)], -1) + 0.0
    return angles


def quaternion_product(a: Array, b: Array) -> Array:
    """The rotation b, then a."""
    vector = a[..., 3:] * b[..., :3] + b[..., 3:] * a[..., :3] + np.cross(a[..., :3], b[..., :3])
    product = np.concatenate([vector, a[..., 3:] * b[..., 3:] - (a[..., :3] * b[..., :3]).sum(-1, keepdims=True)], -1)
    return normalized(product)


def slerp(a: Array, b: Array, share: Array | float) -> Array:
    """Rows of unit quaternions, turned at an even pace the short way round."""
    cosine = np.einsum("ni,ni->n", a, b)[:, None]
    angle = np.arccos(np.minimum(np.abs(cosine), 1 - 1e-12))
    scale = 1 / np.sin(angle)
    turned: Array = a * (np.sin(angle * (1 - share)) * scale) + b * np.copysign(np.sin(angle * share) * scale, cosine)
    return turned


def transform_points(matrices: Array, points: Array) -> Array:
    moved: Array = np.einsum("...ij,...j->...i", matrices[..., :3, :3], points) + matrices[..., :3, 3]
    return moved


def cofactors(matrices: Array) -> Array:
    """What normals are multiplied by. Unlike an inverse, it exists for a flattened matrix too."""
    a, b, c = (matrices[..., row, :3] for row in range(3))
    return np.stack([np.cross(b, c), np.cross(c, a), np.cross(a, b)], axis=-2)


def box_corners(matrices: Array, low: Array, high: Array) -> Array:
    """The corners of n boxes, each moved by its matrix: n x 8 x 3."""
    local = low[:, None] + (high - low)[:, None] * BOX_CORNERS
    corners: Array = local @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
    return corners


def world_boxes(matrices: Array, low: Array, high: Array) -> tuple[Array, Array]:
    """The axis-aligned boxes around n moved boxes."""
    center = transform_points(matrices, (low + high) / 2)
    reach = np.einsum("nij,nj->ni", np.abs(matrices[:, :3, :3]), (high - low) / 2)
    return center - reach, center + reach
