// A Babylon.js app with shadows, instances and sprites. The query plants a fault, and can add bloom.
const { BABYLON } = window;
// A bundled app has no such global, and the probe must do without it.
window.BABYLON = undefined;
const query = new URLSearchParams(location.search);
const canvas = Object.assign(document.createElement("canvas"), { width: innerWidth, height: innerHeight });
const engine = new BABYLON.Engine(document.body.appendChild(canvas), query.has("antialias"));
const scene = new BABYLON.Scene(engine);
window.scene = scene;
const camera = new BABYLON.TargetCamera("camera", new BABYLON.Vector3(0, 1, -8), scene);
const sun = new BABYLON.DirectionalLight("sun", new BABYLON.Vector3(0.3, -1, 1), scene);
const shadows = new BABYLON.ShadowGenerator(256, sun);

function place(mesh, position, color, alpha = 1) {
  mesh.position.set(...position);
  mesh.material = Object.assign(new BABYLON.StandardMaterial(`${mesh.name} paint`, scene), { alpha });
  mesh.material.diffuseColor.set(...color);
  return mesh;
}
place(BABYLON.CreateGround("floor", { width: 12, height: 8 }), [0, -1, 0], [1, 1, 1]).receiveShadows = true;
const stone = place(BABYLON.CreateBox("stone", { size: 0.5 }), [-3, -0.5, -1], [1, 0.7, 0.2]);
for (let at = 1; at < 4; at++) stone.createInstance(`stone ${at}`).position.set(at * 2 - 3, -0.5, -1);
shadows.addShadowCaster(stone);
const windows = new BABYLON.TransformNode("windows");
const front = place(BABYLON.CreatePlane("front pane", { size: 2 }), [-0.5, 1, -1], [1, 0.1, 0.1], 0.5);
const back = place(BABYLON.CreatePlane("back pane", { size: 2 }), [0.5, 1, 1], [0.1, 0.1, 1], 0.5);
for (const each of [front, back]) each.parent = windows;
place(BABYLON.CreateBox("lamp"), [0, 0, 0], [1, 1, 1]).setEnabled(false);
const sparks = new BABYLON.SpriteManager("sparks", "", 4, 1, scene);
sparks.texture = BABYLON.RawTexture.CreateRGBATexture(new Uint8Array([255, 200, 0, 255]), 1, 1, scene);
new BABYLON.Sprite("spark", sparks).position.set(-3, 3, 0);

const FAULTS = {
  alphaIndex: () => Object.assign(front, { alphaIndex: 5 }),
  depthWrite() {
    FAULTS.alphaIndex();
    front.material.forceDepthWrite = true;
  },
  shell() {
    place(BABYLON.CreateSphere("bubble", { diameter: 1.6 }), [3, 3, 0], [0.2, 1, 0.4], 0.6).material.backFaceCulling =
      false;
  },
};
FAULTS[query.get("fault")]?.();
if (query.has("bloom")) new BABYLON.DefaultRenderingPipeline("effects", true, scene, [camera]).bloomEnabled = true;
engine.runRenderLoop(() => scene.render());
