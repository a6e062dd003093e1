// A PlayCanvas app with shadows. With ?fault=1 its front pane is drawn first, and ?bloom adds post-processing.
import * as pc from "../../engines/node_modules/playcanvas/build/playcanvas.mjs";

const query = new URLSearchParams(location.search);
const canvas = Object.assign(document.createElement("canvas"), { width: innerWidth, height: innerHeight });
const app = new pc.Application(document.body.appendChild(canvas));

function add(component, options, position) {
  const entity = new pc.Entity();
  entity.addComponent(component, options);
  entity.setPosition(...position);
  app.root.addChild(entity);
  return entity;
}
function box(position, scale, color, opacity = 1) {
  const material = Object.assign(new pc.StandardMaterial(), { diffuse: new pc.Color(...color), opacity });
  if (opacity < 1) Object.assign(material, { blendType: pc.BLEND_NORMAL, depthWrite: false });
  material.update();
  const entity = add("render", { type: "box", material }, position);
  entity.setLocalScale(...scale);
  return entity.render.meshInstances[0];
}
const { camera } = add("camera", { clearColor: new pc.Color(0.1, 0.2, 0.3) }, [0, 1, 8]);
add("light", { castShadows: true, shadowResolution: 256, intensity: 2 }, [0, 0, 0]).setEulerAngles(60, 20, 0);
box([0, -1, 0], [12, 0.1, 8], [1, 1, 1]);
box([-3, 0, 0], [1, 1, 1], [1, 0.7, 0.2]);
const front = box([-0.5, 1, 1], [2, 2, 0.01], [1, 0.1, 0.1], 0.5);
box([0.5, 1, -1], [2, 2, 0.01], [0.1, 0.1, 1], 0.5);
if (query.has("fault")) front.calculateSortDistance = () => 100;
if (query.has("bloom")) {
  const effects = new pc.CameraFrame(app, camera);
  effects.bloom.intensity = 0.05;
  effects.update();
}
app.start();
