import * as THREE from "three";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";
import { applyStatements, readCanvas } from "./page.mjs";

export function cameraFor(view, [width, height]) {
  const camera = new THREE.PerspectiveCamera(view.fov, width / height, view.near, view.far);
  camera.position.set(...view.eye);
  camera.lookAt(...view.target);
  return camera;
}

export function meshesOf(root) {
  const meshes = [];
  root.traverse((each) => each.material && meshes.push(each));
  return meshes;
}

export function dispose(root) {
  for (const { geometry, material } of meshesOf(root)) {
    for (const each of [geometry, material, material.map]) each?.dispose();
  }
}

export default function (canvas) {
  const renderer = new THREE.WebGLRenderer({ canvas, antialias: false });
  return async function* (job, url) {
    const model = (await new GLTFLoader().loadAsync(url)).scene;
    const lamp = new THREE.DirectionalLight(0xffffff, 2);
    const scene = new THREE.Scene().add(model, lamp);
    scene.background = new THREE.Color(`rgb(${job.background})`);
    const materials = meshesOf(model).map((each) => each.material);
    const find = {
      // A node with several primitives is a group of meshes, which have no name from the file.
      object: (name) => meshesOf(model).filter((each) => (each.userData.name ?? each.parent.userData.name) === name),
      material: (name) => materials.filter((each) => each.name === name),
    };
    applyStatements(job, find, { THREE, scene, renderer });
    for (const view of job.views) {
      const camera = cameraFor(view, job.size);
      lamp.position.set(...view.eye).sub(new THREE.Vector3(...view.target));
      // Two-sided glass reads the transmission target as the frame before left it.
      for (let frame = 0; frame < 2; frame++) renderer.render(scene, camera);
      yield readCanvas(canvas);
    }
    dispose(model);
  };
}
