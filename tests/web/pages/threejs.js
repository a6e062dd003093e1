// A three.js app with shadows, skinning, instances, sprites and a shader of its own. The query plants a fault, as in
// threejs.html?fault=depthWrite, and can add bloom, antialias or reversed, or draw onDemand.
import * as THREE from "three";
import { EffectComposer } from "three/addons/postprocessing/EffectComposer.js";
import { OutputPass } from "three/addons/postprocessing/OutputPass.js";
import { RenderPass } from "three/addons/postprocessing/RenderPass.js";
import { UnrealBloomPass } from "three/addons/postprocessing/UnrealBloomPass.js";

const query = new URLSearchParams(location.search);
const renderer = new THREE.WebGLRenderer({
  antialias: query.has("antialias"),
  reversedDepthBuffer: query.has("reversed"),
});
renderer.setSize(innerWidth, innerHeight);
renderer.shadowMap.enabled = true;
document.body.append(renderer.domElement);
const scene = Object.assign(new THREE.Scene(), { background: new THREE.Color(0x203040) });
const camera = new THREE.PerspectiveCamera(50, innerWidth / innerHeight, 0.1, 100);
camera.position.set(0, 1, 8);
camera.lookAt(0, 1, 0);
Object.assign(window, { THREE, scene });

function add(name, object, position, parent = scene) {
  object.name = name;
  object.position.set(...position);
  parent.add(object);
  return object;
}
const pane = (color, options) =>
  new THREE.Mesh(
    new THREE.PlaneGeometry(2, 2),
    new THREE.MeshStandardMaterial({ color, transparent: true, opacity: 0.5, depthWrite: false, ...options }),
  );

const sun = add("sun", new THREE.DirectionalLight(0xffffff, 3), [2, 6, 5]);
sun.castShadow = true;
add("sky", new THREE.HemisphereLight(0xffffff, 0x444444, 1), [0, 1, 0]);
const floor = add(
  "floor",
  new THREE.Mesh(new THREE.BoxGeometry(12, 0.1, 8), new THREE.MeshStandardMaterial()),
  [0, -1, 0],
);
floor.receiveShadow = true;

const arm = new THREE.CylinderGeometry(0.3, 0.3, 2, 12, 4);
const heights = Array.from({ length: arm.attributes.position.count }, (_, at) => arm.attributes.position.getY(at));
arm.setAttribute(
  "skinIndex",
  new THREE.Uint16BufferAttribute(
    heights.flatMap(() => [0, 1, 0, 0]),
    4,
  ),
);
arm.setAttribute(
  "skinWeight",
  new THREE.Float32BufferAttribute(
    heights.flatMap((y) => (y > 0 ? [0, 1, 0, 0] : [1, 0, 0, 0])),
    4,
  ),
);
for (const [name, x, options] of [
  ["arm", -3.6, {}],
  ["ghost arm", 3.6, { transparent: true, opacity: 0.6, depthWrite: false }],
]) {
  const material = new THREE.MeshStandardMaterial({ color: 0xffaa33, ...options });
  const skinned = add(name, new THREE.SkinnedMesh(arm, material), [x, 0, 0]);
  const bones = [add("shoulder", new THREE.Bone(), [0, 0, 0], skinned)];
  bones.push(add("elbow", new THREE.Bone(), [0, 0, 0], bones[0]));
  skinned.updateMatrixWorld();
  skinned.bind(new THREE.Skeleton(bones));
  bones[1].position.x = 0.3;
  skinned.castShadow = true;
}

