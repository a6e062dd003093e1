import * as pc from "../node_modules/playcanvas/build/playcanvas.mjs";
import { applyStatements, readCanvas } from "./page.mjs";

export default function (canvas) {
  const app = new pc.Application(canvas, { graphicsDeviceOptions: { antialias: false } });
  const camera = new pc.Entity();
  const lamp = new pc.Entity();
  app.root.addChild(camera);
  camera.addChild(lamp);
  camera.addComponent("camera");
  lamp.addComponent("light");
  lamp.setLocalEulerAngles(90, 0, 0);
  // Glass needs this copy of the frame, and the loader leaves it to the application to ask for it.
  camera.camera.requestSceneColorMap(true);
  app.autoRender = false;
  app.start();

  return async function* (job, url) {
    const asset = await new Promise((resolve, reject) => {
      app.assets.loadFromUrl(url, "container", (error, loaded) => (error ? reject(new Error(error)) : resolve(loaded)));
    });
    const model = asset.resource.instantiateRenderEntity();
    app.root.addChild(model);
    const instances = model.findComponents("render").flatMap((each) => each.meshInstances);
    const find = {
      object: (name) => instances.filter((each) => each.node.name === name),
      material: (name) => instances.map((each) => each.material).filter((each) => each.name === name),
    };
    applyStatements(job, find, { pc, app });
    const clearColor = new pc.Color(...job.background.map((byte) => byte / 255));
    for (const view of job.views) {
      Object.assign(camera.camera, { fov: view.fov, nearClip: view.near, farClip: view.far, clearColor });
      camera.setPosition(...view.eye);
      camera.lookAt(...view.target);
      // The first frame of a skinned mesh is culled by the bounds that it had before it was posed.
      for (let frame = 0; frame < 2; frame++) {
        app.update(0);
        app.render();
      }
      yield readCanvas(canvas);
    }
    model.destroy();
    app.assets.remove(asset);
    asset.unload();
  };
}
