"""Times one library on one file, in a process of its own: python contenders.py NAME FILE RADIUS FRAMES ROUTE [PNG]"""

import json
import math
import statistics
import sys
import time
from functools import partial

import numpy as np
from measuring import megabytes, seconds
from PIL import Image

WIDTH, HEIGHT, FOV = 1280, 720, 50
WARM_UP = 2


def orbit(half_width, frames):
    """Eyes and targets that circle a city of this half-width with all of it in view."""
    angles = np.linspace(0.4, 0.4 + math.tau, frames, endpoint=False)
    eyes = [(2.5 * half_width * math.sin(a), 1.7 * half_width, 2.5 * half_width * math.cos(a)) for a in angles]
    return [(eye, (0, 0, 0)) for eye in eyes]


def street(half_width, frames):
    """A walk down a street towards the city's edge, so that most of the city is behind."""
    return [((0, 2, z), (0.5, 2, z + 10)) for z in np.linspace(0.55, 0.7, frames) * half_width]


def start_okeditor(half_width, plain=False):
    """With `plain`, llvmpipe is sent every triangle and converts the colours itself, as a GPU does."""
    from okeditor import Renderer, View, load

    renderer = Renderer(WIDTH, HEIGHT)
    if plain:
        renderer._run(lambda backend: backend.forgo_shortcuts())

    def open_file(path):
        scene = load(path).scene
        return lambda eye, target: renderer.render(scene, View(eye, target, FOV)).image

    return open_file


def start_panda3d(half_width, pbr=False):
    import gltf
    from direct.showbase.ShowBase import ShowBase
    from panda3d import core as panda

    settings = f"window-type offscreen|win-size {WIDTH} {HEIGHT}|audio-library-name null|sync-video 0|model-cache-dir"
    panda.loadPrcFileData("", settings.replace("|", "\n"))
    base = ShowBase()
    base.render.setLight(base.cam.attachNewNode(panda.DirectionalLight("key")))
    base.camLens.setMinFov(FOV)
    base.camLens.setNearFar(half_width / 400, half_width * 6)
    if pbr:
        import simplepbr

        simplepbr.init(msaa_samples=0, max_lights=1, enable_shadows=False)
    picture = panda.Texture()
    base.win.addRenderTexture(picture, panda.GraphicsOutput.RTMCopyRam)

    def frame(eye, target):
        base.cam.setPos(eye[0], -eye[2], eye[1])  # Panda3D's Z is up.
        base.cam.lookAt(target[0], -target[2], target[1])
        base.taskMgr.step() if pbr else base.graphicsEngine.renderFrame()
        return np.frombuffer(picture.getRamImage(), np.uint8).reshape(HEIGHT, WIDTH, -1)[::-1, :, 2::-1]

    def open_file(path):
        panda.NodePath(gltf.load_model(path, gltf.GltfSettings(legacy_materials=not pbr))).reparentTo(base.render)
        return frame

    return open_file


def start_vtk(half_width):
    import vtkmodules.vtkRenderingOpenGL2  # noqa: F401
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkUnsignedCharArray
    from vtkmodules.vtkIOImport import vtkGLTFImporter
    from vtkmodules.vtkRenderingCore import vtkRenderer, vtkRenderWindow

    window, renderer, pixels = vtkRenderWindow(), vtkRenderer(), vtkUnsignedCharArray()
    window.SetOffScreenRendering(True)
    window.SetMultiSamples(0)
    window.SetSize(WIDTH, HEIGHT)
    window.AddRenderer(renderer)
    window.Render()
    renderer.SetBackground(0.2, 0.22, 0.26)
    renderer.UseOITOff()  # Plain blending, like the others.

    def frame(eye, target):
        camera = renderer.GetActiveCamera()
        camera.SetPosition(eye)
        camera.SetFocalPoint(target)
        camera.SetViewAngle(FOV)
        camera.SetClippingRange(half_width / 400, half_width * 6)
        window.Render()
        window.GetRGBACharPixelData(0, 0, WIDTH - 1, HEIGHT - 1, 1, pixels)
        return vtk_to_numpy(pixels).reshape(HEIGHT, WIDTH, 4)[::-1]

    def open_file(path):
        frame.importer = vtkGLTFImporter()
        frame.importer.SetFileName(path)
        frame.importer.SetRenderWindow(window)
        frame.importer.Update()
        return frame

    return open_file


STARTS = {
    "okeditor": start_okeditor,
    "plain": partial(start_okeditor, plain=True),
    "Panda3D": start_panda3d,
    "simplepbr": partial(start_panda3d, pbr=True),
    "VTK": start_vtk,
}


def main(name, path, half_width, frames, route, png=None):
    open_file = STARTS[name](float(half_width))
    views = {"orbit": orbit, "street": street}[route](float(half_width), int(frames) + WARM_UP)
    start = time.perf_counter()
    frame = open_file(path)
    first = frame(*views[0]).copy()
    opened = time.perf_counter() - start
    times = [seconds(frame, *view) for view in views][WARM_UP:]
    if png:
        Image.fromarray(first).save(png)
    covered = (first[..., :3] != first[0, WIDTH // 2, :3]).any(2).mean()
    print(json.dumps({"open": opened, "frame": statistics.median(times), "memory": megabytes(), "covered": covered}))


if __name__ == "__main__":
    main(*sys.argv[1:])
