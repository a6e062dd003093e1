// Loads a GLB with each engine's own loader and decoders. Returns each mesh's indices and attributes as the engine has them.
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { DRACOLoader } from "three/addons/loaders/DRACOLoader.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";

const { BABYLON } = window;
const DRACO = `${location.origin}/engines/node_modules/three/examples/jsm/libs/draco/gltf/`;
const threeLoader = new GLTFLoader().setMeshoptDecoder(MeshoptDecoder);
threeLoader.setDRACOLoader(new DRACOLoader().setDecoderPath(DRACO));

// Babylon.js would fetch the same two decoders from its own site.
window.MeshoptDecoder = MeshoptDecoder;
BABYLON.MeshoptCompression.Configuration = { decoder: { url: URL.createObjectURL(new Blob([""])) } };
BABYLON.DracoDecoder.DefaultConfiguration = {
  wasmUrl: `${DRACO}draco_wasm_wrapper.js`,
  wasmBinaryUrl: `${DRACO}draco_decoder.wasm`,
  numWorkers: 1,
};

function floatsOf(attribute) {
  const { count, itemSize } = attribute;
  return Array.from({ length: count * itemSize }, (_, at) =>
    attribute.getComponent(Math.floor(at / itemSize), at % itemSize),
  );
}

async function threejs(bytes) {
  const meshes = [];
  (await threeLoader.parseAsync(bytes.buffer, "")).scene.traverse(({ geometry }) => {
    if (!geometry) return;
    const targets = (geometry.morphAttributes.position ?? []).map((each, at) => [`target ${at}`, each]);
    const attributes = [["indices", geometry.index], ...Object.entries(geometry.attributes), ...targets];
    meshes.push(Object.fromEntries(attributes.map(([name, each]) => [name, floatsOf(each)])));
  });
  return meshes;
}

async function babylon(bytes) {
  const engine = new BABYLON.Engine(document.createElement("canvas"));
  const scene = new BABYLON.Scene(engine);
  await BABYLON.AppendSceneAsync(bytes, scene, { pluginExtension: ".glb" });
  const meshes = scene.meshes
    .filter((mesh) => mesh.geometry && !mesh.isAnInstance)
    .map((mesh) => {
      const found = { indices: Array.from(mesh.getIndices()) };
      for (const kind of mesh.getVerticesDataKinds()) found[kind] = Array.from(mesh.getVerticesData(kind));
      for (let at = 0; at < (mesh.morphTargetManager?.numTargets ?? 0); at++) {
        found[`target ${at}`] = Array.from(mesh.morphTargetManager.getTarget(at).getPositions());
      }
      return found;
    });
  engine.dispose();
  return meshes;
}

window.meshesIn = (engine, base64) =>
  ({ threejs, babylon })[engine](Uint8Array.from(atob(base64), (each) => each.charCodeAt(0)));
