"""How long a million OBJ faces take to open, here and in trimesh: .venv/bin/python tests/benchmarks/parsing.py"""

import io
import tempfile
import time
from pathlib import Path

import numpy as np
import trimesh

import okeditor

FACES = 1_000_000
# A corner's form, the corners of a face, and the number of objects.
SHAPES = {
    "triangles, positions only": ("{0}", 3, 1),
    "triangles, with UVs and normals": ("{0}/{0}/{0}", 3, 1),
    "quads, with UVs and normals": ("{0}/{0}/{0}", 4, 1),
    "triangles, in 10,000 objects": ("{0}//{0}", 3, 10_000),
}


def terrain(corner, corners, objects):
    side = int((FACES / (5 - corners)) ** 0.5) + 2
    x, z = np.indices((side, side)).reshape(2, -1) / side
    text = io.StringIO()
    np.savetxt(text, np.c_[x, np.sin(x * 9) * np.cos(z * 7) / 20, z], "v %.6f %.6f %.6f")
    if corner.count("{0}") == 3:
        np.savetxt(text, np.c_[x, z], "vt %.6f %.6f")
    if "/" in corner:
        np.savetxt(text, np.c_[x / 9, 1 - x / 99, z / 9], "vn %.4f %.4f %.4f")
    quads = np.arange(1, side * side + 1).reshape(side, side)[:-1, :-1].reshape(-1, 1) + np.array(
        [0, 1, side + 1, side]
    )
    faces = quads if corners == 4 else quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    for number, part in enumerate(np.array_split(faces[:FACES], objects)):
        text.write(f"o part{number}\n")
        text.writelines(f"f {' '.join(map(corner.format, face))}\n" for face in part.tolist())
    return text.getvalue()


def seconds(work):
    """The best of three, in processor time."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main():
    print(f"| A million faces | okeditor | trimesh {trimesh.__version__} |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "terrain.obj"
        for name, shape in SHAPES.items():
            path.write_text(terrain(*shape))
            ours = seconds(lambda: okeditor.load(path))
            theirs = seconds(lambda: trimesh.load_scene(path, process=False, split_objects=True))
            print(f"| {name} | {ours:.1f} s | {theirs:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
