"""The Play menu."""

from functools import partial
from typing import TYPE_CHECKING

from okeditor.ui.commands.command import Command
from okeditor.ui.state.playback import SPEEDS

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow


def play_commands(window: "MainWindow") -> list[Command]:
    session, playback = window.session, window.playback

    def moves() -> bool:
        return session.scene.moves or playback.playing

    def pace(by: int) -> None:
        playback.set_speed(SPEEDS[min(max(SPEEDS.index(playback.speed) + by, 0), len(SPEEDS) - 1)])

    def follow() -> None:
        session.following = session.current if session.following is None else None
        session.display_changed.emit()

    def record() -> None:
        window.show_panel("Motion")
        window.motion.toggle()

    return [
        Command("Play", "Play or pause", lambda: playback.play(not playback.playing), "Space", "play", moves),
        Command("Play", "One step", playback.one_step, "Shift+Space", "step-forward-2", moves),
        Command("Play", "One frame", playback.one_frame, "]", "step-forward", moves),
        Command("Play", "Reset", playback.reset, "Ctrl+Space", "skip-backward", moves),
        Command("Play", "Faster", partial(pace, 1), ">", enabled=moves, gap=True),
        Command("Play", "Slower", partial(pace, -1), "<", enabled=moves),
        Command(
            "Play",
            "Follow the selection",
            follow,
            "Shift+L",
            enabled=lambda: len(session.selection) or session.following is not None,
            checked=lambda: session.following is not None,
        ),
        Command("Play", "Record faults over time", record, "Ctrl+Shift+R", "record-circle-outline", gap=True),
        Command(
            "Play",
            "Compute visibility",
            window.diagnosis.compute_visibility,
            enabled=lambda: len(session.queue.snapshot.listed("area")),
        ),
    ]
