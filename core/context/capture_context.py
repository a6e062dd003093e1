"""What the panels of a capture window share: which capture is shown and how, the selection, and the attached page."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.capture.capture import Capture
from okeditor.core.capture.hierarchy import Hierarchy
from okeditor.core.capture.judging import CaptureReport
from okeditor.core.context.attachment import NOT_ATTACHED, Attachment
from okeditor.core.context.capture_list import CaptureList, Listed, Worker
from okeditor.core.context.document_context import Display
from okeditor.core.context.events import Signal
from okeditor.core.diagnose.findings import Finding
from okeditor.core.diagnose.root_causes import RootCause
from okeditor.core.frame.frame import Frame

JUDGED_MODES = (Mode.EXACT, Mode.ERRORS)


class CaptureContext:
    """`current` is the capture that is shown, and `tree` the hierarchy: that of the running page if it can be matched
    with the capture and `follows_page` is set, and otherwise the capture's own.

    `selection` has keys of a Hierarchy, the newest last, so that it means the same in both trees.
    """

    def __init__(self, worker: Worker) -> None:
        self.worker, self.captures, self.attachment = worker, CaptureList(worker), Attachment(worker.post)
        self.current: Listed | None = None
        self.tree: Hierarchy | None = None
        self.display, self.follows_page = Display(), True
        self.selection: list[int] = []
        self.chosen: RootCause | Finding | None = None
        self._target, self._entered, self._keys_of = "", "", object()

        self.scene_changed = Signal[()]()  # Another capture or target is shown.
        self.report_changed = Signal[()]()
        self.tree_changed = Signal[()]()
        self.display_changed = Signal[()]()
        self.selection_changed = Signal[()]()
        self.chosen_changed = Signal[()]()
        self.captures.wanted.connect(self.show)
        self.captures.judged.connect(self._take_verdict)
        self.attachment.taken.connect(lambda taken: self.captures.add_taken(taken, self.attachment.page or "program"))
        self.attachment.changed.connect(self._update_tree)
        self.selection_changed.connect(lambda: self.attachment.watch(self.selection[-1] if self.selection else -1))

    @property
    def capture(self) -> Capture | None:
        return self.current.capture if self.current else None

    @property
    def frame(self) -> Frame | None:
        return self.current.capture.draws if self.current else None

    @property
    def target(self) -> str:
        """The target that the user has chosen, or else that of the verdict."""
        if (entry := self.current) is None:
            return ""
        if self._target in entry.capture.targets:
            return self._target
        return entry.verdict.target if entry.verdict else entry.capture.targets[0]

    @property
    def report(self) -> CaptureReport | None:
        """The report on that target, once it has been judged."""
        return self.current.reports.get(self.target) if self.current else None

    @property
    def passes(self) -> list[str]:
        """The names of the passes that draw to that target."""
        passes = self.frame.passes if self.frame else ()
        target = self.target
        return list(dict.fromkeys(each.name for each in passes if each.target == target))

    # Captures and targets

    def show(self, entry: Listed | None) -> None:
        if entry is not self.current:
            self.current, self.selection = entry, [key for key in self.selection if key >= 0]
            self._enter()

    def step(self, by: int) -> None:
        if self.current:
            entries = self.captures.entries
            self.show(entries[(entries.index(self.current) + by) % len(entries)])

    def remove(self, entry: Listed) -> None:
        entries, at = self.captures.entries, self.captures.entries.index(entry)
        if entry is self.current:
            self.show(entries[at - 1 if at else 1] if len(entries) > 1 else None)
        self.captures.remove(entry)

    def set_target(self, name: str) -> None:
        self._target = name
        self._enter()

    def _enter(self) -> None:
        self.chosen, self._entered = None, self.target
        self.display = replace(
            self.display, until=None, solo=self.display.solo if self.display.solo in self.passes else None
        )
        if self.current:
            self.captures.judge_target(self.current, self.target)
        self._update_tree()
        for signal in (self.scene_changed, self.report_changed, self.chosen_changed, self.selection_changed):
            signal.emit()

    def _take_verdict(self, entry: Listed) -> None:
        if entry is not self.current:
            return
        if self.target != self._entered:  # The verdict is about another target than was shown while it was awaited.
            self._enter()
        else:
            self.captures.judge_target(entry, self.target)
            self.report_changed.emit()

    def set_display(self, **changes: Any) -> None:
        """The exact frame is always that of all the draws, so it and a part of the frame replace each other."""
        display = replace(self.display, **changes)
        if changes.get("until") is not None or changes.get("solo") is not None:
            display = replace(display, wipe=None, mode=Mode.SHADED if display.mode in JUDGED_MODES else display.mode)
        elif display.mode in JUDGED_MODES or display.wipe is not None:
            display = replace(display, until=None, solo=None)
        if display != self.display:
            self.display = display
            self.display_changed.emit()

    # The tree and the selection

    @property
    def why_not_live(self) -> str:
        """Says why what is shown cannot be changed in the running page. It is empty if it can."""
        if not self.attachment.is_open:
            return NOT_ATTACHED
        if self.current and (not self.current.load or self.current.load != self.attachment.state.load):
            return f"This capture is not of the {self.attachment.noun} as it runs now. Capture it again with F9."
        if self.attachment.tree is None:
            return "This needs a scene graph, and only those of Okinawa, three.js and Babylon.js are known."
        return ""

    @property
    def why_no_game(self) -> str:
        """The same for what only an Okinawa game can do."""
        return (
            self.why_not_live if self.attachment.has_game else "This needs a running Okinawa game. Use File > Attach."
        )

    @property
    def live_tree(self) -> Hierarchy | None:
        return None if self.why_not_live else self.attachment.tree

    @property
    def keys_of(self) -> object:
        """What the keys belong to: one load of a page, or else one capture."""
        return self.current.load or self.current if self.current else self.attachment.state.load

    def follow_page(self, follows: bool) -> None:
        self.follows_page = follows
        self._update_tree()

    def _update_tree(self) -> None:
        tree = (self.follows_page and self.live_tree) or (self.capture.hierarchy if self.capture else None)
        is_other_page = self.keys_of != self._keys_of
        if is_other_page:
            self._keys_of, self.selection = self.keys_of, []
        if tree is not self.tree:
            self.tree = tree
            self.tree_changed.emit()
        if is_other_page:
            self.selection_changed.emit()

    def select(self, keys: Iterable[int]) -> None:
        if (selection := list(dict.fromkeys(keys))) != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def select_captured(self, nodes: Iterable[int]) -> None:
        """Takes nodes of the capture's own tree."""
        if self.capture:
            self.select(map(self.capture.hierarchy.keys.__getitem__, nodes))

    @property
    def selected_captured(self) -> list[int]:
        return self.capture.hierarchy.nodes_with(self.selection) if self.capture else []

    def find(self, key: int) -> tuple[Hierarchy, int] | None:
        """Looks in the tree that is shown, and then in the capture's, which may have what the page has dropped."""
        for tree in (self.tree, self.capture.hierarchy if self.capture else None):
            if tree and (node := tree.node_with(key)) >= 0:
                return tree, node
        return None

    @property
    def selected_paths(self) -> list[str]:
        return [tree.paths.of(node) for tree, node in filter(None, map(self.find, self.selection))]

    def select_parent(self) -> None:
        if self.selection and (found := self.find(self.selection[-1])):
            tree, node = found
            self.select([tree.keys[parent]] if (parent := int(tree.parent[node])) >= 0 else [])

    def choose(self, entry: RootCause | Finding | None) -> None:
        """Chooses a row of the findings, and selects its objects with the worst last."""
        self.chosen = entry
        if entry:
            self.select_captured(reversed(entry.nodes))
        self.chosen_changed.emit()
