import unicodedata

import numpy as np
import pytest
from PIL import Image
from support.downloads import png
from support.files import CASES
from support.scenes import everything

from okeditor import LoadError, SaveError, load
from okeditor.core.formats.obj import statements

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
QUAD_OBJ = "mtllib a.mtl\no größe\n" + TRIANGLE + "v 1.5 1.5 0\nvt 0 0\nusemtl rot é\nf 1/1 2/1 4/1 3/1\n"
QUAD_MTL = "newmtl rot é\nKd 1 0.5 0\nd 0.5\n"


def obj(tmp_path, text, mtl=None):
    if mtl is not None:
        (tmp_path / "a.mtl").write_text(mtl)
    (tmp_path / "a.obj").write_text(text)
    return load(tmp_path / "a.obj")


def area(mesh):
    a, b, c = mesh.positions[mesh.indices.reshape(-1, 3).T]
    return np.cross(b - a, c - a)[:, 2] / 2


def only_range(document):
    [root] = document.scene.roots
    [found] = root.ranges
    return found


def material_of(tmp_path, lines):
    document = obj(tmp_path, f"mtllib a.mtl\nusemtl m\n{TRIANGLE}f 1 2 3", f"newmtl m\n{lines}")
    return only_range(document).material, document.notices


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("latin-1"),
        lambda text: text.replace(" ", "\t").encode(),
        lambda text: text.replace(".5", ",5").encode(),
        lambda text: text.replace("\n", "  # a note\n").replace(" 2/1", " \\\n2/1").encode(),
    ],
)
def test_an_obj_saved_another_way_is_the_same_scene(tmp_path, save):
    (tmp_path / "a.mtl").write_bytes(save(QUAD_MTL))
    (tmp_path / "A.OBJ").write_bytes(save(QUAD_OBJ))
    document = load(tmp_path / "A.OBJ")
    [(mesh, material)] = document.scene.find("/größe").ranges
    assert not document.notices
    assert area(mesh).sum() == 1.5
    assert material.name == "rot é"
    assert material.color == pytest.approx((1, 0.214, 0, 0.5), abs=1e-3)


def test_an_mtl_with_only_a_byte_order_mark_logs_nothing(tmp_path, caplog):
    document = obj(tmp_path, f"mtllib a.mtl\n{TRIANGLE}f 1 2 3", "\ufeff")
    assert document.notices == ["'a.mtl' defines no material."]
    assert not caplog.records


def test_utf_8_is_never_taken_for_another_encoding(tmp_path):
    assert obj(tmp_path, f"o ℃℃👩✅\n{TRIANGLE}f 1 2 3").scene.roots[0].name == "℃℃👩✅"


def test_lines_and_materials_that_mean_nothing_get_a_notice(tmp_path):
    document = obj(tmp_path, f"mtllib a.mtl\nusemtl m\0\n{TRIANGLE}face 1 2 3\nf 1 2 3", "")
    assert document.notices == [
        "'a.mtl' defines no material.",
        "Skipped 1 line not understood, from line 6: 'face 1 2 3'.",
        "The material 'm' is shown in grey: no MTL file defines it.",
    ]


def test_obj_objects_groups_and_materials_become_nodes_and_ranges(tmp_path):
    faces = "o house\ng wall\nusemtl a\nf -3 -2 -1\nusemtl b\nf 1 2 3\ng roof\nf 1 2 3\no car\nl 1 2 3\n"
    scene = obj(tmp_path, TRIANGLE + faces).scene
    assert [(d.path, d.range) for root in scene.roots for d in root.draw()] == [
        ("/house/wall", 0), ("/house/wall", 1), ("/house/roof", 0), ("/car", 0),
    ]  # fmt: skip


@pytest.mark.parametrize("corners", ["1 2 3 4 5 6", "3 4 5 6 1 2", "6 5 4 3 2 1", "5 6 1 2 3 4"])
def test_a_concave_polygon_keeps_its_shape_and_winding(tmp_path, corners):
    ell = "".join(f"v {x} {y} 0\n" for x, y in ((0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)))
    areas = area(obj(tmp_path, f"{ell}f {corners}").scene.roots[0].ranges[0].mesh) * (-1 if corners[0] == "6" else 1)
    assert areas.min() >= 0
    assert areas.sum() == 5


