// Three jellyfish swim in this tank, and none of them can be seen through its glass.
import * as THREE from "three";

const renderer = new THREE.WebGLRenderer({ antialias: true });
document.body.append(renderer.domElement);
const scene = new THREE.Scene();
scene.background = new THREE.Color(0x10202c);
scene.add(new THREE.HemisphereLight(0xffffff, 0x335577, 3));
const camera = new THREE.PerspectiveCamera(40, 1, 0.5, 50);
camera.position.set(2, 1, 7);
camera.lookAt(0, 0, 0);

function add(name, geometry, material, x, y, z) {
  const mesh = new THREE.Mesh(geometry, material);
  mesh.name = name;
  mesh.position.set(x, y, z);
  scene.add(mesh);
}
const paint = (color, options) => new THREE.MeshStandardMaterial({ color, ...options });
add("sand", new THREE.BoxGeometry(3.9, 0.2, 1.9), paint(0xc8b078), 0, -1.1, 0);
add("rock", new THREE.DodecahedronGeometry(0.4), paint(0x667066, { flatShading: true }), 1.2, -0.8, 0.2);
for (const [at, color] of [0xff66bb, 0xffaa44, 0x66ddff].entries()) {
  const bell = new THREE.SphereGeometry(0.45, 32, 16, 0, 2 * Math.PI, 0, 0.55 * Math.PI);
  add(
    `jellyfish ${at + 1}`,
    bell,
    paint(color, { transparent: true, opacity: 0.7 }),
    at * 1.2 - 1.2,
    (at % 2) * 0.5,
    0,
  );
}
const glass = new THREE.MeshPhysicalMaterial({ color: 0xd8f0ff, transmission: 1, roughness: 0.05 });
add("tank", new THREE.BoxGeometry(4, 2.5, 2), glass, 0, 0, 0);

// The lines that okeditor gives go here.

function resize() {
  renderer.setSize(innerWidth, innerHeight);
  camera.aspect = innerWidth / innerHeight;
  camera.updateProjectionMatrix();
}
addEventListener("resize", resize);
resize();
renderer.setAnimationLoop(() => renderer.render(scene, camera));
