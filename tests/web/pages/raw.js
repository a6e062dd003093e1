// Scenes in plain WebGL. The query chooses one, as in raw.html?case=misordered&webgl=1&antialias=1.
// A test can change it while the page runs.
const query = new URLSearchParams(location.search);
window.query = query;
const [RED, GREEN, BLUE, GREY] = [
  [1, 0, 0, 0.5],
  [0, 1, 0, 0.5],
  [0, 0, 1, 0.5],
  [0.5, 0.5, 0.5, 1],
];

function makeCanvas(id, width = 320, height = 240) {
  const canvas = document.body.appendChild(Object.assign(document.createElement("canvas"), { id, width, height }));
  const options = { antialias: query.has("antialias"), stencil: true, alpha: query.has("alpha") };
  options.preserveDrawingBuffer = query.has("preserve");
  const gl = canvas.getContext(query.get("webgl") === "1" ? "webgl" : "webgl2", options);
  const program = gl.createProgram();
  // A quad has a place (x, y, depth, half its side), an array of two tilts, and an offset for each instance.
  const sources = {
    [gl.VERTEX_SHADER]: `attribute vec2 corner; attribute vec3 offset; uniform vec4 place; uniform vec2 tilt[2];
      varying vec2 uv; varying float shade;
      void main() {
        uv = corner; shade = offset.z;
        float z = place.z + offset.z + dot(corner, tilt[0] + tilt[1]);
        gl_Position = vec4(place.xy + offset.xy + corner * place.w, z, 1); gl_PointSize = 60.0;
      }`,
    [gl.FRAGMENT_SHADER]: `precision highp float; uniform vec4 color; uniform sampler2D map; uniform float textured;
      uniform float hole; varying vec2 uv; varying float shade;
      void main() {
        if (length(uv) < hole) discard;
        gl_FragColor = mix(color, texture2D(map, uv * 0.5 + 0.5), textured) + vec4(-shade, shade, 0, 0);
      }`,
  };
  for (const [kind, source] of Object.entries(sources)) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.bindAttribLocation(program, 0, "corner");
  gl.bindAttribLocation(program, 1, "offset");
  gl.linkProgram(program);
  gl.useProgram(program);
  const corners = gl.createBuffer();
  const setCorners = (scale) => {
    gl.bindBuffer(gl.ARRAY_BUFFER, corners);
    const values = [-1, -1, 1, -1, -1, 1, -1, 1, 1, -1, 1, 1];
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(values.map((each) => each * scale)), gl.DYNAMIC_DRAW);
    gl.vertexAttribPointer(0, 2, gl.FLOAT, false, 0, 0);
  };
  setCorners(1);
  gl.enableVertexAttribArray(0);
  const at = Object.fromEntries(
    ["place", "color", "tilt", "textured", "hole"].map((name) => [name, gl.getUniformLocation(program, name)]),
  );
  const shared = new Float32Array(4);

  function set(color, place, { tilt = 0, textured = 0, hole = 0 } = {}) {
    shared.set(color);
    gl.uniform4fv(at.color, shared);
    shared.set(place);
    gl.uniform4fv(at.place, shared);
    gl.uniform2fv(at.tilt, [0, 0, tilt, 0]);
    gl.uniform1f(at.textured, textured);
    gl.uniform1f(at.hole, hole);
  }
  function quad(...args) {
    set(...args);
    gl.drawArrays(gl.TRIANGLES, 0, 6);
  }
  function begin(depth = 1) {
    gl.depthMask(true);
    gl.clearColor(0.1, 0.2, 0.3, 1);
    gl.clearDepth(depth);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT | gl.STENCIL_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);
    gl.depthFunc(depth ? gl.LEQUAL : gl.GEQUAL);
    gl.disable(gl.BLEND);
    quad(GREY, [0, 0, depth ? 0.9 : -0.9, 0.9]);
    gl.enable(gl.BLEND);
    gl.blendEquation(gl.FUNC_ADD);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
    gl.depthMask(false);
  }
  // The two overlap in a rectangle of 80 x 120 pixels.
  const near = (z = 0.1) => quad(RED, [-0.25, 0, z, 0.5]);
  const far = (z = 0.5) => quad(BLUE, [0.25, 0, z, 0.5]);
  return { gl, canvas, set, quad, begin, near, far, setCorners };
}

