// Shows one model at a time in a real engine, and draws only when asked. core/web/viewer.py calls these exports.
//
// An engine's module has one default export. It takes the canvas and the options, and returns a function that loads a
// GLB, whose nodes have their own index in `extras.okeditorNode`. That returns a *model*:
//
//   parts       For each primitive: the `node` and the `range` in the file, and the engine's `object` and `material`.
//   scope       The names that an engine setting's statement may use.
//   pose(times) Sets each of the file's animations to a time.
//   show(view)  Sets the camera, and draws whatever frames the engine needs before its picture is complete.
//   draw()      Draws one frame, all in one callback.
//   drawing()   During a draw call of that frame, returns its part or null. The range is -1 if it is not known.
//   dispose()
//
// The options are `packages`, the names of those that are served, and `isBare`. Grey light from all sides joins the
// view's lamp, or else metal would be nearly black, and no order of black surfaces looks wrong. A *bare* engine has
// only the lamp and no post-processing, so that the conformance suite can compare its pixels with okeditor's.

const DRAWS = ["drawArrays", "drawElements", "drawRangeElements", "drawArraysInstanced", "drawElementsInstanced"];

export const canvas = document.getElementById("view");
let [loadModel, model] = [null, null];

export async function start(module, options) {
  loadModel = await (await import(module)).default(canvas, options);
}

/** Each statement has its `code`, and the `parts` in which it finds its `target`: the `owner` of that name. */
export async function load(url, statements) {
  model?.dispose();
  model = null;
  model = await loadModel(url);
  for (const { owner, parts, code } of statements) {
    const wanted = new Set(parts.map(String));
    const targets = model.parts.filter(({ node, range }) => wanted.has(`${node},${range}`)).map((each) => each[owner]);
    if (!targets.length) throw new Error(`it has no ${owner} for the setting ${code}`);
    const run = new Function("target", ...Object.keys(model.scope), code);
    for (const target of new Set(targets)) run(target, ...Object.values(model.scope));
  }
}

export function pose(times) {
  model.pose(times);
}

/** `view_message` in core/web/viewer.py makes a view. Its `lamp` is the direction in which the light shines. */
export async function show(view) {
  await model.show(view);
}

/** Draws a frame. Returns the node and the range of each of its draw calls, or null for one that is the engine's own. */
export async function draw() {
  const [gl, parts] = [canvas.getContext("webgl2") ?? canvas.getContext("webgl"), []];
  const names = DRAWS.filter((name) => name in gl);
  for (const name of names) {
    gl[name] = (...args) => {
      const part = model.drawing();
      parts.push(part ? [part.node, part.range] : null);
      Object.getPrototypeOf(gl)[name].apply(gl, args);
    };
  }
  try {
    // Whoever reads the canvas next must do so before the browser shows it, so nothing here waits needlessly.
    const drawn = model.draw();
    if (drawn) await drawn;
  } finally {
    for (const name of names) delete gl[name];
  }
  return parts;
}
