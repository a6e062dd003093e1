"""Renames many nodes by one rule: find and replace, and then a pattern with a running number."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from okeditor.core.cancellation import Checkpoint, never_cancelled
from okeditor.core.data.arrays import Array
from okeditor.core.data.text import printable
from okeditor.core.errors import EditError
from okeditor.core.store.snapshot import Snapshot

# A regular expression can backtrack for ever. It is given this many seconds for each name.
MATCH_SECONDS = 1.0
_FIELD = re.compile(r"\{(name|#+)\}")


@dataclass(frozen=True)
class RenameRule:
    """In `pattern`, {name} is the name after the replacement, {#} the number, and {###} the same with three digits."""

    find: str = ""
    replace: str = ""
    pattern: str = "{name}"
    start: int = 1
    step: int = 1
    match_case: bool = True
    regex: bool = False

    def new_names(self, names: Sequence[str], checkpoint: Checkpoint = never_cancelled) -> list[str]:
        replaced, pieces, new = self._replacer(), _FIELD.split(self.pattern), []
        # The pieces are text and fields by turns. Only what is written here becomes a field of the format string.
        template = "".join(
            piece.replace("{", "{{").replace("}", "}}")
            if at % 2 == 0
            else ("{0}" if piece == "name" else f"{{1:0{len(piece)}}}")
            for at, piece in enumerate(pieces)
        )
        for at, name in enumerate(names):
            checkpoint()
            new.append(template.format(replaced(name), self.start + at * self.step))
        return new

    def _replacer(self) -> Callable[[str], str]:
        if not self.find:
            return str
        if not self.regex:
            literal = re.compile(re.escape(self.find), 0 if self.match_case else re.IGNORECASE)
            return lambda name: literal.sub(lambda match: self.replace, name)
        import regex  # Unlike `re`, it has a time limit. Importing it would slow every start.

        try:
            expression = regex.compile(self.find, 0 if self.match_case else regex.IGNORECASE)
        except (regex.error, RecursionError) as error:
            raise EditError(printable(f"the regular expression is not valid: {error}")) from None

        def replaced(name: str) -> str:
            try:
                return expression.sub(self.replace, name, concurrent=True, timeout=MATCH_SECONDS)
            except TimeoutError:
                raise EditError(printable(f"the regular expression takes too long on '{name[:80]}'")) from None
            except (regex.error, IndexError) as error:
                raise EditError(printable(f"the replacement is not valid: {error}")) from None

        return replaced


@dataclass(frozen=True, eq=False)
class Preview:
    nodes: Array
    old: list[str]
    new: list[str]
    changed: int = 0
    alike: int = 0  # How many of the changed names a sibling will have too.


def preview_of(
    rule: RenameRule,
    snapshot: Snapshot,
    roots: Sequence[int],
    chosen: Array,
    descendants: bool,
    checkpoint: Checkpoint = never_cancelled,
) -> Preview:
    """Tries a rule on the `chosen` nodes, and numbers them in the order of the scene with these `roots`."""
    tree, names = snapshot.tree, snapshot.names
    scene = tree.subtrees(np.array(roots, np.int64))
    nodes = scene[tree.subtree_mask(chosen)[scene] if descendants else np.isin(scene, chosen)]
    old = [names[node] for node in nodes.tolist()]
    new = rule.new_names(old, checkpoint)
    changed = {node: name for node, name in zip(nodes.tolist(), new, strict=True) if name != names[node]}
    parent = tree.parent.clip(-1)  # All roots are siblings.
    siblings = scene[np.isin(parent[scene], parent[nodes])].tolist()
    counts = Counter(f"{parent[node]} {changed.get(node, names[node])}" for node in siblings)
    alike = sum(counts[f"{parent[node]} {name}"] > 1 for node, name in changed.items())
    return Preview(nodes, old, new, len(changed), alike)
