"""One command: its menu, name, keys and icon, and when it is on or available."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    """`menu` may name a submenu after a slash. `gap` puts a separator before it."""

    menu: str
    text: str
    run: Callable[[], object]
    keys: str = ""
    icon: str = ""
    enabled: Callable[[], object] | None = None
    checked: Callable[[], object] | None = None
    gap: bool = False
