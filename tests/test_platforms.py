"""Other drivers, window systems and shells. Each real one runs in a process of its own, where this machine has it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.command import okeditor
from support.files import CASES, write_json

from okeditor import Document, Material, OkItem
from okeditor.core.data import shapes
from okeditor.core.frame.view_options import command_line

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Mesa and X11 or Wayland")
ONE_ROOT = CASES / "one-root.gltf"
PROBE = Path(__file__).parent / "support" / "window_probe.py"
OPENGL_33 = {"MESA_GL_VERSION_OVERRIDE": "3.3", "MESA_GLSL_VERSION_OVERRIDE": "330"}
DRIVERS = {
    "softpipe": {"GALLIUM_DRIVER": "softpipe", "LIBGL_ALWAYS_SOFTWARE": "1"},
    "zink": {"GALLIUM_DRIVER": "zink", "MESA_LOADER_DRIVER_OVERRIDE": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"},
}
RENDERER = (
    "from okeditor.core.render.context import GlThread; from okeditor.core.render.gl import gl; thread = GlThread(); "
    "print(thread.submit(lambda backend: gl.glGetString(gl.GL_RENDERER)).result()); thread.close()"
)


def python(*arguments, **variables):
    environment = {name: value for name, value in (os.environ | variables).items() if value is not None}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)


def window(*arguments, **variables):
    run = python(PROBE, ONE_ROOT, *arguments, **variables)
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout)


@linux_only
@pytest.mark.parametrize("driver", DRIVERS)
def test_another_driver_gives_the_same_verdict(tmp_path, driver):
    variables = DRIVERS[driver] | {"XDG_RUNTIME_DIR": str(tmp_path)}
    if driver not in python("-c", RENDERER, **variables).stdout:
        pytest.skip(f"Mesa has no {driver} here")
    # Enough untextured triangles for the GL backend to flush between them, where it does.
    document = Document()
    root = document.add("group")
    for at in range(8):
        root.attach(ball := OkItem("ball", shapes.sphere(), material=Material((at % 2, 0.3, 1 - at % 2, 0.5))), at)
        ball.position = (at / 20, 0, -at)
    document.save(tmp_path / "a.glb")
    arguments = ["check", tmp_path / "a.glb", "--eye", "0,0,2", "--size", "96x54", "--json"]
    [ours], [theirs] = (json.loads(okeditor(*arguments, **each).stdout)["files"] for each in ({}, variables))
    assert theirs["not_judged"] == []
    assert theirs["wrong_pixels"] == pytest.approx(ours["wrong_pixels"], rel=0.03)
    assert ours["wrong_pixels"] > 50


@linux_only
def test_all_drawing_and_judging_needs_only_opengl_33():
    """The other tests get Mesa's 4.5, which hides any call that macOS lacks, and captures fragments in another way."""
    files = (
        "render/test_pictures.py",
        "render/test_lights.py",
        "frame/test_hand_built.py",
        "diagnose/test_findings.py",
    )
    paths = [Path(__file__).parent / "core" / each for each in files]
    # The test of mixed blends covers the same calls as that of every blend, which is slow.
    run = python("-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", "-k", "not every_blend", *paths, **OPENGL_33)
    assert run.returncode == 0, run.stdout[-3000:]
    assert window(**OPENGL_33) == window()


@linux_only
def test_running_out_of_gl_memory_is_not_judged_and_the_next_picture_is_drawn():
    program = """
import resource, sys, okeditor
from okeditor.core.render.target import Target
scene = okeditor.load(sys.argv[1]).scene
with okeditor.Renderer(64, 64) as renderer:
    before = renderer.check(scene).wrong_pixels
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20), -1))
    renderer.size = (8192, 8192)
    try:
        renderer.check(scene, okeditor.View())
    except okeditor.RenderError as error:
        print(error)
    resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
    renderer.size = (64, 64)
    print(renderer.check(scene).wrong_pixels == before > 0)
"""
    run = python("-c", program, ONE_ROOT, LIBGL_ALWAYS_SOFTWARE="1")
    assert run.stdout.splitlines() == ["OpenGL ran out of memory: try a smaller picture", "True"], run.stderr


@linux_only
def test_without_egl_the_window_uses_glx():
    seen = window(__EGL_VENDOR_LIBRARY_FILENAMES="/none")
    assert seen["findings"] == 1
    assert seen["covered"] == 1


@linux_only
def test_the_window_under_wayland(tmp_path_factory, qtbot):
    if not shutil.which("weston"):
        pytest.skip("needs weston")
    folder = tmp_path_factory.mktemp("w")
    variables = {"XDG_RUNTIME_DIR": str(folder), "WAYLAND_DISPLAY": "w", "QT_QPA_PLATFORM": "wayland"}
    command = ["weston", "--backend=headless-backend.so", "--socket=w", "--no-config", "--width=1600", "--height=1000"]
    with subprocess.Popen(command, env=os.environ | variables, stderr=subprocess.DEVNULL) as compositor:
        try:
            qtbot.waitUntil(lambda: (folder / "w").exists() or compositor.poll() is not None, timeout=60_000)
            seen = window(DISPLAY=None, **variables)
        finally:
            compositor.terminate()
    assert seen["platform"] == "wayland"
    assert seen["findings"] == 1
    assert seen["covered"] == 1


@linux_only
def test_the_scene_fills_the_viewport_on_a_screen_of_another_scale(tmp_path):
    screens = [
        {"name": name, "x": x, "y": 0, "width": 1600 * ratio, "height": 1000 * ratio, "logicalDpi": 96 * ratio}
        for name, x, ratio in (("plain", 0, 1), ("retina", 1600, 2))
    ]
    config = write_json(tmp_path / "screens.json", {"screens": screens})
    seen = window("move", QT_QPA_PLATFORM=f"offscreen:configfile={config}")
    assert seen["ratio"] == 2
    assert seen["view"] == seen["framebuffer"]
    assert seen["covered"] == 1


def test_our_own_application_asks_for_a_core_profile_before_it_starts():
    assert window()["default_format"] == [3, 3, "CoreProfile"]


def test_inside_a_light_host_application_every_text_can_be_read():
    seen = window("host")
    assert seen["unreadable"] == []
    assert seen["host_untouched"]


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("assets\\chair.glb", "assets\\chair.glb"),
        ("R&D/chair(1).glb", '"R&D/chair(1).glb"'),
        ("a b;c|d^e.glb", '"a b;c|d^e.glb"'),
        ('say "x" & calc', '"say ""x"" & calc"'),
        ("$(calc)`.glb", '"`$(calc)``.glb"'),
        ("my models\\", '"my models\\\\"'),
    ],
)
def test_a_copied_command_is_quoted_for_windows_shells(word, quoted):
    assert command_line([], word, ["--eye", "-1,2,3"], windows=True) == f'okeditor {quoted} --eye "-1,2,3"'
    assert shlex.split(command_line([], word, [], windows=False)) == ["okeditor", word]


def test_on_a_terminal_the_standard_handles_stay_open():
    """On Windows, click keeps the console's handle, and dup2 would close it."""
    pty = pytest.importorskip("pty")
    program = "import os, sys; del os.dup2; from okeditor.cli.main import main; main()"
    reader, terminal = pty.openpty()
    status = subprocess.run([sys.executable, "-c", program, "tree", ONE_ROOT], stdout=terminal, timeout=60).returncode
    os.close(terminal)
    assert status == 0
    assert b"house" in os.read(reader, 1000)
    os.close(reader)
