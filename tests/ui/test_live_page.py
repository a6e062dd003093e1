"""LivePage by itself, with no window."""

import pytest
from support.web import SIZE, pages  # noqa: F401

from okeditor import CaptureError
from okeditor.core.capture.changes import Change, hide_or_show
from okeditor.core.web.live import LivePage

ALPHA_INDEX = "scene.getMeshByName('back pane').alphaIndex"


def test_changes_are_made_undone_and_redone_until_the_page_is_loaded_again(pages):  # noqa: F811
    with LivePage(f"{pages}/babylon.html?fault=alphaIndex", size=SIZE, visible=False) as live:
        page = live.session.page
        page.wait_for_function("window.scene?.isReady()")
        first = live.capture()
        report, tree, given = first.check(), live.hierarchy(), page.evaluate(ALPHA_INDEX)
        assert report.wrong_pixels
        assert live.hierarchy(tree) is tree
        remedy = report.remedies(report.root_causes[0])[0]
        live.apply(first.hierarchy, remedy.changes, remedy.title)
        mended, changed = live.capture(), page.evaluate(ALPHA_INDEX)
        assert mended.check().wrong_pixels == 0
        assert mended.record.notes == (f"It has these changes: {live.code}",)
        assert live.hierarchy(tree) is not tree

        live.undo()
        assert page.evaluate(ALPHA_INDEX) == given != changed
        with pytest.raises(CaptureError, match="nothing to undo"):
            live.undo()
        page.evaluate(remedy.code)
        assert page.evaluate(ALPHA_INDEX) == changed
        page.evaluate(f"{ALPHA_INDEX} = Number.MAX_VALUE")
        live.redo()
        assert page.evaluate(ALPHA_INDEX) == changed

        # In Babylon.js a group cannot be hidden, so its meshes are. A step with one bad change makes none.
        group = tree.keys[tree.paths.find("/Scene/windows")]
        title, changes = hide_or_show(tree, [group])
        with pytest.raises(CaptureError, match="no longer in the page"):
            live.apply(tree, [*changes, Change(10**6, "isVisible", False, "")])
        assert hide_or_show(live.hierarchy(), [group]).title == "Hide 'windows'"
        live.apply(tree, changes, title)
        assert page.evaluate("['front', 'back'].map(it => scene.getMeshByName(it + ' pane').isVisible)") == [False] * 2
        assert hide_or_show(live.hierarchy(), [group]).title == "Show 'windows'"

        page.goto(f"{pages}/raw.html?case=nothing")
        live.poll()
        assert live.steps == []
        with pytest.raises(CaptureError, match="before the page was loaded again"):
            live.apply(first.hierarchy, remedy.changes)
        page.close()
        assert live.is_closed
        with pytest.raises(CaptureError, match="closed"):
            live.capture()


def test_a_capture_waits_for_a_page_that_starts_late(pages):  # noqa: F811
    with LivePage(f"{pages}/raw.html?case=nothing", size=SIZE, visible=False) as live:
        while not live.problem:
            live.poll()
            live.pause(0.1)
        live.session.page.evaluate("void setTimeout(() => location.search = 'case=misordered', 500)")
        assert live.capture().check().wrong_pixels > 0
