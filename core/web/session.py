"""One page that is open in a browser, with the probe in it."""

import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote

import msgspec

from okeditor.core.capture.capture import Capture
from okeditor.core.capture.okframe import read_message
from okeditor.core.data.text import printable
from okeditor.core.errors import CaptureError, LoadError
from okeditor.core.sources import is_url, without_password, without_secrets
from okeditor.core.web.browser import Browser, first_line
from okeditor.core.web.local_site import LocalSite
from okeditor.core.web.probe_link import Canvas, Status, Wanted, ask, probe_script, wanted_script

if TYPE_CHECKING:
    from playwright.sync_api import Frame, Request

T = TypeVar("T")
TIMEOUT = 30.0
# Taking a frame's fragments holds up the page. With no GPU, a heavy frame needs this long.
RECORDING_SECONDS = 300


class PageCanvas(NamedTuple):
    """A canvas with a WebGL context. `number` counts all in the page, and `local` those of its own iframe."""

    number: int
    frame: "Frame"
    local: int
    state: Canvas
    status: Status

    @property
    def name(self) -> str:
        """What chooses it on the command line."""
        return f"#{self.state.id}" if re.fullmatch(r"[A-Za-z][\w-]{0,60}", self.state.id) else str(self.number)

    @property
    def area(self) -> int:
        return self.state.width * self.state.height

    @property
    def label(self) -> str:
        return f"{self.name} ({self.state.width}x{self.state.height})"


def public_name(page: str) -> str:
    """Names a page without its password, query or fragment, which may be secrets. A local one has no folders."""
    if not is_url(page):
        return Path(re.sub(r"(?i)(\.html?)[?#].*$", r"\1", page)).name
    return re.sub(r"(?s)[?#].*", "", without_password(page if "://" in page else f"http://{page}"))


def local_address(page: str) -> tuple[LocalSite, str]:
    """Returns a site with the folder of a local page, and the page's path and query there."""
    name, rest = page, ""
    if not Path(page).is_file() and (match := re.fullmatch(r"(?is)(.*?\.html?)([?#].*)", page)):
        name, rest = match.groups()
    if not (file := Path(name).resolve()).is_file():
        raise CaptureError("there is no such file")
    return LocalSite({"/": file.parent}), f"/{quote(file.name)}{rest}"


