"""Tells pages and captures from models by their names. It imports nothing slow, since every command asks."""

import hashlib
import re
from typing import NamedTuple

CAPTURE_SUFFIX = ".okframe"


class Program(NamedTuple):
    """A native program to attach to: a command to start, or else a running game by its process id or title."""

    command: tuple[str, ...] = ()
    game: str | None = None


def is_url(name: str) -> bool:
    return bool(re.match(r"https?://|(localhost|127\.0\.0\.1)(:\d+(/|$)|/)", name, re.IGNORECASE))


def is_page(name: str) -> bool:
    """A local page may have a query or a fragment after its name, as in a browser."""
    return is_url(name) or bool(re.search(r"\.html?([?#].*)?$", name, re.IGNORECASE))


def is_capture(name: str) -> bool:
    return name.lower().endswith(CAPTURE_SUFFIX)


def without_password(page: str) -> str:
    return re.sub(r"(?i)^(https?://)[^/?#]*@", r"\1", page)


def with_query_hidden(page: str) -> str:
    """Names a page for a file that others may read: a digest stands for its query and fragment, which may be secrets.

    The digest keeps pages apart that differ only there. A name that has one already stays as it is.
    """
    page = without_password(page)
    query = re.search(r"(?s)([?#].*)" if is_url(page) else r"(?is)\.html?([?#].*)", page)
    if query is None or re.fullmatch(r"\?hidden-[0-9a-f]{12}", query[1]):
        return page
    digest = hashlib.sha256(query[1].encode(errors="backslashreplace")).hexdigest()[:12]
    return f"{page[: query.start(1)]}?hidden-{digest}"


def without_secrets(text: str) -> str:
    """Takes the password, the query and the fragment out of every address in a message, relative ones too."""
    text = re.sub(r"//[^/\s]*@", "//", text)
    return re.sub(r"""(?<=[^\s"'(])(\?|#(?=\S*=))[^\s"')]+""", "", text)
