"""The Debug menu."""

from functools import partial
from typing import TYPE_CHECKING

from okeditor.core.analysis.mode_names import Mode
from okeditor.core.data.material import PASSES
from okeditor.core.frame.engines import ENGINES
from okeditor.ui.commands.command import Command
from okeditor.ui.dialogs.engines import EnginesDialog

if TYPE_CHECKING:
    from okeditor.ui.window import MainWindow


def debug_commands(window: "MainWindow") -> list[Command]:
    session, timeline, findings = window.session, window.draws.timeline, window.findings

    def mode(at: int, each: Mode) -> Command:
        return Command(
            "Debug",
            each.capitalize(),
            partial(session.show, mode=each, wipe=None),
            f"Alt+{at}",
            checked=lambda: session.display.mode == each,
        )

    def step_finding(by: int) -> None:
        window.show_panel("Findings")
        findings.step(by)

    def sweep() -> None:
        window.show_panel("Findings")
        findings.toggle_sweep()

    def solo(render_pass: int) -> None:
        session.show(solo=None if session.display.solo == render_pass else render_pass)

    def wipe() -> None:
        session.show(mode=Mode.SHADED, wipe=0.5 if session.display.wipe is None else None)

    def slide_wipe(by: float) -> None:
        session.show(wipe=min(max((session.display.wipe or 0) + by, 0), 1))

    def engine(name: str) -> Command:
        return Command(
            "Debug/Engine",
            ENGINES[name].title,
            partial(session.set_engine, name),
            checked=lambda: session.view.engine == name,
        )

    def wiping() -> bool:
        return session.display.wipe is not None

    return [
        *(mode(at, each) for at, each in enumerate(Mode, 1)),
        Command("Debug", "Compare with the exact frame", wipe, "C", "compare", checked=wiping, gap=True),
        Command("Debug", "Wipe left", partial(slide_wipe, -0.05), "Alt+Left", enabled=wiping),
        Command("Debug", "Wipe right", partial(slide_wipe, 0.05), "Alt+Right", enabled=wiping),
        Command("Debug", "Next finding", partial(step_finding, 1), "F3", gap=True),
        Command("Debug", "Previous finding", partial(step_finding, -1), "Shift+F3"),
        Command("Debug", "Find the worst view", sweep, "Ctrl+Shift+F", "radar"),
        Command("Debug", "Try the finding's first fix…", findings.try_first_fix, "F4", enabled=lambda: findings.fixes),
        Command("Debug", "Fix all…", partial(findings.try_fix, None), "Shift+F4", "auto-fix"),
        *map(engine, ENGINES),
        Command(
            "Debug/Engine", "Compare engines…", lambda: EnginesDialog(window, session).open(), "Ctrl+Shift+E", gap=True
        ),
        Command("Debug", "Previous draw", partial(timeline.step, -1), ",", "skip-previous", gap=True),
        Command(
            "Debug",
            "Play the draws",
            lambda: timeline.play(not timeline.playing),
            "P",
            "play",
            checked=lambda: timeline.playing,
        ),
        Command("Debug", "Next draw", partial(timeline.step, 1), ".", "skip-next"),
        Command("Debug", "Show the whole frame", timeline.stop, "/", "stop", lambda: session.display.until is not None),
        *(
            Command(
                "Debug/Solo",
                f"Only the {name} pass",
                partial(solo, at),
                checked=partial(lambda at: session.display.solo == at, at),
            )
            for at, name in enumerate(PASSES)
        ),
        Command(
            "Debug",
            "Freeze",
            lambda: session.freeze(not session.frozen),
            "Z",
            "snowflake",
            checked=lambda: session.frozen,
        ),
    ]
