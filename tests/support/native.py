"""Builds the test game and the raw OpenGL program, once for all workers, with warnings as errors and sanitizers on."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from okeditor import LiveGame
from okeditor.core.formats.cpp.text import header
from support.command import okeditor

SOURCES = Path(__file__).parents[1] / "native"
STRICT = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]
LIBRARIES = ["-lglfw", "-lGLEW", "-lGL", "-lstb", "-ldl", "-pthread"]
NO_LEVEL = "class OkScene; void buildLevel(OkScene *) {}"
BACKGROUND = (51, 76, 76)


class Builder:
    def __init__(self, folder, flags=SANITIZERS):
        self.folder, self.flags = folder, flags
        folder.mkdir(exist_ok=True)

    def _once(self, name, make):
        with FileLock(self.folder / f"{name}.lock"):
            if not (path := self.folder / name).exists():
                make(path)
        return path

    def _compile(self, output, *arguments, source=None):
        command = ["g++", *STRICT, *self.flags, *map(str, arguments), "-o", output]
        result = subprocess.run(command, input=source, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[:4000]

    def _includes(self, recent):
        self._once("okeditor.hpp", lambda path: path.write_text(header()))
        return [f"-I{each}" for each in [self.folder, SOURCES / "engine", *[SOURCES / "engine/recent"] * recent]]

    def link(self, output, source, recent=True, flags=()):
        """Builds the game with a source that defines `buildLevel`."""
        includes = self._includes(recent)
        objects = [
            self._once(f"{file.stem}-{recent}.o", lambda path, file=file: self._compile(path, *includes, "-c", file))
            for file in (SOURCES / "game.cpp", SOURCES / "engine/engine.cpp")
        ]
        self._compile(output, *includes, *flags, "-x", "c++", "-", "-x", "none", *objects, *LIBRARIES, source=source)
        return str(output)

    def game(self, recent=True):
        return str(self._once(f"game-{recent}", lambda path: self.link(path, NO_LEVEL, recent)))

    def with_pasted(self, output, code, recent=True, flags=("-DOKEDITOR_NO_LINK",)):
        """Builds the game with code from okeditor after the place where it builds its scene."""
        if "void applyEdits" in code:
            code += "void buildLevel(OkScene *scene) { applyEdits(scene); }"
        else:
            code = f'#include "okeditor.hpp"\nvoid buildLevel(OkScene *scene) {{\n{code}\n}}'
        return self.link(output, code, recent, flags)

    def raw(self):
        return str(self._once("raw", lambda path: self._compile(path, SOURCES / "raw.cpp", *LIBRARIES)))


@pytest.fixture
def built(tmp_path_factory, monkeypatch, tmp_path):
    if sys.platform != "linux":
        pytest.skip("the test game is built only on Linux")
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "native"
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # The driver and the game keep much until they exit.
    monkeypatch.setenv("GAME_ORDERS", str(tmp_path / "orders"))
    monkeypatch.setenv("GAME_FRAMES", str(tmp_path / "frames"))
    return Builder(folder)


def okeditor_with_display(*arguments):
    return okeditor(*arguments, DISPLAY=os.environ["DISPLAY"])


def wait_until(condition, seconds=30):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


def order(words):
    """Returns once the game has read them."""
    path = Path(os.environ["GAME_ORDERS"])
    path.with_suffix(".new").write_text(words)
    path.with_suffix(".new").replace(path)
    wait_until(lambda: not path.exists())


def draws_on():
    log = Path(os.environ["GAME_FRAMES"])
    wait_until(log.exists)
    before = log.stat().st_size
    wait_until(lambda: log.stat().st_size > before + 2)
    return True


@contextmanager
def running(*command):
    process = subprocess.Popen(command)
    try:
        draws_on()
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def live(*command):
    with LiveGame(command) as game:
        try:
            game.wait_until_drawing()
            yield game
        finally:
            game._launched.end()


def paths(tree):
    return [tree.paths.of(node) for node in range(len(tree.objects))]
