// Takes {gltf, times, vertices} on stdin and plays each clip in three.js.
// Prints, by clip and time, each node's world matrix and, if wanted, each mesh's posed vertices in the world.
import fs from "node:fs";
import * as THREE from "three";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";

globalThis.ProgressEvent ??= class {};
const { gltf, times, vertices } = JSON.parse(fs.readFileSync(0, "utf8"));
const result = [];
for (let clip = 0; clip < gltf.animations.length; clip++) {
  const { scene, animations, parser } = await new GLTFLoader().parseAsync(JSON.stringify(gltf), "");
  const mixer = new THREE.AnimationMixer(scene);
  mixer.clipAction(animations[clip]).play();
  result.push(
    times.map((time) => {
      mixer.setTime(time);
      scene.updateMatrixWorld(true);
      const matrices = {},
        points = {};
      scene.traverse((object) => {
        const node = parser.associations.get(object)?.nodes;
        if (node === undefined) return;
        matrices[node] = object.matrixWorld.toArray();
        if (!vertices || !object.isMesh) return;
        points[node] = Array.from({ length: object.geometry.attributes.position.count }, (_, index) =>
          object.getVertexPosition(index, new THREE.Vector3()).applyMatrix4(object.matrixWorld).toArray(),
        );
      });
      return { matrices, points };
    }),
  );
}
console.log(JSON.stringify(result));
