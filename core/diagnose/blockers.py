"""A *blocker* is something missing that a verdict needs. With one, a scene never passes, however right it looks."""

from okeditor.core.data.text import counted
from okeditor.core.errors import NotJudged


def in_short(blockers: list[str]) -> str:
    return blockers[0] + (f" (and {counted(len(blockers) - 1, 'more cause')})" if blockers[1:] else "")


def refuse_unjudged(blockers: list[str]) -> None:
    """Stops work whose counts would otherwise read as a verdict."""
    if blockers:
        raise NotJudged(f"not judged: {in_short(list(dict.fromkeys(blockers)))}")
