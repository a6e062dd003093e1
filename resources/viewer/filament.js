// Filament with gltfio. page.js says what this returns.

import { loadScript, orthoEdges, surroundingFaces, toLinear } from "./shared.js";

// In lux. At the camera's default exposure, these light a surface about as the other engines' lights do.
const [LAMP, SKY] = [80000, 38400];

/**
 * Filament draws from WebAssembly, where no call can be watched. But each object's uniforms hold the id of its entity.
 * This returns a function that reads it during a draw call. It holds for one frame.
 */
function entityReader(gl) {
  const [places, contents] = [new Map(), new Map()];

  function placeIn(program) {
    for (let index = 0; index < gl.getProgramParameter(program, gl.ACTIVE_UNIFORMS); index++) {
      if (!/\[0\]\.objectId$/.test(gl.getActiveUniform(program, index).name)) continue;
      const ask = (name) => gl.getActiveUniforms(program, [index], name)[0];
      const binding = gl.getActiveUniformBlockParameter(program, ask(gl.UNIFORM_BLOCK_INDEX), gl.UNIFORM_BLOCK_BINDING);
      return { binding, offset: ask(gl.UNIFORM_OFFSET) };
    }
    return null;
  }

  function contentOf(buffer) {
    const bound = gl.getParameter(gl.UNIFORM_BUFFER_BINDING);
    gl.bindBuffer(gl.UNIFORM_BUFFER, buffer);
    const words = new Int32Array(gl.getBufferParameter(gl.UNIFORM_BUFFER, gl.BUFFER_SIZE) / 4);
    gl.getBufferSubData(gl.UNIFORM_BUFFER, 0, words);
    gl.bindBuffer(gl.UNIFORM_BUFFER, bound);
    return words;
  }

  return () => {
    const program = gl.getParameter(gl.CURRENT_PROGRAM);
    if (!places.has(program)) places.set(program, placeIn(program));
    if (!places.get(program)) return null;
    const { binding, offset } = places.get(program);
    const buffer = gl.getIndexedParameter(gl.UNIFORM_BUFFER_BINDING, binding);
    if (!contents.has(buffer)) contents.set(buffer, contentOf(buffer));
    return contents.get(buffer)[(gl.getIndexedParameter(gl.UNIFORM_BUFFER_START, binding) + offset) / 4];
  };
}

function surroundings(Filament, engine) {
  const cube = Filament.Texture.Builder()
    .width(1)
    .height(1)
    .sampler(Filament.Texture$Sampler.SAMPLER_CUBEMAP)
    .format(Filament.Texture$InternalFormat.RGBA8)
    .build(engine);
  const faces = Uint8Array.from(surroundingFaces(1, true).flatMap((each) => [...each]));
  cube.setImageCube(
    engine,
    0,
    Filament.PixelBuffer(faces, Filament.PixelDataFormat.RGBA, Filament.PixelDataType.UBYTE),
  );
  return Filament.IndirectLight.Builder().reflections(cube).intensity(SKY).build(engine);
}

export default async function (canvas, { isBare }) {
  await loadScript("/packages/filament/filament.js");
  await new Promise((resolve) => window.Filament.init([], resolve));
  const { Filament } = window;
  const engine = Filament.Engine.create(canvas, { alpha: true });
  const [swapChain, renderer, view] = [engine.createSwapChain(), engine.createRenderer(), engine.createView()];
  const camera = engine.createCamera(Filament.EntityManager.get().create());
  const loader = engine.createAssetLoader();
  view.setCamera(camera);
  // JavaScript can turn dithering off only with the rest of post-processing: tone mapping, FXAA and the sRGB step.
  // A bare canvas then takes the place of Filament's own float target.
  view.setPostProcessingEnabled(!isBare);
  const gl = canvas.getContext("webgl2");
  gl.getExtension("EXT_color_buffer_float");

  const lamp = Filament.EntityManager.get().create();
  Filament.LightManager.Builder(Filament.LightManager$Type.DIRECTIONAL).intensity(LAMP).build(engine, lamp);
  const [lights, renderables] = [engine.getLightManager(), engine.getRenderableManager()];
  const sky = isBare ? null : surroundings(Filament, engine);
  let currentEntity;

  function draw() {
    currentEntity = entityReader(gl);
    // Filament declines a frame while the GPU is behind.
    if (!renderer.beginFrame(swapChain)) {
      engine.execute();
      return new Promise(requestAnimationFrame).then(draw);
    }
    renderer.renderView(view);
    renderer.endFrame();
    engine.execute();
  }

  return async (url) => {
    const asset = loader.createAsset(new Uint8Array(await (await fetch(url)).arrayBuffer()));
    if (!asset) throw new Error("gltfio refused it");
    await new Promise((resolve) => asset.loadResources(resolve, null, null, 1));
    const animator = asset.getInstance().getAnimator();
    animator.updateBoneMatrices();
    const scene = engine.createScene();
    scene.addEntities([...asset.getEntities(), lamp]);
    if (sky) scene.setIndirectLight(sky);
    view.setScene(scene);
    const parts = asset
      .getEntities()
      .filter((each) => renderables.hasComponent(each))
      .flatMap((object) => {
        const [instance, node] = [renderables.getInstance(object), JSON.parse(asset.getExtras(object)).okeditorNode];
        return Array.from({ length: renderables.getPrimitiveCount(instance) }, (_, range) => {
          return { node, range, object, material: renderables.getMaterialInstanceAt(instance, range) };
        });
      });
    const nodes = new Map(parts.map(({ object, node }) => [object.getId(), { node, range: -1 }]));
    return {
      parts,
      scope: { Filament, engine, asset },
      pose(times) {
        // It wraps a time around, so that an animation's very end would be its start.
        for (const [at, time] of times.entries()) {
          animator.applyAnimation(at, Math.min(time, animator.getAnimationDuration(at) * (1 - 1e-6)));
        }
        animator.updateBoneMatrices();
      },
      show(wanted) {
        const { size, eye, target, near, far } = wanted;
        [canvas.width, canvas.height] = size;
        if (isBare) gl.drawingBufferStorage(gl.RGBA16F, ...size);
        view.setViewport([0, 0, ...size]);
        renderer.setClearOptions({ clearColor: [...wanted.background.map(toLinear), 1], clear: true });
        camera.lookAt(eye, target, wanted.up);
        if (wanted.ortho) camera.setProjection(Filament.Camera$Projection.ORTHO, ...orthoEdges(wanted), near, far);
        else camera.setProjectionFov(wanted.fov, size[0] / size[1], near, far, Filament.Camera$Fov.VERTICAL);
        lights.setDirection(lights.getInstance(lamp), wanted.lamp);
      },
      draw,
      drawing: () => nodes.get(currentEntity()),
      dispose() {},
    };
  };
}
