"""Builds the demo scene, a night street with a few deliberate draw-order faults."""

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from okeditor import Document, Image, Material, Mesh, OkCamera, OkItem, OkItemGroup, OkScene, Texture
from okeditor.core.data.color import to_linear
from okeditor.core.data.shapes import box, cone, cylinder, plane, sphere
from okeditor.resources import DEMO_SCENE

RANDOM = np.random.default_rng(7)
FLAT, QUARTER = (-np.pi / 2, 0, 0), (0, np.pi / 2, 0)


def rgb(code, alpha=1.0):
    return (*to_linear(np.array(list(bytes.fromhex(code))) / 255), alpha)


def paint(name, code, alpha=1.0, **options):
    return Material(rgb(code, alpha), name=name, **{"roughness": 0.9, **options})


def glass(name, code, alpha):
    return paint(name, code, alpha, unlit=True, double_sided=True)


def texture(name, picture):
    return Texture(Image(np.asarray(picture), name), wrap=("clamp", "clamp"))


def soft_disc():
    radius = np.hypot(*np.meshgrid(*[np.linspace(-1, 1, 128)] * 2))
    pixels = np.full((128, 128, 4), 255, np.uint8)
    pixels[..., 3] = np.clip(1 - radius, 0, 1) ** 2 * 255
    return texture("soft disc", pixels)


def leaves():
    picture = PIL.Image.new("RGBA", (512, 512), (30, 75, 62, 0))
    pen = PIL.ImageDraw.Draw(picture)
    for number in range(520):
        angle, reach, shade = RANDOM.uniform(0, 6.3), 222 * RANDOM.random() ** 0.6, number / 520
        x, y = 256 + reach * np.cos(angle), 256 + reach * np.sin(angle)
        light = shade * (1.2 - y / 512)
        color = (int(20 + 70 * light), int(58 + 105 * light), int(56 + 45 * light), 255)
        pen.regular_polygon((x, y, RANDOM.uniform(13, 24)), 5, int(RANDOM.integers(72)), color)
    return texture("leaves", picture)


def lettering(text, color, ground):
    picture = PIL.Image.new("RGBA", (384, 128), ground)
    PIL.ImageDraw.Draw(picture).text((192, 64), text, color, PIL.ImageFont.load_default(84), "mm", stroke_width=2)
    return texture(text.lower(), picture)


DISC = soft_disc()
IRON, TRIM, ROOF = paint("iron", "1c2030"), paint("trim", "8990ad"), paint("slate", "262b47")
LIT, DARK = paint("lit room", "ffcf7a", unlit=True), paint("dark room", "141a33", unlit=True)
BULB, PANE = paint("bulb", "fff3cf", unlit=True), glass("window glass", "9fd0ff", 0.16)
GLOW = paint("lamp glow", "ffb757", 0.95, alpha_mode="additive", unlit=True, double_sided=True, texture=DISC)
POOL = paint("light pool", "ffb25a", 0.62, alpha_mode="additive", unlit=True, texture=DISC)
FOLIAGE = paint("foliage", "ffffff", alpha_mode="blend", unlit=True, double_sided=True, texture=leaves())
GABLE = Mesh(
    np.array([[-1, 0, 1], [1, 0, 1], [0, 2, 1], [-1, 0, -1], [1, 0, -1], [0, 2, -1]]) / 2,
    [0, 1, 2, 4, 3, 5, 1, 4, 5, 1, 5, 2, 3, 0, 2, 3, 2, 5, 0, 3, 4, 0, 4, 1],
)


def part(name, mesh, material, at, size=(1, 1, 1), turn=(0, 0, 0)):
    item = OkItem(name, mesh, material=material)
    item.position, item.scaling, item.rotation = at, size, turn
    return item


def group(name, at, *parts):
    made = OkItemGroup(name)
    made.position = at
    for each in parts:
        made.add_item(each)
    return made


def window(name, x, y, z, size=(0.85, 1.15)):
    w, h = size
    return group(
        name, (x, y, z),
        part("frame", box(), TRIM, (0, 0, 0), (w + 0.16, h + 0.16, 0.08)),
        part("room", plane(), LIT if RANDOM.random() < 0.68 or w > 1 else DARK, (0, 0, 0.05), (w, h, 1)),
        part("bar", box(), IRON, (0, 0, 0.06), (0.05, h, 0.03)),
        part("glass", plane(), PANE, (0, 0, 0.09), (w, h, 1)),
    )  # fmt: skip


