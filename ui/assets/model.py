"""One of the inventory's tables as rows, with a preview at the start of each."""

from collections.abc import Sequence

from PySide6.QtCore import QBuffer, QRect, Qt
from PySide6.QtGui import QColor, QPainter

from okeditor.core.analysis.assets.records import Asset, TextureAsset
from okeditor.core.analysis.assets.tables import ALPHA, NAME, NOTE, SEE_THROUGH, TABLES, Column, note
from okeditor.core.analysis.modes import pass_color
from okeditor.core.data.text import printable
from okeditor.core.diagnose.wording import share
from okeditor.ui.assets.thumbnails import AssetThumbnails
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon
from okeditor.ui.widgets.basic import abridged, tip
from okeditor.ui.widgets.tree_table import TreeTableModel, paint_share

ICONS = {"mesh": "cube-outline", "material": "circle-half-full", "texture": "image-outline"}
# These columns have a bar behind their numbers.
WEIGHTS = ("GPU", "File", "Triangles")


def largest_weights(assets: Sequence[Asset], columns: Sequence[Column]) -> dict[Column, int]:
    return {each: max(map(each.value, assets), default=0) for each in columns if each.title in WEIGHTS}


class AssetsModel(TreeTableModel):
    """An entry is an index into `assets`."""

    def __init__(self, thumbnails: AssetThumbnails) -> None:
        super().__init__()
        self._thumbnails = thumbnails
        self.show(TABLES["heaviest"], [], {})

    def show(self, columns: Sequence[Column], assets: Sequence[Asset], largest: dict[Column, int]) -> None:
        self.columns, self.assets, self._largest = columns, assets, largest
        self.HEADERS, self.HEADER_TIPS = tuple(each.title for each in columns), tuple(each.tip for each in columns)
        self.RIGHT_ALIGNED = tuple(at for at, each in enumerate(columns) if each.is_number)
        self.set_flat(len(assets))

    def text(self, entry: int, column: int) -> str:
        return self.columns[column].text(self.assets[entry])

    def elision(self, column: int) -> Qt.TextElideMode:
        """The textures of one material differ at the end of their names, and those of one kind at the start."""
        return Qt.TextElideMode.ElideMiddle if self.columns[column] is NAME else Qt.TextElideMode.ElideRight

    def tooltip(self, entry: int) -> str:
        asset = self.assets[entry]
        lines = [printable(asset.title), note(asset)[:1].upper() + note(asset)[1:]]
        if isinstance(asset, TextureAsset):
            lines.append(printable(f"It cannot be read: {asset.problem}.") if asset.problem else "")
            lines.append(printable(f"Used as {', '.join(asset.used_as)}") if asset.used_as else "")
            lines.append(printable(f"In {', '.join(abridged(list(asset.materials), 6))}") if asset.materials else "")
            if asset.clear_share or asset.soft_share:
                lines.append(f"Texels: {share(asset.clear_share)} clear, {share(asset.soft_share)} soft")
            lines.append("Double-click to open it.")
        text = tip(*filter(None, lines))
        if (picture := self._thumbnails.picture_of(asset)) is None:
            return text
        file = QBuffer()
        picture.save(file, "PNG")  # type: ignore[call-overload, unused-ignore]
        source = f"data:image/png;base64,{file.data().toBase64().toStdString()}"
        return text.replace("<qt>", f'<qt><img src="{source}"><br>', 1)

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        asset, shown, colors = self.assets[entry], self.columns[column], theme()
        if shown is NAME:
            return self._paint_preview(painter, rect, asset)
        if largest := self._largest.get(shown):
            paint_share(painter, rect, shown.value(asset) / largest)
        elif shown is SEE_THROUGH and asset.see_through:
            color = pass_color("opaque" if asset.see_through == ("cut-out",) else "blended")
            paint_icon(painter, rect.left(), rect, "checkerboard", QColor(*color).name())
            return rect.adjusted(19, 0, 0, 0)
        elif shown is NOTE:
            painter.setPen(QColor(colors.wrong))
        elif shown is ALPHA and shown.text(asset) == "none":
            painter.setPen(QColor(colors.muted))
        return rect

    def _paint_preview(self, painter: QPainter, rect: QRect, asset: Asset) -> QRect:
        side = rect.height() - 2
        box = QRect(rect.left() - 3, rect.top() + 1, side, side)
        if (picture := self._thumbnails.picture_of(asset)) is None:
            paint_icon(painter, box.center().x() - 7, rect, ICONS[asset.kind], theme().muted)
        else:
            ratio = painter.device().devicePixelRatioF()
            small = picture.scaled(
                box.size() * ratio, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            )
            small.setDevicePixelRatio(ratio)
            place = QRect(box.topLeft(), small.deviceIndependentSize().toSize())
            place.moveCenter(box.center())
            painter.drawImage(place.topLeft(), small)
        if asset.unused:
            painter.setPen(QColor(theme().muted))
        return rect.adjusted(side + 3, 0, 0, 0)
