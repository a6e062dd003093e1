"""Builds the probe as a library for LD_PRELOAD, with the system's compiler, the first time that it is needed."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

from okeditor.core.errors import CaptureError
from okeditor.core.formats.cpp.text import joined

# The probe's dlsym needs -O2.
FLAGS = ("-std=c++17", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread", "-Wl,-Bsymbolic")
LIBRARIES = ("-lGL", "-ldl")
WHAT_TO_INSTALL = "On Debian or Ubuntu, install g++ and libgl-dev; on Fedora, gcc-c++ and libglvnd-devel"


def preload_library() -> Path:
    source = joined("preload.cpp")
    digest = hashlib.sha256(repr((source, FLAGS, platform.machine())).encode()).hexdigest()[:16]
    library = user_cache_path("okeditor", appauthor=False) / "probe" / f"okeditor-probe-{digest}.so"
    if not library.is_file():
        _build(source, library)
    return library


def _build(source: str, library: Path) -> None:
    choices = [shlex.split(os.environ.get("CXX", "")), ["c++"], ["g++"], ["clang++"]]
    if (compiler := next((each for each in choices if each and shutil.which(each[0])), None)) is None:
        raise CaptureError(f"okeditor builds its probe with a C++ compiler, and there is none. {WHAT_TO_INSTALL}")
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        built = Path(folder) / library.name
        command = [*compiler, *FLAGS, "-x", "c++", "-", "-o", str(built), *LIBRARIES]
        result = subprocess.run(command, input=source, capture_output=True, encoding="utf-8", errors="replace")
        if result.returncode:
            lines = result.stderr.splitlines() or ["no message"]
            cause = next((line for line in lines if "error" in line or "cannot find" in line), lines[0])
            raise CaptureError(
                f"{compiler[0]} could not build okeditor's probe ({cause.strip()[:200]}). {WHAT_TO_INSTALL}"
            )
        built.replace(library)
