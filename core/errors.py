"""The errors whose message is meant for the user."""


class OkError(Exception):
    """Bad usage or input. The message is one line that names the cause."""


class SceneError(OkError, ValueError):
    """A value or a change that a scene cannot take."""


class EditError(SceneError):
    """An edit that was refused. Nothing has changed."""


class SaveError(OkError):
    """A file that could not be written. What was there is whole."""


class ChangedOnDisk(SaveError):
    """A save that would replace what another program has written since."""


class NotJudged(OkError):
    """A scene that lacks something which a verdict needs, such as a texture."""


class PathError(OkError, LookupError):
    """A path or name that matches no object, or several."""


class LoadError(OkError):
    """A file that cannot be opened."""


class NotAnImage(LoadError):
    """A texture's file that is there, but is in no format that can be decoded."""


class RenderError(OkError):
    """OpenGL is missing, or cannot do what was asked."""
