"""The frame's draws in order, grouped by pass and sort unit, under a timeline that scrubs them."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRect, Signal
from PySide6.QtGui import QAction, QColor, QPainter
from PySide6.QtWidgets import QComboBox, QWidget

from okeditor.core.analysis.explain import short_state
from okeditor.core.context.document_context import DocumentContext
from okeditor.core.data.arrays import Array, run_starts
from okeditor.core.data.material import OVERLAY
from okeditor.core.data.mesh import TOPOLOGY_NAMES, TRIANGLES
from okeditor.core.data.text import counted, pass_title, printable
from okeditor.core.engines.registry import engine_named
from okeditor.core.frame.pipeline_state import Cull
from okeditor.core.traversal.draw_list import DrawList
from okeditor.core.traversal.search import Search
from okeditor.ui.panels.timeline import Scrubbed, Timeline
from okeditor.ui.panels.tree import search_box
from okeditor.ui.state.background import Background
from okeditor.ui.state.per_document import PerDocument
from okeditor.ui.state.pixel_counts import PixelCounts
from okeditor.ui.theme import theme
from okeditor.ui.widgets.badges import paint_icon, paint_pass
from okeditor.ui.widgets.basic import action_button, column, on_screen, row, tip
from okeditor.ui.widgets.tree_table import Sort, TreeTableModel, TreeTableView, ranks_of
from okeditor.ui.workspace import Workspace

PASS_ROW, UNIT_ROW, DRAW_ROW = range(3)
OBJECT, INDEX, DISTANCE, MATERIAL, TRIANGLE_COUNT, PIXELS, STATE = range(7)
MOST_PASSES = 1 << 16


class DrawsModel(TreeTableModel):
    """An entry is a pass, a sort unit or a single draw, as `kind` says, and covers the draws from `first` up to `stop`.

    Those three arrays have a value for each entry. `entry_of` has the entry of each draw. While the list is sorted by
    a column, it has only draws.
    """

    HEADERS = ("Object", "Draw", "Sort distance", "Material", "Triangles", "Pixels written", "State")
    HEADER_TIPS = (
        "",
        "Its place in the frame's order, counted from 0.",
        "The distance from the eye to the point that the engine sorts it by.",
        "",
        "",
        "How many of its fragments passed the depth test. Later draws may cover them.",
        "The blending, depth and culling state that it is drawn with.",
    )
    RIGHT_ALIGNED = (INDEX, DISTANCE, TRIANGLE_COUNT, PIXELS)
    names_ranked = Signal()

    def __init__(self, context: DocumentContext, background: Background) -> None:
        super().__init__()
        self._context, self.draws, self.pixels = context, context.frame, PixelCounts(self, background)
        self.kind = self.first = self.stop = self.entry_of = np.empty(0, np.int64)
        self._keys = self._folded = self._triangles = np.empty(0, np.int64)
        self._background = background
        self._name_ranks: tuple[object, Array] = None, np.empty(0, np.int64)

    def show(self, draws: DrawList, search: Search) -> None:
        self.draws, self._folded, queue = draws, self.folded, draws.queue
        self.pixels.follow(draws)
        # A running total over the draws, like `matched` below, so that an entry's sum is one subtraction.
        faces = queue.primitives.index_count[draws.primitive] // queue.primitives.topology[draws.primitive]
        self._triangles = np.cumulative_sum(faces, include_initial=True)
        if self.sorted_by:
            self._show_sorted(self.sorted_by, search.rows(queue, draws.rows))
        else:
            self._show_grouped(search.rows(queue, draws.rows))

    def _show_sorted(self, sort: Sort, matches: Array) -> None:
        self.first = sort.order(self._sort_values(sort.column))
        self.kind, self.stop, self._keys = np.full(len(matches), DRAW_ROW), self.first + 1, self._keys[:0]
        self.entry_of = np.argsort(self.first)
        self.set_flat(len(matches), matches[self.first])

    def _sort_values(self, column: int) -> Array:
        """Returns a number for each draw. While a worker is still finding them, they are all equal."""
        draws, queue = self.draws, self.draws.queue
        if column == OBJECT:
            values = self._ranks_of_names()[draws.node]
        elif column == DISTANCE:
            values = np.where(queue.render_pass[draws.rows] == OVERLAY, np.nan, draws.sorting.distance[draws.unit])
        elif column == MATERIAL:
            names = [each.name.casefold() for each in queue.primitives.materials]
            values = ranks_of(names)[queue.primitives.material[draws.primitive]]
        elif column == TRIANGLE_COUNT:
            values = np.diff(self._triangles)
        elif column == PIXELS:
            written = self.pixels.of_all(np.arange(len(draws)))
            values = np.zeros(len(draws)) if written is None else written
        elif column == STATE:
            values = ranks_of([short_state(each) for each in draws.states])[draws.state_index]
        else:
            values = np.arange(len(draws))
        return np.asarray(values)

    def _ranks_of_names(self) -> Array:
        """Returns a number for each node id. Sorting many names is slow, so it is done once, on a worker."""
        names = self.draws.queue.names

        def done(ranks: Array) -> None:
            self._name_ranks = names, ranks
            self.names_ranked.emit()

        if self._name_ranks[0] is not names:
            self._name_ranks = names, np.zeros(len(names), np.int64)
            self._background.compute((self, "names"), lambda _: ranks_of(names.folded), done)
        return self._name_ranks[1]

    def _show_grouped(self, matches: Array) -> None:
        draws = self.draws
        count, units_of_draws = len(draws), draws.unit
        # The first draw of each run that shares a pass, and of each run that shares both a pass and a unit.
        passes, unit_starts = run_starts(draws.pass_index), run_starts(draws.pass_index, units_of_draws)
        pass_stops, unit_stops = np.append(passes, count)[1:], np.append(unit_starts, count)[1:]
        # A unit that is one range and no more needs no heading.
        headed = (draws.rows[unit_starts] != draws.rows[unit_stops - 1]) | (
            draws.node[unit_starts] != draws.sorting.node[units_of_draws[unit_starts]]
        )
        first = np.concatenate([passes, unit_starts[headed], np.arange(count)])
        kind = np.repeat([PASS_ROW, UNIT_ROW, DRAW_ROW], [len(passes), int(headed.sum()), count])
        stop = np.concatenate([pass_stops, unit_stops[headed], np.arange(count) + 1])
        depth = np.append(kind[: len(kind) - count], 1 + np.repeat(headed, unit_stops - unit_starts))
        # The entries were listed as passes, units, draws. A stable sort by first draw turns that into preorder.
        by_place = np.argsort(first, kind="stable")
        self.first, self.kind, self.stop = first[by_place], kind[by_place], stop[by_place]
        self.entry_of = np.flatnonzero(self.kind == DRAW_ROW)

        # A heading is known from frame to frame by a key made of its node and its pass, so that it stays folded.
        unit = units_of_draws[self.first]
        nodes = np.where(self.kind == PASS_ROW, -1, draws.sorting.node[unit]).astype(np.int64)
        self._keys = nodes * MOST_PASSES + draws.pass_index[self.first]
        matched = np.cumulative_sum(matches, dtype=np.int64, include_initial=True)
        size = self.entry_of[self.stop - 1] + 1 - np.arange(len(self.kind))
        expanded = (self.kind == DRAW_ROW) | ~np.isin(self._keys, self._folded)
        self.set_entries(depth[by_place], size, expanded, matched[self.stop] > matched[self.first])

    @property
    def folded(self) -> Array:
        """The keys of the headings that are folded, whether or not this frame has them."""
        if not len(self._keys):
            return self._folded
        return np.append(self._folded[~np.isin(self._folded, self._keys)], self._keys[~self.expanded])

    def forget(self, folded: Array) -> None:
        """Empties the list. Behind another tab it is not kept up to date, and must not outlive its scene."""
        self.entry_of, self._keys, self._folded = self.entry_of[:0], self._keys[:0], folded
        self.pixels.follow(None)
        self.set_flat(0)

    def node(self, entry: int) -> int:
        queue, at = self.draws.queue, self.draws.rows[self.first[entry]]
        return int(
            queue.node[at] if self.kind[entry] == DRAW_ROW else self.draws.sorting.node[self.draws.sorting.unit[at]]
        )

    def text(self, entry: int, column: int) -> str:
        draws, queue, kind = self.draws, self.draws.queue, self.kind[entry]
        first, stop = int(self.first[entry]), int(self.stop[entry])
        at, node = int(draws.rows[first]), self.node(entry)
        if column == OBJECT and kind == PASS_ROW:
            render_pass = draws.passes[draws.pass_index[first]]
            return f"{pass_title(render_pass.name).capitalize()}, {render_pass.order}".removesuffix(", ")
        if column == OBJECT:
            several = kind == DRAW_ROW and (queue.snapshot.primitive_count[node] > 1 or queue.range[at] > 0)
            details = [f"range {queue.range[at]}"] if several else []
            if kind == DRAW_ROW and draws.states[draws.state_index[first]].cull == Cull.FRONT:
                details.append("back faces")
            return queue.paths.label(node) + (f"  ({', '.join(details)})" if details else "")
        if column == INDEX:
            return f"{first:,}" if kind == DRAW_ROW else counted(stop - first, "draw")
        if column == DISTANCE and kind != PASS_ROW and queue.render_pass[at] != OVERLAY:
            return f"{draws.sorting.distance[draws.unit[first]]:.5g}"
        if column == TRIANGLE_COUNT:
            count, topology = int(self._triangles[stop] - self._triangles[first]), queue.mesh(at).topology
            return (
                f"{count:,}" if topology == TRIANGLES or kind != DRAW_ROW else counted(count, TOPOLOGY_NAMES[topology])
            )
        if kind != DRAW_ROW or column == DISTANCE:
            return ""
        if column == PIXELS:
            return "…" if (written := self.pixels.of(first)) is None else f"{written:,}"
        return (
            printable(queue.material(at).name)
            if column == MATERIAL
            else short_state(draws.states[draws.state_index[first]])
        )

    def tooltip(self, entry: int) -> str | None:
        return None if self.kind[entry] == PASS_ROW else tip(self.draws.queue.paths.of(self.node(entry)))

    def decorate(self, painter: QPainter, rect: QRect, entry: int, column: int) -> QRect:
        until, kind = self._context.display.until, self.kind[entry]
        ghost = until is not None and self.first[entry] > until
        if ghost or (column and kind != DRAW_ROW):
            painter.setPen(QColor(theme().muted))
        if column != OBJECT:
            return rect
        if kind == UNIT_ROW:
            paint_icon(painter, rect.left(), rect, "file-tree-outline", theme().muted)
        elif kind == DRAW_ROW and self.first[entry] == until:
            paint_icon(painter, rect.left(), rect, "arrow-right-bold", theme().accent)
        else:
            paint_pass(
                painter,
                rect.left(),
                rect,
                self.draws.passes[self.draws.pass_index[self.first[entry]]].name,
                kind == PASS_ROW,
            )
        return rect.adjusted(20, 0, 0, 0)


class ScrubbedList(QWidget):
    """A list of draws under the timeline, the choice of a pass to solo, and a filter."""

    def __init__(self, context: Scrubbed, model: TreeTableModel) -> None:
        super().__init__()
        self._scrubbed = context
        self.view = TreeTableView(model, "Draws", is_tree=True)
        self.view.allow_sorting(can_unsort=True)
        self.search = search_box("Filter draws")
        self.search.setMaximumWidth(220)
        self.solo = QComboBox()
        self.solo.setAccessibleName("Solo a pass")
        self.solo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.timeline = Timeline(context)
        self._bar = row(self.timeline, self.solo, self.search, grow=self.timeline)
        self.setLayout(column(self._bar, self.view, margin=4))
        self.setFocusProxy(self.view)
        self.solo.activated.connect(lambda index: context.set_display(solo=self.solo.itemData(index)))

    def add_buttons(self, actions: dict[str, QAction]) -> None:
        """Puts buttons around the timeline. Their actions refer to this panel, so they are made after it."""
        for at, action_id in enumerate(("draws.previous", "draws.play", "draws.next", "draws.show_all")):
            self._bar.insertWidget(at, action_button(actions[action_id]))

    def offer_passes(self, names: list[str]) -> None:
        """If the pass that was soloed is not among them, all are shown again."""
        self.solo.clear()
        self.solo.addItem("All passes")
        for name in names:
            self.solo.addItem(f"Only {name}", name)
        self.solo.setCurrentIndex(max(self.solo.findData(self._scrubbed.display.solo), 0))
        self._scrubbed.set_display(solo=self.solo.currentData())

    def follow_scrub(self, entry_of: Array) -> None:
        """Takes the entry of each draw."""
        until, solo, model = self._scrubbed.display.until, self._scrubbed.display.solo, self.view.table
        self.solo.setCurrentIndex(max(self.solo.findData(solo), 0))
        if until is not None and until < len(entry_of):
            self.view.scrollTo(model.index(model.row_of(int(entry_of[until])), 0))
        self.view.viewport().update()


class _Place(NamedTuple):
    """Where the user was in a document's draws. `folded` has the keys of headings."""

    search: str
    scroll: int
    folded: Array

    def after_reload(self, new_ids: Array) -> "_Place":
        nodes, passes = np.divmod(self.folded, MOST_PASSES)
        moved = np.append(new_ids, -1)[nodes]  # A pass's heading has the node -1, and keeps it.
        return self._replace(folded=(moved * MOST_PASSES + passes)[(moved >= 0) | (nodes < 0)])


