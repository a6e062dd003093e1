// three.js with its GLTFLoader. page.js says what this returns.

import * as THREE from "three";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";
import { orthoEdges, surroundingFaces, watch } from "./shared.js";

const VRM = "@pixiv/three-vrm";

export function cameraFor(view) {
  const [left, right, bottom, top] = orthoEdges(view);
  const camera = view.ortho
    ? new THREE.OrthographicCamera(left, right, top, bottom, view.near, view.far)
    : new THREE.PerspectiveCamera(view.fov, view.size[0] / view.size[1], view.near, view.far);
  camera.position.set(...view.eye);
  camera.up.set(...view.up);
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
    for (const each of [geometry, ...[material].flat(), material.map]) each?.dispose();
  }
}

/** A node with several primitives is a group, whose first children are their meshes. So is a joint with a mesh. */
function partOf(object) {
  let owner = object;
  while (owner.parent && !("okeditorNode" in owner.userData)) owner = owner.parent;
  const range = owner === object ? 0 : object.parent.children.indexOf(object);
  return { node: owner.userData.okeditorNode ?? -1, range, object, material: [object.material].flat()[0] };
}

/** This is the smallest map that three.js filters. With no GPU, one of the usual size takes seconds. */
function surroundings() {
  const faces = surroundingFaces(16, true).map((each) => new THREE.DataTexture(each, 16, 16));
  return Object.assign(new THREE.CubeTexture(faces), { needsUpdate: true });
}

export default async function (canvas, { packages, isBare }) {
  const renderer = new THREE.WebGLRenderer({ canvas, antialias: false });
  const environment = isBare ? null : surroundings();
  const loader = new GLTFLoader();
  if (packages.includes(VRM)) {
    const { VRMLoaderPlugin } = await import(VRM);
    loader.register((parser) => new VRMLoaderPlugin(parser));
  }
  let current = null;
  watch(renderer, "renderBufferDirect", (_camera, _scene, _geometry, _material, object) => {
    current = object;
  });

  return async (url) => {
    const { scene: root, animations } = await loader.loadAsync(url);
    const lamp = new THREE.DirectionalLight(0xffffff, 2);
    const scene = Object.assign(new THREE.Scene(), { environment }).add(root, lamp);
    const parts = new Map(meshesOf(root).map((each) => [each, partOf(each)]));
    const mixer = new THREE.AnimationMixer(root);
    let camera;
    const draw = () => renderer.render(scene, camera);
    return {
      parts: [...parts.values()],
      scope: { THREE, scene, renderer },
      pose(times) {
        for (const [at, time] of times.entries()) {
          mixer.clipAction(animations[at]).setLoop(THREE.LoopOnce).play().time = time;
        }
        mixer.update(0);
      },
      show(view) {
        renderer.setSize(...view.size, false);
        scene.background = new THREE.Color(`rgb(${view.background})`);
        camera = cameraFor(view);
        lamp.position.set(...view.lamp).negate();
        // Two-sided glass reads the transmission target as the frame before left it.
        draw();
      },
      draw,
      drawing: () => parts.get(current),
      dispose: () => dispose(root),
    };
  };
}