def test_mtl_prefers_d_and_finds_textures_named_on_another_machine(tmp_path):
    (tmp_path / "maps").mkdir()
    Image.new("RGB", (2, 2), "red").save(tmp_path / "maps" / "old wood.png")
    Image.new("L", (2, 2), 100).save(tmp_path / "holes.png")
    mtl = (
        "newmtl Material #25\nTr 0.9\nd 0.75\nmap_Kd -s 2 2 1 -clamp on C:\\Art\\Maps\\Old Wood.PNG\nmap_d holes.png\n"
    )
    document = obj(tmp_path, f"mtllib a.mtl\nusemtl Material #25\n{TRIANGLE}f 1 2 3", mtl)
    material = document.scene.roots[0].ranges[0].material
    assert not document.notices
    assert (material.name, material.color[3]) == ("Material #25", 0.75)
    assert tuple(material.texture.image.pixels[0, 0]) == (255, 0, 0, 100)
    assert material.texture.wrap[0] == "clamp"


def test_a_missing_mtl_gives_grey_and_a_notice(tmp_path):
    document = obj(tmp_path, f"mtllib gone.mtl\nusemtl m\n{TRIANGLE}f 1 2 3")
    assert document.notices == ["The materials of 'gone.mtl' are shown in grey: it was not found."]


def random_obj(rng):
    """Its text, and by a plain reading of that, the corners of every triangle of each group and material."""
    lines, data, expected, owner = [], {"v": [], "vt": [], "vn": []}, {}, ["a", "default"]
    for step in range(400):
        kind = list(data)[step % 3] if step < 9 else rng.choice([*data, "f", "f", "f", "g", "usemtl", "#"])
        if kind in data:
            data[kind].append(rng.integers(-99, 99, 2 if kind == "vt" else 3) / 4)
            words = [rng.choice(["%g", "%.6f", "%+e"]) % value for value in data[kind][-1]]
        elif kind == "f":
            words, form = [], rng.choice(["{0}", "{0}/{1}", "{0}//{2}", "{0}/{1}/{2}", "{0}/{1}/", "{0}//"])
            for _ in range(3):
                at = [int(rng.integers(len(each))) for each in data.values()]
                written = [
                    i - len(each) if rng.random() < 0.3 else i + 1 for i, each in zip(at, data.values(), strict=True)
                ]
                words.append(form.format(*written))
                v, vt, vn = (each[i] for i, each in zip(at, data.values(), strict=True))
                uv = (vt[0], 1 - vt[1]) if "{1}" in form else (0, 0)
                expected.setdefault(tuple(owner), []).append([*v, *uv, *(vn if "{2}" in form else (0, 0, 0))])
        else:
            words = [rng.choice(["x", "y", "z z"])]
            if kind != "#":
                owner[kind == "usemtl"] = words[0]
        blank = rng.choice([" ", "\t", "  ", " \\\n  "]) if kind != "#" else " "
        lines.append(rng.choice(["", " ", "\t"]) + blank.join([kind, *words]) + rng.choice(["", " ", " # so"]))
    return "\n".join(lines), expected


