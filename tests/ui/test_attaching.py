"""The capture window with a real browser beside it. The pages that draw only on demand keep these tests quick."""

import numpy as np
from PySide6.QtWidgets import QApplication, QMessageBox
from support.web import pages  # noqa: F401

from okeditor import load_capture
from okeditor.core.web import live
from okeditor.core.web.browser import VARIABLE

CODE = 'scene.getObjectByName("front pane").renderOrder = 2;'
Button = QMessageBox.StandardButton


def in_page(viewer, act):
    """Does with Playwright's page what the user or the app would."""

    def command(attached):
        act(attached.session.page)

    viewer.page.submit(command)


def go_to(viewer, url):
    old = viewer.page.state.load
    in_page(viewer, lambda page: page.goto(url))
    viewer.wait(lambda: viewer.page.state.load != old)


def says(viewer, topic, text):
    viewer.wait(lambda: topic in viewer.workspace.banners.shown and text in viewer.banner(topic))
    return viewer.workspace.banners.shown[topic]


def test_from_a_url_to_the_line_that_mends_it_and_no_capture_is_lost(viewer, pages, tmp_path):  # noqa: F811
    def fill_in(dialog):
        dialog.page.setText("town.glb")
        assert not dialog.attach.isEnabled()
        dialog.page.setText(f"{pages}/threejs.html?fault=renderOrder&onDemand")
        dialog.attach.click()

    viewer.answer(fill_in)
    viewer.keys("Ctrl+Shift+A")
    viewer.wait(lambda: "front pane" in viewer.rows(viewer.tree))
    first = viewer.new_capture(lambda: in_page(viewer, lambda page: page.keyboard.press("F9")))
    wrong = first.wrong_pixels
    assert wrong > 1000

    viewer.activate()
    viewer.press("F3")
    mended = viewer.new_capture(lambda: viewer.keys("F4"))
    assert viewer.banner("effect") == f"Draw 'back pane' before 'front pane': {wrong:,} wrong pixels before, 0 after."
    assert np.abs(mended.verdict.frame.astype(int) - first.verdict.exact).max() <= 3
    viewer.keys("Ctrl+Shift+C")
    assert QApplication.clipboard().text() == CODE
    assert viewer.new_capture(lambda: viewer.keys("Ctrl+Z")).wrong_pixels == wrong

    viewer.click_row("back pane")
    assert viewer.new_capture(lambda: viewer.keys("H")).wrong_pixels == 0
    assert viewer.banner("effect") == f"Hide 'back pane': {wrong:,} wrong pixels before, 0 after."
    assert viewer.panels["inspector"].details.text() == "Visible is false."
    assert viewer.window.status.hidden.text() == "1 hidden: show all"
    viewer.new_capture(viewer.window.status.hidden.click)
    field = viewer.panels["inspector"].settings.fields["renderOrder"]
    field.setFocus()
    viewer.keys("Ctrl+A", "X", "Return")
    assert viewer.banner("edit") == "'x' is not a finite number, or arithmetic such as 1/100."
    in_page(viewer, lambda page: page.evaluate("void (scene.position.z -= 0.1)"))  # The same as a step backwards.
    assert viewer.new_capture(lambda: viewer.keys("Ctrl+A", "0", "Return")).wrong_pixels == 0
    assert "0 wrong pixels now. The camera or the scene has moved" in viewer.banner("effect")
    steps = ["Hide 'back pane'", "Show all", "Set renderOrder of 'back pane' to 0"]
    assert viewer.rows(viewer.panels["history"].view)[1:] == steps

    in_page(viewer, lambda page: page.evaluate("void (scene.getObjectByName('back pane').name = 'renamed')"))
    viewer.wait(lambda: "renamed" in viewer.rows(viewer.tree))
    assert viewer.selected == ["/Scene/windows/renamed"]
    viewer.panels["scene"].live.click()
    assert viewer.selected == ["/Scene/windows/back pane"]

    in_page(viewer, lambda page: page.reload())
    says(viewer, "reload", "took back your changes").buttons["Copy the code"].click()
    assert QApplication.clipboard().text().endswith('("back pane").renderOrder = 0;')
    assert "Capture it again" in viewer.window.registry.qactions["view.hide"].toolTip()
    in_page(viewer, lambda page: page.close())
    says(viewer, "page", "The browser was closed")
    assert viewer.rows(viewer.panels["captures"], 3) == [f"{wrong:,}", "0", f"{wrong:,}", "0", f"{wrong:,}", "0"]

    viewer.answer(lambda box: box.button(Button.Cancel).click())
    assert not viewer.window.close()
    (tmp_path / "threejs-1.okframe").write_text("older")
    viewer.answer(lambda box: [viewer.name_file(tmp_path), box.button(Button.Save).click()])
    viewer.window.close()
    viewer.wait(lambda: not viewer.window.isVisible())
    assert len(list(tmp_path.glob("*.okframe"))) == 7
    assert (tmp_path / "threejs-1.okframe").read_text() == "older"
    assert load_capture(tmp_path / "threejs-1-2.okframe").check().wrong_pixels == wrong


