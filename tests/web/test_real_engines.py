"""`check --real`: models in the real web engines, and where those engines come from."""

import io
import json
import tarfile
from contextlib import closing
from http.server import SimpleHTTPRequestHandler

import DracoPy
import numpy as np
import pytest
from engines.gltf_file import GltfFile
from support.command import okeditor
from support.files import CASES, FAULTS, model, triangle_gltf, write_json
from support.web import TESTS, serving

from okeditor import CaptureError, NotJudged, View, check_real, load, run_script
from okeditor.core.analysis.states import SceneState
from okeditor.core.real.packages import WEB_ENGINES, find_installation
from okeditor.core.real.served_model import ServedModel
from okeditor.core.web.viewer import Viewer

PROJECT = TESTS / "engines"
VIEW = View(eye=(0, 0, 10), size=(96, 96))
VIEW_OPTIONS = ("--eye", "0,0,10", "--target", "0,0,0", "--size", "96x96")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(tmp_path):
    """A folder with links to the engines, as pnpm makes them."""
    (tmp_path / "node_modules").mkdir()
    for name in ("three", "babylonjs", "babylonjs-loaders", "playcanvas", "filament"):
        (tmp_path / "node_modules" / name).symlink_to(PROJECT / "node_modules" / name)
    return tmp_path


def package_in(folder, name, version="1.0.0"):
    (package := folder / "node_modules" / name).mkdir(parents=True)
    write_json(package / "package.json", {"name": name, "version": version})
    return package


def served(document, engine="threejs"):
    return ServedModel(document, WEB_ENGINES[engine]).loaded_as(SceneState(document.scene.key))


def test_every_engine_shows_the_fault_of_a_scene_at_a_time_under_the_models_own_paths(project):
    gltf = GltfFile.read(CASES / "intersecting.gltf")
    moved, still = gltf.all("nodes")
    moved["name"] = still["name"] = "a pane.1"  # Engines change a name that repeats, or has a space or a dot.
    # At rest one pane is out of the picture, and the clip brings it back.
    keys = gltf.add_values(np.array([[20.0, 0, 0], [0, 0, 0]]))
    times = gltf.add_values(np.array([[0.0], [1.0]]))
    gltf.all("accessors")[times].update(min=[0], max=[1])
    moved["translation"] = [20, 0, 0]
    channel = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
    gltf.add("animations", {"samplers": [{"input": times, "output": keys}], "channels": [channel]})
    gltf.json["scenes"] = [{"nodes": [gltf.add("nodes", {"name": "other", "mesh": 0})]}]
    gltf.add("scenes", {"nodes": [gltf.add("nodes", {"name": "house", "children": [0, 1]})]})
    (project / "panes.glb").write_bytes(gltf.glb())

    options = (*VIEW_OPTIONS, "--up", "1,2,0", "--ortho", "7", "--scene", "1", "--time", "1", "--html", "report.html")
    done = okeditor("check", "panes.glb", "--real", "--engine", "all", "--json", *options)
    results = json.loads(done.stdout)["files"]
    assert (done.returncode, [each["engine"] for each in results]) == (1, list(WEB_ENGINES))
    for each in results:
        assert sorted(each["findings"][0]["paths"]) == ["/house/a pane.1[1]", "/house/a pane.1[2]"]
        assert each["wrong_pixels"] == pytest.approx(each["real"]["profile"]["wrong_pixels"], rel=0.02)
        assert (each["capture"]["rebuilt_percent"], each["real"]["cached"]) == (100, False)
        assert each["real"]["version"] == next(iter(WEB_ENGINES[each["engine"]].pinned.values()))
    assert f"PlayCanvas 2.24.3 in {project / 'node_modules'}" in (project / "report.html").read_text()
    assert 'getObjectByName("a_pane1' in results[0]["root_causes"][0]["remedies"][0]["code"]


def test_a_sweep_finds_a_fault_that_only_a_variant_has(monkeypatch):
    monkeypatch.setattr("okeditor.core.real.checking.MAX_VIEWS", 5)
    monkeypatch.setattr("okeditor.core.real.checking.WORST_VIEWS", 2)
    document = load(FAULTS / "fault-in-variant.gltf")
    document.scene.find("/g/far").set_engine_settings("threejs", renderOrder=1)
    report = check_real(document, "threejs", size=(264, 64), project=PROJECT)
    assert not report.passed()
    assert "variant 'glass'" in report.where
    assert (report.findings[0].cause, report.findings[0].paths) == ("priority", ["/g/near", "/g/far"])
    assert (report.frame.shape[:2], report.not_judged) == ((64, 264), [])
    assert len(report.samples) == 5 and min(each.share for each in report.samples) == 0