def house(name, x, width, floors, code, *more):
    height, wall = 2.3 * floors + 0.5, paint(f"{name} wall", code)
    upstairs = [(floor, at) for floor in range(1, floors) for at in np.linspace(-1, 1, 3) * (width / 2 - 0.85)]
    return group(
        name, (x, 0.15, -4.6),
        part("walls", box(), wall, (0, height / 2, 0), (width, height, 4)),
        part("roof", GABLE, ROOF, (0, height, 0), (4.6, 1.5, width + 0.3), QUARTER),
        part("chimney", box(), wall, (width / 4, height + 1.2, -0.5), (0.5, 1.3, 0.5)),
        part("door", box(), paint(f"{name} door", "3a2630"), (-width / 2 + 0.9, 0.95, 2), (0.9, 1.9, 0.12)),
        window("front window", 0.7, 1.25, 2, (width - 2.4, 1.2)),
        *(window(f"window {n}", at, 2.3 * floor + 1.45, 2) for n, (floor, at) in enumerate(upstairs, 1)),
        *more,
    )  # fmt: skip


def lamp(name, x, z):
    return group(
        name, (x, 0.15, z),
        part("post", cylinder(), IRON, (0, 1.6, 0), (0.11, 3.2, 0.11)),
        part("foot", cone(), IRON, (0, 0.3, 0), (0.36, 0.6, 0.36)),
        part("bulb", sphere(), BULB, (0, 3.3, 0), (0.36,) * 3),
        part("cap", cone(), IRON, (0, 3.56, 0), (0.62, 0.26, 0.62)),
        part("glow", plane(), GLOW, (0, 3.3, 0.35), (2.8, 2.8, 1), (0, 0.35, 0)),
    )  # fmt: skip


def tree(name, x, z, size):
    """Crossed cards that blend: they overlap themselves, and should be MASK."""
    card = plane()
    turns = [np.array([[np.cos(a), 0, -np.sin(a)], [0, 1, 0], [np.sin(a), 0, np.cos(a)]]) for a in (0.1, 1.15, 2.2)]
    crown = Mesh(
        np.vstack([card.positions @ turn for turn in turns]),
        np.concatenate([card.indices + 4 * n for n in range(3)]),
        uvs=np.tile(card.uvs, (3, 1)),
    )
    trunk = part("trunk", cylinder(), paint("bark", "3a2c2e"), (0, 0.9, 0), (0.26, 1.8, 0.26))
    return group(name, (x, 0.15, z), trunk, part("crown", crown, FOLIAGE, (0, 1.3 + size / 2.4, 0), (size,) * 3))


def bus_stop():
    """The near pane is listed first, and nothing sorts under a root."""
    posts = [(x, z) for x in (-1.5, 1.5) for z in (-0.6, 0.6)]
    return group(
        "bus stop", (-4.2, 0.15, 4.5),
        part("canopy", box(), ROOF, (0, 2.3, 0), (3.4, 0.1, 1.5)),
        part("bench", box(), paint("wood", "7a5443"), (0, 0.5, 0), (2.4, 0.08, 0.45)),
        *(part(f"post {n}", cylinder(), TRIM, (x, 1.13, z), (0.07, 2.26, 0.07)) for n, (x, z) in enumerate(posts, 1)),
        part("front glass", plane(), glass("blue glass", "35b6ff", 0.5), (0, 1.2, 0.6), (2.9, 1.9, 1)),
        part("back glass", plane(), glass("amber glass", "ff9d2e", 0.6), (0, 1.2, -0.6), (2.9, 1.9, 1)),
    )  # fmt: skip


def screens():
    """Two roots; the near one was exported with its origin at the far end of the street."""

    def screen(name, code, at, origin):
        shift = np.subtract(at, origin)
        feet = (
            part(f"foot {n}", box(), IRON, np.add(shift, (x, 0.85, 0)), (0.06, 1.7, 0.06))
            for n, x in enumerate((-1, 1), 1)
        )
        return group(
            name,
            origin,
            *feet,
            part(f"{name} glass", plane(), glass(name, code, 0.6), np.add(shift, (0, 1, 0)), (1.94, 1.3, 1)),
        )

    return screen("green screen", "2ee6a8", (4.7, 0.15, 5.3), (-9, 0.15, -6)), screen(
        "violet screen", "b45cff", *[(3.7, 0.15, 4.3)] * 2
    )


