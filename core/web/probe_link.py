"""The script that is put into a page, and the questions that it answers. See resources/probe/probe.js."""

import json
import re
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from okeditor.core.capture.record import MAX_DATA_BYTES, MAX_DRAWS, MAX_NODES, MAX_RECORD_BYTES, Count, Name
from okeditor.core.errors import CaptureError
from okeditor.resources import FOLDER

if TYPE_CHECKING:
    from playwright.sync_api import Frame

T = TypeVar("T")
# After this long the probe takes no more layers of a frame, and the pixels that have more are not judged.
PEELING_SECONDS = 120
# Each comes after those whose top-level names it needs while it loads.
_MODULES = (
    "calls", "state", "targets", "batch", "peeler", "recorder", "scene", "threejs", "babylon", "workers", "probe"
)  # fmt: skip


class Canvas(Struct, frozen=True):
    """`frames` counts those that it has drawn. The two times are in seconds: a *change* is a new shader, or a frame
    with more draws than any before."""

    id: Name
    width: Count
    height: Count
    is_shown: bool
    is_lost: bool
    builds_up: bool  # It keeps its pixels, and some frame has blended over them without a clear.
    frames: Count
    since_frame: float
    since_change: float


class Status(Struct, frozen=True):
    """`page` is new for each load. `asked` has the kinds of context that the page has made, or "no webgl" and so on.

    `ticks` goes up when the browser has shown a frame since the last question. `since_work` is the seconds since the
    page last waited for a worker.
    """

    page: Name
    ticks: Count
    since_work: float
    canvases: Annotated[tuple[Canvas, ...], Meta(max_length=1000)]
    asked: Annotated[tuple[Name, ...], Meta(max_length=1000)]
    out_of_reach: Annotated[tuple[Name, ...], Meta(max_length=1000)]  # "worker" or "webgpu", of canvases on show.
    key_presses: Count
    has_result: bool
    is_recording: bool
    failure: Name


class Wanted(Struct, frozen=True, rename="camel"):
    """Asks for the next frame of a canvas, once it has drawn `from_` frames. With `goes_on`, later ones replace it.

    A frame that is asked for `by_number` is taken even if its blended draws are offscreen and none reaches the canvas.
    """

    canvas: int
    from_: int = msgspec.field(default=0, name="from")
    goes_on: bool = False
    by_number: bool = False


class _Answer(Struct, Generic[T]):
    value: T | None = None
    failure: Name = ""


@cache
def _joined_modules() -> str:
    """The modules share one scope, so their imports and exports are simply dropped."""
    text = "\n".join((FOLDER / "probe" / f"{name}.js").read_text(encoding="utf-8") for name in _MODULES)
    return re.sub(r"^import [^;]*;$|^export ", "", text, flags=re.MULTILINE)


def probe_script(has_key: bool) -> str:
    """With `has_key`, the probe counts presses of the capture key."""
    limits = {"maxBytes": MAX_DATA_BYTES, "maxDraws": MAX_DRAWS, "maxNodes": MAX_NODES, "maxAnswer": MAX_RECORD_BYTES}
    options = limits | {"hasKey": has_key, "peelingSeconds": PEELING_SECONDS}
    return f'(() => {{"use strict";\n{_joined_modules()}\nstartProbe({json.dumps(options)});}})();'


def wanted_script(wanted: Wanted) -> str:
    """Returns a script that asks for frames before the page has drawn any."""
    return f'__okeditor__(["want", {msgspec.json.encode(wanted).decode()}]);'


def ask(frame: "Frame", seconds: float, kind: type[T], command: str, *arguments: Any) -> T | None:
    """Returns None for a frame that has no probe yet. Unlike `evaluate`, a wait gives up on a page that hangs."""
    question = "(call) => typeof __okeditor__ === 'function' ? String(__okeditor__(JSON.parse(call))) : '{}'"
    call = msgspec.json.encode([command, *arguments]).decode()
    text = frame.wait_for_function(question, arg=call, timeout=seconds * 1000, polling=50).json_value()
    try:
        answer = msgspec.json.decode(text, type=_Answer[kind])  # type: ignore[valid-type]
    except (msgspec.DecodeError, TypeError, UnicodeError, RecursionError) as error:
        raise CaptureError(f"the page's answer is not valid: {str(error)[:300]}") from None
    if answer.failure:
        raise CaptureError(answer.failure)
    return answer.value
