// Babylon.js with its glTF loader, from either of its two sets of packages. page.js says what this returns.

import { loadScript, orthoEdges, surroundingFaces, watch } from "./shared.js";

// The package's index would fetch thousands of modules.
const MODULES = [
  "Animations/animatable",
  "Cameras/targetCamera",
  "Engines/constants",
  "Engines/engine",
  "Lights/directionalLight",
  "Loading/sceneLoader",
  "Materials/Textures/rawCubeTexture",
  "Materials/standardMaterial",
  "Maths/math",
  "scene",
];
// The loader turns seconds into frames at this rate.
const FRAME_RATE = 60;

async function library(packages) {
  if (packages.includes("babylonjs")) {
    await loadScript("/packages/babylonjs/babylon.js");
    await loadScript("/packages/babylonjs-loaders/babylonjs.loaders.min.js");
    return window.BABYLON;
  }
  const modules = await Promise.all(MODULES.map((name) => import(`@babylonjs/core/${name}.js`)));
  await import("@babylonjs/loaders/glTF/2.0/index.js");
  return Object.assign({}, ...modules);
}

/** A node with several primitives has a child for each, whose name ends in its number. */
function partOf(object) {
  const nodeOf = (each) => each?.metadata?.gltf?.extras?.okeditorNode;
  const range = nodeOf(object) === undefined ? Number(/_primitive(\d+)$/.exec(object.name)?.[1] ?? 0) : 0;
  return { node: nodeOf(object) ?? nodeOf(object.parent) ?? -1, range, object, material: object.material };
}

export default async function (canvas, { packages, isBare }) {
  const BABYLON = await library(packages);
  const { Vector3, Constants } = BABYLON;
  BABYLON.SceneLoader.ShowLoadingScreen = false;
  const engine = new BABYLON.Engine(canvas, false, { useExactSrgbConversions: true });
  // llvmpipe takes minutes to filter a face anisotropically that is seen edge-on, and no other engine here asks for it.
  engine.getCaps().textureAnisotropicFilterExtension = null;
  // The default world is left-handed, and the loader mirrors a model into it.
  const mirrored = ([x, y, z]) => new Vector3(-x, y, z);

  return async (url) => {
    const scene = new BABYLON.Scene(engine);
    const camera = new BABYLON.TargetCamera("camera", Vector3.Zero(), scene);
    const lamp = Object.assign(new BABYLON.DirectionalLight("lamp", Vector3.Down(), scene), { intensity: 2 });
    if (!isBare) {
      const format = [Constants.TEXTUREFORMAT_RGBA, Constants.TEXTURETYPE_UNSIGNED_BYTE];
      scene.environmentTexture = new BABYLON.RawCubeTexture(scene, surroundingFaces(4, false), 4, ...format, true);
    }
    await (BABYLON.AppendSceneAsync?.(url, scene) ?? BABYLON.SceneLoader.AppendAsync("", url, scene));
    for (const each of scene.animationGroups) each.stop();
    const parts = scene.meshes.filter((each) => each.subMeshes?.length).map(partOf);
    let current = null;
    for (const part of parts.filter((each) => each.object.render)) {
      watch(part.object, "render", () => {
        current = part;
      });
    }
    function draw() {
      current = null;
      engine.beginFrame();
      scene.render();
      engine.endFrame();
    }
    return {
      parts,
      scope: { BABYLON, scene, engine },
      pose(times) {
        for (const [at, time] of times.entries()) {
          const clip = scene.animationGroups[at];
          (clip.isStarted ? clip : clip.start().pause()).goToFrame(time * FRAME_RATE);
        }
      },
      async show(view) {
        engine.setSize(...view.size);
        scene.clearColor = BABYLON.Color4.FromInts(...view.background, 255);
        const [orthoLeft, orthoRight, orthoBottom, orthoTop] = orthoEdges(view);
        Object.assign(camera, { mode: view.ortho ? 1 : 0, orthoLeft, orthoRight, orthoBottom, orthoTop });
        Object.assign(camera, { fov: (view.fov * Math.PI) / 180, minZ: view.near, maxZ: view.far });
        // setTarget() would lose any roll, and moves an eye that is level with its target on the z axis.
        const ahead = mirrored(view.target).subtract(mirrored(view.eye)).normalize();
        const right = Vector3.Cross(mirrored(view.up), ahead).normalize();
        const up = Vector3.Cross(ahead, right);
        const rotationQuaternion = BABYLON.Quaternion.RotationQuaternionFromAxis(right, up, ahead);
        Object.assign(camera, { position: mirrored(view.eye), upVector: up, rotationQuaternion });
        lamp.direction = mirrored(view.lamp);
        // A mesh is left out until its shader is ready, and some shaders are only asked for by a frame.
        for (let frame = 0; frame < 2; frame++) {
          await scene.whenReadyAsync(true);
          draw();
        }
        await scene.whenReadyAsync(true);
      },
      draw,
      drawing: () => current,
      dispose: () => scene.dispose(),
    };
  };
}
