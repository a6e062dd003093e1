"""Programs that know nothing of okeditor, captured through LD_PRELOAD."""

import os
import re
from pathlib import Path

import pytest
from support.command import okeditor
from support.native import live, okeditor_with_display, wait_until

from okeditor import CaptureError, capture_program, load_capture

OVERLAP = 40 * 60  # The pixels that both panes cover.
WAYS = (
    "", "egl", "es", "lookup", "egl lookup", "immediate", "lists", "reversed", "stencil", "walls", "offscreen",
    "offscreen float", "offscreen srgb", "offscreen multisample", "offscreen named", "es offscreen",
)  # fmt: skip


@pytest.mark.parametrize("way", WAYS)
def test_the_fault_is_found_to_the_pixel_and_the_right_order_has_none(built, way):
    wrong, right = (capture_program([built.raw(), *way.split(), *more], frame=2).check() for more in ([], ["right"]))
    assert wrong.self_check.rebuilt_share == 1
    assert wrong.wrong_pixels == OVERLAP
    assert [each.cause for each in wrong.root_causes] == ["draw-order"]
    assert wrong.target == ("offscreen" if "offscreen" in way else "window")
    assert wrong.engine == "opengl"
    assert right.self_check.rebuilt_share == 1
    assert (right.wrong_pixels, right.not_judged) == (0, [])


def test_debug_groups_and_labels_are_the_names(built):
    capture = capture_program([built.raw(), "groups"], frame=1)
    assert [each.path for each in capture.draws] == ["/wall", "/red pane", "/blue pane"]
    assert capture.record.programs == ("flat colour",)
    assert capture.check().root_causes[0].message.startswith("'red pane' is drawn before 'blue pane'")


@pytest.mark.parametrize("way", ["", "lists", "immediate", "offscreen stencil"])
def test_a_capture_leaves_the_program_drawing_what_it_did(built, way):
    with live(built.raw(), *way.split()) as program:
        first, second = program.capture(), program.capture()
        assert program.hierarchy() is None
        with pytest.raises(CaptureError, match="no scene"):
            program.take_scene()
    picture = second.picture(target="window")[0]
    assert (first.picture(target="window")[0] == picture).all()
    assert abs(picture[60, 80, :3].astype(int) - (112, 48, 160)).max() <= 1


@pytest.mark.parametrize(
    ("way", "reason"), [("query", "occlusion query"), ("deep", "more layers"), ("windows", "several windows")]
)
def test_what_cannot_be_captured_gets_no_all_clear(built, way, reason):
    report = capture_program([built.raw(), way, "right"], frame=3).check()
    assert reason in " ".join(report.not_judged)


@pytest.mark.parametrize(("way", "last"), [("brief", 3), ("still", 1)])
def test_a_program_that_stops_by_itself_gives_its_last_frame(built, way, last):
    capture = capture_program([built.raw(), way], timeout=4)
    assert capture.record.frame == last
    assert capture.check().wrong_pixels == OVERLAP


def test_the_command_line_captures_through_a_script_and_ends_the_program(built, tmp_path):
    script, output = tmp_path / "start it.sh", tmp_path / "frame.okframe"
    script.write_text(f'#!/bin/sh\n"{built.raw()}" "$@" &\necho $! > "{tmp_path}/process"\nwait\n')
    script.chmod(0o755)
    result = okeditor_with_display("capture", "-o", output, "--", script, "--password=secret")
    assert "3 draws of OpenGL" in result.stdout
    assert load_capture(output).record.source == "start it.sh"
    status = Path(f"/proc/{int((tmp_path / 'process').read_text())}/stat")
    wait_until(lambda: not status.exists() or ") Z " in status.read_text())
    assert okeditor("check", output).returncode == 1


def test_each_failure_has_one_clear_message(built, tmp_path):
    cases = {
        "there is no such program": (["no-such-program"], {}),
        "exited with status 1 before it drew anything": (["false"], {}),
        "has drawn nothing with OpenGL": (["sleep", "60"], {"timeout": 1}),
        "stopped drawing before it had swapped": ([built.raw(), "noswap"], {"timeout": 3}),
        "was ended by a signal (Aborted), after 2 frames": ([built.raw(), "crash"], {}),
        "ended after frame 3": ([built.raw(), "brief"], {"frame": 9}),
    }
    for message, (command, options) in cases.items():
        with pytest.raises(CaptureError, match=re.escape(message)):
            capture_program(command, **options)


def test_without_a_compiler_it_says_what_to_install(built, tmp_path, monkeypatch):
    program = built.raw()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CXX", "false")
    with pytest.raises(CaptureError, match=r"false could not build .* install g\+\+ and libgl-dev"):
        capture_program([program])
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(CaptureError, match=r"there is none.* install g\+\+ and libgl-dev"):
        capture_program([program])


def test_only_what_follows_the_dashes_is_run(tmp_path):
    script = tmp_path / "town.glb"
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran")
    script.chmod(0o755)
    result = okeditor("capture", "-o", tmp_path / "frame.okframe", script)
    assert result.returncode == 2
    assert "A command comes after --" in result.stderr
    assert not (tmp_path / "ran").exists()
