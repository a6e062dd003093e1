"""Which entry of which file each node came from, so that saving can keep what okeditor does not interpret."""

from dataclasses import dataclass, field
from typing import Any

from okeditor.core.data.origin import Origin


@dataclass(eq=False)
class SourceMap:
    file: Any = None  # The opened file. Only its own format's code looks into it.
    loaded: int = 0  # Nodes 0 to `loaded` - 1 are that file's nodes, with the same indices.
    default_scene: int = 0  # The index of the scene that the file tells a loader to show.
    origins: dict[int, Origin] = field(default_factory=dict)  # For the nodes that were copied or imported since.
    touched: set[int] = field(default_factory=set)  # The nodes and scene keys that may differ from the file.

    def origin(self, node: int) -> Origin | None:
        return Origin(self.file, node) if node < self.loaded else self.origins.get(node)
