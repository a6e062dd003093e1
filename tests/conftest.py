import pytest
from hypothesis import settings
from support.validator import Validator

from okeditor import Renderer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home / "state"))  # Where platformdirs looks on Windows.
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))


@pytest.fixture(scope="session")
def renderer():
    with Renderer(256, 256) as made:
        yield made


@pytest.fixture(scope="session")
def validator():
    with Validator() as made:
        yield made
