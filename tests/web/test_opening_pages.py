"""Which canvas and which moment is taken, what a page can reach, and what is said when there is no frame."""

import shutil

import pytest
from support.web import TESTS, captured, running, serving

from okeditor import CaptureError, capture_page
from okeditor.core.sources import without_secrets
from okeditor.core.web.browser import VARIABLE, find_browser
from okeditor.core.web.local_site import LocalSite

SCENE = '<script type="module" src="raw.js"></script>'


@pytest.fixture
def folder(tmp_path):
    (site := tmp_path / "my site").mkdir()
    for name in ("raw.html", "raw.js"):
        shutil.copy(TESTS / "web" / "pages" / name, site)
    return site


def page_with(folder, html, query="case=misordered"):
    (folder / "page.html").write_text(html)
    return f"{folder / 'page.html'}?{query}"


def frame_number(capture):
    return capture.pixel(160, 120).fragments[-1].color[0]


@pytest.mark.parametrize("frame", [1, 40])
def test_a_frame_is_chosen_by_its_number(browser, pages, frame):
    capture = captured(browser, f"{pages}/raw.html?case=counting", frame=frame)
    assert frame_number(capture) == capture.record.frame == frame


@pytest.mark.parametrize(("query", "last"), [("frames=1&atOnce", 1), ("frames=5", 5)])
def test_a_page_that_has_stopped_drawing_gives_its_last_frame(browser, pages, query, last):
    assert frame_number(captured(browser, f"{pages}/raw.html?case=counting&{query}")) == last


def test_a_script_runs_first_and_the_query_is_not_saved(browser, pages):
    script = "await new Promise((done) => setTimeout(done, 50)); query.set('case', 'misordered');"
    capture = captured(browser, f"{pages}/raw.html?case=ordered&token=secret#secret", script=script)
    assert capture.check().wrong_pixels == 9600
    assert capture.record.source == f"{pages}/raw.html"


def test_a_page_that_is_still_loading_gets_no_all_clear_unless_the_moment_is_chosen(browser, folder):
    page = page_with(folder, f"<body>{SCENE}<script>setInterval(() => fetch('raw.js'), 100)</script>", "case=ordered")
    with running(browser, page, timeout=2) as capturer:
        assert "still loading" in capturer.capture().check().not_judged[0]
    assert captured(browser, page, timeout=2, wait=0).check().passed()


@pytest.mark.parametrize(
    "late",
    [
        """const code = new Blob(["onmessage = () => setTimeout(postMessage, 2000, 1)"]);
        const worker = new Worker(URL.createObjectURL(code));
        worker.onmessage = arrive; worker.postMessage(1);""",
        "setTimeout(() => { for (const end = Date.now() + 1500; Date.now() < end; ); arrive(); }, 200);",
    ],
    ids=["worker", "busy"],
)
def test_a_scene_that_arrives_late_is_waited_for(browser, folder, late):
    script = f"const arrive = () => query.set('case', 'misordered'); {late}"
    page = page_with(folder, f'<body>{SCENE}<script type="module">{script}</script>', "case=ordered")
    assert captured(browser, page).check().wrong_pixels == 9600


@pytest.mark.parametrize(
    ("use", "doubt"), [("transferControlToOffscreen()", "in a worker"), ("getContext('webgl2')", "the larger canvas")]
)
def test_a_clean_canvas_gives_no_all_clear_for_another_that_cannot_be_captured(browser, folder, use, doubt):
    page = page_with(
        folder, f"<canvas id=c width=400 height=300></canvas><script>c.{use}</script>{SCENE}", "case=ordered"
    )
    assert doubt in captured(browser, page).check().not_judged[0]


def test_a_test_context_that_is_thrown_away_is_not_taken_for_the_app(browser, folder):
    script = """const gl = document.createElement("canvas").getContext("webgl");
        gl.drawArrays(0, 0, 0); setTimeout(() => gl.getExtension("WEBGL_lose_context").loseContext(), 100);
        setTimeout(() => import("./raw.js"), 1500);"""
    assert captured(browser, page_with(folder, f"<body><script>{script}</script>")).check().wrong_pixels == 9600


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("refused at http://u:p@ss@host:1/a%20b?token=x&y#z", "refused at http://host:1/a%20b"),
        ('fetch for "extra.glb?token=x" gave 404', 'fetch for "extra.glb" gave 404'),
        ("at /app#access_token=x (line 3)", "at /app (line 3)"),
        ("Is it there? No canvas #main", "Is it there? No canvas #main"),
    ],
)
def test_a_message_loses_the_secrets_of_its_addresses(text, clean):
    assert without_secrets(text) == clean


