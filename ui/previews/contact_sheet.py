"""The Contact sheet panel: thumbnails of a subtree's children, or of whatever a search finds."""

from typing import cast

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QComboBox, QSlider, QWidget

from okeditor.core.analysis.contact_sheet import Order, Query, Sheet, contact_sheet, level_above, past_wrappers
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.traversal.search import Search
from okeditor.ui.panels.tree import search_box
from okeditor.ui.previews.grid import TileGrid
from okeditor.ui.previews.thumbnail_cache import ThumbnailCache
from okeditor.ui.previews.tiles import paint_badges, paint_caption, paint_name, paint_picture
from okeditor.ui.state.background import Priority
from okeditor.ui.state.per_document import keep_search_per_document
from okeditor.ui.theme import theme
from okeditor.ui.widgets.basic import IconButton, column, on_screen, row, tip
from okeditor.ui.widgets.elided import Elide, ElidedLabel
from okeditor.ui.workspace import Workspace

WIDTHS = (72, 88, 112, 136, 168, 208, 256, 320)  # Of a tile's picture.
USUAL_WIDTH = 112
ORDER_TITLES = {
    Order.TREE: "Tree order",
    Order.NAME: "By name",
    Order.ERROR: "Most error",
    Order.TRIANGLES: "Most triangles",
    Order.DRAWS: "Most draws",
}


