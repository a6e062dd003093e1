"""Starts the user's own Chrome or Chromium, in a fresh profile. It is driven over a pipe, and listens on no port."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeVar

from okeditor.core.errors import CaptureError
from okeditor.core.optional_parts import not_installed

if TYPE_CHECKING:
    from playwright.sync_api import BrowserContext

T = TypeVar("T")
VARIABLE = "OKEDITOR_BROWSER"
START_SECONDS = 30
_NAMES = ("google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome", "microsoft-edge")
_MAC_APPS = ("Google Chrome", "Chromium", "Microsoft Edge")
_WINDOWS_PROGRAMS = ("Google/Chrome/Application/chrome.exe", "Microsoft/Edge/Application/msedge.exe")
_ARGUMENTS = ("--ignore-gpu-blocklist", "--disable-gpu-watchdog")


def find_browser() -> str:
    if chosen := os.environ.get(VARIABLE):
        if found := shutil.which(chosen):
            return found
        raise CaptureError(f"{VARIABLE} is '{chosen}', which is no program")
    folders = filter(None, map(os.environ.get, ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")))
    places = [
        *_NAMES,
        *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in _MAC_APPS),
        *(str(Path(folder, name)) for folder in folders for name in _WINDOWS_PROGRAMS),
    ]
    if found := next(filter(None, map(shutil.which, places)), None):
        return found
    raise CaptureError(f"no Chrome or Chromium was found: install one, or set {VARIABLE} to its path")


def first_line(error: BaseException) -> str:
    """Playwright's messages start with the name of its own call, and end with a log."""
    return str(error).partition("\n")[0].partition(": ")[2][:300] or str(error)[:300]


def on_own_thread(work: Callable[[], T]) -> T:
    """Playwright refuses a thread that has an event loop or another browser, as in a notebook or a user's tests."""
    thread = ThreadPoolExecutor(1)
    result = thread.submit(work)
    thread.shutdown(wait=False)  # So that an interrupt is not held up.
    return result.result()


def require_playwright() -> None:
    try:
        import playwright.sync_api  # noqa: F401
    except ImportError:
        raise CaptureError(not_installed("Opening a web page", "playwright")) from None


class Browser:
    """All that is made from it must stay on the thread that made it."""

    def __init__(self, visible: bool = False, arguments: Sequence[str] = ()) -> None:
        require_playwright()
        from playwright.sync_api import Error, sync_playwright

        has_display = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
        # Without a window, Chromium draws in software unless it is told. With no display to reach the GPU through, it
        # would then start its GPU process several times, and a page that is opened meanwhile loses its context.
        arguments = ["--enable-gpu", *arguments] if has_display else arguments
        if visible and not has_display:
            raise CaptureError("the browser needs a display, and there is none")
        program, self.visible = find_browser(), visible
        try:
            self._playwright = sync_playwright().start()
        except Error:
            raise CaptureError("this thread has an event loop or a browser already: use a thread of its own") from None
        # Chromium refuses its sandbox to root. Others can lack the kernel's support for it, as in some containers.
        for is_sandboxed in (False,) if hasattr(os, "geteuid") and os.geteuid() == 0 else (True, False):
            try:
                self._browser = self._playwright.chromium.launch(
                    executable_path=program,
                    headless=not visible,
                    chromium_sandbox=is_sandboxed,
                    args=[*_ARGUMENTS, *arguments],
                    timeout=START_SECONDS * 1000,
                )
                # The answer comes once the GPU process is up, or has given way to software.
                self._browser.new_browser_cdp_session().send("SystemInfo.getInfo")
                return
            except Error as error:
                if not (is_sandboxed and "sandboxing failed" in str(error).lower()):
                    self._playwright.stop()
                    raise CaptureError(f"the browser {program} did not start: {first_line(error)}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def new_profile(self, size: tuple[int, int] | None) -> "BrowserContext":
        """Without a size, pages take that of their window."""
        if size is None:
            return self._browser.new_context(no_viewport=True)
        return self._browser.new_context(viewport={"width": size[0], "height": size[1]})

    def close(self) -> None:
        from playwright.sync_api import Error

        with suppress(Error):  # The user may have closed it.
            self._browser.close()
        self._playwright.stop()
