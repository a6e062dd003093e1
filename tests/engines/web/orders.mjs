// Each export draws a glTF from an eye, and returns the order of its blended draws. record.py calls them.
import { canvas } from "/page.js";
import { loadScript } from "/shared.js";

export async function threejs(gltf, eye) {
  const THREE = await import("three");
  const { GLTFLoader } = await import("three/examples/jsm/loaders/GLTFLoader.js");
  window.three ??= new THREE.WebGLRenderer();
  const { scene } = await new GLTFLoader().parseAsync(JSON.stringify(gltf), "");
  const camera = new THREE.PerspectiveCamera(50, 1, 0.1, 100);
  camera.position.set(...eye);
  camera.lookAt(0, 0, 0);
  const drawn = [];
  const draw = window.three.renderBufferDirect;
  window.three.renderBufferDirect = function (camera, scene, geometry, material, mesh, group) {
    // A node with several primitives is a group of unnamed meshes.
    const own = mesh.userData.name !== undefined;
    const side = material.side === THREE.BackSide ? " back" : "";
    if (material.transparent)
      drawn.push(`${(own ? mesh : mesh.parent).userData.name} ${own ? 0 : mesh.parent.children.indexOf(mesh)}${side}`);
    draw.call(this, camera, scene, geometry, material, mesh, group);
  };
  window.three.render(scene, camera);
  window.three.renderBufferDirect = draw;
  return drawn;
}

export async function babylon(gltf, eye) {
  if (!window.BABYLON) {
    await loadScript("/packages/babylonjs/babylon.js");
    await loadScript("/packages/babylonjs-loaders/babylonjs.loaders.min.js");
  }
  const { BABYLON } = window;
  window.engine ??= new BABYLON.Engine(Object.assign(canvas, { width: 64, height: 64 }));
  const scene = new BABYLON.Scene(window.engine);
  scene.useRightHandedSystem = true;
  const camera = new BABYLON.FreeCamera("camera", new BABYLON.Vector3(...eye), scene);
  camera.setTarget(BABYLON.Vector3.Zero());
  camera.fov = (50 * Math.PI) / 180;
  await BABYLON.AppendSceneAsync(`data:${JSON.stringify(gltf)}`, scene, { pluginExtension: ".gltf" });
  await scene.whenReadyAsync();
  const drawn = [];
  const process = BABYLON.Mesh.prototype._processRendering;
  BABYLON.Mesh.prototype._processRendering = function (rendering, subMesh, effect, fillMode, batch, ...rest) {
    const result = process.call(this, rendering, subMesh, effect, fillMode, batch, ...rest);
    // One call draws the mesh itself and then its instances.
    const self = batch.renderSelf[subMesh._id] ? [subMesh.getMesh()] : [];
    for (const mesh of this.material.needAlphaBlendingForMesh(this)
      ? [...self, ...(batch.visibleInstances[subMesh._id] ?? [])]
      : []) {
      const [name, range] = mesh.name.split("_primitive");
      drawn.push(`${name} ${range ?? 0}`);
    }
    return result;
  };
  // Shaders compile in the background, and a mesh is left out until its own is ready.
  for (let frame = 0; frame < 4; frame++) {
    drawn.length = 0;
    scene.render();
    await new Promise((resolve) => setTimeout(resolve, 40));
  }
  BABYLON.Mesh.prototype._processRendering = process;
  scene.dispose();
  return drawn;
}
