"""The .okframe format: a saved one opens, and a damaged one is refused in one line."""

import json
import random
import zipfile

import numpy as np
import pytest
from support.command import okeditor
from support.web import SAVED_FRAME

from okeditor import LoadError, load_capture

with zipfile.ZipFile(SAVED_FRAME) as archive:
    RECORD, DATA = archive.read("record.json"), archive.read("data.bin")


def written(path, record, data=DATA):
    with zipfile.ZipFile(path / "frame.okframe", "w") as file:
        file.writestr("record.json", json.dumps(record))
        file.writestr("data.bin", data)
    return path / "frame.okframe"


def test_a_capture_of_version_1_opens_whole_and_survives_saving(tmp_path):
    load_capture(SAVED_FRAME).save(tmp_path / "again.okframe")
    capture = load_capture(tmp_path / "again.okframe")
    assert (capture.title, len(capture.draws), len(capture.hierarchy.objects)) == ("three.js r188", 13, 21)
    assert [(each.cause, each.pixels) for each in capture.check().findings] == [("priority", 448)]
    assert capture.check().self_check.unjudged_pixels == 0


def test_a_later_version_is_named(tmp_path):
    with pytest.raises(LoadError, match="version 2, and this okeditor reads version 1"):
        load_capture(written(tmp_path, {"version": 2}))


@pytest.mark.parametrize("length", [0, 10, 5000, -30])
def test_a_file_that_is_cut_short_is_refused(tmp_path, length):
    (tmp_path / "cut.okframe").write_bytes(SAVED_FRAME.read_bytes()[:length])
    with pytest.raises(LoadError, match=r"cut\.okframe: it is (damaged|empty)"):
        load_capture(tmp_path / "cut.okframe")


def test_a_record_past_the_limit_is_refused_before_it_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.okframe", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("record.json", bytes(129 << 20))
    with pytest.raises(LoadError, match="limit of 128 MB"):
        load_capture(tmp_path / "big.okframe")


def test_real_pixels_that_the_fragments_do_not_explain_give_no_all_clear(tmp_path):
    record, data = json.loads(RECORD), np.frombuffer(DATA, np.uint8).copy()
    offset, length = record["runs"][-1]["end"]
    data[offset : offset + length // 2] ^= 0x80
    report = load_capture(written(tmp_path, record, data.tobytes())).check(max_wrong=10)
    assert report.self_check.unjudged_pixels == 160 * 60
    assert report.not_judged
    assert not report.passed(10)


def test_names_from_a_page_stay_text(tmp_path):
    name = '");alert(1);//</script>\x1b[2J'
    record = json.loads(RECORD.replace(b'"front pane"', json.dumps(name).encode()))
    report = load_capture(file := written(tmp_path, record)).check()
    code = report.remedies(report.root_causes[0])[0].code
    assert json.loads(code.removeprefix("scene.getObjectByName(").removesuffix(").renderOrder = 2;")) == name
    for command in (["check", file, "--html", tmp_path / "report.html"], ["tree", file], ["order", file]):
        output = okeditor(*command).stdout
        assert "alert(1)" in output
        assert "\x1b" not in output
    assert "//</script>" not in (tmp_path / "report.html").read_text()


VALUES = [None, True, False, -1, 0, 1, 2, 3, 255, 0x203, 0x206, 4096, 2**31, 0.5, -1e38, "", "canvas", "float", [], {}]


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def test_a_damaged_record_works_or_is_refused_in_one_line(tmp_path):
    chance, outcomes = random.Random(1), set()
    for _ in range(150):
        record, data = json.loads(RECORD), bytearray(DATA)
        owner, key = chance.choice(list(places(record[chance.choice(["runs", "draws", "states", "scene"])])))
        owner[key] = chance.choice(VALUES)
        data[chance.randrange(len(data))] = 255
        try:
            capture = load_capture(written(tmp_path, record, data))
        except LoadError as error:
            assert "\n" not in str(error)
            outcomes.add("refused")
            continue
        report = capture.check()
        for cause in report.root_causes:
            report.remedies(cause)
        capture.picture("errors"), capture.picture(until=5), capture.thumbnail(0), capture.pixel(0, 0), capture.skipped
        outcomes.add("opened")
    assert outcomes == {"opened", "refused"}
