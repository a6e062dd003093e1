// Records one frame of one context: its draws, clears and targets, their fragments, and the real pixels to check
// those against. The result is the record that core/capture/record.py declares.
//
// A *run* is a stretch of draws and clears to one framebuffer.

import { Batch, savedBindings } from "./batch.js";
import { now } from "./calls.js";
import { MAX_LAYERS, Peeler } from "./peeler.js";
import { applyState, queryState, savedAttachmentBlending, stateChanges } from "./state.js";
import { describeTarget, Numbering, snapshot } from "./targets.js";

// A batch is replayed twice for each of its layers, and more draws have more layers. Bounding it keeps that linear.
const MAX_BATCH_DRAWS = 128;
// Opaque fragments that are hidden matter to no order. They are taken up to this depth, to show and for z-fighting.
const HIDDEN_LAYERS = 12;
// A step of post-processing is one rectangle, of no more vertices than this.
const SCREEN_VERTICES = 6;

// These change nothing that a draw of the batch could have used.
const HARMLESS =
  /^(get|is[A-Z]|create|check|compileShader|shaderSource|attachShader|bindAttribLocation|validateProgram|pixelStorei|bindRenderbuffer|readPixels|readBuffer|flush|finish|fenceSync|clientWaitSync|waitSync|deleteSync|beginQuery|endQuery|queryCounter|deleteQuery|hint)/;
const ENDS_RUN =
  /^(bindFramebuffer|framebuffer|drawBuffers|blitFramebuffer|invalidate|deleteFramebuffer|drawingBufferStorage)/;
const PACKING = ["PACK_ALIGNMENT", "PACK_ROW_LENGTH", "PACK_SKIP_PIXELS", "PACK_SKIP_ROWS"];

export class Recorder {
  /** `adapter` names each draw's object, and may be null. `options` has the limits. */
  constructor(context, adapter, options) {
    const { gl, raw } = context;
    if (!context.isWebGl2) context.enable("OES_vertex_array_object");
    Object.assign(this, { context, gl, raw, adapter, options, state: queryState(raw), run: null, batch: null });
    Object.assign(this, { draws: [], runs: [], bytes: 0, failure: "", drewToCanvas: false, isCounting: false });
    this.deadline = now() + options.peelingSeconds * 1000;
    this.states = new Map();
    this.programs = new Map();
    this.peelers = new Map();
    this.images = new Numbering();
    // The depth images that a scene was drawn with, or that were copied. Others' fragments are dropped.
    this.wantedDepths = new Set();
  }

  /** Takes a call that the page is about to make. A failure ends the recording, and never reaches the page. */
  hear(call) {
    this.guarded(() => this.follow(call));
  }

  guarded(work) {
    try {
      if (!this.failure) work();
    } catch (error) {
      this.failure = String(error?.message ?? error);
    }
  }

  follow(call) {
    const { name, args } = call;
    if (call.isDraw) return this.addDraw(call);
    if (call.isClear) return this.addClear(call);
    if (/^(begin|end)Query$/.test(name) && isOcclusion(this.raw, args[0])) {
      if (name === "beginQuery") this.endBatch();
      this.isCounting = name === "beginQuery";
    }
    const changes = stateChanges(this.raw, name, args);
    if (changes) {
      this.state = { ...this.state, ...changes };
    } else if (ENDS_RUN.test(name)) {
      const keepsTarget = args[0] === this.raw.READ_FRAMEBUFFER || args[1] === this.run?.framebuffer;
      if (!(name === "bindFramebuffer" && keepsTarget)) this.endRun();
      if (name === "blitFramebuffer" && args[8] & this.raw.DEPTH_BUFFER_BIT) this.addDepthCopy();
      if (name === "blitFramebuffer" && args[8] & this.raw.COLOR_BUFFER_BIT) this.addColorCopy();
    } else if (this.batch && !HARMLESS.test(name) && !this.batch.add(call)) {
      this.endBatch();
    }
  }

  openRun() {
    if (this.run) return this.run;
    const { context, raw, gl } = this;
    const target = describeTarget(context, this.images);
    this.run = {
      target,
      framebuffer: raw.getParameter(raw.FRAMEBUFFER_BINDING),
      steps: [],
      firstDraw: this.draws.length,
    };
    this.run.isCanvas = target.color === "canvas";
    this.run.canCapture = target.width > 0 && target.format !== "integer" && (this.run.isCanvas || target.depth !== "");
    // A shadow map is large, and no blended draw comes to it. It shows by having another shape than the canvas.
    const shape = (target.width * gl.drawingBufferHeight) / (target.height * gl.drawingBufferWidth);
    this.run.isWanted = Math.abs(shape - 1) < 0.02;
    this.runs.push(this.run);
    return this.run;
  }