const { gl, canvas, set, quad, begin, near, far, setCorners } = makeCanvas("main");
const once = (make) => {
  let made;
  return () => {
    made ??= make();
    return made;
  };
};
const offsets = once(() => gl.createBuffer());
const small = once(() => makeCanvas("small", 160, 120));
const texture = once(() => makeTexture(1, 1));
const offscreen = once(() => {
  const [framebuffer, depth, color] = [gl.createFramebuffer(), gl.createRenderbuffer(), makeTexture(320, 240)];
  gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
  gl.bindRenderbuffer(gl.RENDERBUFFER, depth);
  gl.renderbufferStorage(gl.RENDERBUFFER, gl.DEPTH_COMPONENT16, 320, 240);
  gl.framebufferRenderbuffer(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.RENDERBUFFER, depth);
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, color, 0);
  return { framebuffer, color };
});

function makeTexture(width, height) {
  const made = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, made);
  gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, width, height, 0, gl.RGBA, gl.UNSIGNED_BYTE, null);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  for (const name of "ST") gl.texParameteri(gl.TEXTURE_2D, gl[`TEXTURE_WRAP_${name}`], gl.CLAMP_TO_EDGE);
  return made;
}

function seeded(seed) {
  let state = seed;
  return () => {
    state = (state * 1664525 + 1013904223) % 2 ** 32;
    return state / 2 ** 32;
  };
}

function withOffsets(values, divisor, draw) {
  const instancing = gl.getExtension("ANGLE_instanced_arrays");
  gl.bindBuffer(gl.ARRAY_BUFFER, offsets());
  gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(values), gl.STREAM_DRAW);
  gl.vertexAttribPointer(1, 3, gl.FLOAT, false, 0, 0);
  gl.enableVertexAttribArray(1);
  if (instancing) instancing.vertexAttribDivisorANGLE(1, divisor);
  else gl.vertexAttribDivisor(1, divisor);
  draw(instancing);
  gl.disableVertexAttribArray(1);
}