class DrawsPanel(ScrubbedList):
    def __init__(self, workspace: Workspace) -> None:
        context = workspace.context
        super().__init__(context, model := DrawsModel(context, workspace.background))
        self._context, self._choosing, self.model = context, False, model
        self._scroll_to: int | None = None
        self.view.set_widths(27, 10, 13, 14, 10, 14)
        self.view.empty_text = "No draw of this frame is listed: nothing is in view, or nothing matches the filter."
        self._list_passes()

        context.camera.engine_changed.connect(self._list_passes)
        self.search.textChanged.connect(self._show)
        self.view.chosen.connect(self._choose)
        self.view.entry_activated.connect(lambda entry: context.set_display(until=int(self.model.stop[entry]) - 1))
        self.model.pixels.counted.connect(self._show_counts)
        self.model.names_ranked.connect(self._show)
        self.view.sort_changed.connect(self._show)
        context.settled.connect(self._show)
        context.settled.connect(self.timeline.update)
        PerDocument(context, self._place, self._return_to, _Place.after_reload)
        context.scene_changed.connect(self._enter_scene)
        context.selection.changed.connect(lambda: self._show_selection(not self._choosing))
        context.display_changed.connect(lambda: self.follow_scrub(self.model.entry_of))
        context.progressed.connect(self.refresh)
        workspace.panels_rearranged.connect(self.refresh)

    def add_buttons(self, actions: dict[str, QAction]) -> None:
        super().add_buttons(actions)
        self._bar.insertWidget(self._bar.indexOf(self.solo), action_button(actions["debug.freeze"], show_text=True))

    def _list_passes(self) -> None:
        self.offer_passes([str(each.name) for each in engine_named(self._context.camera.view.engine).passes])

    def _place(self) -> _Place:
        scroll = self.view.verticalScrollBar().value() if self._scroll_to is None else self._scroll_to
        return _Place(self.search.text(), scroll, self.model.folded)

    def _return_to(self, place: _Place | None) -> None:
        search, scroll, folded = place or _Place("", 0, np.empty(0, np.int64))
        self.search.setText(search)
        self.model.forget(folded)
        self._scroll_to = scroll
        self._show()

    def _enter_scene(self) -> None:
        if not on_screen(self):
            self.model.forget(self.model.folded)
        self._show()

    def _show_counts(self) -> None:
        if self.model.sorted_by and self.model.sorted_by.column == PIXELS:
            self._show()
        self.view.viewport().update()

    def refresh(self) -> None:
        self._show()
        self._show_selection(True)

    def _show(self) -> None:
        if on_screen(self):
            self.model.show(self._context.frame, Search(self.search.text()))
            self._show_selection(False)
            if self._scroll_to is not None:
                self.view.verticalScrollBar().setValue(self._scroll_to)
            self._scroll_to = None
        else:
            self.model.pixels.rest()

    def _show_selection(self, reveal: bool) -> None:
        context, model = self._context, self.model
        if on_screen(self) and model.draws.queue.primitives.owner is context.queue.primitives.owner:
            mine = context.queue.snapshot.tree.subtree_mask(context.selection.nodes)[model.draws.node]
            self.view.show_selected(model.entry_of[mine[: len(model.entry_of)].nonzero()[0]][::-1], reveal)

    def _choose(self, entries: Array) -> None:
        model, self._choosing = self.model, True
        draws = entries[model.kind[entries] == DRAW_ROW]
        if len(entries) == 1 and model.kind[entries[0]] == UNIT_ROW:
            self._context.selection.set([model.node(int(entries[0]))])
        else:
            self._context.selection.set(list(dict.fromkeys(model.draws.node[model.first[draws]].tolist())))
        if len(draws) and self._context.display.until is not None:
            self._context.set_display(until=int(model.first[draws[-1]]))
        self._choosing = False