def test_each_page_that_cannot_be_captured_gets_one_message(viewer, pages, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr(live, "FAILED_SECONDS", 0.3)
    monkeypatch.setattr(live, "STILL_SECONDS", 0.6)
    (tmp_path / "text.html").write_text("<p>No canvas")
    (tmp_path / "gpu.html").write_text("<script>document.createElement('canvas').getContext('webgpu')</script>")
    with monkeypatch.context() as patch:
        patch.setenv(VARIABLE, "no-such-browser")
        viewer.window.attach(str(tmp_path / "text.html"))
        again = says(viewer, "page", "'no-such-browser', which is no program").buttons["Try again"]
    again.click()
    says(viewer, "page", "The page cannot be captured: it does not use WebGL.")
    in_page(viewer, lambda page: page.goto(page.url.replace("text.html", "gpu.html")))
    says(viewer, "page", "it draws with WebGPU")
    for case, message in (("nothing", "drew no frame"), ("lost", "context was lost")):
        in_page(viewer, lambda page, case=case: page.goto(f"{pages}/raw.html?case={case}"))
        says(viewer, "page", message)
    viewer.workspace.banners.dismiss("page")
    viewer.page.capture()
    says(viewer, "page", "context was lost")
    assert list(viewer.workspace.banners.shown) == ["page"]

    go_to(viewer, f"{pages}/raw.html?case=offscreen")
    in_page(viewer, lambda page: page.evaluate("held = []; requestAnimationFrame = (call) => held.push(call); 0"))
    in_page(viewer, lambda page: page.wait_for_function("held.length", polling=20))
    viewer.page.capture()
    says(viewer, "page", "Make it draw")
    entry = viewer.new_capture(
        lambda: in_page(viewer, lambda page: page.evaluate("held.splice(0).forEach((call) => call())"))
    )
    assert not viewer.workspace.banners.shown

    # Without a known engine the tree has the draws, and the fault lies in a target that is not the canvas.
    assert viewer.rows(viewer.tree)[:3] == ["offscreen", "opaque", "program 1"]
    assert "only those of Okinawa, three.js and Babylon.js" in viewer.window.registry.qactions["view.hide"].toolTip()
    assert viewer.rows(viewer.panels["findings"].view) == ["draw-order"]
    viewer.context.set_display(until=len(entry.capture.draws) - 1)
    viewer.rest()
    assert viewer.workspace.picture.shown.target == "canvas"
    viewer.window.targets.textActivated.emit("canvas")
    viewer.rest()
    assert viewer.panels["findings"].view.empty_text == "No wrong pixels."
    assert viewer.window.status.wrong.text().endswith("1 root cause (offscreen)")

    go_to(viewer, f"{pages}/raw.html?case=deep")
    viewer.new_capture(viewer.page.capture)
    assert viewer.window.status.wrong.text() == "Not judged: see Findings"
    assert "768 pixels are not judged, and 1 draw is not understood" in viewer.panels["findings"].self_check.text()
    assert "more layers" in viewer.panels["draws"].model.problems[1]
    viewer.answer(lambda box: box.button(Button.Discard).click())
    assert viewer.window.close()
