// The exact picture of an unlit model, by depth peeling from far to near. Only three.js's loader and shaders are used,
// and none of its order. For each view it yields three pictures: blended in sRGB values, blended in linear light, and
// one that is white where the answer is unstable.
import * as THREE from "three";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";
import { encoded, toLinear } from "./page.mjs";
import { cameraFor, dispose, meshesOf } from "./threejs.mjs";

// Rasterisers snap vertices to 1/256 of a pixel, so two engines whose matrices differ in the last bit can put an edge
// that much apart. A pixel is unstable if it changes by more than TOLERANCE when the picture moves by two such steps.
const SHIFT = 2 / 256;
const SHIFTS = [10, 130, 250].map((degrees) => [Math.cos, Math.sin].map((f) => SHIFT * f((degrees * Math.PI) / 180)));
const TOLERANCE = 2;

// Each layer is drawn twice: once to find its depth, and once to blend all that lies at just that depth. Plain peeling
// would lose all but one of several coplanar faces.
const [SOLID, FIND, BLEND] = [0, 1, 2];
const STATES = {
  [SOLID]: { blending: THREE.NoBlending, depthTest: true, depthFunc: THREE.LessEqualDepth },
  [FIND]: { blending: THREE.NoBlending, depthTest: true, depthFunc: THREE.GreaterDepth },
  [BLEND]: { blending: THREE.NormalBlending, depthTest: false },
};
const uniforms = { stage: { value: SOLID }, limit: { value: null }, inSrgb: { value: false }, first: { value: false } };
const DECLARATIONS = "uniform int stage; uniform highp sampler2D limit; uniform bool inSrgb, first;";
const PEELING = `
  float z = gl_FragCoord.z, bound = texelFetch(limit, ivec2(gl_FragCoord.xy), 0).r;
  if (stage == ${FIND} && (gl_FragColor.a == 0.0 || (first ? z > bound : z >= bound))) discard;
  if (stage == ${BLEND} && z != bound) discard;
  if (inSrgb) gl_FragColor = sRGBTransferOETF(gl_FragColor);
  gl_FragDepth = z;
}`;

function addPeeling(shader) {
  Object.assign(shader.uniforms, uniforms);
  shader.fragmentShader = `${DECLARATIONS}\n${shader.fragmentShader.replace(/}\s*$/, PEELING)}`;
}

export default function (canvas) {
  const { width, height } = canvas;
  const renderer = Object.assign(new THREE.WebGLRenderer({ canvas }), { autoClear: false });
  const gl = renderer.getContext();
  const targetOf = (type) =>
    new THREE.WebGLRenderTarget(width, height, {
      type,
      depthTexture: new THREE.DepthTexture(width, height, THREE.FloatType),
    });
  // Engines that blend sRGB values do so in 8 bits, and round after each layer. So does this.
  const [srgb, linear, ...layers] = [THREE.UnsignedByteType, THREE.FloatType, ...Array(2).fill(THREE.UnsignedByteType)].map(targetOf);

  function read(target) {
    const pixels = new (target === linear ? Float32Array : Uint8Array)(width * height * 4);
    renderer.readRenderTargetPixels(target, 0, 0, width, height, pixels);
    return target === linear ? encoded(pixels) : pixels;
  }

  function clear(target, color, depth) {
    renderer.setRenderTarget(target);
    renderer.state.buffers.depth.setMask(true);
    gl.clearBufferfv(gl.COLOR, 0, color);
    gl.clearBufferfv(gl.DEPTH, 0, [depth]);
  }

  /** `isShaken` breaks ties of depth the other way: no order is the right one for those. */
  function peel({ model, materials, background }, camera, targets, isShaken) {
    function draw(stage, target, limit) {
      for (const each of materials) {
        Object.assign(each, STATES[stage], { visible: each.transparent === (stage !== SOLID), depthWrite: true });
      }
      uniforms.stage.value = stage;
      uniforms.limit.value = limit.depthTexture;
      uniforms.inSrgb.value = target === srgb;
      renderer.setRenderTarget(target);
      renderer.render(model, camera);
    }
    const order = (a, b) => (isShaken ? b.id - a.id : a.id - b.id);
    renderer.setOpaqueSort(order);
    renderer.setTransparentSort(order);
    for (const target of targets) {
      clear(target, [...background.map(target === srgb ? (byte) => byte / 255 : toLinear), 1], 1);
      draw(SOLID, target, layers[0]);
    }
    for (let count = 0, behind = linear; ; count++) {
      const layer = layers[count % 2];
      clear(layer, [0, 0, 0, 0], 0);
      uniforms.first.value = !count && !isShaken;
      draw(FIND, layer, behind);
      if (!new Uint32Array(read(layer).buffer).some(Boolean)) return targets.map(read);
      for (const target of targets) draw(BLEND, target, layer);
      behind = layer;
    }
  }

  return async function* (job, url) {
    const model = (await new GLTFLoader().loadAsync(url)).scene;
    const materials = new Set(meshesOf(model).map((each) => each.material));
    for (const each of materials) Object.assign(each, { forceSinglePass: true, onBeforeCompile: addPeeling });
    const subject = { model, materials, background: job.background };
    for (const view of job.views) {
      const camera = cameraFor(view, job.size);
      const [inSrgb, inLinear] = peel(subject, camera, [srgb, linear], false);
      const unstable = new Uint8Array(inLinear.length);
      for (const [x, y] of SHIFTS) {
        camera.setViewOffset(width, height, x, y, width, height);
        const [shaken] = peel(subject, camera, [linear], true);
        for (let at = 0; at < shaken.length; at++) {
          if (at % 4 < 3 && Math.abs(shaken[at] - inLinear[at]) > TOLERANCE) unstable[at] = 255;
        }
      }
      yield* [inSrgb, inLinear, unstable];
    }
    dispose(model);
  };
}