def test_a_page_s_error_is_saved_without_its_query(browser, folder):
    page = page_with(folder, f"<body>{SCENE}<script>throw new Error(location.href)</script>", "case=ordered&key=secret")
    (note,) = captured(browser, page).record.notes
    assert note.endswith(".localhost/page.html")


def test_a_canvas_is_chosen_by_selector_or_number_and_the_others_are_named(browser, pages):
    with running(browser, f"{pages}/raw.html?case=twoCanvases") as capturer:
        largest = capturer.capture().check()
        assert largest.wrong_pixels == 0
        assert any("#small (160x120)" in each for each in largest.limits)
        assert [capturer.capture(choice).check().wrong_pixels for choice in ("#small", 1)] == [2400, 2400]


def test_a_canvas_in_an_iframe_is_found_beside_iframes_that_cannot_answer(browser, folder):
    html = """<iframe sandbox src="raw.html"></iframe> <iframe src="raw.html?case=misordered"></iframe>
        <div style="height: 90000px"></div> <iframe loading="lazy" src="raw.html"></iframe>"""
    assert captured(browser, page_with(folder, html), timeout=10).check().wrong_pixels == 9600


def test_a_strict_content_security_policy_does_not_keep_the_probe_out(browser, folder):
    policy = """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'self'">"""
    page = page_with(folder, f"{policy}<body>{SCENE}", "case=ordered")
    assert captured(browser, page, script="query.set('case', 'misordered')").check().wrong_pixels == 9600


def test_a_local_page_reaches_only_the_plain_files_of_its_folder(browser, folder):
    (folder.parent / "secret.txt").write_text("secret")
    (folder / ".env").write_text("secret")
    (folder / "link.txt").symlink_to(folder.parent / "secret.txt")
    names = ["raw.js", "../secret.txt", "..%2fsecret.txt", "%2e%2e/secret.txt", ".env", "link.txt", "a%00b"]
    names.append(f"/.//{folder.parent}/secret.txt")
    with running(browser, f"{folder / 'raw.html'}?case=ordered") as capturer:
        ask = "(names) => Promise.all(names.map((name) => fetch(name).then((each) => each.status)))"
        assert capturer.session.page.evaluate(ask, names) == [200, *[404] * 7]
        assert "which its folder does not have" in capturer.capture().record.notes[0]


def test_a_page_of_another_origin_cannot_read_a_local_site(browser, folder):
    site, profile = LocalSite({"/": folder}), browser.new_profile((100, 100))
    site.serve_to(profile)
    with serving(folder) as origin:
        (page := profile.new_page()).goto(origin)
        ask = "(url) => fetch(url).then(() => 'read', () => 'refused')"
        assert page.evaluate(ask, f"{site.origin}/raw.js") == "refused"
    profile.close()


@pytest.mark.parametrize(
    ("html", "options", "message"),
    [
        ("<p>Words", {"timeout": 1}, "it does not use WebGL"),
        ("<canvas id=c></canvas><script>c.getContext('webgpu')</script>", {"timeout": 1}, "it draws with WebGPU"),
        ("<canvas id=c></canvas><script>c.transferControlToOffscreen()</script>", {"timeout": 1}, "in a worker"),
        ("<script>throw new Error('no model')</script>", {"timeout": 1}, "The page threw an error: no model"),
        ('<script src="gone.js"></script>', {"timeout": 1}, "made no WebGL context. The page asked for /gone.js"),
        ("<script>for (;;);</script>", {"timeout": 1}, "did not answer within 1 s"),
        ("case=nothing", {"timeout": 3}, "drew no frame"),
        ("case=lost", {}, "its WebGL context was lost"),
        ("case=ordered", {"canvas": "#other", "timeout": 3}, r"choose from #main \(320x240\)"),
        ("case=ordered&frames=3", {"frame": 9}, "stopped after frame 3"),
        ("case=ordered", {"script": "missing()"}, "the script failed: .*missing is not defined"),
    ],
)
def test_a_page_without_a_frame_gets_one_clear_message(browser, folder, html, options, message):
    page = f"{folder / 'raw.html'}?{html}" if html.startswith("case") else page_with(folder, html)
    with pytest.raises(CaptureError, match=message) as raised:
        captured(browser, page, **options)
    assert "\n" not in str(raised.value)


def test_a_page_that_its_server_lacks_is_refused(browser, pages):
    with pytest.raises(CaptureError, match="status 404"):
        captured(browser, f"{pages}/missing.html")


def test_a_missing_browser_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv(VARIABLE, str(tmp_path / "chrome"))
    with pytest.raises(CaptureError, match="which is no program"):
        find_browser()


def test_python_captures_in_a_thread_that_has_a_browser_of_its_own(browser, folder):
    assert capture_page(f"{folder / 'raw.html'}?case=misordered", size=(320, 240)).check().wrong_pixels == 9600
