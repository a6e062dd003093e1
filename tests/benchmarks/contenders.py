"""Times one library on one file, in a process of its own: python contenders.py NAME FILE RADIUS FRAMES [PNG]"""

import json
import math
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

WIDTH, HEIGHT, FOV = 1280, 720, 50
WARM_UP = 2


def orbit(half_width, frames):
    """Eyes that circle a city of this half-width with all of it in view."""
    angles = np.linspace(0.4, 0.4 + math.tau, frames, endpoint=False)
    return [(2.5 * half_width * math.sin(a), 1.7 * half_width, 2.5 * half_width * math.cos(a)) for a in angles]


def start_okeditor(half_width):
    from okeditor import Renderer, View, load

    renderer = Renderer(WIDTH, HEIGHT)

    def open_file(path):
        scene = load(path).scene
        return lambda eye: renderer.render(scene, View(eye=eye, target=(0, 0, 0), fov=FOV)).image

    return open_file


def start_panda3d(half_width):
    import gltf
    from direct.showbase.ShowBase import ShowBase
    from panda3d import core as panda

    settings = f"window-type offscreen|win-size {WIDTH} {HEIGHT}|audio-library-name null|sync-video 0|model-cache-dir"
    panda.loadPrcFileData("", settings.replace("|", "\n"))
    base = ShowBase()
    base.render.setLight(base.cam.attachNewNode(panda.DirectionalLight("key")))
    base.camLens.setMinFov(FOV)
    base.camLens.setNearFar(half_width / 2, half_width * 6)
    picture = panda.Texture()
    base.win.addRenderTexture(picture, panda.GraphicsOutput.RTMCopyRam)

    def frame(eye):
        base.cam.setPos(eye[0], -eye[2], eye[1])  # Panda3D's Z is up.
        base.cam.lookAt(0, 0, 0)
        base.graphicsEngine.renderFrame()
        return np.frombuffer(picture.getRamImage(), np.uint8).reshape(HEIGHT, WIDTH, -1)[::-1, :, 2::-1]

    def open_file(path):
        panda.NodePath(gltf.load_model(path, gltf.GltfSettings(legacy_materials=True))).reparentTo(base.render)
        return frame

    return open_file


def seconds(action, *args):
    start = time.perf_counter()
    action(*args)
    return time.perf_counter() - start


def main(name, path, half_width, frames, png=None):
    open_file = {"okeditor": start_okeditor, "panda3d": start_panda3d}[name](float(half_width))
    eyes = orbit(float(half_width), int(frames) + WARM_UP)
    start = time.perf_counter()
    frame = open_file(path)
    first = frame(eyes[0]).copy()
    opened = time.perf_counter() - start
    times = [seconds(frame, eye) for eye in eyes][WARM_UP:]
    if png:
        Image.fromarray(first).save(png)
    covered = (first[..., :3] != first[0, 0, :3]).any(2).mean()
    # Not getrusage: its peak is inherited from the parent process.
    megabytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(json.dumps({"open": opened, "frame": statistics.median(times), "memory": megabytes, "covered": covered}))


if __name__ == "__main__":
    main(*sys.argv[1:])
