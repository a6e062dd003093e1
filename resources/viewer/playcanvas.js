// PlayCanvas with its container loader. page.js says what this returns.

import * as pc from "playcanvas";
import { surroundingFaces, watch } from "./shared.js";

/** The entities are a copy of the loader's own nodes, which it keeps in the order of the file. */
function partsOf(root, { nodes, scenes }) {
  const [parts, numbers, waiting] = [[], new Map(nodes.map((each, at) => [each, at])), [[root, scenes[0]]]];
  while (waiting.length) {
    const [entity, node] = waiting.pop();
    for (const [range, object] of (entity.render?.meshInstances ?? []).entries()) {
      parts.push({ node: numbers.get(node), range, object, material: object.material });
    }
    // An entity's light comes before the children that it has from the file.
    const skipped = entity.children.length - node.children.length;
    for (const [at, child] of node.children.entries()) waiting.push([entity.children[skipped + at], child]);
  }
  return parts;
}

export default function (canvas, { isBare }) {
  const app = new pc.Application(canvas, { graphicsDeviceOptions: { antialias: false } });
  const camera = new pc.Entity();
  const lamp = new pc.Entity();
  app.root.addChild(camera);
  app.root.addChild(lamp);
  camera.addComponent("camera");
  // The other engines divide an intensity by pi.
  lamp.addComponent("light", { intensity: 2 / Math.PI });
  // Glass needs this copy of the frame, and the loader leaves it to the application to ask for it.
  camera.camera.requestSceneColorMap(true);
  if (!isBare) {
    const levels = [surroundingFaces(4, false)];
    const cube = new pc.Texture(app.graphicsDevice, { cubemap: true, width: 4, height: 4, levels });
    app.scene.envAtlas = pc.EnvLighting.generateAtlas(cube, { numReflectionSamples: 16, numAmbientSamples: 32 });
    app.scene.layers.getLayerById(pc.LAYERID_SKYBOX).enabled = false;
  }
  app.autoRender = false;
  app.start();
  let current = null;
  // Older versions have only the second of these.
  for (const name of ["setMeshInstanceMatrices", "drawInstance"].filter((each) => each in app.renderer)) {
    watch(app.renderer, name, (...args) => {
      current = args.find((each) => each instanceof pc.MeshInstance);
    });
  }
  function draw() {
    app.update(0);
    app.render();
  }

  return async (url) => {
    const asset = await new Promise((resolve, reject) => {
      app.assets.loadFromUrl(url, "container", (error, loaded) => (error ? reject(new Error(error)) : resolve(loaded)));
    });
    const root = asset.resource.instantiateRenderEntity();
    app.root.addChild(root);
    const parts = new Map(partsOf(root, asset.resource.data).map((each) => [each.object, each]));
    return {
      parts: [...parts.values()],
      scope: { pc, app },
      pose(times) {
        const animator = root.anim ?? root.addComponent("anim", { speed: 0 });
        for (const [at, time] of times.entries()) {
          const name = `clip ${at}`;
          if (!animator.findAnimationLayer(name)) {
            animator.addLayer(name).assignAnimation(name, asset.resource.animations[at].resource, 1, false);
            // A layer enters its first state in an update.
            app.update(0);
          }
          animator.findAnimationLayer(name).activeStateCurrentTime = time;
        }
      },
      show(view) {
        app.graphicsDevice.setResolution(...view.size);
        Object.assign(camera.camera, {
          projection: view.ortho ? pc.PROJECTION_ORTHOGRAPHIC : pc.PROJECTION_PERSPECTIVE,
          orthoHeight: (view.ortho ?? 1) / 2,
          fov: view.fov,
          nearClip: view.near,
          farClip: view.far,
          clearColor: new pc.Color(...view.background.map((byte) => byte / 255)),
        });
        camera.setPosition(...view.eye);
        camera.lookAt(...view.target, ...view.up);
        // A light shines down its own y axis.
        lamp.setRotation(new pc.Quat().setFromDirections(pc.Vec3.DOWN, new pc.Vec3(...view.lamp)));
        // The first frame of a skinned mesh is culled by the bounds that it had before it was posed.
        draw();
      },
      draw,
      drawing() {
        // Morph targets are applied by draws of their own, which no mesh instance comes before.
        const part = parts.get(current);
        current = null;
        return part;
      },
      dispose() {
        root.destroy();
        app.assets.remove(asset);
        asset.unload();
      },
    };
  };
}
