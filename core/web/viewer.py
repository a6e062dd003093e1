"""Drives the page in resources/viewer, which shows a model in a real web engine."""

import json
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.record import COPY
from okeditor.core.data.arrays import Array, normalized
from okeditor.core.data.text import printable
from okeditor.core.errors import CaptureError
from okeditor.core.frame.view import View
from okeditor.core.render.projection import KEY_LIGHT
from okeditor.core.web.browser import Browser
from okeditor.core.web.capturing import await_frame
from okeditor.core.web.closed_site import ClosedSite
from okeditor.core.web.probe_link import Wanted
from okeditor.core.web.session import Session
from okeditor.resources import FOLDER

if TYPE_CHECKING:
    from playwright.sync_api import ConsoleMessage

T = TypeVar("T")
Part = tuple[int, int]  # The index of a node in the file, and of a primitive in its mesh.

PAGE = FOLDER / "viewer"
# With no GPU, an engine may compile shaders for this long.
TIMEOUT = 120.0
# Chromium drops a page's downloads beyond ten a second, and each capture is one.
CAPTURE_SECONDS = 0.12
MAX_PROBLEMS = 5
# A loader that cannot read part of a model often goes on with a warning. So does WebGL, when it refuses a draw.
_GRAVE_WARNING = re.compile(
    r"unknown extension|unable to|cannot|could ?n.t|fail|missing texture|INVALID_|OUT_OF_MEMORY|context.lost", re.I
)
# An engine that throws in a callback of its own would leave the call waiting, so any such error ends it.
_CALL = """([module, name, values]) => new Promise((resolve, reject) => {
  onerror = (message) => reject(message);
  onunhandledrejection = (event) => reject(event.reason);
  import(module).then((exports) => exports[name](...JSON.parse(values))).then(resolve, reject);
}).then((value) => ({ value }), (error) => ({ failure: String(error?.message ?? error) || "it threw" }))
  .then((answer) => new Promise((resolve) => setTimeout(resolve, 0, JSON.stringify(answer))))"""


class Statement(NamedTuple):
    """Code that is run after loading, with `target` as the "object" or the "material" of each of these parts."""

    owner: str
    parts: Sequence[Part]
    code: str


class _Picture(msgspec.Struct):
    width: int
    pixels: bytes
    parts: list[Part | None]


def view_message(view: View, near: float, far: float, light: Array = KEY_LIGHT) -> dict[str, object]:
    """`light` is where the lamp stands, along the camera's own axes. From straight ahead it would shade the near and
    the far side of a shape alike, and hide a wrong order of those."""
    names = ("size", "background", "eye", "target", "fov")
    lens = {"up": view.axes[1].tolist(), "ortho": view.ortho_height, "near": near, "far": far}
    return {name: getattr(view, name) for name in names} | lens | {"lamp": (-normalized(light) @ view.axes).tolist()}