  addDraw(call) {
    const { raw, state } = this;
    if (this.draws.length >= this.options.maxDraws) throw new Error(`it has over ${this.options.maxDraws} draws`);
    if (this.run?.isCopy) this.endRun();
    const run = this.openRun();
    const label = this.adapter?.label() ?? {};
    const feedsBack = this.context.isWebGl2 && raw.getParameter(raw.TRANSFORM_FEEDBACK_ACTIVE);
    const draw = {
      state: numberIn(this.states, JSON.stringify(this.describedState())),
      program: numberIn(this.programs, raw.getParameter(raw.CURRENT_PROGRAM)),
      ...describeCall(call),
      ...label,
    };
    this.drewToCanvas ||= run.isCanvas;
    if (state.BLEND && state.DEPTH_TEST && label.role !== "shadow") {
      run.isWanted = true;
      this.wantedDepths.add(run.target.depth);
    }
    const isScene = run.isWanted && run.target.color && state.DEPTH_TEST && state.depthMask[0] && !label.role;
    const isLoneQuad = draw.vertices <= SCREEN_VERTICES && !(draw.parts > 1) && this.draws.length === run.firstDraw;
    if (label.is_glass || (isScene && !isLoneQuad)) {
      this.wantedDepths.add(run.target.depth);
    }
    if (state.RASTERIZER_DISCARD || !run.canCapture) {
      this.endBatch();
    } else if (feedsBack) {
      draw.problem = "it cannot be issued again, since it writes to transform feedback";
    } else {
      if (!run.isStarted && run.target.color) run.start = this.realPixels();
      run.isStarted = true;
      const kind = label.is_glass ? "layered" : this.kindOf(state);
      if (this.batch && (this.batch.kind !== kind || this.batch.draws.length >= MAX_BATCH_DRAWS)) this.endBatch();
      this.batch ??= new Batch(this.context, kind);
      this.batch.addDraw(call, this.draws.length, state);
    }
    this.draws.push(draw);
  }

  /** Of plain opaque draws only the nearest fragment can matter. Their kind says which depth is the nearest. */
  kindOf(state) {
    const { raw } = this;
    const writesAll = state.depthMask[0] && state.colorMask.slice(0, 3).every(Boolean);
    const isPlain = !(state.BLEND || state.STENCIL_TEST || state.SAMPLE_ALPHA_TO_COVERAGE);
    if (!(this.run.target.depth && state.DEPTH_TEST && writesAll && isPlain)) return "layered";
    if ([raw.LESS, raw.LEQUAL].includes(state.depthFunc[0])) return "least";
    return [raw.GREATER, raw.GEQUAL].includes(state.depthFunc[0]) ? "greatest" : "layered";
  }

  describedState() {
    const { state, raw } = this;
    const stencil = (side) => {
      const [func, reference, mask] = state[`stencilFunc ${side}`];
      return [func, reference, mask & 255, ...state[`stencilOp ${side}`], state[`stencilMask ${side}`][0] & 255];
    };
    const blend = [...state.blendFuncSeparate.slice(0, 2), state.blendEquationSeparate[0]];
    return {
      blend: state.BLEND ? blend : null,
      blend_color: state.BLEND ? state.blendColor.map(Number) : undefined,
      depth_func: state.DEPTH_TEST ? state.depthFunc[0] : null,
      depth_write: Boolean(state.depthMask[0]),
      cull: state.CULL_FACE ? state.cullFace[0] : null,
      clockwise: state.frontFace[0] === raw.CW,
      color_mask: state.colorMask.slice(0, 3).map(Boolean),
      polygon_offset: state.POLYGON_OFFSET_FILL ? state.polygonOffset.map((each) => Number(each) || 0) : undefined,
      stencil: state.STENCIL_TEST ? [stencil("FRONT"), stencil("BACK")] : null,
      alpha_to_coverage: state.SAMPLE_ALPHA_TO_COVERAGE,
    };
  }

