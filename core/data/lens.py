"""A camera's projection."""

from dataclasses import dataclass, replace

from okeditor.core.errors import SceneError


@dataclass(frozen=True)
class Lens:
    """`fov` is the vertical field of view, in degrees. With an `ortho_height`, the projection is orthographic.

    A `near` or `far` plane of None is fitted to the scene.
    """

    fov: float = 50.0
    near: float | None = None
    far: float | None = None
    ortho_height: float | None = None

    def __post_init__(self) -> None:
        if not 0 < self.fov < 180:
            raise SceneError(f"fov must lie between 0 and 180 degrees, not {self.fov:g}")
        if self.ortho_height is not None and not 0 < self.ortho_height < float("inf"):
            raise SceneError(f"ortho_height must be above 0, not {self.ortho_height:g}")
        if self.near is not None and not (self.near > 0 or (self.near == 0 and self.ortho_height)):
            raise SceneError(f"near must be above 0, not {self.near:g}")
        if self.far is not None and not self.far > (self.near or 0):
            raise SceneError(f"far must lie beyond near, not at {self.far:g}")

    def as_saved(self) -> "Lens":
        """glTF cannot say that a plane is fitted. Only the far plane of a perspective camera may be left out."""
        if self.ortho_height:
            return replace(self, near=self.near or 0, far=self.far or (self.near or 0) + 1e4)
        return replace(self, near=self.near or min(0.01, (self.far or 1) / 100))