def test_glass_is_known_in_an_engine_that_the_probe_does_not_follow():
    report = check_real(load(FAULTS / "blend-behind-transmission.gltf"), "playcanvas", VIEW, project=PROJECT)
    assert [each.cause for each in report.findings] == ["transmission-hides"]
    assert report.findings[0].paths == report.profile.findings[0].paths


def test_an_obj_passes_and_a_baseline_without_real_does_not_serve(project):
    (project / "a.obj").write_text("o wall\nv 0 0 0\nv 2 0 0\nv 0 2 0\nf 1 2 3\n")
    options = ("check", "a.obj", "--engine", "threejs", *VIEW_OPTIONS)
    earlier = {"file": "a.obj", "view": {"engine": "threejs"}, "seen": []}
    done = okeditor(*options, "--real", "--baseline", write_json(project / "old.json", {"files": [earlier]}))
    assert (done.returncode, done.stderr) == (0, "")
    assert "No wrong pixels (captured from three.js 0.188.0 in " in done.stdout
    assert "converted to glTF" in done.stdout
    assert "does not have this file under this engine with --real" in done.stdout


def test_a_model_that_the_engine_refuses_is_not_judged(tmp_path):
    required = {"extensionsUsed": ["KHR_materials_velvet"], "extensionsRequired": ["KHR_materials_velvet"]}
    gltf = triangle_gltf(**required, materials=[{"extensions": {"KHR_materials_unlit": {}}}])
    gltf["extensionsUsed"].append("KHR_materials_unlit")
    gltf["meshes"][0]["primitives"][0]["material"] = 0
    document = load(write_json(tmp_path / "a.gltf", gltf))
    report = check_real(document, "threejs", VIEW, project=PROJECT)
    assert report.profile.passed() and not report.passed()
    assert "KHR_materials_velvet" in report.not_judged[0]


def test_a_view_in_which_the_engine_draws_nothing_is_not_judged():
    with pytest.raises(NotJudged, match="drew no pixel of the model"):
        check_real(load(CASES / "two-roots.gltf"), "threejs", View((0, 0, 10), (0, 0, 20)), project=PROJECT)


def test_a_fault_that_the_capture_cannot_show_is_not_passed(project):
    options = ("--camera", "shot", "--engine", "threejs", "--size", "320x240", "--real")
    done = okeditor("check", FAULTS / "depth-range-too-wide.gltf", *options)
    assert done.returncode == 2
    assert "finds depth-precision in /over and /under" in done.stderr


@pytest.mark.parametrize(("name", "causes"), [("transmission", ["transmission-hides"]), ("blend", [])])
def test_the_glass_of_babylon_hides_glass_and_shows_what_is_blended(name, causes):
    report = check_real(load(FAULTS / f"{name}-behind-transmission.gltf"), "babylon", VIEW, project=PROJECT)
    assert ([each.cause for each in report.findings], report.not_judged) == (causes, [])
    assert report.wrong_pixels == pytest.approx(report.profile.wrong_pixels, rel=0.05)