@pytest.mark.parametrize("seed", range(6))
def test_bulk_parsing_agrees_with_a_plain_reading(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(statements, "CHUNK_BYTES", 8**seed)
    text, expected = random_obj(np.random.default_rng(seed))
    found = {}
    for root in obj(tmp_path, text).scene.roots:
        for mesh, material in root.ranges:
            blank = np.zeros_like(mesh.positions)
            columns = [mesh.positions, mesh.attributes.get("uvs", blank[:, :2]), mesh.attributes.get("normals", blank)]
            found[root.name, material.name] = np.hstack(columns)[mesh.indices].tolist()
    assert found == expected


def test_a_vertex_is_shared_by_the_corners_that_agree(tmp_path):
    mesh = only_range(obj(tmp_path, f"{TRIANGLE}vt 0 0\nvt 1 1\nf 1/1 2/1 3/1\nf 1/2 3/1 2/1\nf 1/2 2/1 3/1")).mesh
    assert len(mesh.positions) == 4
    assert len(mesh.indices) == 9


def test_two_objects_of_one_name_stay_two_and_a_group_is_continued(tmp_path):
    scene = obj(tmp_path, TRIANGLE + "g a\nf 1 2 3\ng b\nf 1 2 3\ng a\nf 1 2 3\n" + "o c\nf 1 2 3\n" * 2).scene
    assert [(each.name, len(each.ranges[0].mesh.indices)) for each in everything(scene.roots)] == [
        ("a", 6), ("b", 3), ("c", 3), ("c", 3),
    ]  # fmt: skip


@pytest.mark.parametrize("seed", range(4))
def test_concave_polygons_in_any_plane_cover_their_own_area_once(tmp_path, seed):
    rng, text, expected = np.random.default_rng(seed), "", []
    for at in range(60):
        count = int(rng.integers(4, 10))
        angles = (np.arange(count) + rng.random(count) * 0.9) * 2 * np.pi / count
        axes = np.linalg.qr(rng.normal(size=(3, 3)))[0][:2] * rng.choice([-1, 1], (2, 1))
        ring = (np.c_[np.cos(angles), np.sin(angles)] * rng.choice([0.1, 1], (count, 1))) @ axes
        expected.append(np.cross(ring, np.roll(ring, -1, 0)).sum(0))
        text += f"o {at}\n" + "".join(f"v {x} {y} {z}\n" for x, y, z in ring)
        text += f"f {' '.join(map(str, range(-count, 0)))}\n"
    for root, whole in zip(obj(tmp_path, text).scene.roots, expected, strict=True):
        mesh = root.ranges[0].mesh
        a, b, c = mesh.positions[mesh.indices.reshape(-1, 3).T]
        pieces = np.cross(b - a, c - a)
        assert (pieces @ whole > -1e-6).all()
        assert np.allclose(pieces.sum(0), whole, atol=1e-5)


def test_lines_points_and_a_bare_point_cloud(tmp_path):
    lines, points = (
        mesh for mesh, _ in obj(tmp_path, f"{TRIANGLE}vt 0 0\nl 1/1 2/1 3/1\np 3 -3").scene.roots[0].ranges
    )
    assert lines.topology == 2
    assert lines.positions[lines.indices, :2].tolist() == [[0, 0], [1, 0], [1, 0], [0, 1]]
    assert points.topology == 1
    assert points.positions[points.indices, :2].tolist() == [[0, 1], [0, 0]]
    cloud = only_range(obj(tmp_path, TRIANGLE)).mesh
    assert (cloud.topology, len(cloud.indices)) == (1, 3)


@pytest.mark.parametrize(
    "text",
    [
        "v 0 0 0 1 0.502 0\nv 1 0 0 1 1 1\nv 0 1 0\n",
        "v 0 0 0 255 128 0\nv 1 0 0 255 255 255\nv 0 1 0 1.0\n",
        TRIANGLE + "#MRGB ffff8000ffffffff\n#MRGB ffffffff\n",
    ],
)
def test_vertex_colours_are_srgb_and_no_grey_darkens_them(tmp_path, text):
    mesh, material = only_range(obj(tmp_path, text + "f 1 2 3"))
    assert np.allclose(mesh.colors[mesh.indices], [(1, 0.216, 0, 1), (1, 1, 1, 1), (1, 1, 1, 1)], atol=1e-3)
    assert material.color == (1, 1, 1, 1)


@pytest.mark.parametrize(("second", "normal"), [("1", (0.7071, 0, 0.7071)), ("2", (1, 0, 0)), ("off", (0, 0, 0))])
def test_faces_share_normals_within_a_smoothing_group(tmp_path, second, normal):
    mesh = only_range(obj(tmp_path, f"{TRIANGLE}v 0 0 1\ns 1\nf 1 2 3\ns {second}\nf 1 3 4")).mesh
    assert np.allclose(mesh.normals[mesh.indices[[1, 3]]], [(0, 0, 1), normal], atol=1e-4)


@pytest.mark.parametrize("nan", ["nan", "-nan(ind)", "-1.#IND00", "1.#QNAN0", "inf"])
def test_a_normal_that_is_no_number_is_shaded_flat_and_such_a_position_is_refused(tmp_path, nan):
    assert not only_range(obj(tmp_path, f"{TRIANGLE}vn {nan} {nan} {nan}\nf 1//1 2//1 3//1")).mesh.normals.any()
    with pytest.raises(LoadError, match=r"line 4: .* finite"):
        obj(tmp_path, f"{TRIANGLE}v 0 0 {nan}\nf 1 2 3")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *((f"f 1 2 {word}", f"'{word}' is not a corner") for word in ("x", "3.5", "/3", "3/1/1/1", "1-2")),
        ("f 0 1 2", "there is no vertex 0"),
        ("f 1 2 -4", "there is no vertex -4"),
        ("f 1 2 99999999999999999999999", "there is no vertex"),
        ("f 1/2 2/1 3/1", "there is no UV 2"),
        ("f 1 2", "'f 1 2' needs at least 3 corners"),
        ("v 1,2,3", "'v 1,2,3' should be numbers"),
    ],
)
def test_a_bad_statement_is_named_by_its_line(tmp_path, line, message):
    with pytest.raises(LoadError, match=f"a.obj: line 7: {message}"):
        obj(tmp_path, f"{TRIANGLE}vt 0 0\nf 1 2 \\\n3\n{line}")


