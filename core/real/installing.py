"""Fills the cache of web engines through npm. Nothing else in this package uses the network."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock

from okeditor.core.data.text import printable
from okeditor.core.errors import CaptureError
from okeditor.core.real.packages import cache_of, web_engine

_NPM_OPTIONS = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")


def install_engine(name: str) -> Path:
    """Puts the pinned version of a web engine in the user's cache, unless it is there. Returns its folder.

    npm takes its registry from the user's own configuration, and runs none of the packages' scripts.
    """
    engine = web_engine(name)
    cache, manifest = cache_of(engine), json.dumps({"private": True, "dependencies": dict(engine.pinned)})
    cache.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(cache.with_suffix(".lock")):
        wanted = [cache / "package.json", *(cache / "node_modules" / each / "package.json" for each in engine.pinned)]
        if all(each.is_file() for each in wanted) and json.loads(wanted[0].read_bytes()) == json.loads(manifest):
            return cache
        if not (npm := shutil.which("npm")):
            raise CaptureError("installing an engine needs npm, which comes with Node.js and was not found")
        # It is made beside the cache and then renamed, so that a failure leaves no half of an engine there.
        with tempfile.TemporaryDirectory(dir=cache.parent) as work:
            (new := Path(work, "new")).mkdir()
            (new / "package.json").write_text(manifest)
            command = [npm, "install", "--prefix", ".", *_NPM_OPTIONS]
            done = subprocess.run(command, cwd=new, capture_output=True, text=True, errors="replace")
            if done.returncode:
                said = " ".join(done.stderr.splitlines()[:3])[:500]
                raise CaptureError(printable(f"npm could not install {engine.title}: {said}"))
            if cache.exists():
                cache.rename(Path(work, "old"))
            new.rename(cache)
    return cache