def test_the_page_reaches_only_its_own_files(browser, tmp_path):
    package, asked = package_in(tmp_path, "three"), []
    (tmp_path / "secret.txt").write_text("secret")
    (package / "link.txt").symlink_to(tmp_path / "secret.txt")
    (package / "try.js").write_text(
        "export const get = (urls) => Promise.all(urls.map((url) => fetch(url).then((got) => got.status, () => 0)));"
        "export const leave = (url) => void open(url);"
    )

    class Counting(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    with serving(tmp_path, Counting) as origin, closing(Viewer(browser, {"three": package}, timeout=20)) as viewer:
        viewer.open()
        urls = ["/packages/three/package.json", "/packages/three/link.txt", "/secret.txt", f"{origin}/secret.txt"]
        assert viewer.call(list[int], "get", urls, module="/packages/three/try.js") == [200, 404, 404, 0]
        viewer.call(object, "leave", f"{origin}/away", module="/packages/three/try.js")
        viewer.open()
        with pytest.raises(CaptureError, match="Failed to fetch"):
            viewer.start("/threejs.js")
    assert asked == []


def test_draco_is_decoded_with_its_triangles_in_the_decoders_order(tmp_path):
    points = np.random.default_rng(0).random((12, 3), np.float32)
    data, gltf = DracoPy.encode(points, np.arange(12).reshape(4, 3)), GltfFile(triangle_gltf())
    gltf.json["accessors"] = [
        {"componentType": 5126, "count": 12, "type": "VEC3", "min": [0, 0, 0], "max": [1, 1, 1]},
        {"componentType": 5123, "count": 12, "type": "SCALAR"},
    ]
    draco = {"bufferView": gltf._add_view(data), "attributes": {"POSITION": 0}}
    gltf.primitives[0]["extensions"] = {"KHR_draco_mesh_compression": draco}
    (tmp_path / "a.glb").write_bytes(gltf.glb())

    glb, decoded = served(load(tmp_path / "a.glb")).glb, DracoPy.decode(data)
    plain = GltfFile.from_glb(glb)
    corners = plain.values(plain.primitives[0]["attributes"]["POSITION"])[plain.values(plain.primitives[0]["indices"])]
    assert b"draco" not in glb
    assert np.array_equal(corners.reshape(4, 3, 3), decoded.points[decoded.faces])
    assert b"draco" in served(load(tmp_path / "a.glb"), "filament").glb


def test_meshopt_is_decoded(tmp_path):
    document = load(model("CesiumMilkTruck-meshopt"))
    (tmp_path / "a.glb").write_bytes(glb := served(document).glb)
    before, after = document.scene.queue(), load(tmp_path / "a.glb").scene.queue()
    assert b"meshopt_compression" not in glb
    assert len(before) == len(after) > 0
    assert all(np.array_equal(before.mesh(row).positions, after.mesh(row).positions) for row in range(len(before)))


def test_what_cannot_be_run_is_refused_with_the_reason(tmp_path):
    write_json(tmp_path / "a.gltf", triangle_gltf())
    for arguments, words in (
        (("a.gltf", "--engine", "threejs,godot"), "'godot' is no web engine"),
        (("a.gltf",), "'okinawa' is no web engine"),
        (("a.html", "--engine", "threejs"), "--real is for models"),
        (("a.gltf", "--engine", "playcanvas"), "okeditor install-engines --engine playcanvas"),
    ):
        done = okeditor("check", *arguments, "--real")
        assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    with pytest.raises(NotJudged, match="cannot hold Python code"):
        check_real(run_script(TESTS.parent / "examples" / "hooks.py"), "threejs", project=PROJECT)


def test_the_nearest_engine_wins_and_one_without_its_loader_is_an_error(tmp_path):
    engine, app = WEB_ENGINES["babylon"], tmp_path / "apps" / "shop"
    for name in engine.pinned:
        package_in(tmp_path, name, "7.0.0")
    assert find_installation(engine, [app / "assets"]).version == "7.0.0"
    package_in(app, "@babylonjs/core", "8.0.0")
    loaders = package_in(tmp_path / "apps", "@babylonjs/loaders")
    found = find_installation(engine, [app / "assets"])
    assert (found.version, found.packages["@babylonjs/loaders"]) == ("8.0.0", loaders)
    package_in(app, "three")
    with pytest.raises(CaptureError, match="has three, but not @pixiv/three-vrm"):
        find_installation(WEB_ENGINES["threejs"], [app], for_vrm=True)


def test_the_cache_is_filled_from_the_users_registry_and_runs_no_script(tmp_path):
    version, registry = WEB_ENGINES["filament"].pinned["filament"], tmp_path / "registry"
    manifest = {"name": "filament", "version": version, "scripts": {"install": f"touch {tmp_path / 'ran'}"}}
    registry.mkdir()
    with tarfile.open(registry / "package.tgz", "w:gz") as archive:
        (entry := tarfile.TarInfo("package/package.json")).size = len(text := json.dumps(manifest).encode())
        archive.addfile(entry, io.BytesIO(text))
    with serving(registry) as origin:
        npm = {"npm_config_registry": origin, "npm_config_cache": str(tmp_path / "npm"), "npm_config_noproxy": "*"}
        failed = okeditor("install-engines", "--engine", "filament", **npm)
        assert (failed.returncode, "npm could not install Filament" in failed.stderr) == (2, True)
        listed = manifest | {"dist": {"tarball": f"{origin}/package.tgz"}}
        write_json(registry / "filament", {"name": "filament", "versions": {version: listed}})
        assert okeditor("install-engines", "--engine", "filament", **npm).returncode == 0
    found = find_installation(WEB_ENGINES["filament"], [tmp_path])
    assert (found.version, found.origin, (tmp_path / "ran").exists()) == (version, "okeditor's cache", False)


def test_the_cache_gets_the_versions_that_the_tests_run():
    pinned = {name: version for each in WEB_ENGINES.values() for name, version in each.pinned.items()}
    assert json.loads((PROJECT / "package.json").read_text())["dependencies"] == pinned