def test_a_face_without_area_in_the_middle_is_skipped(tmp_path):
    document = obj(tmp_path, f"{TRIANGLE}f 1 2\nf 1 2 3\n")
    assert document.notices == ["Skipped 1 line with too few corners, from line 4: 'f 1 2'."]
    assert area(only_range(document).mesh).tolist() == [0.5]


@pytest.mark.parametrize(
    ("used", "defined"),
    [
        ("Material #25_b", "Material #25_b"),
        ("Colour #ff0000", "Colour #ff0000"),
        ("roof #the red one", "roof"),
        ("Red_Roof", "red roof"),
        ('"red roof"', "red  roof # tiles"),
    ],
)
def test_a_material_is_found_by_its_name_as_people_write_it(tmp_path, used, defined):
    mtl = f"newmtl Material #26\nnewmtl {defined}\nKd 1 0 0\nnewmtl Colour #00ff00\nnewmtl Material #27_c\n"
    document = obj(tmp_path, f"mtllib a.mtl\nusemtl {used}\n{TRIANGLE}f 1 2 3", mtl)
    assert only_range(document).material.color == (1, 0, 0, 1)
    assert not document.notices


@pytest.mark.parametrize(
    "names", ["my lib.mtl", '"My Lib.MTL"', "b.mtl my lib.mtl", "my%20lib.mtl", "D:\\work\\my lib.mtl #old"]
)
def test_a_library_is_found_by_its_name_as_people_write_it(tmp_path, names):
    (tmp_path / "b.mtl").write_text("newmtl other")
    (tmp_path / "my lib.mtl").write_text("newmtl m\nd 0.5")
    document = obj(tmp_path, f"usemtl m\n{TRIANGLE}f 1 2 3\nmtllib {names}")
    assert only_range(document).material.color[3] == 0.5
    assert not document.notices


def test_an_mtl_renamed_with_its_obj_is_used(tmp_path):
    document = obj(tmp_path, f"mtllib old.mtl\nusemtl m\n{TRIANGLE}f 1 2 3", "newmtl m\nd 0.5")
    assert only_range(document).material.color[3] == 0.5
    assert document.notices == ["'a.mtl' is used in place of 'old.mtl'."]


@pytest.mark.parametrize(
    ("lines", "color"),
    [
        ("Kd 1\nTr 0.25", (1, 1, 1, 0.75)),
        ("KD 1, 0, 1\nd -halo 0.5\nTr 0.9", (1, 0, 1, 0.5)),
        ("Kd 255 0 255\nd 7", (1, 0, 1, 1)),
        ("Kd 1 0 0#red", (1, 0, 0, 1)),
    ],
)
def test_colours_and_alpha(tmp_path, lines, color):
    material, notices = material_of(tmp_path, lines)
    assert material.color == pytest.approx(color)
    assert not notices
    assert material.alpha_mode == ("blend" if color[3] < 1 else "opaque")


def test_a_bad_number_in_an_mtl_costs_only_its_line(tmp_path):
    material, notices = material_of(tmp_path, "Ns 1.#INF00\nd 0.5")
    assert material.color[3] == 0.5
    assert notices == ["Skipped line 2 of a.mtl: it should have finite numbers."]


@pytest.mark.parametrize(
    "name",
    [
        "textures/bois é.png",
        ".\\TEXTURES\\Bois É.PNG",
        "/Users/ann/model/textures/bois é.png",
        "\\\\server\\share\\bois é.png",
        "bois é.png",
        unicodedata.normalize("NFD", "textures/bois é.png"),
        "-blendu off -bm 0.5 -mm 0 1 -t 0 0 0 -texres 512 textures/bois é.png -clamp off",
        '"textures/bois é.png" # oak',
    ],
)
def test_a_texture_is_found_by_its_name_as_people_write_it(tmp_path, name):
    (tmp_path / "textures").mkdir()
    Image.new("RGB", (3, 2)).save(tmp_path / "textures" / "bois é.png")
    material, notices = material_of(tmp_path, f"Kd 0 0 0\nmap_Kd {name}")
    assert not notices
    assert material.texture.image.pixels.shape == (2, 3, 4)
    assert material.color == (1, 1, 1, 1)


def test_scale_and_offset_move_the_uvs(tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "2 a.png")
    material, _ = material_of(tmp_path, "map_Kd -o 0.5 0.25 -s 2 3 1 2 a.png")
    assert material.texture.mapped(np.array([[0.25, 1 - 0.5]])).tolist() == [[1.0, 1 - 1.75]]


