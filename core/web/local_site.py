"""Serves a local page's folder to the browser. Its requests are answered from inside, so nothing listens on a port."""

import mimetypes
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

if TYPE_CHECKING:
    from playwright.sync_api import BrowserContext, Route

# Windows can have other types for these in its registry, with which a browser would not run them.
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm", ".html": "text/html"}
MAX_LISTED = 20


class LocalSite:
    """`mounts` gives the folder or the file behind each prefix of a path, such as "/". `refused` lists what was asked
    for and not found.

    The origin has a random name under .localhost, which is the token: only this browser knows it.
    """

    def __init__(self, mounts: Mapping[str, Path]) -> None:
        self.origin = f"http://{secrets.token_hex(16)}.localhost"
        self.mounts = dict(mounts)
        self.refused: dict[str, None] = {}

    def serve_to(self, profile: "BrowserContext") -> None:
        profile.route(f"{self.origin}/**", self._answer)

    def file_at(self, path: str) -> Path | None:
        """Returns no file that is hidden, or that a link leads to outside its folder."""
        prefix = max((each for each in self.mounts if path.startswith(each)), key=len, default=None)
        if prefix is None or any(part.startswith(".") for part in path.replace("\\", "/").split("/")):
            return None
        try:
            folder = self.mounts[prefix].resolve()
            file = (folder / path.removeprefix(prefix)).resolve()
            file = (file / "index.html").resolve() if file.is_dir() else file
            return file if file.is_relative_to(folder) and file.is_file() else None
        except (OSError, ValueError, RuntimeError):
            return None

    def _answer(self, route: "Route") -> None:
        path = unquote(urlsplit(route.request.url).path)
        # Playwright would otherwise let a page of any origin read the answer.
        headers = {"access-control-allow-origin": self.origin, "cross-origin-resource-policy": "same-origin"}
        if file := self.file_at(path):
            kind = _TYPES.get(file.suffix.lower()) or mimetypes.guess_type(file)[0] or "application/octet-stream"
            return route.fulfill(path=file, headers=headers, content_type=kind)
        if len(self.refused) < MAX_LISTED and path != "/favicon.ico":
            self.refused[path[:200]] = None
        route.fulfill(status=404, headers=headers)
