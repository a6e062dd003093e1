// Filament shows the model of ?model=URL, with its own post-processing and with bloom.
await new Promise((resolve) => window.Filament.init([], resolve));
const { Filament } = window;
const canvas = Object.assign(document.createElement("canvas"), { width: innerWidth, height: innerHeight });
const engine = Filament.Engine.create(document.body.appendChild(canvas));
const [swapChain, renderer, view] = [engine.createSwapChain(), engine.createRenderer(), engine.createView()];
const [camera, scene] = [engine.createCamera(Filament.EntityManager.get().create()), engine.createScene()];
const model = await (await fetch(new URLSearchParams(location.search).get("model"))).arrayBuffer();
const asset = engine.createAssetLoader().createAsset(new Uint8Array(model));
await new Promise((resolve) => asset.loadResources(resolve, null, null, 1));
scene.addEntities(asset.getEntities());
camera.lookAt([0, 0, 8], [0, 0, 0], [0, 1, 0]);
camera.setProjectionFov(50, canvas.width / canvas.height, 0.1, 100, Filament.Camera$Fov.VERTICAL);
view.setCamera(camera);
view.setScene(scene);
view.setViewport([0, 0, canvas.width, canvas.height]);
view.setBloomOptions({ enabled: true });
renderer.setClearOptions({ clearColor: [0.02, 0.03, 0.05, 1], clear: true });
function draw() {
  renderer.render(swapChain, view);
  requestAnimationFrame(draw);
}
draw();
