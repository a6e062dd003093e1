"""Collects the fixes for a finding, and answers what a fix provider needs to know about the scene."""

import weakref
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from okeditor.core.data.arrays import Array
from okeditor.core.data.text import counted
from okeditor.core.diagnose.advice import Advice
from okeditor.core.diagnose.findings import Finding, FixProvider
from okeditor.core.diagnose.root_causes import RootCause
from okeditor.core.diagnose.wording import quoted_apart
from okeditor.core.fix.constraints import Constraints
from okeditor.core.fix.fix import Fix, Target, scene_index
from okeditor.core.frame.queue import Queue
from okeditor.core.store.store import Store
from okeditor.core.traversal.scene_queue import SceneQueue


class FixContext(Constraints):
    """Holds a queue and the store that it was made from. Its methods take rows of that queue."""

    def __init__(self, store: Store, queue: Queue) -> None:
        super().__init__(store)
        self.queue = queue
        # What a hook has submitted or spawned is not in the file, so no edit reaches it.
        in_file = (queue.primitive < queue.primitives.lasting) & ~store.data.nodes.deleted[queue.node]
        self._in_file: Array = np.append(in_file, False)  # The last stands for any row that a listener has added.

    # Collecting fixes

    def fixes_for(self, entry: RootCause | Finding | Advice) -> list[Fix]:
        """Returns what the entry's check offers, the most robust first."""
        if isinstance(entry, RootCause):
            if entry.advice:
                return self.fixes_for(replace(entry.advice[0], rows=np.sort(entry.rows)))
            bulk = self.bulk_fixes(entry.findings) if len(entry.findings) > 1 else []
            return list(dict.fromkeys([*bulk, *self.fixes_for(entry.findings[0])]))
        rows = self.in_file(entry.rows)
        is_whole = len(rows) == len(entry.rows) if isinstance(entry, Finding) else len(rows) > 0
        return [fix for provider in entry.check.fixes for fix in provider(self, rows)] if is_whole else []

    def bulk_fixes(self, findings: Sequence[Finding]) -> list[Fix]:
        """Returns fixes that each address all the findings with one cause."""
        by_provider: dict[FixProvider, list[Array]] = {}
        for finding in findings:
            for provider in finding.check.bulk_fixes:
                by_provider.setdefault(provider, []).append(finding.rows)
        fixes = (fix for provider, pairs in by_provider.items() for fix in provider(self, np.array(pairs)))
        return sorted(fixes, key=lambda fix: fix.stage)

    # What an edit can reach

    def in_file(self, rows: Array) -> Array:
        """Returns those of the rows that an edit can reach."""
        kept: Array = rows[self._in_file.take(rows, mode="clip")]
        return kept

    def is_stepped(self, rows: Array) -> Array:
        """Marks the rows whose material a step hook changes. The hook may expect to find the material that it knows."""
        return np.isin(self.queue.primitives.material[self.queue.primitive[rows]], list(self.queue.primitives.stepped))

    # Naming

    def targets(self, rows: Array) -> tuple[Target, ...]:
        listed = zip(self.queue.node[rows].tolist(), self.queue.range[rows].tolist(), strict=True)
        return tuple(self.target(node, number) for node, number in dict.fromkeys(listed))

    def target(self, node: int, number: int | None = None) -> Target:
        data, material = self.store.data, None
        if number is not None:
            material = data.materials[data.primitives.material[data.primitives_of(node)[number]]].name
        path, store = self.queue.paths.of(node), weakref.ref(self.store)
        return Target(path, number, self._scene, node, store, data.names[node], material)

    @cached_property
    def _scene(self) -> int:
        """The index of the scene that the queue's paths belong to. A root can be in several scenes."""
        assert isinstance(self.queue, SceneQueue)
        roots, children = list(self.queue.scene_roots), self.store.data.children
        keys = [key for key in self.store.scenes if children[key] == roots]
        # If a step has spawned a root, no scene has just these.
        return scene_index(
            self.store.scenes[keys[0] if keys else self.store.scene_key(int(self.queue.node[self._in_file.argmax()]))]
        )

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