const stones = new THREE.InstancedMesh(new THREE.IcosahedronGeometry(0.2), new THREE.MeshStandardMaterial(), 8);
for (let at = 0; at < 8; at++) stones.setMatrixAt(at, new THREE.Matrix4().setPosition(at - 3.5, -0.7, 2));
add("stones", stones, [0, 0, 0]).castShadow = true;
for (const [at, color] of [0xff4000, 0x40ff00].entries()) {
  const material = new THREE.SpriteMaterial({ color, opacity: 0.6, depthWrite: false });
  add(`spark ${at}`, new THREE.Sprite(material), [-2.4 + at * 0.4, 3.4, at * -0.5]);
}
const shimmer = new THREE.ShaderMaterial({
  name: "shimmer",
  transparent: true,
  depthWrite: false,
  vertexShader:
    "varying vec2 at; void main() { at = uv; gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1); }",
  fragmentShader: "varying vec2 at; void main() { gl_FragColor = vec4(at * 3.0, fract(gl_FragCoord.x / 16.0), 0.4); }",
});
add("shimmer", new THREE.Mesh(new THREE.PlaneGeometry(3, 1.5), shimmer), [1, 1.8, -2]);
const label = add("label", pane(0xffffff, { depthTest: false }), [0, 0.2, -3]);
label.renderOrder = 10;
add("lamp", pane(0xffffff), [0, 0, 0], Object.assign(add("cellar", new THREE.Group(), [0, 0, 0]), { visible: false }));
add("behind the camera", pane(0xffffff), [0, 0, 20]);

const windows = add("windows", new THREE.Group(), [0, 1, 0]);
const front = add("front pane", pane(0xff2020), [-0.5, 0, 1], windows);
const back = add("back pane", pane(0x2020ff), [0.5, 0, -1], windows);

const FAULTS = {
  renderOrder: () => Object.assign(back, { renderOrder: 1 }),
  group() {
    Object.assign(add("far wall", new THREE.Group(), [0, 0, 0], windows), { renderOrder: 1 }).add(back);
  },
  // The code has to find a material in a list, and an object whose name is too long to be sent whole.
  awkward() {
    FAULTS.depthWrite();
    front.geometry.addGroup(0, 6, 1);
    front.material = [undefined, front.material];
    windows.name = "w".repeat(300);
    front.name = back.name = "";
  },
  // As with a long mesh, the centre of its bounds lies behind the back pane.
  origin() {
    front.geometry.boundingSphere = new THREE.Sphere(new THREE.Vector3(0, 0, -2.5), 4);
  },
  depthWrite() {
    FAULTS.origin();
    front.material.depthWrite = true;
  },
  glass() {
    front.material = new THREE.MeshPhysicalMaterial({ transmission: 1, roughness: 0 });
  },
  shell() {
    const material = new THREE.MeshNormalMaterial({ side: THREE.DoubleSide, transparent: true, opacity: 0.6 });
    Object.assign(material, { depthWrite: false, forceSinglePass: true });
    add("bubble", new THREE.Mesh(new THREE.SphereGeometry(0.8), material), [2.8, 3.2, 0]);
  },
  decal() {
    const material = new THREE.MeshBasicMaterial({ color: 0xff0000 });
    const rug = add("rug", new THREE.Mesh(new THREE.PlaneGeometry(5, 3, 9, 7), material), [0, -0.95, 1]);
    rug.rotation.x = -Math.PI / 2;
  },
  instances() {
    const puffs = new THREE.InstancedMesh(front.geometry, pane(0xffffff).material, 3);
    for (let at = 0; at < 3; at++) {
      puffs.setMatrixAt(at, new THREE.Matrix4().makeScale(0.5, 0.5, 1).setPosition(at * 0.2, 0, -at * 0.2));
      puffs.setColorAt(at, new THREE.Color().setHSL(at / 3, 1, 0.5));
    }
    add("puffs", puffs, [2.8, 3.2, 0]);
  },
  leaves() {
    const texels = new Uint8Array([0, 160, 0, 255, 0, 0, 0, 0, 0, 0, 0, 0, 0, 160, 0, 255]);
    const map = Object.assign(new THREE.DataTexture(texels, 2, 2), { needsUpdate: true });
    FAULTS.origin();
    front.material = new THREE.MeshBasicMaterial({ map, transparent: true });
  },
};
FAULTS[query.get("fault")]?.();

let render = () => renderer.render(scene, camera);
if (query.has("bloom")) {
  renderer.toneMapping = THREE.ACESFilmicToneMapping;
  const composer = new EffectComposer(renderer);
  composer.addPass(new RenderPass(scene, camera));
  composer.addPass(new UnrealBloomPass(new THREE.Vector2(innerWidth, innerHeight), 0.5, 0.4, 0.8));
  composer.addPass(new OutputPass());
  render = () => composer.render();
}
if (query.has("onDemand")) render();
else renderer.setAnimationLoop(render);
