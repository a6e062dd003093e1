"""The errors whose message is meant for the user."""

from collections.abc import Sequence


class OkError(Exception):
    """Bad usage or input. The message is one line that names the cause."""


class SceneError(OkError, ValueError):
    """A value or a change that is not valid for a scene."""


class EditError(SceneError):
    """An edit that was refused. Nothing has changed."""


class SaveError(OkError):
    """A file could not be written. The file that was there before is intact."""


class ChangedOnDisk(SaveError):
    """Saving would overwrite what another program has written since the file was opened."""


class NotJudged(OkError):
    """A scene cannot be checked, because something that the verdict needs is missing, such as a texture."""


class PathError(OkError, LookupError):
    """A path or name that matches no object, or several."""


class LoadError(OkError):
    """A file that cannot be opened."""


class SeveralModels(LoadError):
    """An archive holds several models. `names` are their paths in it, each of which can be loaded as archive/name."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = list(names)


class NotAnImage(LoadError):
    """A texture's file exists, but is in no format that can be decoded."""


class RenderError(OkError):
    """OpenGL is missing, or cannot do what was asked."""


class CaptureError(OkError):
    """A running program could not be opened, captured or changed."""
