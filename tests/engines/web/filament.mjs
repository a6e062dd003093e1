import { applyStatements, encoded, loadScript, readCanvas, toLinear } from "./page.mjs";

export default async function (canvas) {
  await loadScript("/node_modules/filament/filament.js");
  await new Promise((resolve) => window.Filament.init([], resolve));
  const { Filament } = window;
  const engine = Filament.Engine.create(canvas, { alpha: true });
  const [swapChain, renderer, view] = [engine.createSwapChain(), engine.createRenderer(), engine.createView()];
  const camera = engine.createCamera(Filament.EntityManager.get().create());
  const loader = engine.createAssetLoader();
  view.setCamera(camera);
  view.setViewport([0, 0, canvas.width, canvas.height]);
  // JavaScript can turn dithering off only with the rest of post-processing: tone mapping, FXAA and the sRGB step.
  // The canvas then takes the place of Filament's own float target.
  view.setPostProcessingEnabled(false);
  const gl = canvas.getContext("webgl2");
  gl.getExtension("EXT_color_buffer_float");
  gl.drawingBufferStorage(gl.RGBA16F, canvas.width, canvas.height);

  const lamp = Filament.EntityManager.get().create();
  Filament.LightManager.Builder(Filament.LightManager$Type.DIRECTIONAL).intensity(80000).build(engine, lamp);
  const lights = engine.getLightManager();
  const renderables = engine.getRenderableManager();

  function materialsOf(entity) {
    if (!renderables.hasComponent(entity)) return [];
    const instance = renderables.getInstance(entity);
    const length = renderables.getPrimitiveCount(instance);
    return Array.from({ length }, (_, index) => renderables.getMaterialInstanceAt(instance, index));
  }

  return async function* (job, url) {
    const asset = loader.createAsset(new Uint8Array(await (await fetch(url)).arrayBuffer()));
    await new Promise((resolve) => asset.loadResources(resolve, null, null, 1));
    asset.getInstance().getAnimator().updateBoneMatrices();
    const scene = engine.createScene();
    scene.addEntities([...asset.getEntities(), lamp]);
    view.setScene(scene);
    const find = {
      object: (name) => asset.getEntitiesByName(name),
      material: (name) =>
        asset
          .getEntities()
          .flatMap(materialsOf)
          .filter((each) => each.getName() === name),
    };
    applyStatements(job, find, { Filament, engine, asset });
    renderer.setClearOptions({ clearColor: [...job.background.map(toLinear), 1], clear: true });
    for (const { eye, target, fov, near, far } of job.views) {
      camera.lookAt(eye, target, [0, 1, 0]);
      camera.setProjectionFov(fov, canvas.width / canvas.height, near, far, Filament.Camera$Fov.VERTICAL);
      const direction = target.map((value, axis) => (value - eye[axis]) / far);
      lights.setDirection(
        lights.getInstance(lamp),
        direction.map((value) => value / Math.hypot(...direction)),
      );
      // Filament declines a frame while the GPU is behind.
      while (!renderer.beginFrame(swapChain)) {
        engine.execute();
        await new Promise(requestAnimationFrame);
      }
      renderer.renderView(view);
      renderer.endFrame();
      engine.execute();
      yield encoded(readCanvas(canvas, Float32Array));
    }
  };
}
