"""Starts a command with the probe in it, and finds the link that it opens."""

import mmap
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from okeditor.core.errors import CaptureError
from okeditor.core.native.link import Announcement, links_folder, running_programs
from okeditor.core.native.preloading import preload_library

# A launcher may end before the program that it has started has drawn.
LAUNCHER_SECONDS = 2.0
ENDING_SECONDS = 2.0


class Launched:
    """A program in a session of its own, so that it outlives okeditor and its terminal's Ctrl+C.

    With `paced` it draws only the frames that it is asked for. Its output goes to okeditor's standard error.
    """

    def __init__(self, command: Sequence[str], paced: bool = False) -> None:
        if not command or (program := shutil.which(command[0])) is None:
            is_there = bool(command) and Path(command[0]).is_file()
            raise CaptureError(
                "it is not executable, or needs ./ before its name" if is_there else "there is no such program"
            )
        self._tag, self._known, self._ended = secrets.token_hex(8), set[str](), 0.0
        own = {"OKEDITOR_LINKS": str(links_folder()), "OKEDITOR_TAG": self._tag, "OKEDITOR_PACED": "1" if paced else ""}
        self._is_preloaded = sys.platform == "linux" and not _has_the_header(Path(program))
        environment = os.environ | own | (_preloading() if self._is_preloaded else {})
        try:
            self.process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=2, start_new_session=True
            )
        except OSError as error:
            raise CaptureError(f"it cannot be started: {error.strerror}") from None

    def new_link(self) -> Announcement | None:
        """Returns each link once. A second one opens when a game takes over from the probe that was preloaded."""
        for each in running_programs():
            if each.tag == self._tag and each.token not in self._known:
                self._known.add(each.token)
                return each
        return None

    def first_link(self) -> Announcement | None:
        """Returns None until it has opened. Raises CaptureError if the program has ended without one."""
        if announcement := self.new_link():
            return announcement
        if (status := self.process.poll()) is not None:
            self._ended = self._ended or time.monotonic()
            if status or time.monotonic() - self._ended > LAUNCHER_SECONDS:
                raise CaptureError(f"it {self.ending} before it drew anything{self._hint}")
        return None

    @property
    def why_no_link(self) -> str:
        return f"it has drawn nothing with OpenGL{self._hint}"

    @property
    def _hint(self) -> str:
        if self.process.poll():
            return ""
        if self._is_preloaded:
            return ". A program that uses Vulkan, is linked statically or runs in a sandbox cannot be captured"
        return ". A game turns the link on by calling okeditor::loop"

    @property
    def ending(self) -> str:
        """Such as "exited with status 1"."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(0.5)
        if not (status := self.process.returncode):
            return "ended"
        return f"exited with status {status}" if status > 0 else f"was ended by a signal ({signal.strsignal(-status)})"

    def end(self) -> None:
        """Ends the program, and all that it has started."""
        for is_forced in (False, True):
            with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                if sys.platform == "win32":
                    self.process.kill()
                else:
                    os.killpg(self.process.pid, signal.SIGKILL if is_forced else signal.SIGTERM)
                self.process.wait(ENDING_SECONDS)


def _has_the_header(program: Path) -> bool:
    """Such a game looks this name up, to send a preloaded probe away."""
    with (
        suppress(OSError, ValueError),
        program.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return data.find(b"okeditorStandDown") >= 0
    return False


def _preloading() -> dict[str, str]:
    def extended(name: str, *first: str) -> str:
        return ":".join(filter(None, [*first, os.environ.get(name)]))

    # LD_PRELOAD cannot hold a path with a space, so the library's folder is named apart from it.
    library = preload_library()
    return {
        "LD_LIBRARY_PATH": extended("LD_LIBRARY_PATH", str(library.parent)),
        "LD_PRELOAD": extended("LD_PRELOAD", library.name),
        "ASAN_OPTIONS": extended("ASAN_OPTIONS", "verify_asan_link_order=0"),  # It would refuse to start otherwise.
    }