  addClear({ name, args }) {
    const { raw, state } = this;
    if (state.RASTERIZER_DISCARD) return;
    if (this.run?.isCopy) this.endRun();
    const values = name === "clear" ? clearedByBits(raw, state, args[0]) : clearedByBuffer(raw, name, args);
    const colorMask = state.colorMask.slice(0, 3).map(Boolean);
    const { width, height } = this.openRun().target;
    const [x, y, wide, high] = state.SCISSOR_TEST ? state.scissor.map(Math.trunc) : [0, 0, width, height];
    const isWhole = x <= 0 && y <= 0 && x + wide >= width && y + high >= height;
    const wipes = Boolean(values.color) && isWhole && colorMask.every(Boolean);
    if (wipes && this.draws.length > this.run.firstDraw) this.endRun();
    this.endBatch();
    const run = this.openRun();
    run.isStarted ||= wipes;
    run.steps.push({
      type: "clear",
      before_draw: this.draws.length,
      rect: [x, height - y - high, wide, high],
      color: values.color?.map((each) => Number(each) || 0),
      color_mask: colorMask,
      depth: state.depthMask[0] ? values.depth : undefined,
      stencil: values.stencil,
      stencil_mask: state["stencilMask FRONT"][0] & 255,
    });
  }

  addDepthCopy() {
    const source = describeTarget(this.context, this.images, this.raw.READ_FRAMEBUFFER).depth;
    this.wantedDepths.add(source);
    this.openRun().steps.push({ type: "depth copy", before_draw: this.draws.length, source });
    this.endRun();
  }

  /** A page may draw offscreen and only copy that to its canvas. The copy is listed as a draw without fragments. */
  addColorCopy() {
    if (this.raw.getParameter(this.raw.FRAMEBUFFER_BINDING)) return;
    const off = { blend: null, depth_func: null, depth_write: false, cull: null, stencil: null };
    const state = numberIn(this.states, JSON.stringify({ ...this.describedState(), ...off }));
    this.openRun().isCopy = this.drewToCanvas = true;
    this.draws.push({ state, program: numberIn(this.programs, null), call: "blitFramebuffer", mode: 0 });
  }

  endBatch() {
    const { batch, run } = this;
    this.batch = null;
    if (!batch) return;
    if (this.isCounting) {
      const problem = "it cannot be issued again, since an occlusion query of the page would count it";
      for (const index of batch.draws) this.draws[index].problem = problem;
      return;
    }
    this.withPageSaved(() => {
      const key = [run.target.width, run.target.height, run.target.format].join();
      if (!this.peelers.has(key)) this.peelers.set(key, new Peeler(this.context, run.target));
      const peeler = this.peelers.get(key);
      const isOpaque = batch.kind !== "layered";
      const { layers, deeper } =
        isOpaque && !run.isWanted
          ? { layers: [], deeper: null }
          : peeler.layers(batch, isOpaque ? HIDDEN_LAYERS : MAX_LAYERS, this.deadline);
      if (isOpaque && deeper?.length !== 0) layers.push(peeler.nearest(batch, batch.kind === "least" ? 1 : 0, deeper));
      for (const layer of layers.filter(Boolean)) {
        run.steps.push({ type: "layer", ...layer });
        this.count(layer.pixels, layer.draws, layer.depths, layer.colors);
      }
      if (!isOpaque && deeper.length) run.steps.push({ type: "too deep", pixels: deeper });
    });
  }

  endRun() {
    const { run } = this;
    if (!run) return;
    const isNeeded = run.isWanted || this.wantedDepths.has(run.target.depth);
    if (!isNeeded) [this.batch, run.canCapture] = [null, false];
    this.endBatch();
    run.drawCount = this.draws.length - run.firstDraw;
    if (run.canCapture && run.drawCount && run.target.color) run.end = this.realPixels();
    if (run.isCopy) run.start = run.end;
    this.run = null;
  }

  realPixels() {
    const pixels = this.withPageSaved(() => snapshot(this.context, this.run.target, this.run.framebuffer));
    this.count(pixels);
    return pixels;
  }

  count(...arrays) {
    for (const each of arrays) this.bytes += each.byteLength;
    const { maxBytes } = this.options;
    if (this.bytes > maxBytes) throw new Error(`its fragments take over ${maxBytes >> 20} MB: try a smaller size`);
  }

