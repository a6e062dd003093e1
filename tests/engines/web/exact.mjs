// The exact picture of an unlit model, by depth peeling from far to near. Only three.js's loader and shaders are used,
// and none of its order. For each view it yields four pictures: sRGB values blended in 8 bits, the same in floats,
// linear light blended in floats, and one that is black except where the answer is unstable.
import * as THREE from "three";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";
import { canvas } from "/page.js";
import { toLinear } from "/shared.js";
import { cameraFor, dispose, meshesOf } from "/threejs.js";
import { encoded, stacked } from "./pictures.mjs";

// Rasterisers snap vertices to 1/256 of a pixel, so two engines whose matrices differ in the last bit can put an edge
// that much apart. A pixel is unstable if it changes by more than TOLERANCE when the picture moves by two such steps.
const SHIFT = 2 / 256;
// Each shake has a direction, and says whether a layer that lies in an opaque surface is seen (1) or not (-1).
const SHAKES = [
  { angle: 0.2, decals: 1 },
  { angle: 2.3, decals: -1 },
  { angle: 4.4, decals: 1 },
];
const TOLERANCE = 2;

// Each layer is drawn twice: once to find its depth, and once to blend all that lies at just that depth. Plain peeling
// would lose all but one of several coplanar faces.
const [SOLID, FIND, BLEND] = [0, 1, 2];
const STATES = {
  [SOLID]: { blending: THREE.NoBlending, depthTest: true, depthFunc: THREE.LessEqualDepth },
  [FIND]: { blending: THREE.NoBlending, depthTest: true, depthFunc: THREE.GreaterDepth },
  [BLEND]: { blending: THREE.NormalBlending, depthTest: false },
};
const uniforms = { stage: { value: SOLID }, limit: { value: null }, inSrgb: { value: false }, slack: { value: 0 } };
const DECLARATIONS = "uniform int stage; uniform highp sampler2D limit; uniform bool inSrgb; uniform float slack;";
const PEELING = `
  float z = gl_FragCoord.z, bound = texelFetch(limit, ivec2(gl_FragCoord.xy), 0).r;
  float noise = 4.0 / 16777216.0 + fwidth(z) * ${SHIFT};
  if (stage == ${FIND} && (gl_FragColor.a == 0.0 || z >= bound + slack * noise)) discard;
  if (stage == ${BLEND} && z != bound) discard;
  if (inSrgb) gl_FragColor = sRGBTransferOETF(gl_FragColor);
  gl_FragDepth = z;
}`;

function addPeeling(shader) {
  Object.assign(shader.uniforms, uniforms);
  shader.fragmentShader = `${DECLARATIONS}\n${shader.fragmentShader.replace(/}\s*$/, PEELING)}`;
}

function peeler([width, height]) {
  Object.assign(canvas, { width, height });
  const renderer = Object.assign(new THREE.WebGLRenderer({ canvas }), { autoClear: false });
  const gl = renderer.getContext();
  const targetOf = (type) =>
    new THREE.WebGLRenderTarget(width, height, {
      type,
      depthTexture: new THREE.DepthTexture(width, height, THREE.FloatType),
    });
  const [rounded, ...layers] = Array(3).fill(THREE.UnsignedByteType).map(targetOf);
  const [srgb, linear] = Array(2).fill(THREE.FloatType).map(targetOf);

  function read(target) {
    const pixels = new (target.texture.type === THREE.FloatType ? Float32Array : Uint8Array)(width * height * 4);
    renderer.readRenderTargetPixels(target, 0, 0, width, height, pixels);
    if (target === srgb) return new Uint8ClampedArray(pixels.map((value) => value * 255));
    return target === linear ? encoded(pixels) : pixels;
  }

  function clear(target, color, depth) {
    renderer.setRenderTarget(target);
    renderer.state.buffers.depth.setMask(true);
    gl.clearBufferfv(gl.COLOR, 0, color);
    gl.clearBufferfv(gl.DEPTH, 0, [depth]);
  }

  /** A `shake` also breaks ties of depth the other way, since no order is the right one for those. */
  function peel({ model, materials, background }, camera, targets, shake) {
    function draw(stage, target, limit) {
      for (const each of materials) {
        Object.assign(each, STATES[stage], { visible: each.transparent === (stage !== SOLID), depthWrite: true });
      }
      uniforms.stage.value = stage;
      uniforms.limit.value = limit.depthTexture;
      uniforms.inSrgb.value = target !== linear;
      renderer.setRenderTarget(target);
      renderer.render(model, camera);
    }
    const order = (a, b) => (shake ? b.id - a.id : a.id - b.id);
    renderer.setOpaqueSort(order);
    renderer.setTransparentSort(order);
    for (const target of targets) {
      clear(target, [...background.map(target === linear ? toLinear : (byte) => byte / 255), 1], 1);
      draw(SOLID, target, layers[0]);
    }
    for (let count = 0, behind = linear; ; count++) {
      const layer = layers[count % 2];
      clear(layer, [0, 0, 0, 0], 0);
      uniforms.slack.value = count ? 0 : (shake?.decals ?? 0);
      draw(FIND, layer, behind);
      if (!new Uint32Array(read(layer).buffer).some(Boolean)) return targets.map(read);
      for (const target of targets) draw(BLEND, target, layer);
      behind = layer;
    }
  }

  return async function* (url, views) {
    const model = (await new GLTFLoader().loadAsync(url)).scene;
    const materials = new Set(meshesOf(model).map((each) => each.material));
    for (const each of materials) Object.assign(each, { forceSinglePass: true, onBeforeCompile: addPeeling });
    const subject = { model, materials, background: views[0].background };
    for (const view of views) {
      const camera = cameraFor(view);
      const pictures = peel(subject, camera, [rounded, srgb, linear]);
      const inLinear = pictures[2];
      const unstable = new Uint8Array(inLinear.length);
      for (const shake of SHAKES) {
        const [x, y] = [SHIFT * Math.cos(shake.angle), SHIFT * Math.sin(shake.angle)];
        camera.setViewOffset(width, height, x, y, width, height);
        const [shaken] = peel(subject, camera, [linear], shake);
        for (let at = 0; at < shaken.length; at++) {
          if (at % 4 < 3 && Math.abs(shaken[at] - inLinear[at]) > TOLERANCE) unstable[at] = 255;
        }
      }
      yield* [...pictures, unstable];
    }
    dispose(model);
  };
}

let picturesOf;

/** All the views of all models must have one size. */
export async function pictures(url, views) {
  picturesOf ??= peeler(views[0].size);
  return stacked(await Array.fromAsync(picturesOf(url, views)));
}
