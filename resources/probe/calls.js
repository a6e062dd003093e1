// Wraps every WebGL call, so that a recorder can hear of it first. While there is none, a call costs one comparison.

const EXTENSION_SUFFIX = /(ANGLE|OES|WEBGL|EXT)$/;
const DRAW = /^(multiD|d)raw(Arrays|Elements|RangeElements)/;
const CLEAR = /^clear(Buffer\w+)?$/;

// A page may replace these later, as with a clock of its own.
export const [later, nextFrame] = [setTimeout, requestAnimationFrame].map((each) => each.bind(globalThis));
export const now = performance.now.bind(performance);

export const listeners = {
  recorder: null,
  // Gets a context and whether the call is a draw, before each draw and each clear.
  onOutput: null,
  onContext: null,
};

/** The size and type of each texture. WebGL cannot be asked for those. */
export const textureStorage = new WeakMap();
/** The names of uniform locations. An array has a location for each element, which only its name can find. */
export const uniformNames = new WeakMap();

const originals = new WeakMap();
const contexts = new WeakMap();

/** What the probe keeps for one WebGL context. Calls to `raw` reach the browser without being heard. */
class Context {
  constructor(gl) {
    Object.assign(this, { gl, canvas: gl.canvas, raw: {}, isWebGl2: "texStorage2D" in gl });
    Object.assign(this, { frames: 0, draws: 0, mostDraws: 0, lastChange: now(), lastFrame: 0 });
    Object.assign(this, { blends: false, testsDepth: false, lastBlendedFrame: 0 });
    this.extensions = new WeakSet();
    this.addRaw(gl);
  }

  addRaw(owner) {
    const prototype = Object.getPrototypeOf(owner);
    for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
      if (typeof value === "number") this.raw[name] = value;
      if (typeof value !== "function" || name === "constructor") continue;
      this.raw[name.replace(EXTENSION_SUFFIX, "")] ??= (originals.get(value) ?? value).bind(owner);
    }
  }

  /** Gives `raw` an extension's functions under their names in WebGL 2. */
  enable(name) {
    const extension = this.raw.getExtension(name);
    if (extension) this.addRaw(extension);
    return extension;
  }
}

export function contextOf(gl) {
  let context = contexts.get(gl);
  if (!context) {
    context = new Context(gl);
    contexts.set(gl, context);
    listeners.onContext(context);
  }
  return context;
}

function noteStorage(context, target, level, storage) {
  const { raw } = context;
  const bindings = {
    [raw.TEXTURE_2D]: raw.TEXTURE_BINDING_2D,
    [raw.TEXTURE_3D]: raw.TEXTURE_BINDING_3D,
    [raw.TEXTURE_2D_ARRAY]: raw.TEXTURE_BINDING_2D_ARRAY,
  };
  const texture = level === 0 && raw.getParameter(bindings[target] ?? raw.TEXTURE_BINDING_CUBE_MAP);
  if (texture) textureStorage.set(texture, storage);
}

function noteCapability(context, capability, isOn) {
  if (capability === context.raw.BLEND) context.blends = isOn;
  if (capability === context.raw.DEPTH_TEST) context.testsDepth = isOn;
}

// What is noted at all times, after a call has returned. Each takes the context, the arguments and the result.
const NOTES = {
  texImage2D(context, args) {
    const [width, height, type] = args.length > 6 ? [args[3], args[4], args[7]] : [args[5]?.width, args[5]?.height];
    noteStorage(context, args[0], args[1], { width, height, type });
  },
  texImage3D: (context, args) => noteStorage(context, args[0], args[1], { width: args[3], height: args[4] }),
  texStorage2D: (context, args) => noteStorage(context, args[0], 0, { width: args[3], height: args[4] }),
  texStorage3D: (context, args) => noteStorage(context, args[0], 0, { width: args[3], height: args[4] }),
  getUniformLocation: (_, args, location) => location && uniformNames.set(location, args[1]),
  enable: (context, args) => noteCapability(context, args[0], true),
  disable: (context, args) => noteCapability(context, args[0], false),
  linkProgram(context) {
    context.lastChange = now();
  },
  getExtension(context, _, extension) {
    if (!extension || context.extensions.has(extension)) return;
    context.extensions.add(extension);
    context.addRaw(extension);
    wrapAll(Object.getPrototypeOf(extension), extension, context.gl);
  },
};

/** `owningGl` is the context of an extension. A context's own functions get theirs as `this`. */
function wrapped(fullName, original, owningGl) {
  const name = fullName.replace(EXTENSION_SUFFIX, "");
  const [isDraw, isClear, note] = [DRAW.test(name), CLEAR.test(name), NOTES[name]];
  function tell(receiver, ...args) {
    if (listeners.recorder.gl !== (owningGl ?? receiver)) return;
    listeners.recorder.hear({ name, original, receiver, args, isDraw, isClear });
  }
  // Arguments that are only passed on cost the page no array, so each of these leaves all other use of them to a call.
  if (note) {
    return function (...args) {
      const context = contextOf(owningGl ?? this);
      if (listeners.recorder !== null) tell(this, ...args);
      const result = original.apply(this, args);
      note(context, args, result);
      return result;
    };
  }
  if (isDraw || isClear) {
    return function (...args) {
      listeners.onOutput(contextOf(owningGl ?? this), isDraw);
      if (listeners.recorder !== null) tell(this, ...args);
      return original.apply(this, args);
    };
  }
  return function (...args) {
    if (listeners.recorder !== null) tell(this, ...args);
    return original.apply(this, args);
  };
}

function wrapAll(prototype, owner, owningGl) {
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) {
    if (typeof value !== "function" || name === "constructor") continue;
    owner[name] = wrapped(name, value, owningGl);
    originals.set(owner[name], value);
  }
}

/** This is done once, before the page runs, since a page may keep a function that it has looked up. */
export function wrapWebGl() {
  for (const kind of [globalThis.WebGLRenderingContext, globalThis.WebGL2RenderingContext]) {
    if (kind) wrapAll(kind.prototype, kind.prototype, null);
  }
}
