"""Our test pages on a loopback server, and a browser to capture them with. A module imports the fixtures it needs."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from okeditor.core.web.browser import Browser
from okeditor.core.web.capturing import PageRequest, opened

TESTS = Path(__file__).parents[1]
SAVED_FRAME = TESTS / "saved" / "frame-1.okframe"
SIZE = (320, 240)


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder, handler=_QuietHandler):
    """Yields the origin of a server of this folder."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def pages():
    """The URL of the folder tests/web/pages, whose pages load the engines from tests/engines."""
    with serving(TESTS) as origin:
        yield f"{origin}/web/pages"


@pytest.fixture(scope="module")
def browser():
    """A thread can have only one at a time."""
    with Browser() as made:
        yield made


def running(browser, page, **options):
    """Opens a page for a `with` block, and gives its Capturer."""
    return opened(browser, str(page), PageRequest(**{"size": SIZE, **options}))


def captured(browser, page, **options):
    with running(browser, page, **options) as capturer:
        return capturer.capture()