class ContactSheet(QWidget):
    """`sheet` is the latest listing. It is made on a worker, and so may lag behind the controls and the scene."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        context = self._context = workspace.context
        self._background, self._diagnosis, self._settings = (
            workspace.background,
            workspace.diagnosis,
            workspace.settings,
        )
        self.sheet: Sheet | None = None
        self._scene = context.scene
        self._parent: int | None = None
        self._asked: tuple[object, ...] = ()  # What the latest request for a listing was made from.
        self._choosing = False  # Whether the selection is changing because of a click here.
        self._must_follow = False  # Whether it has changed elsewhere since the last listing.
        self._no_verdict = ""  # Why the listing has no errors to give, if it has none.

        # The findings, which sort the tiles and give them their badges, must not wait for a screenful of pictures.
        self.cache = ThumbnailCache(self, context, workspace.background, Priority.IDLE)
        self.grid = TileGrid(self._paint_tile, self._tooltip)
        self.grid.setAccessibleName("Contact sheet")
        self.up = IconButton("arrow-up-left", "Go up a level", self._go_up)
        self.title, self.search = ElidedLabel(elide=Elide.ElideMiddle), search_box("Search the scene")
        self.search.setMaximumWidth(220)
        self.deep = IconButton("file-tree", "All items", self._deep_toggled, show_text=True)
        self.deep.setCheckable(True)
        self.deep.setToolTip(tip("Lists every item below, at any depth. A search then keeps to those."))
        self.order = QComboBox()
        self.order.setAccessibleName("Order of the tiles")
        self.order.addItems(list(ORDER_TITLES.values()))
        self.zoom = QSlider(Qt.Orientation.Horizontal)
        self.zoom.setAccessibleName("Size of the tiles")
        self.zoom.setToolTip(tip("The size of the tiles. Also Ctrl and the wheel, or + and -."))
        self.zoom.setRange(0, len(WIDTHS) - 1)
        self.zoom.setPageStep(1)
        self.zoom.setMaximumWidth(90)
        saved = cast(int, self._settings.value("sheet/width", USUAL_WIDTH, int))
        self.zoom.setValue(WIDTHS.index(saved if saved in WIDTHS else USUAL_WIDTH))
        self.grid.set_picture_width(WIDTHS[self.zoom.value()])
        bar = row(self.up, self.title, self.search, self.deep, self.order, self.zoom, grow=self.title)
        self.setLayout(column(bar, self.grid, margin=4, grow=self.grid))
        self.setFocusProxy(self.grid)

        self.search.textChanged.connect(self.refresh)
        self.search.returnPressed.connect(self.grid.setFocus)
        self.order.currentIndexChanged.connect(self.refresh)
        self.zoom.valueChanged.connect(self._resize_tiles)
        self.grid.zoomed.connect(lambda steps: self.zoom.setValue(self.zoom.value() + steps))
        self.grid.chosen.connect(self._choose)
        self.grid.activated.connect(self._open)
        self.grid.painted.connect(self._fetch_pictures)
        self.cache.changed.connect(self.grid.viewport().update)
        context.scene_changed.connect(self._forget)
        context.selection.changed.connect(self._selection_changed)
        for signal in (
            context.queue_changed, context.camera.engine_changed, workspace.diagnosis.changed,
            workspace.panels_rearranged,
        ):  # fmt: skip
            signal.connect(self.refresh)
        keep_search_per_document(context, self.search)

    @property
    def settled(self) -> bool:
        return not on_screen(self) or (self.sheet is not None and self.cache.settled)

    # What is listed

    def show_children(self, parent: int | None) -> None:
        self._parent, self._must_follow = parent, False
        self.search.clear()
        self.refresh()

    def _go_up(self) -> None:
        if self.search.text() and not self.deep.isChecked():
            self.search.clear()
        elif self.sheet and (parent := self.sheet.query.parent) is not None:
            self._parent = level_above(self._context.queue, parent)
            self._select([parent])
            self.refresh()

    def _deep_toggled(self) -> None:
        self.search.setPlaceholderText("Search these items" if self.deep.isChecked() else "Search the scene")
        self.refresh()

    def _open(self, at: int) -> None:
        if self.sheet and self.sheet.queue.traversal.tree.size[node := int(self.sheet.nodes[at])] > 1:
            self.show_children(node)
        else:
            self._context.frame_selection()

    def _forget(self) -> None:
        self._background.cancel(self)
        self._scene, self.sheet, self._parent, self._asked = self._context.scene, None, None, ()
        self.grid.empty_text = ""
        self.grid.set_count(0)

    def _follow_selection(self) -> None:
        """Goes to the children of an object that was selected elsewhere, or to its siblings if it has none."""
        context, node, sheet = self._context, self._context.selection.current, self.sheet
        tree = context.queue.traversal.tree
        if node is None or Search(self.search.text()):
            return
        parent = int(tree.parent[node]) if tree.parent[node] >= 0 else None
        if self.grid.hasFocus() and sheet and parent == sheet.query.parent:
            return  # A command on a tile, such as Duplicate or Undo, has selected one of the tiles.
        if tree.size[node] > 1 and len(context.selection.nodes) == 1:
            self._parent = node
        elif not (sheet and node in sheet.nodes):
            self._parent = parent

    def refresh(self) -> None:
        if self._scene is not self._context.scene:  # The diagnosis tells of a new scene before the context does.
            self._forget()
        if not on_screen(self):
            return self.cache.rest()
        context, queue, report = self._context, self._context.queue, self._diagnosis.report
        if reveal := self._must_follow:
            self._must_follow = False
            self._follow_selection()
        if self._parent is not None and not queue.traversal.inside[self._parent]:
            self._parent = None
        search, order = Search(self.search.text()), list(ORDER_TITLES)[self.order.currentIndex()]
        query = Query(past_wrappers(queue, self._parent), self.deep.isChecked(), search, order)
        engine = context.camera.view.engine
        if not context.running:  # New pictures would take the time that playing needs.
            self.cache.recheck()
        self._show_selection(reveal)
        is_judged = report is not None and not (report.not_judged or report.comparison.too_deep or context.running)
        no_verdict = "not judged" if not is_judged else "checking…" if self._diagnosis.current is None else ""
        if self._asked == (asked := (queue, engine, query, report, no_verdict)):
            return
        self._asked = asked
        self._background.compute_in_turn(
            self,
            lambda _: contact_sheet(queue, engine, query, report.findings if report else ()),
            lambda sheet: self._show(sheet, no_verdict),
        )

    def _show(self, sheet: Sheet, no_verdict: str) -> None:
        old, self.sheet, self._no_verdict = self.sheet, sheet, no_verdict
        if old is None or not np.array_equal(old.nodes, sheet.nodes):
            self.grid.set_count(len(sheet.nodes))
        if is_new := old is None or old.query != sheet.query:
            self.grid.verticalScrollBar().setValue(0)
        # After a new order or search, the user wants to see the first tiles and not the selected one.
        self._show_selection(reveal=is_new and (old is None or old.query.parent != sheet.query.parent))
        query, count = sheet.query, len(sheet.nodes)
        is_whole_scene = bool(query.search) and not query.deep
        place = "the scene" if query.parent is None or is_whole_scene else sheet.queue.paths.of(query.parent)
        if query.search:
            self.title.setText(f"{counted(count, 'match', 'matches')} in {place}")
        elif query.deep:
            self.title.setText(f"{counted(count, 'item')} in {place}")
        else:
            self.title.setText(f"{counted(count, 'child', 'children')} of {place}")
        self.up.setEnabled(is_whole_scene or query.parent not in (None, past_wrappers(sheet.queue, None)))
        self.grid.empty_text = "Nothing matches." if query.search else "There is nothing here."

    # The selection

    def _selection_changed(self) -> None:
        if self._choosing:
            return self._show_selection(reveal=False)
        self._must_follow = True
        self.refresh()

    def _show_selection(self, reveal: bool) -> None:
        if not (sheet := self.sheet):
            return
        selection = self._context.selection
        places = np.flatnonzero(np.isin(sheet.nodes, selection.nodes[-1:]))
        current = int(places[0]) if len(places) else -1
        is_own = self._choosing or (not reveal and self.grid.current >= 0)
        self.grid.show_selected(np.isin(sheet.nodes, selection.nodes), current, keep_anchor=is_own)
        self.grid.setAccessibleDescription(sheet.queue.paths.label(int(sheet.nodes[current])) if current >= 0 else "")
        if reveal and current >= 0:
            self.grid.scroll_to(current)

    def _choose(self, tiles: Array) -> None:
        if self.sheet:
            self._select(self.sheet.nodes[tiles])

    def _select(self, nodes: Array | list[int]) -> None:
        self._choosing = True
        try:
            self._context.selection.set(nodes)
        finally:
            self._choosing = False

    # Tiles

    def _resize_tiles(self, step: int) -> None:
        self._settings.setValue("sheet/width", WIDTHS[step])
        self.grid.set_picture_width(WIDTHS[step])

    def _fetch_pictures(self) -> None:
        shown = self.grid.in_view()
        nodes = self.sheet.nodes[shown.start : shown.stop].tolist() if self.sheet else []
        self.cache.want(nodes, self.grid.picture_size, self.devicePixelRatioF())

    def _error_text(self, sheet: Sheet, node: int) -> str:
        if sheet.findings[node]:
            part = sheet.error_share[node]
            return f"{part:.0%} of the error" if part >= 0.01 else "<1% of the error"
        return self._no_verdict or "no error in view"

    def caption(self, node: int) -> str:
        """Returns the figure by which the tiles are sorted, or else the triangles."""
        sheet = self.sheet
        assert sheet
        if sheet.query.order == Order.ERROR:
            return self._error_text(sheet, node)
        if sheet.query.order == Order.DRAWS:
            return counted(int(sheet.draws[node]), "draw")
        return counted(int(sheet.triangles[node]), "triangle") if sheet.triangles[node] else ""

    def _paint_tile(self, painter: QPainter, at: int, box: QRect) -> None:
        sheet, colors = self.sheet, theme()
        assert sheet
        node = int(sheet.nodes[at])
        paint_picture(painter, box, self.cache.picture_of(node))
        if caption := self.caption(node):
            paint_caption(painter, box, caption, sheet.query.order == Order.ERROR and bool(sheet.findings[node]))
        paint_name(painter, box, sheet.name_of(node))

        icons = [("folder-outline", colors.muted)] if sheet.queue.traversal.tree.size[node] > 1 else []
        if sheet.findings[node]:
            icons.append(("alert-circle" if sheet.is_blamed[node] else "alert-circle-outline", colors.wrong))
        paint_badges(painter, box, icons, sheet.passes_of(node))

    def _tooltip(self, at: int) -> str:
        sheet = self.sheet
        assert sheet
        node = int(sheet.nodes[at])
        weight = f"{counted(int(sheet.triangles[node]), 'triangle')} in {counted(int(sheet.draws[node]), 'draw')}"
        passes = ", ".join(name for name, _ in sheet.passes_of(node))
        error, findings = self._error_text(sheet, node), int(sheet.findings[node])
        below = int(sheet.queue.traversal.tree.size[node]) - 1
        return tip(
            sheet.queue.paths.of(node),
            f"{weight}: {passes}" if passes else "It draws nothing.",
            f"{counted(findings, 'finding')}: {error}" if findings else error.capitalize(),
            f"Double-click to open its {counted(below, 'descendant')}." if below else "Double-click to frame it.",
        )