@pytest.mark.parametrize(
    ("lines", "alpha"), [("map_d a.png", 40), ("map_d -imfchan g a.png", 20), ("map_Kd a.png", 40)]
)
def test_a_map_gives_alpha(tmp_path, lines, alpha):
    Image.new("RGBA", (2, 2), (10, 20, 30, 40)).save(tmp_path / "a.png")
    material, _ = material_of(tmp_path, lines)
    assert material.texture.image.pixels[0, 0, 3] == alpha
    assert material.alpha_mode == "blend"


@pytest.mark.parametrize(("color", "used"), [((128, 128, 255), True), ((128, 128, 128), False)])
def test_a_bump_map_is_drawn_if_it_holds_normals(tmp_path, color, used):
    Image.new("RGB", (2, 2), color).save(tmp_path / "a.png")
    material, _ = material_of(tmp_path, "map_Bump -bm 0.5 a.png")
    assert (material.normal_texture is not None, material.normal_scale) == (used, 0.5 if used else 1)


def test_libraries_in_two_folders_each_get_their_own_texture(tmp_path):
    for name in ("red", "blue"):
        (tmp_path / name).mkdir()
        Image.new("RGB", (1, 1), name).save(tmp_path / name / "a.png")
        (tmp_path / name / "a.mtl").write_text(f"newmtl {name}\nmap_Kd a.png")
    text = f"mtllib red/a.mtl blue/a.mtl\n{TRIANGLE}usemtl red\nf 1 2 3\nusemtl blue\nf 1 2 3"
    assert [each.material.texture.image.pixels[0, 0, 0] for each in obj(tmp_path, text).scene.roots[0].ranges] == [
        255,
        0,
    ]


def test_an_export_replaces_its_own_earlier_mtl_but_not_an_edited_one(tmp_path):
    for case in ("one-root", "cycle", "overlay"):
        load(CASES / f"{case}.gltf").export(tmp_path / "x.obj")
        assert sorted(each.name for each in tmp_path.iterdir()) == ["x.mtl", "x.obj"]
        assert not load(tmp_path / "x.obj").notices
    edited = (tmp_path / "x.mtl").read_text() + "Ns 5\n"
    (tmp_path / "x.mtl").write_text(edited)
    for case in ("one-root", "cycle"):
        load(CASES / f"{case}.gltf").export(tmp_path / "x.obj")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["x-2.mtl", "x.mtl", "x.obj"]
    assert (tmp_path / "x.mtl").read_text() == edited


def test_an_export_that_fails_leaves_the_earlier_mtl(tmp_path):
    load(CASES / "one-root.gltf").export(tmp_path / "x.obj")
    before = (tmp_path / "x.mtl").read_bytes()
    (tmp_path / "x.obj").chmod(0o444)
    with pytest.raises(SaveError, match="read-only"):
        load(CASES / "cycle.gltf").export(tmp_path / "x.obj")
    assert (tmp_path / "x.mtl").read_bytes() == before


def test_a_comment_in_windows_1252_does_not_part_utf8_names_from_their_materials(tmp_path):
    (tmp_path / "a.mtl").write_bytes("newmtl dépoli\nd 0.5\n".encode())
    text = "mtllib a.mtl\no pièce\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl dépoli\nf 1 2 3\n"
    (tmp_path / "a.obj").write_bytes("# révisé\n".encode("cp1252") + text.encode())
    [draw] = load(tmp_path / "a.obj").scene.draw()
    assert (draw.path, draw.material.name, draw.render_pass) == ("/pièce", "dépoli", "blended")


def test_what_changes_the_opacity_is_applied_or_keeps_the_model_from_passing(tmp_path):
    (tmp_path / "grey.png").write_bytes(png((100,)))
    (tmp_path / "color.png").write_bytes(png((1, 2, 3)))
    (tmp_path / "a.mtl").write_text(
        "newmtl a\nmap_d -mm 0.2 0.5 grey.png\nnewmtl b\nmap_Kd -s 2 2 color.png\nmap_d grey.png"
    )
    text = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl a\nf 1 2 3\nusemtl b\nf 1 2 3\nsurf 0 1 0 1 1 2 3\n"
    (tmp_path / "a.obj").write_text(text)
    document = load(tmp_path / "a.obj")
    assert document.store.data.materials[0].texture.image.pixels[0, 0, 3] == 51 + 50
    surfaces, layout = document.scene.queue().blockers()
    assert "free-form" in surfaces
    assert "'b' differ in -s" in layout