class Session:
    """`page` is a URL or the path of an HTML file. With a `site`, it is a path there.

    Playwright serves the page's requests only during a call of ours, so whoever waits must do that with `pause`.
    """

    def __init__(
        self,
        browser: Browser,
        page: str,
        size: tuple[int, int] | None,
        timeout: float = TIMEOUT,
        site: LocalSite | None = None,
    ) -> None:
        self.name, self.timeout, self.site = public_name(page), timeout, site
        if site is None and not is_url(page):
            self.site, page = local_address(page)
        self._url = self.site.origin + page if self.site else page if "://" in page else f"http://{page}"
        self.errors: list[str] = []  # The first few that the page has thrown.
        self._loading: set[Request] = set()
        self._last_loaded = time.monotonic()
        with self.talking():
            self._profile = browser.new_profile(size)
            if self.site:
                self.site.serve_to(self._profile)
            self._profile.add_init_script(probe_script(has_key=browser.visible))
            self.page = self._profile.new_page()
        self.page.on("pageerror", lambda error: self._threw(error.message))
        self.page.on("request", lambda request: self._loading.add(request))
        self.page.on("requestfinished", self._loaded)
        self.page.on("requestfailed", self._loaded)

    def close(self) -> None:
        with suppress(CaptureError), self.talking():
            self._profile.close()

    @contextmanager
    def talking(self) -> Iterator[None]:
        """Turns Playwright's errors into ours."""
        from playwright.sync_api import Error, TimeoutError

        try:
            yield
        except TimeoutError:
            raise CaptureError(f"the page did not answer within {self.timeout:g} s") from None
        except Error as error:
            if "closed" in (line := first_line(error)):
                raise CaptureError("the page or its browser was closed") from None
            raise CaptureError(printable(without_secrets(line))) from None

    def load(self, wanted: Wanted | None = None) -> None:
        """Loads the page, or loads it again. With `wanted`, the probe records from the very first frame on."""
        with self.talking():
            if wanted:
                self.page.add_init_script(wanted_script(wanted))
            self._loading.clear()
            options: dict[str, Any] = {"wait_until": "commit", "timeout": self.timeout * 1000}
            is_new = self.page.url == "about:blank"
            response = self.page.goto(self._url, **options) if is_new else self.page.reload(**options)
        self._last_loaded = time.monotonic()
        if response and not response.ok:
            raise CaptureError(f"its server answered with the status {response.status}")

    def pause(self, seconds: float) -> None:
        with self.talking():
            self.page.wait_for_timeout(seconds * 1000)

    def _threw(self, message: str) -> None:
        if len(self.errors) < 5:
            self.errors.append(without_secrets(message[:10_000])[:300])

    def _loaded(self, request: "Request") -> None:
        self._loading.discard(request)
        self._last_loaded = time.monotonic()

    @property
    def since_loading(self) -> float:
        """The seconds since the page last waited for a file. A stream that never ends does not count."""
        waits = any(each.resource_type not in ("eventsource", "media", "websocket") for each in self._loading)
        return 0 if waits else time.monotonic() - self._last_loaded

    def ask(self, frame: "Frame", kind: type[T], command: str, *arguments: object, patient: bool = False) -> T | None:
        with self.talking():
            return ask(frame, max(self.timeout, RECORDING_SECONDS * patient), kind, command, *arguments)

    def statuses(self, patient: bool = False) -> list[tuple["Frame", Status]]:
        """Asks the page and each iframe. With `patient`, it waits for a recording that holds them up."""
        found = []
        for frame in self.page.frames:
            try:
                # An iframe that is loaded lazily, or may run no scripts, would never answer.
                if frame.url and (status := self.ask(frame, Status, "status", patient=patient)):
                    found.append((frame, status))
            except CaptureError:
                if frame is self.page.main_frame or not frame.is_detached():
                    raise
        return found

    def canvases(self, statuses: list[tuple["Frame", Status]]) -> list[PageCanvas]:
        listed = [
            (frame, index, each, status) for frame, status in statuses for index, each in enumerate(status.canvases)
        ]
        return [PageCanvas(number, *each) for number, each in enumerate(listed)]

    def choose(self, canvases: list[PageCanvas], choice: str | int | None) -> PageCanvas | None:
        """Takes a canvas's number or a CSS selector. With neither, it is the largest on show that has drawn."""
        if choice is None:
            drawn = (each for each in canvases if each.state.frames)
            return max(drawn, key=lambda each: (not each.state.is_lost, each.state.is_shown, each.area), default=None)
        if isinstance(choice, int) or choice.isdecimal():
            return next((each for each in canvases if each.number == int(choice)), None)
        matches = {
            frame: self.ask(frame, list[bool], "matching", choice) or [] for frame in {e.frame for e in canvases}
        }
        return next((each for each in canvases if True in matches[each.frame][each.local : each.local + 1]), None)

    def fetch(self, canvas: PageCanvas, notes: tuple[str, ...] = (), doubts: tuple[str, ...] = ()) -> Capture:
        """Takes the frame that the probe has recorded."""
        name = f"{secrets.token_hex(8)}.bin"
        with self.talking():
            waiting = self.page.expect_download(
                lambda each: each.suggested_filename == name, timeout=self.timeout * 1000
            )
            with waiting as download:
                self.ask(canvas.frame, bool, "send", name, patient=True)
            try:
                record, data = read_message(download.value.path())
                own = {"source": self.name[:2000], "notes": notes, "doubts": doubts}
                return Capture(msgspec.structs.replace(record, **own), data)
            except LoadError as error:
                raise CaptureError(f"the frame that the page sent cannot be used: {error}") from None
            finally:
                download.value.delete()
