// Takes {name: [gltf, eye]} on stdin, draws each with both engines in headless Chromium, and prints their orders.
const fs = require("node:fs");
const path = require("node:path");
const { execSync } = require("node:child_process");
const { chromium } = require("playwright-core");

const PAGE = `<canvas id="babylon" width="64" height="64"></canvas>
<script type="importmap">{"imports": {"three": "/three/build/three.module.js"}}</script>
<script src="/babylonjs/babylon.js"></script><script src="/babylonjs-loaders/babylonjs.loaders.min.js"></script>`;

async function inThree([gltf, eye]) {
  const THREE = await import("three");
  const { GLTFLoader } = await import("/three/examples/jsm/loaders/GLTFLoader.js");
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

async function inBabylon([gltf, eye]) {
  const { BABYLON } = window;
  window.engine ??= new BABYLON.Engine(document.getElementById("babylon"));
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

(async () => {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim(),
    args: ["--enable-unsafe-swiftshader", "--disable-background-networking", "--disable-component-update"],
  });
  const page = await browser.newPage();
  // Every request is answered from node_modules: nothing goes to the network.
  await page.route("**/*", (route) => {
    const file = new URL(route.request().url()).pathname;
    if (file === "/") return route.fulfill({ contentType: "text/html", body: PAGE });
    const local = path.join(__dirname, "node_modules", file);
    return fs.existsSync(local) ? route.fulfill({ path: local }) : route.abort();
  });
  await page.goto("http://localhost/");
  const version = (name) =>
    JSON.parse(fs.readFileSync(path.join(__dirname, "node_modules", name, "package.json"))).version;
  const record = { versions: { threejs: version("three"), babylon: version("babylonjs") } };
  for (const [name, scene] of Object.entries(JSON.parse(fs.readFileSync(0, "utf8")))) {
    record[name] = { threejs: await page.evaluate(inThree, scene), babylon: await page.evaluate(inBabylon, scene) };
  }
  console.log(JSON.stringify(record));
  await browser.close();
})();
