"""The commands that work on many objects at once: box select, align, distribute, drop and rename."""

from collections.abc import Callable
from functools import partial

from okeditor.core.cancellation import Checkpoint
from okeditor.core.data.arrays import Array
from okeditor.core.edit import arranging
from okeditor.core.edit.arranging import AXES, SIDES, Axis, Side
from okeditor.core.edit.dropping import drop_offsets
from okeditor.core.edit.transform_edits import move_each
from okeditor.core.errors import EditError
from okeditor.core.store.snapshot import Snapshot
from okeditor.ui.actions import SEPARATOR, Action, Menu
from okeditor.ui.dialogs.rename import RenameDialog
from okeditor.ui.viewport.box import select_in_box
from okeditor.ui.widgets.basic import timer
from okeditor.ui.workspace import Workspace

JOB = "arranging"
PATIENCE_MILLISECONDS = 700
# As the scene is seen from the front.
SIDE_NAMES = {
    "x": ("left sides", "centres", "right sides"),
    "y": ("bottoms", "centres", "tops"),
    "z": ("backs", "centres", "fronts"),
}
# Takes a snapshot and the nodes to move, and returns an offset for each.
Planner = Callable[[Snapshot, Array, Checkpoint], Array]


class Arranging:
    """The worker finds where the objects go, since that may take all of their triangles."""

    def __init__(self, workspace: Workspace) -> None:
        self._context, self._background, self._banners = workspace.context, workspace.background, workspace.banners
        self.to_last = False
        self._patience = timer(workspace.window, PATIENCE_MILLISECONDS, self._offer_to_stop)
        self._context.scene_changed.connect(self._stop)

    def align(self, axis: Axis, side: Side) -> None:
        to = self._context.selection.current if self.to_last else None
        self._move("Align", lambda snapshot, nodes, check: arranging.alignment(snapshot, nodes, axis, side, to, check))

    def distribute(self, axis: Axis, gaps: bool) -> None:
        self._move(
            "Distribute", lambda snapshot, nodes, check: arranging.distribution(snapshot, nodes, axis, gaps, check)
        )

    def drop(self) -> None:
        context = self._context
        context.store.playback.undo_step_edits()
        context.refresh()
        roots, hidden = list(context.scene.root_ids), context.hidden.mask
        self._move("Drop", lambda snapshot, nodes, check: drop_offsets(snapshot, nodes, roots, hidden, check))

    def _move(self, name: str, plan: Planner) -> None:
        context, store, history = self._context, self._context.store, self._context.document.history
        context.commit_typing.emit()
        nodes = arranging.movable(store, context.selection.nodes)
        snapshot, token = store.snapshot(), history.token

        def apply(offsets: Array) -> None:
            if history.token is not token or history.open:
                raise EditError(f"{name} was left undone, because another edit came first")
            if not offsets.any():
                context.noted.emit([f"{name}: there is nothing to move."])
            move_each(store, nodes, offsets, name)

        def done(offsets: Array) -> None:
            self._stop()
            context.edit(partial(apply, offsets))

        def failed(why: str) -> None:
            self._stop()
            context.refused.emit(why)

        self._patience.start()
        self._background.compute(JOB, partial(plan, snapshot, nodes), done, failed)

    def _offer_to_stop(self) -> None:
        self._banners.say(JOB, ["Working out where the objects go…"], buttons={"Stop": self._stop})

    def _stop(self) -> None:
        self._background.cancel(JOB)
        self._patience.stop()
        self._banners.dismiss(JOB)


# The table is laid out by hand, with an action to a line and its tooltip under it.
# fmt: off
def arranging_entries(workspace: Workspace) -> list[Action | Menu | None]:
    context, viewport, commands = workspace.context, workspace.viewport, Arranging(workspace)
    viewport.box_drawn.connect(lambda box: select_in_box(context, workspace.background, viewport.hud.markers(), box))

    def edit(id: str, text: str, run: Callable[[], None], least: int, keys: str = "", tip: str = "") -> Action:
        return Action(id, text, partial(context.edit, run), keys, enabled=lambda: len(context.selection.nodes) >= least,
                      tip=tip)

    aligning: list[Action | None] = []
    for axis in AXES:
        aligning += [
            edit(f"align.{axis}_{side}", f"Align {title} in {axis.upper()}", partial(commands.align, axis, side), 2)
            for side, title in zip(SIDES, SIDE_NAMES[axis], strict=True)
        ]
        aligning.append(SEPARATOR)

    return [
        SEPARATOR,
        Menu("arrange", "Arrange", [
            edit("edit.drop", "Drop to the surface below", commands.drop, 1, "Shift+G",
                 tip="Moves each object down until it touches another, or else the grid."),
            SEPARATOR,
            *aligning,
            Action("align.to_last", "Align to the last selected",
                   lambda: setattr(commands, "to_last", not commands.to_last), checked=lambda: commands.to_last,
                   tip="That object stays where it is. Otherwise all go to the box around the selection."),
            SEPARATOR,
            Menu("distribute", "Distribute", [
                *(edit(f"distribute.{axis}_centers", f"Distribute centres in {axis.upper()}",
                       partial(commands.distribute, axis, False), 3, tip="The first and the last stay.")
                  for axis in AXES),
                SEPARATOR,
                *(edit(f"distribute.{axis}_gaps", f"Distribute with equal gaps in {axis.upper()}",
                       partial(commands.distribute, axis, True), 3, tip="The first and the last stay.")
                  for axis in AXES),
            ]),
        ]),
        edit("edit.rename_many", "Rename many…",
             lambda: RenameDialog(workspace.window, workspace.context, workspace.background).open(), 1, "Shift+F2",
             tip="Finds, replaces and numbers, with a preview of the new names."),
        Action("edit.box_select", "Select in a box", viewport.expect_box, "B",
               tip="The next drag in the viewport draws a box. A drag with Ctrl adds a box at any time."),
    ]
# fmt: on
