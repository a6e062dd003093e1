import pytest

from okeditor.core.render.context import GlThread


@pytest.fixture(scope="module")
def gl():
    thread = GlThread()
    yield lambda job: thread.submit(job).result()
    thread.close()
