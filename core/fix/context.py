"""What a fix provider may ask about a scene, so that it offers nothing that would break an animation, skin or hook."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.extras import okinawa_extras
from okeditor.core.data.text import counted
from okeditor.core.diagnose.advice import Advice
from okeditor.core.diagnose.findings import Finding, FixProvider
from okeditor.core.diagnose.wording import quoted_apart
from okeditor.core.fix.fix import Fix, Target
from okeditor.core.frame.queue import Queue
from okeditor.core.store.store import Store


class FixContext:
    """Holds a queue and the store that it was made from. Its methods take rows of that queue."""

    def __init__(self, store: Store, queue: Queue) -> None:
        self.store, self.queue = store, queue
        # What a hook has submitted or spawned is not in the file, so no edit reaches it.
        in_file = (queue.primitive < queue.primitives.lasting) & ~store.data.nodes.deleted[queue.node]
        self._in_file: Array = np.append(in_file, False)  # The last stands for any row that a listener has added.

    # Collecting fixes

    def fixes_for(self, entry: Finding | Advice) -> list[Fix]:
        """Returns what the entry's check offers, the most robust first."""
        rows = self.in_file(entry.rows)
        is_whole = len(rows) == len(entry.rows) if isinstance(entry, Finding) else len(rows) > 0
        return self._offered(entry.check.fixes, rows) if is_whole else []

    def bulk_fixes(self, findings: Sequence[Finding]) -> list[Fix]:
        """Returns fixes that each address all the findings with one cause."""
        by_provider: dict[FixProvider, list[Array]] = {}
        for finding in findings:
            for provider in finding.check.bulk_fixes:
                by_provider.setdefault(provider, []).append(finding.rows)
        fixes = (fix for provider, pairs in by_provider.items() for fix in provider(self, np.array(pairs)))
        return sorted(fixes, key=lambda fix: fix.stage)

    def _offered(self, providers: Iterable[FixProvider], rows: Array) -> list[Fix]:
        return [fix for provider in providers for fix in provider(self, rows)]

    # What must not be disturbed

    def in_file(self, rows: Array) -> Array:
        """Returns those of the rows that an edit can reach."""
        kept: Array = rows[self._in_file.take(rows, mode="clip")]
        return kept

    def is_stepped(self, rows: Array) -> Array:
        """Marks the rows whose material a step hook changes. The hook may expect to find the material that it knows."""
        return np.isin(self.queue.primitives.material[self.queue.primitive[rows]], list(self.queue.primitives.stepped))

    @cached_property
    def hooked(self) -> set[int]:
        """The nodes that override any hook."""
        return set[int]().union(*self.store.hooks.overriding.values())

    @cached_property
    def _binding(self) -> set[int]:
        """The nodes that pass something on to their descendants: motion, a hook, a rule, or an extension's meaning."""
        data = self.store.data
        ruled = (node for node, extras in data.extras.items() if okinawa_extras(extras).keys() - {"tags"})
        joints = (joint for skin in data.skins.values() for joint in skin.joints.tolist())
        return {*data.animated, *data.extended, *data.invisible, *ruled, *joints, *self.hooked}

    def is_free(self, node: int) -> bool:
        """Whether a node can leave its ancestors and have its origin moved."""
        data = self.store.data
        if node in data.skins or node in data.lenses or node in data.lights:
            return False
        return self._binding.isdisjoint([*data.lineage(node), *data.children.get(node, ())])

    # Naming

    def targets(self, rows: Array) -> tuple[Target, ...]:
        listed = zip(self.queue.node[rows].tolist(), self.queue.range[rows].tolist(), strict=True)
        return tuple(Target(self.queue.paths.of(node), number, node) for node, number in listed)

    def named(self, rows: Array) -> str:
        """Names one or two rows, and counts more."""
        if len(rows) > 2:
            return counted(len(rows), "range")
        return " and ".join(dict.fromkeys(quoted_apart(self.queue, rows)))


def of_front_row(provider: FixProvider) -> FixProvider:
    """Gives a provider only the row that is in front, of a finding's two."""
    return lambda context, rows: provider(context, rows[:1])


def of_all_rows(provider: FixProvider, columns: int = 2) -> FixProvider:
    """Makes a bulk provider: it gets each row of the findings once, or with one column only their front rows."""
    return lambda context, pairs: provider(context, context.in_file(np.unique(pairs[:, :columns])))
