"""The previews in the Assets panel. One is made when its row is first painted, and the latest are kept."""

from collections.abc import Hashable

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from okeditor.core.analysis.assets.pictures import material_picture, mesh_picture, texture_picture
from okeditor.core.analysis.assets.records import Asset, MaterialAsset, TextureAsset
from okeditor.core.data.arrays import Array
from okeditor.core.errors import RenderError
from okeditor.core.frame.view import View
from okeditor.core.render.backend import GlBackend
from okeditor.ui.state.background import Priority
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import timer, to_qimage
from okeditor.ui.workspace import Workspace

SIDE, KEPT = 160, 300  # A row shows the picture small, and its tooltip at this size.
MOST_WAITING = 60


class AssetThumbnails(QObject):
    arrived = Signal()

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self._context, self._background = workspace.context, workspace.background
        self._pictures: dict[Hashable, QImage | None] = {}  # In order of use.
        self._waiting: dict[Hashable, Asset] = {}
        self._is_busy = False
        self._soon = timer(self, 0, self._make_next)
        self._context.scene_changed.connect(self._forget)

    def picture_of(self, asset: Asset) -> QImage | None:
        if (key := self._key(asset)) is None:
            return None
        if key in self._pictures:
            picture = self._pictures[key] = self._pictures.pop(key)
            return picture
        self._waiting[key] = asset
        if len(self._waiting) > MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]
        self._soon.start()
        return None

    def rest(self) -> None:
        """Drops the requests of rows that may no longer be in view. Painting asks again."""
        self._waiting.clear()

    def _forget(self) -> None:
        self.rest()
        self._background.cancel(self)
        self._is_busy = False
        self._pictures.clear()

    def _key(self, asset: Asset) -> Hashable:
        """Returns a value that differs whenever the picture would, or None if there can be none."""
        snapshot, look = self._context.queue.snapshot, (theme().name, self._context.camera.view.engine)
        if isinstance(asset, TextureAsset):
            return None if asset.problem else asset.image
        if isinstance(asset, MaterialAsset):
            return (asset.material, look) if len(snapshot.kind) else None
        if asset.unused:  # Its geometry was never read.
            return None
        own, primitives = snapshot.primitives_of(asset.nodes[:1]), snapshot.primitives
        materials = tuple(primitives.materials[each] for each in dict.fromkeys(primitives.material[own].tolist()))
        return (primitives.mesh[own].tobytes(), materials, look) if len(own) else None

    def _make_next(self) -> None:
        if self._is_busy or not self._waiting:
            return
        asset = self._waiting.pop(key := next(iter(self._waiting)))
        if key != self._key(asset):
            return self._soon.start()
        snapshot, engine = self._context.queue.snapshot, self._context.camera.view.engine
        picture = View(size=(SIDE, SIDE), background=theme().studio, engine=engine)

        def draw(backend: GlBackend, checkpoint: object) -> Array | None:
            try:
                if isinstance(asset, MaterialAsset):
                    return material_picture(backend, snapshot, asset.material, picture)
                return mesh_picture(backend, snapshot, int(asset.nodes[0]), picture)
            except RenderError:  # The viewport reports what cannot be drawn. Here the row keeps its icon.
                return None

        def done(pixels: Array | None) -> None:
            self._pictures[key], self._is_busy = None if pixels is None else to_qimage(pixels), False
            self._waiting.pop(key, None)
            if len(self._pictures) > KEPT:
                del self._pictures[next(iter(self._pictures))]
            self._soon.start()
            self.arrived.emit()

        self._is_busy = True
        if isinstance(asset, TextureAsset):
            self._background.compute(self, lambda _: texture_picture(asset.image, SIDE), done, lambda _: done(None))
        else:
            self._background.render(self, Priority.THUMBNAIL, draw, done)
