"""Random edits, undo, redo and saves, with the real window watching."""

import contextlib

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from PySide6.QtCore import QtMsgType
from PySide6.QtTest import QAbstractItemModelTester
from support.files import CASE_VIEW, CASES
from support.random_edits import EDITS, random_edit
from support.scenes import everything

from okeditor import EditError, load
from okeditor.core.data.tree_index import TreeIndex
from okeditor.core.scene.object import row_of

FILE = CASES / "glow-in-group.gltf"


def described(document):
    return [
        (
            each.path,
            each.local_matrix.round(9).tolist(),
            each.extras,
            [r.material.alpha_mode for r in getattr(each, "ranges", ())],
        )
        for each in everything(document.scene.roots)
    ]


def test_edits_undo_redo_and_save_hold_the_invariants(app, tmp_path, validator, qtlog):
    window, context = app.window, app.context
    models = (
        window.panels.widgets["scene"].model,
        window.panels.widgets["draws"].model,
        window.panels.widgets["findings"].model,
        window.panels.widgets["history"].table,
    )
    testers = [QAbstractItemModelTester(each, QAbstractItemModelTester.FailureReportingMode.Warning) for each in models]
    window.panels.show("draws")

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.document = load(FILE)
            window.workspace.files.show(self.document, CASE_VIEW)
            self.states, self.saved = [described(self.document)], self.document.history.token

        @rule(kind=st.sampled_from(EDITS), seed=st.integers(0, 999))
        def edit(self, kind, seed):
            token = self.document.history.token
            with contextlib.suppress(EditError):
                random_edit(self.document, np.random.default_rng(seed), kind)
            if self.document.history.token is not token:
                self.states[self.document.history.done :] = [described(self.document)]

        @rule(forward=st.booleans())
        def undo_or_redo(self, forward):
            (self.document.redo if forward else self.document.undo)()

        @rule(suffix=st.sampled_from([".gltf", ".glb"]))
        def save(self, suffix):
            self.document.save(path := tmp_path / f"a{suffix}")
            self.saved = self.document.history.token
            assert described(load(path)) == described(self.document)
            assert validator.new_errors(path, FILE) == []
            assert self.document.history.done or suffix == ".glb" or path.read_bytes() == FILE.read_bytes()

        @invariant()
        def each_step_has_one_state(self):
            assert described(self.document) == self.states[self.document.history.done]
            assert self.document.dirty == (self.document.history.token is not self.saved)

        @invariant()
        def derived_arrays_equal_fresh_ones(self):
            store, objects = self.document.store, list(everything(self.document.scene.roots))
            snapshot, fresh = (
                store.snapshot(),
                TreeIndex.of(store.data.nodes.parent[: store.data.nodes.count], store.data.children),
            )
            assert np.array_equal(snapshot.tree.order, fresh.order)
            assert np.array_equal(snapshot.tree.size, fresh.size)
            assert all(np.allclose(snapshot.transforms.matrix[row_of(each)[1]], each.world_matrix) for each in objects)

        @invariant()
        def the_window_mirrors_the_document(self):
            context.refresh()
            window.panels.widgets["draws"].refresh()
            window.panels.widgets["scene"].model.expanded[:] = True
            window.panels.widgets["scene"].model.refold()
            objects = list(everything(self.document.scene.roots))
            assert [
                window.panels.widgets["scene"].model.node(entry) for entry in window.panels.widgets["scene"].model.rows
            ] == [row_of(each)[1] for each in objects]
            assert not window.grab().isNull()

    run_state_machine_as_test(Machine, settings=settings(max_examples=20, stateful_step_count=20))
    assert testers
    assert not [each.message for each in qtlog.records if each.type != QtMsgType.QtDebugMsg and "FAIL" in each.message]