def manhole():
    """The near puff writes depth, and so cuts a square out of what is drawn behind it."""
    steam = paint("steam", "c9d6ff", 0.85, unlit=True, double_sided=True, texture=DISC)
    solid = paint("steam with depth", "c9d6ff", 0.85, unlit=True, double_sided=True, texture=DISC, depth_write=True)
    return group(
        "manhole", (0.6, 0, 2.2),
        part("cover", cylinder(), IRON, (0, 0.02, 0), (0.9, 0.04, 0.9)),
        part("low steam", plane(), solid, (0.1, 0.85, 0.3), (1.5, 1.5, 1), (0, 0.35, 0)),
        part("high steam", plane(), steam, (-0.3, 1.5, -0.3), (2.6, 2.6, 1), (0, 0.35, 0)),
    )  # fmt: skip


def wind_wheel():
    """It turns, so that there is something to play."""
    blades = (part(f"blade {n}", box(), TRIM, (0, 0, 0), (1.5, 0.17, 0.03), (0, 0, n * np.pi / 3)) for n in (1, 2, 3))
    wheel = group("wheel", (0, 1.2, 0.08), *blades)
    wheel.spin = (0, 0, -2.5)
    return group("wind wheel", (-1.4, 6.4, 0), part("mast", cylinder(), TRIM, (0, 0.5, 0), (0.07, 1.5, 0.07)), wheel)


def build():
    lamps = [(-6.3, -1.0), (0.2, -1.0), (6.6, -1.0)]
    pavement, line = paint("pavement", "414867"), paint("road paint", "9aa0bd")
    street = group(
        "street",
        (0, -0.6, 0),
        part("road", box(), paint("asphalt", "22263c"), (0, 0.3, -0.5), (20, 0.6, 13)),
        part("far pavement", box(), pavement, (0, 0.675, -3.8), (20, 0.15, 6.4)),
        part("near pavement", box(), pavement, (0, 0.675, 4.8), (20, 0.15, 2.4)),
        *(
            part(f"line {n}", plane(), line, (x, 0.61, 1.5), (1.2, 0.13, 1), FLAT)
            for n, x in enumerate(np.arange(-8.4, 9, 2.4), 1)
        ),
    )
    pools = group("light pools", (0, 0, -30), *(
        part(f"pool {n}", plane(), POOL, (x, 0.17, z + 30.6), (6.2, 6.2, 1), FLAT) for n, (x, z) in enumerate(lamps, 1)
    ))  # fmt: skip
    # The sign's alpha is 1 everywhere, yet it blends.
    neon = paint("cafe sign", "ffffff", alpha_mode="blend", unlit=True, texture=lettering("CAFE", "#ff6fae", "#1b1230"))
    # The poster lies exactly in its wall.
    sale = paint("poster", "ffffff", texture=lettering("SALE", "#b3283c", "#e8dfc8"))
    poster = part("poster", plane(), sale, (2.3, 1.7, 0.9), (1.5, 0.5, 1), QUARTER)
    camera = OkCamera("overview", fov=36, near=0.5, far=200)
    camera.position, camera.rotation = (9.8, 8, 25), (-0.215, 0.35, 0)
    scene = OkScene("Night street")
    for root in (
        street,
        house("bakery", -6.4, 4.4, 2, "5d4560", wind_wheel()),
        house("cafe", -1.7, 4.6, 3, "39507a", part("sign", plane(), neon, (0.7, 2.5, 2.14), (2.1, 0.7, 1))),
        house("bookshop", 3.1, 4.6, 2, "3d6266", poster),
        *(lamp(f"lamp {n}", x, z) for n, (x, z) in enumerate(lamps, 1)),
        pools, tree("oak", 7.9, -4, 4.4), tree("maple", -8.6, 4.8, 2.6), bus_stop(), *screens(), manhole(), camera,
    ):  # fmt: skip
        scene.add_object(root)
    return Document(scene)


if __name__ == "__main__":
    build().save(DEMO_SCENE)
