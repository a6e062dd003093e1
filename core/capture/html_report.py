"""Writes the HTML report on a capture, by running the check command on a copy of it."""

import subprocess
import sys
import tempfile
from pathlib import Path

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.capture.capture import Capture
from okeditor.core.errors import SaveError
from okeditor.core.formats.atomic_write import not_saved, write_atomically
from okeditor.core.formats.save import checked_suffix
from okeditor.core.sources import CAPTURE_SUFFIX


def write_report(
    capture: Capture, stem: str, path: Path, max_wrong: float, checkpoint: Checkpoint = never_cancelled
) -> None:
    """`stem` is what the report calls the capture's file. It names no folder, so the report can be passed on."""
    checked_suffix(path, (".html", ".htm"))
    with tempfile.TemporaryDirectory(prefix="okeditor-") as folder:
        name, page = stem + CAPTURE_SUFFIX, Path(folder, "report.html")
        capture.save(Path(folder, name))
        options = ["--html", page.name, "--max-wrong", str(max_wrong)]
        command = [sys.executable, "-m", "okeditor", "check", *options, "--", name]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            complaint = _errors_of(process, checkpoint)
        if not page.exists():
            raise SaveError(
                not_saved(path, complaint.strip().rpartition("\n")[2] or "the check ended without a report")
            )
        write_atomically(path, page.read_bytes())


def _errors_of(process: "subprocess.Popen[bytes]", checkpoint: Checkpoint) -> str:
    """Waits for the process, and ends it if the work is cancelled."""
    try:
        while True:
            try:
                return process.communicate(timeout=0.1)[1].decode(errors="replace")
            except subprocess.TimeoutExpired:
                checkpoint()
    finally:
        process.kill()
