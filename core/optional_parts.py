"""What to say when an optional package is missing."""

from importlib.metadata import requires


def not_installed(feature: str, package: str) -> str:
    """The command names the package with the versions that okeditor takes, so it needs no copy of our source."""
    listed = (line.partition(";")[0].strip() for line in requires("okeditor") or ())
    wanted = next(each for each in listed if each.startswith(package))
    return f'{feature} needs the package {package}, which is not installed: run pip install "{wanted}"'