  /** Does work of ours, and leaves all state as the page has it. */
  withPageSaved(work) {
    const { raw, context } = this;
    const program = raw.getParameter(raw.CURRENT_PROGRAM);
    // Such a program is gone as soon as another is used.
    if (program && raw.getProgramParameter(program, raw.DELETE_STATUS)) throw new Error("it uses a deleted program");
    const packing = PACKING.filter((name) => name in raw).map((name) => [raw[name], raw.getParameter(raw[name])]);
    const restore = [savedBindings(context), savedAttachmentBlending(raw)];
    const [framebuffer, renderbuffer] = [raw.FRAMEBUFFER_BINDING, raw.RENDERBUFFER_BINDING].map(raw.getParameter);
    const read = context.isWebGl2 && raw.getParameter(raw.READ_FRAMEBUFFER_BINDING);
    try {
      for (const [name] of packing) raw.pixelStorei(name, name === raw.PACK_ALIGNMENT ? 4 : 0);
      const unwanted = ["DITHER", "SCISSOR_TEST", "RASTERIZER_DISCARD"].filter((name) => name in raw);
      for (const name of unwanted) raw.disable(raw[name]);
      return work();
    } finally {
      for (const [name, value] of packing) raw.pixelStorei(name, value);
      raw.bindFramebuffer(raw.FRAMEBUFFER, framebuffer);
      if (context.isWebGl2) raw.bindFramebuffer(raw.READ_FRAMEBUFFER, read);
      raw.bindRenderbuffer(raw.RENDERBUFFER, renderbuffer);
      applyState(raw, this.state);
      for (const each of restore) each();
    }
  }

  /** Ends a burst of calls. The canvas keeps its pixels only until the browser shows them. */
  pause() {
    this.guarded(() => this.endRun());
  }

  dispose() {
    for (const peeler of this.peelers.values()) peeler.dispose();
  }

  /** Returns the frame's part of the record. Its typed arrays are still in place. */
  record() {
    const runs = this.runs.map(({ target, firstDraw, drawCount, steps, start, end, canCapture, isCanvas }) => {
      const isCaptured = canCapture && (isCanvas || this.wantedDepths.has(target.depth));
      const run = { target: { ...target, storage: undefined }, first_draw: firstDraw, draw_count: drawCount };
      return isCaptured ? { ...run, is_captured: true, steps, start, end } : run;
    });
    return {
      runs,
      draws: this.draws,
      states: Array.from(this.states.keys(), (each) => JSON.parse(each)),
      programs: Array.from(this.programs.keys(), (each) => programName(this.raw, each)),
    };
  }
}

function isOcclusion(raw, target) {
  return target === raw.ANY_SAMPLES_PASSED || target === raw.ANY_SAMPLES_PASSED_CONSERVATIVE;
}

function numberIn(numbers, key) {
  if (!numbers.has(key)) numbers.set(key, numbers.size);
  return numbers.get(key);
}

function describeCall({ name, args }) {
  const call = { call: name, mode: args[0] >>> 0 };
  if (name.startsWith("multi")) return { ...call, parts: args.at(-1) >>> 0 };
  const isArrays = name.startsWith("drawArrays");
  const vertices = args[isArrays ? 2 : name === "drawRangeElements" ? 3 : 1] >>> 0;
  return name.includes("Instanced")
    ? { ...call, vertices, parts: args[isArrays ? 3 : 4] >>> 0 }
    : { ...call, vertices };
}

function clearedByBits(raw, state, bits) {
  return {
    color: bits & raw.COLOR_BUFFER_BIT ? state.clearColor : undefined,
    depth: bits & raw.DEPTH_BUFFER_BIT ? Number(state.clearDepth[0]) : undefined,
    stencil: bits & raw.STENCIL_BUFFER_BIT ? state.clearStencil[0] & 255 : undefined,
  };
}

function clearedByBuffer(raw, name, [buffer, index, values, last = 0]) {
  if (name === "clearBufferfi") return { depth: values, stencil: last & 255 };
  if (buffer === raw.COLOR) return index === 0 ? { color: Array.from(values.slice(last, last + 4)) } : {};
  return buffer === raw.DEPTH ? { depth: values[last] } : { stencil: values[last] & 255 };
}

/** Many engines name a shader with a #define, for tools such as this one. */
function programName(raw, program) {
  const shaders = (program && raw.isProgram(program) && raw.getAttachedShaders(program)) || [];
  const sources = shaders.filter(raw.isShader).map(raw.getShaderSource).join("\n");
  return /#define SHADER_NAME[ \t]+(\S.{0,80})/.exec(sources)?.[1] ?? "";
}
