// The benchmark's three.js app: ?draws=N lit boxes, a tenth of them blended, which cover the same area whatever N is.
import * as THREE from "three";

const query = new URLSearchParams(location.search);
const count = Number(query.get("draws"));
THREE.MathUtils.seededRandom(Number(query.get("seed")));
const random = (size) => (THREE.MathUtils.seededRandom() - 0.5) * size;
const renderer = new THREE.WebGLRenderer();
renderer.setSize(innerWidth, innerHeight);
document.body.append(renderer.domElement);
const scene = new THREE.Scene().add(new THREE.HemisphereLight(0xffffff, 0x333333, 2), new THREE.DirectionalLight());
const camera = new THREE.PerspectiveCamera(50, innerWidth / innerHeight, 1, 100);
camera.position.z = 16;
const side = 4.5 / count ** 0.33 / (count / 1000) ** 0.17;
const box = new THREE.BoxGeometry(side, side, side);
const materials = Array.from({ length: 20 }, (_, at) => {
  const blending = at % 10 ? {} : { transparent: true, opacity: 0.5, depthWrite: false };
  return new THREE.MeshStandardMaterial({ color: new THREE.Color().setHSL(at / 20, 0.7, 0.5), ...blending });
});
for (let at = 0; at < count; at++) {
  const mesh = new THREE.Mesh(box, materials[at % 20]);
  mesh.position.set(random(20), random(11), random(6));
  mesh.rotation.set(random(6), random(6), 0);
  scene.add(mesh);
}

let afterFrame = null;
renderer.setAnimationLoop(() => {
  const start = performance.now();
  renderer.render(scene, camera);
  afterFrame?.(performance.now() - start);
});

/** Returns the mean seconds from one frame to the next, and the median that a frame's JavaScript takes. */
window.timeFrames = (frames) =>
  new Promise((resolve) => {
    const [times, scripts] = [[], []];
    afterFrame = (script) => {
      scripts.push(script);
      if (times.push(performance.now()) <= frames) return;
      afterFrame = null;
      resolve([(times.at(-1) - times[0]) / frames / 1000, scripts.sort((a, b) => a - b)[frames >> 1] / 1000]);
    };
  });
