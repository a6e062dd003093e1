// A copy of the page's fixed-function state. Most questions to WebGL wait for the GPU's process, so they are asked
// once for a frame, and the page's calls are followed from then on.
//
// A state is a frozen object. A key is the name of a capability or of the function that sets a value, and its entry is
// a boolean or that function's arguments. An entry that has not changed stays the same array.

const CAPABILITIES = [
  "BLEND",
  "CULL_FACE",
  "DEPTH_TEST",
  "DITHER",
  "POLYGON_OFFSET_FILL",
  "RASTERIZER_DISCARD",
  "SAMPLE_ALPHA_TO_COVERAGE",
  "SAMPLE_COVERAGE",
  "SCISSOR_TEST",
  "STENCIL_TEST",
];
const QUERIES = {
  blendColor: ["BLEND_COLOR"],
  blendEquationSeparate: ["BLEND_EQUATION_RGB", "BLEND_EQUATION_ALPHA"],
  blendFuncSeparate: ["BLEND_SRC_RGB", "BLEND_DST_RGB", "BLEND_SRC_ALPHA", "BLEND_DST_ALPHA"],
  clearColor: ["COLOR_CLEAR_VALUE"],
  clearDepth: ["DEPTH_CLEAR_VALUE"],
  clearStencil: ["STENCIL_CLEAR_VALUE"],
  colorMask: ["COLOR_WRITEMASK"],
  cullFace: ["CULL_FACE_MODE"],
  depthFunc: ["DEPTH_FUNC"],
  depthMask: ["DEPTH_WRITEMASK"],
  depthRange: ["DEPTH_RANGE"],
  frontFace: ["FRONT_FACE"],
  lineWidth: ["LINE_WIDTH"],
  polygonOffset: ["POLYGON_OFFSET_FACTOR", "POLYGON_OFFSET_UNITS"],
  scissor: ["SCISSOR_BOX"],
  viewport: ["VIEWPORT"],
};
// These have an entry for each side, such as "stencilOp BACK".
const STENCIL_QUERIES = {
  stencilFunc: ["FUNC", "REF", "VALUE_MASK"],
  stencilMask: ["WRITEMASK"],
  stencilOp: ["FAIL", "PASS_DEPTH_FAIL", "PASS_DEPTH_PASS"],
};

/** The keys that decide where a draw's fragments fall. All others decide what becomes of them. */
export const RASTER_KEYS = [
  "CULL_FACE",
  "POLYGON_OFFSET_FILL",
  "SCISSOR_TEST",
  "cullFace",
  "depthRange",
  "frontFace",
  "lineWidth",
  "polygonOffset",
  "scissor",
  "viewport",
];

export function queryState(raw) {
  const state = {};
  const values = (names) =>
    names.map((name) => raw.getParameter(raw[name])).flatMap((each) => (each?.length ? [...each] : [each]));
  for (const name of CAPABILITIES) if (name in raw) state[name] = raw.isEnabled(raw[name]);
  for (const [key, names] of Object.entries(QUERIES)) state[key] = values(names);
  for (const [key, names] of Object.entries(STENCIL_QUERIES)) {
    state[`${key} FRONT`] = values(names.map((name) => `STENCIL_${name}`));
    state[`${key} BACK`] = values(names.map((name) => `STENCIL_BACK_${name}`));
  }
  return state;
}

/** Returns the entries that a call sets, or null if it is no call of this kind. */
export function stateChanges(raw, name, args) {
  if (name in QUERIES) return { [name]: args };
  if (name === "blendFunc") return { blendFuncSeparate: [args[0], args[1], args[0], args[1]] };
  if (name === "blendEquation") return { blendEquationSeparate: [args[0], args[0]] };
  if (name === "enable" || name === "disable") {
    const capability = CAPABILITIES.find((each) => raw[each] === args[0]);
    return capability ? { [capability]: name === "enable" } : null;
  }
  if (name in STENCIL_QUERIES) return { [`${name} FRONT`]: args, [`${name} BACK`]: args };
  if (name.endsWith("Separate") && name.slice(0, -8) in STENCIL_QUERIES) {
    const sides = ["FRONT", "BACK"].filter((side) => args[0] === raw[side] || args[0] === raw.FRONT_AND_BACK);
    return Object.fromEntries(sides.map((side) => [`${name.slice(0, -8)} ${side}`, args.slice(1)]));
  }
  // OES_draw_buffers_indexed sets the state of one colour attachment. Only the first is captured.
  if (name === "enablei" || name === "disablei") return args[1] ? {} : { BLEND: name === "enablei" };
  if (/^(blend\w+|colorMask)i$/.test(name)) return args[0] ? {} : stateChanges(raw, name.slice(0, -1), args.slice(1));
  return null;
}

/** Sets these keys of a state, but not those that `current` already has. */
export function applyState(raw, state, keys = Object.keys(state), current = null) {
  for (const key of keys) {
    const value = state[key];
    if (current !== null && current[key] === value) continue;
    if (typeof value === "boolean") raw[value ? "enable" : "disable"](raw[key]);
    else if (key in QUERIES) raw[key](...value);
    else raw[`${key.split(" ")[0]}Separate`](raw[key.split(" ")[1]], ...value);
  }
}

/** Returns a function that puts back the blending of each colour attachment, where a page can set them apart. */
export function savedAttachmentBlending(raw) {
  if (!raw.blendFuncSeparatei) return () => {};
  const saved = Array.from({ length: raw.getParameter(raw.MAX_DRAW_BUFFERS) }, (_, index) =>
    ["blendEquationSeparate", "blendFuncSeparate", "colorMask"].map((key) => [
      `${key}i`,
      index,
      ...QUERIES[key].flatMap((name) => raw.getIndexedParameter(raw[name], index)),
    ]),
  );
  return () => {
    for (const [name, ...args] of saved.flat()) raw[name](...args);
  };
}
