import { applyStatements, loadScript, readCanvas } from "./page.mjs";

export default async function (canvas) {
  await loadScript("/node_modules/babylonjs/babylon.js");
  await loadScript("/node_modules/babylonjs-loaders/babylonjs.loaders.min.js");
  const { BABYLON } = window;
  const engine = new BABYLON.Engine(canvas, false, { useExactSrgbConversions: true });
  // llvmpipe takes minutes to filter a face anisotropically that is seen edge-on, and no other engine here asks for it.
  engine.getCaps().textureAnisotropicFilterExtension = null;
  // The default world is left-handed, and the loader mirrors a model into it.
  const mirrored = ([x, y, z]) => new BABYLON.Vector3(-x, y, z);

  return async function* (job, url) {
    const scene = new BABYLON.Scene(engine);
    scene.clearColor = BABYLON.Color4.FromInts(...job.background, 255);
    const camera = new BABYLON.TargetCamera("camera", BABYLON.Vector3.Zero(), scene);
    const lamp = Object.assign(new BABYLON.DirectionalLight("lamp", BABYLON.Vector3.Down(), scene), { intensity: 2 });
    await BABYLON.AppendSceneAsync(url, scene);
    const find = {
      object: (name) => scene.meshes.filter((each) => each.name.split("_primitive")[0] === name),
      material: (name) => scene.materials.filter((each) => each.name === name),
    };
    applyStatements(job, find, { BABYLON, scene, engine });
    for (const view of job.views) {
      Object.assign(camera, { fov: (view.fov * Math.PI) / 180, minZ: view.near, maxZ: view.far });
      camera.position = mirrored(view.eye);
      camera.setTarget(mirrored(view.target));
      lamp.direction = mirrored(view.target).subtract(camera.position);
      // A mesh is left out until its shader is ready, and some shaders are only asked for by a frame.
      for (let frame = 0; frame < 3; frame++) {
        await scene.whenReadyAsync(true);
        engine.beginFrame();
        scene.render();
        engine.endFrame();
      }
      yield readCanvas(canvas);
    }
    scene.dispose();
  };
}
