"""A card with a thumbnail, beside the row of the tree on which the cursor rests."""

from PySide6.QtCore import QEvent, QModelIndex, QObject, QPoint, QSize, Qt
from PySide6.QtGui import QHelpEvent, QHoverEvent, QPainter, QPaintEvent, QTextDocumentFragment
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from okeditor.ui.panels.tree import TreePanel
from okeditor.ui.previews.thumbnail_cache import ThumbnailCache
from okeditor.ui.previews.tiles import paint_picture
from okeditor.ui.state.background import Priority
from okeditor.ui.widgets.basic import column, label, timer
from okeditor.ui.widgets.elided import Elide, ElidedLabel
from okeditor.ui.workspace import Workspace

PICTURE = QSize(240, 180)
DELAY_MILLISECONDS = 400
BUDGET_BYTES = 16 << 20
_DISMISSING = (
    QEvent.Type.Leave, QEvent.Type.HoverLeave, QEvent.Type.MouseButtonPress, QEvent.Type.KeyPress, QEvent.Type.Wheel,
    QEvent.Type.Hide, QEvent.Type.WindowDeactivate,
)  # fmt: skip


class _Picture(QWidget):
    def __init__(self, cache: ThumbnailCache) -> None:
        super().__init__()
        self._cache, self.node = cache, -1
        self.setFixedSize(PICTURE)
        cache.changed.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_picture(painter, self.rect(), self._cache.picture_of(self.node))


class HoverCard(QFrame):
    """It has the row's tooltip under the picture, and takes the place of that tooltip."""

    def __init__(self, parent: QWidget, cache: ThumbnailCache) -> None:
        super().__init__(parent, Qt.WindowType.ToolTip | Qt.WindowType.WindowTransparentForInput)
        self.picture, self.text = _Picture(cache), label(wrap=True)
        self.name, self.path = ElidedLabel("strong", Elide.ElideMiddle), ElidedLabel("hint", Elide.ElideMiddle)
        self.setProperty("role", "popup")
        self.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating)
        self.setLayout(column(self.picture, self.name, self.path, self.text, margin=5))

    def show_beside(self, place: QPoint, left_edge: int) -> None:
        """Goes to the right of a point on the screen, or if there is no room, to the left of `left_edge`."""
        width = self.sizeHint().expandedTo(self.minimumSizeHint()).width()
        self.resize(width, self.heightForWidth(width))
        screen = (QApplication.screenAt(place) or self.screen()).availableGeometry()
        x = place.x() if place.x() + width <= screen.right() else left_edge - width
        y = min(place.y() - PICTURE.height() // 4, screen.bottom() - self.height())
        self.move(max(x, screen.left()), max(y, screen.top()))
        self.show()


class HoverThumbnails(QObject):
    """The first card waits for the cursor to rest. While one is up, the next row's comes at once."""

    def __init__(self, tree: TreePanel, workspace: Workspace) -> None:
        super().__init__(tree)
        context = self._context = workspace.context
        self._tree, self._view = tree, tree.view
        self.cache = ThumbnailCache(self, context, workspace.background, Priority.NOW)
        self.cache.budget = BUDGET_BYTES
        self.card: HoverCard | None = None  # It is made when it is first needed.
        self._index = QModelIndex()  # The cell under the cursor.
        self._wait = timer(self, DELAY_MILLISECONDS, self._show)
        self._view.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        for each in (self._view, self._view.viewport()):
            each.installEventFilter(self)
        for signal in (context.scene_changed, tree.model.modelReset, self._view.verticalScrollBar().valueChanged):
            signal.connect(self.hide)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _DISMISSING:
            self.hide()
        elif isinstance(event, QHoverEvent) and watched is self._view.viewport():
            self._hover(self._view.indexAt(event.position().toPoint()))
        elif isinstance(event, QHelpEvent) and watched is self._view.viewport():
            return self._wait.isActive() or self.is_shown
        return False

    @property
    def is_shown(self) -> bool:
        return self.card is not None and self.card.isVisible()

    def hide(self) -> None:
        self._wait.stop()
        self._index = QModelIndex()
        self.cache.rest()
        if self.card:
            self.card.hide()

    def _hover(self, index: QModelIndex) -> None:
        if not index.isValid() or QApplication.mouseButtons() or self._view.editor.isVisible():
            self.hide()
        elif index != self._index:
            self._index = index
            if self.is_shown:
                self._show()
            else:
                self._wait.start()

    def _show(self) -> None:
        view, model = self._view, self._tree.model
        node = model.node(int(model.rows[self._index.row()]))
        self.card = self.card or HoverCard(view, self.cache)
        self.card.picture.node = node
        self.card.picture.update()
        tooltip, path = self._index.data(Qt.ItemDataRole.ToolTipRole) or "", model.queue.paths.of(node)
        lines = QTextDocumentFragment.fromHtml(tooltip).toPlainText().splitlines()
        self.card.name.setText(model.queue.paths.label(node))
        self.card.path.setText(path)
        self.card.text.setText("\n".join(line for line in lines if not line.startswith("/")))
        self.cache.recheck()
        self.cache.want([node], PICTURE, view.devicePixelRatioF())
        row_top = view.viewport().mapToGlobal(view.visualRect(self._index).topLeft()).y()
        left = view.mapToGlobal(QPoint()).x()
        self.card.show_beside(QPoint(left + view.width() + 6, row_top), left - 6)