class Viewer:
    """`packages` has the folder of each npm package by its name. The page gets those, the model and `more_files`.

    `problems` has what the engine has complained of. After any, its picture is in doubt.
    """

    def __init__(
        self,
        browser: Browser,
        packages: Mapping[str, Path],
        timeout: float = TIMEOUT,
        more_files: Mapping[str, Path] | None = None,
    ) -> None:
        mounts = {"/": PAGE, **{f"/packages/{name}/": each for name, each in packages.items()}, **(more_files or {})}
        self._site, self._packages, self._logged = ClosedSite(mounts), list(packages), dict[str, None]()
        self._loads, self._last_capture = 0, 0.0
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="okeditor-")))
            self._session = stack.enter_context(closing(Session(browser, "/", (64, 64), timeout, self._site)))
            self._session.page.on("console", self._hear)
            self.close = stack.pop_all().close
        self._site.mounts["/models/"] = self._folder

    @property
    def problems(self) -> list[str]:
        refused = [f"it asked for {each}, which is not among its files" for each in self._site.refused]
        return [printable(each) for each in (*refused, *self._session.errors, *self._logged)]

    def _hear(self, message: "ConsoleMessage") -> None:
        is_grave = message.type == "error" or (message.type == "warning" and _GRAVE_WARNING.search(message.text))
        if is_grave and len(self._logged) < MAX_PROBLEMS:
            self._logged[" ".join(message.text.replace(self._site.origin, "").split())[:300]] = None

    def call(self, kind: type[T], name: str, *arguments: object, module: str = "/page.js") -> T:
        """Calls an export of a module. It returns a task later, when the probe has seen the end of any frame."""
        session, values = self._session, [module, name, json.dumps(arguments)]
        with session.talking():
            text = session.page.wait_for_function(_CALL, arg=values, timeout=session.timeout * 1000).json_value()
        try:
            answer = msgspec.json.decode(text, type=dict[str, Any])
            if "failure" not in answer:
                return msgspec.convert(answer.get("value"), kind)
        except (msgspec.DecodeError, TypeError, UnicodeError, RecursionError) as error:
            raise CaptureError(f"the page's answer is not valid: {str(error)[:300]}") from None
        failure = printable(str(answer["failure"]).replace(self._site.origin, "")[:300])
        raise CaptureError(" ".join([failure, *(f"({each})" for each in self.problems[:1] if each != failure)]))

    def open(self) -> None:
        """Loads the page afresh, with no engine in it."""
        self._session.load()
        with self._session.talking():
            self._session.page.wait_for_load_state(timeout=self._session.timeout * 1000)

    def start(self, module: str, is_bare: bool = False) -> None:
        """Starts an engine's module in a new page. page.js says what is bare."""
        self.open()
        self.call(object, "start", module, {"packages": self._packages, "isBare": is_bare})

    def serve(self, glb: bytes) -> str:
        """Returns a new URL for a model, which replaces the one before."""
        for each in self._folder.iterdir():
            each.unlink()
        self._loads += 1
        (self._folder / f"{self._loads}.glb").write_bytes(glb)
        return f"/models/{self._loads}.glb"

    def load(self, glb: bytes, statements: Sequence[Statement] = ()) -> None:
        self.call(object, "load", self.serve(glb), [each._asdict() for each in statements])

    def pose(self, times: Sequence[float]) -> None:
        self.call(object, "pose", times)

    def show(self, view: View, near: float, far: float) -> None:
        self.call(object, "show", view_message(view, near, far))

    def picture(self) -> tuple[Array, list[Part | None]]:
        """Draws what is shown. Returns the canvas as opaque RGBA bytes, and the part that each draw is for."""
        taken = self.call(_Picture, "picture", module="/picture.js")
        image = np.frombuffer(taken.pixels, np.uint8).reshape(-1, taken.width, 4)[::-1].copy()
        image[..., 3] = 255
        return image, taken.parts

    def capture(self) -> tuple[Capture | None, list[Part | None]]:
        """Draws what is shown. Returns the frame, or None if it has no draw, and the part that each draw is for."""
        session = self._session
        session.pause(max(self._last_capture + CAPTURE_SECONDS - time.monotonic(), 0))
        if (canvas := session.choose(session.canvases(session.statuses(patient=True)), "#view")) is None:
            raise CaptureError("it made no WebGL context")
        session.ask(canvas.frame, bool, "want", Wanted(canvas.local))
        if not (parts := self.call(list[Part | None], "draw")):
            return None, []
        if not (canvas := await_frame(session, canvas, nudges=False)).status.has_result:
            raise CaptureError("it drew no frame to its canvas")
        capture, self._last_capture = session.fetch(canvas), time.monotonic()
        is_draw, waiting = [each.call != COPY for each in capture.record.draws], iter(parts)
        if sum(is_draw) != len(parts):
            raise CaptureError(f"it made {len(parts):,} draws, and {sum(is_draw):,} were captured")
        return capture, [next(waiting) if each else None for each in is_draw]