const CASES = {
  ordered: () => [begin(), far(), near()],
  misordered: () => [begin(), near(), far()],
  depthWrite: () => [begin(), gl.depthMask(true), near(), far()],
  reversed: () => [begin(0), near(0.5), far(0.1)],
  reversedOrdered: () => [begin(0), far(0.1), near(0.5)],
  crossing: () => [begin(), quad(RED, [0, 0, 0.3, 0.5], { tilt: 0.2 }), quad(BLUE, [0, 0, 0.3, 0.5], { tilt: -0.2 })],
  coplanar: () => [begin(), quad(RED, [0, 0, 0.3, 0.6], { tilt: 0.3 }), quad(BLUE, [0, 0, 0.3, 0.4], { tilt: 0.2 })],
  // The blue quad lies in the plane of the red one, but its corners fall between the steps of the GPU's grid.
  fighting() {
    begin();
    gl.depthMask(true);
    gl.disable(gl.BLEND);
    quad([1, 0, 0, 1], [0, 0, 0.3, 0.8], { tilt: 0.4 });
    quad([0, 0, 1, 1], [0, 0, 0.3, 0.4003], { tilt: 0.4003 / 2 });
  },
  fightingInstances() {
    begin();
    gl.depthMask(true);
    gl.disable(gl.BLEND);
    set([0.5, 0.5, 0, 1], [0, 0, 0, 0.5], { tilt: 0.2 });
    const inPlane = [0, 0.50015, -0.50015].flatMap((x) => [x, 0, x * 0.4]);
    withOffsets(inPlane, 1, () => gl.drawArraysInstanced(gl.TRIANGLES, 0, 6, 3));
  },
  // Two solid quads cross at a shallow angle, as water meets a beach.
  shore() {
    begin();
    gl.depthMask(true);
    gl.disable(gl.BLEND);
    quad([1, 0, 0, 1], [0, 0, 0.3, 0.8], { tilt: 0.4 });
    quad([0, 0, 1, 1], [0, 0, 0.3, 0.8], { tilt: 0.398 });
  },
  // An opaque quad paints over the glass, after the program has been away in another framebuffer.
  detour() {
    const { framebuffer } = offscreen();
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    begin();
    near();
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.disable(gl.BLEND);
    gl.depthMask(true);
    quad([0, 1, 0, 1], [0.25, 0, 0.5, 0.5]);
  },
  // The depth is cleared under the lower half of the overlap.
  partlyCleared() {
    begin();
    near();
    gl.enable(gl.SCISSOR_TEST);
    gl.scissor(0, 0, 320, 120);
    gl.depthMask(true);
    gl.clear(gl.DEPTH_BUFFER_BIT);
    gl.depthMask(false);
    gl.disable(gl.SCISSOR_TEST);
    far();
  },
  darkOnClear() {
    begin();
    gl.depthMask(true);
    gl.clearColor(0, 0, 0, 0);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
    quad([0, 0, 0, 0.2], [-0.25, 0, 0.1, 0.5]);
    quad([0, 0, 0, 0.9], [0.25, 0, 0.5, 0.5]);
  },
  spread: (frame) => (frame % 2 ? [begin(), near()] : far()),
  // Only its first frame draws the scene.
  cached(frame) {
    if (frame === 1) return CASES.offscreen();
    quad(GREY, [0, 0, 0, 1], { textured: 1 });
  },
  // It asks whether a quad behind the backdrop is seen, and keeps the answers.
  occlusion() {
    const { pending = [] } = window;
    while (pending.length && gl.getQueryParameter(pending[0], gl.QUERY_RESULT_AVAILABLE)) {
      window.answers.add(Number(gl.getQueryParameter(pending.shift(), gl.QUERY_RESULT)));
    }
    Object.assign(window, { pending, answers: window.answers ?? new Set() });
    begin();
    pending.push(gl.createQuery());
    gl.beginQuery(gl.ANY_SAMPLES_PASSED, pending.at(-1));
    far(0.95);
    gl.endQuery(gl.ANY_SAMPLES_PASSED);
  },
  twoViewports() {
    gl.enable(gl.SCISSOR_TEST);
    for (const left of [0, 160]) {
      gl.viewport(left, 0, 160, 240);
      gl.scissor(left, 0, 160, 240);
      CASES.ordered();
      quad(GREEN, [0.013, 0.017, 0, 0.333]);
    }
    gl.disable(gl.SCISSOR_TEST);
    gl.viewport(0, 0, 320, 240);
  },
  opaqueLast: () => [
    begin(),
    near(),
    gl.disable(gl.BLEND),
    gl.depthMask(true),
    quad([0, 1, 0, 1], [0.25, 0, 0.5, 0.5]),
  ],
  hiddenByOpaque: () => [CASES.misordered(), gl.disable(gl.BLEND), gl.depthMask(true), quad(GREY, [0, 0, 0, 0.9])],
  additive: () => [begin(), gl.blendFunc(gl.SRC_ALPHA, gl.ONE), near(), far()],
  overlay: () => [begin(), gl.disable(gl.DEPTH_TEST), near(), far()],
  overlayBetween() {
    begin();
    near();
    gl.disable(gl.DEPTH_TEST);
    quad(GREEN, [0, 0, 0.8, 0.3]);
    gl.enable(gl.DEPTH_TEST);
    far();
  },
  clearedBetween: () => [
    begin(),
    near(),
    gl.depthMask(true),
    gl.clear(gl.DEPTH_BUFFER_BIT),
    gl.depthMask(false),
    far(),
  ],
  clearedAfter() {
    CASES.misordered();
    gl.depthMask(true);
    gl.clear(gl.DEPTH_BUFFER_BIT);
    quad(GREEN, [0, 0, 0.8, 0.9]);
  },
  prePass() {
    begin();
    for (const writesDepth of [true, false]) {
      gl.colorMask(...Array(4).fill(!writesDepth));
      gl.depthMask(writesDepth);
      near();
      far();
    }
  },
  equation() {
    begin();
    near();
    gl.blendEquation(gl[query.get("equation")] ?? gl.getExtension("EXT_blend_minmax")[`${query.get("equation")}_EXT`]);
    gl.blendColor(0.2, 0.4, 0.6, 0.3);
    gl.blendFunc(gl[query.get("source") ?? "SRC_ALPHA"], gl[query.get("destination") ?? "ONE"]);
    quad([0.3, 0.6, 0.2, 0.7], [0.25, 0, 0.5, 0.5]);
  },
  stencil() {
    begin();
    gl.enable(gl.STENCIL_TEST);
    gl.colorMask(false, false, false, false);
    gl.stencilFunc(gl.ALWAYS, 3, 255);
    gl.stencilOp(gl.KEEP, gl.KEEP, gl.REPLACE);
    quad(GREY, [0, 0, 0, 0.25]);
    gl.colorMask(true, true, true, true);
    gl.stencilFunc(gl.EQUAL, 3, 255);
    gl.stencilOp(gl.KEEP, gl.KEEP, gl.KEEP);
    near();
    far();
    gl.disable(gl.STENCIL_TEST);
  },
  scissor() {
    begin();
    near();
    gl.enable(gl.SCISSOR_TEST);
    gl.scissor(160, 0, 160, 120);
    far();
    gl.disable(gl.SCISSOR_TEST);
  },
  instanced() {
    begin();
    set([0.5, 0.5, 0, 0.5], [0, 0, 0.3, 0.5]);
    withOffsets([-0.25, 0, -0.3, 0.25, 0, 0.3], 1, (instancing) => {
      if (instancing) instancing.drawArraysInstancedANGLE(gl.TRIANGLES, 0, 6, 2);
      else gl.drawArraysInstanced(gl.TRIANGLES, 0, 6, 2);
    });
  },
  multiDraw() {
    begin();
    set([0.5, 0.5, 0, 0.5], [0, 0, 0.3, 0.1]);
    const multi = gl.getExtension("WEBGL_multi_draw");
    withOffsets([0, 0, -0.3, 0, 0, 0.3], 0, () => multi.multiDrawArraysWEBGL(gl.POINTS, [0, 1], 0, [1, 1], 0, 2));
  },
  // Between its draws, it rewrites the one buffer and the one texture that they all use.
  rewriting() {
    begin();
    gl.bindTexture(gl.TEXTURE_2D, texture());
    for (const [at, scale] of [1, 0.75, 0.5].entries()) {
      const texel = new Uint8Array([255 * (at === 0), 255 * (at === 1), 255 * (at === 2), 128]);
      setCorners(scale);
      quad(GREEN, [0, 0, 0.8 - at * 0.2, 0.8], { hole: 0.2 });
      setCorners(scale * 0.9);
      quad(RED, [0, 0, 0.75 - at * 0.2, 0.8]);
      gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, texel);
      quad(RED, [0, 0, 0.7 - at * 0.2, 0.8], { textured: 1 });
    }
    setCorners(1);
  },
  offscreen() {
    const { framebuffer, color } = offscreen();
    gl.bindTexture(gl.TEXTURE_2D, null);
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    CASES.misordered();
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.bindTexture(gl.TEXTURE_2D, color);
    gl.disable(gl.BLEND);
    gl.disable(gl.DEPTH_TEST);
    quad(GREY, [0, 0, 0, 1], { textured: 1 });
  },
  twoCanvases: () => [CASES.ordered(), small().begin(), small().near(), small().far()],
  deep() {
    begin();
    set([0.5, 0.5, 0, 0.01], [0, 0, 0.3, 0.1]);
    withOffsets(Array(900).fill(0), 1, () => gl.drawArraysInstanced(gl.TRIANGLES, 0, 6, 300));
  },
  // A test reads `quads`, and works out the exact frame from it.
  random() {
    const random = seeded(Number(query.get("seed")));
    const whole = (count) => Math.floor(random() * count);
    begin();
    window.quads = Array.from({ length: Number(query.get("count") ?? 40) }, (_, at) => ({
      color: [random(), random(), random(), 0.2 + random() * 0.6].map((each) => Math.round(each * 255) / 255),
      place: [(whole(13) - 6) / 10, (whole(13) - 6) / 10, -0.8 + ((at * 37) % 401) / 251, (1 + whole(3)) / 10],
      isOpaque: random() < 0.25,
      writesDepth: random() < 0.3,
    }));
    for (const { color, place, isOpaque, writesDepth } of window.quads) {
      gl[isOpaque ? "disable" : "enable"](gl.BLEND);
      gl.depthMask(isOpaque || writesDepth);
      quad(color, place);
    }
  },
  // Each frame has its number in its colour.
  counting: (frame) => [begin(), quad([(frame % 256) / 255, 0, 0, 1], [0, 0, 0, 0.5])],
  lost: () => [CASES.ordered(), gl.getExtension("WEBGL_lose_context")?.loseContext()],
  nothing() {},
};

let frames = 0;
window.glErrors = [];
function draw() {
  CASES[query.get("case")](++frames);
  const error = gl.getError();
  if (error) window.glErrors.push(error);
  window.afterFrame?.(canvas);
  if (frames < Number(query.get("frames") ?? Infinity)) requestAnimationFrame(draw);
}
if (query.has("atOnce")) draw();
else requestAnimationFrame(draw);
