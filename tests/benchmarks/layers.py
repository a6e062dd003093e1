"""Deep scenes: the exact frame beside VTK's dual depth peeling, and how a check grows with the layers."""

import json
import sys
from pathlib import Path

import numpy as np
from measuring import child, median, megabytes, ms, seconds, table

WIDTH, HEIGHT, FOV, EYE = 1280, 720, 50.0, (0.0, 0.0, 6.0)
BACKGROUND = (52, 57, 67)


def quads(count, seed):
    """Panes of random colours that all cover the middle of the picture. They lean, so no order of them is right."""
    rng = np.random.default_rng(seed)
    square = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * 1.7
    for _ in range(count):
        corners = square + rng.uniform(-1, 1, 3) * (1.5, 0.7, 1)
        corners[:, 2] += square[:, :2] @ rng.uniform(-0.1, 0.1, 2)
        yield corners, rng.random(3), rng.uniform(0.1, 0.4)


def scene_of_quads(count, seed):
    from okeditor import Document, Material, Mesh, OkItem
    from okeditor.core.data.color import to_linear

    scene = Document().scene
    for at, (corners, color, alpha) in enumerate(quads(count, seed)):
        material = Material((*to_linear(color), alpha), unlit=True)
        scene.add_object(OkItem(f"pane {at}", Mesh(corners, [0, 1, 2, 0, 2, 3]), material=material))
    return scene


def ours(count, seed, path, picture):
    from okeditor import Renderer, View

    scene, view = scene_of_quads(count, seed), View(EYE, fov=FOV, background=BACKGROUND, engine="threejs")
    with Renderer(WIDTH, HEIGHT) as renderer:
        if path == "3.3":
            renderer._run(lambda backend: setattr(backend, "fragment_buffer", None))
        frame = median(lambda: renderer.render(scene, view), 1)
        exact = median(lambda: np.save(picture, renderer.render(scene, view, "exact").image), 3 if count < 100 else 1)
        return {"frame": frame, "exact": exact, "check": seconds(renderer.check, scene, view), "memory": megabytes()}


def vtk(count, seed, path, picture):
    import vtkmodules.vtkRenderingOpenGL2  # noqa: F401
    from vtkmodules import vtkRenderingCore as core
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkUnsignedCharArray
    from vtkmodules.vtkFiltersSources import vtkPlaneSource

    window, renderer, pixels = core.vtkRenderWindow(), core.vtkRenderer(), vtkUnsignedCharArray()
    window.SetOffScreenRendering(True)
    window.SetMultiSamples(0)
    window.SetSize(WIDTH, HEIGHT)
    window.AddRenderer(renderer)
    renderer.SetBackground(np.divide(BACKGROUND, 255))
    renderer.SetUseDepthPeeling(True)
    renderer.SetMaximumNumberOfPeels(1000)  # At 0 it stops early.
    renderer.SetOcclusionRatio(0)
    for corners, color, alpha in quads(count, seed):
        plane, mapper, actor = vtkPlaneSource(), core.vtkPolyDataMapper(), core.vtkActor()
        plane.SetOrigin(corners[0])
        plane.SetPoint1(corners[1])
        plane.SetPoint2(corners[3])
        mapper.SetInputConnection(plane.GetOutputPort())
        actor.SetMapper(mapper)
        actor.GetProperty().SetColor(color)
        actor.GetProperty().SetOpacity(alpha)
        actor.GetProperty().LightingOff()
        renderer.AddActor(actor)
    camera = renderer.GetActiveCamera()
    camera.SetPosition(EYE)
    camera.SetFocalPoint(0, 0, 0)
    camera.SetViewAngle(FOV)
    camera.SetClippingRange(2, 12)

    def frame():
        window.Render()
        window.GetRGBACharPixelData(0, 0, WIDTH - 1, HEIGHT - 1, 1, pixels)
        np.save(picture, vtk_to_numpy(pixels).reshape(HEIGHT, WIDTH, 4)[::-1])

    return {"exact": median(frame, 3)}


def layers(workloads):
    pictures = [Path(workloads.folder, f"{name}.npy") for name in ("vtk", "ours")]
    peer = child("layers.py", "vtk", 50, workloads.seed, "", pictures[0])["exact"]

    def row(path):
        few = child("layers.py", "ours", 50, workloads.seed, path, pictures[1])
        # VTK rounds to 8 bits after each layer, and so the pictures are only close.
        apart = np.abs(np.subtract(*(np.load(each)[..., :3] for each in pictures), dtype=int)).max(2)
        if (apart > 8).mean() > 0.02:
            sys.exit(f"The exact frame differs from VTK's in {(apart > 8).mean():.1%} of its pixels.")
        many = child("layers.py", "ours", 500, workloads.seed, path, pictures[1])
        return [
            f"OpenGL {path}",
            ms(few["exact"]),
            f"{ms(peer)} (**{peer / few['exact']:.1f}x**)",
            f"{ms(few['check'])}, {few['check'] / few['frame']:.0f} frames",
            f"{ms(many['check'])} ({many['check'] / few['check']:.1f}x)",
            f"{many['memory']:,.0f} MB",
        ]

    header = ["Capture", "Exact frame of 50 layers", "VTK", "Check of 50", "Check of 500", "Its peak memory"]
    table(header, map(row, ("4.3", "3.3")))


if __name__ == "__main__":
    name, count, seed, *rest = sys.argv[1:]
    print(json.dumps({"ours": ours, "vtk": vtk}[name](int(count), int(seed), *rest)))
