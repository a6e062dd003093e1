// Finds where a page's frames begin and end, records one when asked, and answers core/web/session.py.

import { watchBabylon } from "./babylon.js";
import { contextOf, later, listeners, nextFrame, now, wrapWebGl } from "./calls.js";
import { Recorder } from "./recorder.js";
import { changeSettings, describeScene, Ids } from "./scene.js";
import { watchThree } from "./threejs.js";
import { watchWorkers } from "./workers.js";

const CAPTURE_KEY = "F9";

export function startProbe(options) {
  const [contexts, ids, threeAdapters, asked] = [[], new Ids(), new WeakMap(), new Set()];
  const outOfReach = new Map();
  const page = Math.random().toString(36).slice(2);
  const babylonOf = watchBabylon(ids);
  const adapterOf = (context) => threeAdapters.get(context.canvas) ?? babylonOf(context.gl) ?? null;
  // `wanted` says which frames to record: those of a context, from a number on, and whether to go on after the first.
  let [wanted, result, keyPresses, sending] = [null, null, 0, ""];
  // A *tick* is a frame of the browser that has come after a question. It tells a slow page from one that is still.
  let [ticks, awaitsTick] = [0, false];
  const sinceWork = watchWorkers();

  watchThree(ids, (canvas, adapter) => threeAdapters.set(canvas, adapter));
  listeners.onContext = (context) => contexts.push(context);
  listeners.onOutput = (context, isDraw) => {
    if (!context.inBurst) beginBurst(context);
    if (isDraw) context.draws++;
    else context.hasCleared = true;
    if (isDraw && context.blends && context.testsDepth) context.lastBlendedFrame = context.frames + 1;
  };
  wrapWebGl();
  for (const kind of [HTMLCanvasElement, OffscreenCanvas]) {
    const { getContext } = kind.prototype;
    kind.prototype.getContext = function (type, ...rest) {
      const made = getContext.call(this, type, ...rest);
      asked.add(made ? String(type) : `no ${type}`);
      if (made?.drawArrays) contextOf(made);
      if (made && type === "webgpu") outOfReach.set(this, type);
      return made;
    };
  }
  const { transferControlToOffscreen } = HTMLCanvasElement.prototype;
  HTMLCanvasElement.prototype.transferControlToOffscreen = function () {
    asked.add("worker");
    outOfReach.set(this, "worker");
    return transferControlToOffscreen.call(this);
  };
  const { transferToImageBitmap } = OffscreenCanvas.prototype;
  OffscreenCanvas.prototype.transferToImageBitmap = function () {
    if (listeners.recorder?.context.canvas === this) listeners.recorder.pause(); // This call empties the canvas.
    return transferToImageBitmap.call(this);
  };
  // A download counts as a navigation, which an app's router could take for its own.
  const hideDownload = (event) => event.destination.url === sending && event.stopImmediatePropagation();
  globalThis.navigation?.addEventListener("navigate", hideDownload);
  if (options.hasKey) {
    addEventListener("keydown", (event) => event.key === CAPTURE_KEY && !event.repeat && keyPresses++, true);
  }

  // A *burst* is the calls of one callback. A frame is the bursts of one of the browser's frames, which all see the
  // same time on the document's timeline. It ends with the next task, or when a burst with another time begins.
  function beginBurst(context) {
    const time = document.timeline.currentTime;
    if (context.frame && context.frame.time !== time) endFrame(context);
    if (!context.frame) beginFrame(context, time);
    context.inBurst = true;
    queueMicrotask(() => {
      context.inBurst = false;
      if (listeners.recorder?.context === context) listeners.recorder.pause();
    });
  }

  function beginFrame(context, time) {
    const frame = { time };
    Object.assign(context, { frame, draws: 0, hasCleared: false });
    later(() => context.frame === frame && endFrame(context));
    if (listeners.recorder || wanted?.canvas !== contexts.indexOf(context) || context.frames < wanted.from) return;
    try {
      listeners.recorder = new Recorder(context, adapterOf(context), options);
      listeners.recorder.adapter?.begin?.();
    } catch (error) {
      [wanted, result] = [null, { failure: String(error?.message ?? error) }];
    }
  }

  function endFrame(context) {
    const { recorder } = listeners;
    context.frame = null;
    if (context.draws) Object.assign(context, { frames: context.frames + 1, lastFrame: now() });
    if (context.draws && !context.hasCleared && context.lastBlendedFrame === context.frames) context.addsOn = true;
    if (context.draws > context.mostDraws) Object.assign(context, { mostDraws: context.draws, lastChange: now() });
    if (recorder?.context !== context) return;
    listeners.recorder = null;
    recorder.pause();
    recorder.adapter?.end?.();
    // A frame that never reaches the canvas is only a step towards one, unless it was asked for by its number.
    const isChosen = wanted?.byNumber && context.lastBlendedFrame === context.frames;
    if (recorder.drewToCanvas || (isChosen && context.draws)) recorder.guarded(() => keep(recorder));
    recorder.dispose();
    if (recorder.failure) [wanted, result] = [null, { failure: recorder.failure }];
  }

  /** The message is the length of the record, the record as JSON, and then its arrays, each at a multiple of 4. */
  function keep(recorder) {
    const { context } = recorder;
    if (context.raw.isContextLost()) throw new Error("its WebGL context was lost");
    const about = context.raw.getExtension("WEBGL_debug_renderer_info");
    const record = {
      api: context.isWebGl2 ? "WebGL 2" : "WebGL 1",
      gpu: String(context.raw.getParameter(about?.UNMASKED_RENDERER_WEBGL ?? context.raw.RENDERER)),
      subpixel_bits: context.raw.getParameter(context.raw.SUBPIXEL_BITS),
      frame: context.frames,
      last_blended_frame: context.lastBlendedFrame,
      scene: describeScene(recorder.adapter, options.maxNodes),
      ...recorder.record(),
    };
    const arrays = [];
    let offset = 0;
    const json = new TextEncoder().encode(
      JSON.stringify(record, (_, value) => {
        if (!ArrayBuffer.isView(value)) return value;
        arrays.push(value);
        offset += value.byteLength;
        return [offset - value.byteLength, value.byteLength];
      }),
    );
    result = { message: new Blob([new Uint32Array([json.length]), json, ...arrays]) };
    if (!wanted?.goesOn) wanted = null;
  }

  function describeContext(context) {
    const { canvas, gl, frames } = context;
    return {
      id: String(canvas.id ?? "").toWellFormed(),
      width: gl.drawingBufferWidth,
      height: gl.drawingBufferHeight,
      // Nothing tells whether an OffscreenCanvas is shown. It is taken to be, if it draws.
      is_shown: canvas.checkVisibility?.() ?? frames > 0,
      is_lost: context.raw.isContextLost(),
      builds_up: Boolean(context.addsOn && context.raw.getContextAttributes()?.preserveDrawingBuffer),
      frames,
      since_frame: (now() - context.lastFrame) / 1000,
      since_change: (now() - context.lastChange) / 1000,
    };
  }

  function countTicks() {
    const tick = () => {
      [ticks, awaitsTick] = [ticks + 1, false];
    };
    if (!awaitsTick) nextFrame(tick);
    awaitsTick = true;
    return ticks;
  }

  const commands = {
    status: () => ({
      page,
      ticks: countTicks(),
      since_work: sinceWork() / 1000,
      canvases: contexts.map(describeContext),
      asked: [...asked],
      out_of_reach: [...outOfReach].filter(([canvas]) => canvas.checkVisibility?.()).map(([, kind]) => kind),
      key_presses: keyPresses,
      has_result: result !== null,
      is_recording: listeners.recorder !== null,
      failure: result?.failure ?? "",
    }),
    matching: (selector) => contexts.map(({ canvas }) => Boolean(canvas.matches?.(selector))),
    want(frames) {
      [wanted, result] = [frames, null];
    },
    // The page's own callbacks were asked for earlier, and so run first. If one of them has drawn, that is enough.
    redraw(canvas) {
      const context = contexts[canvas];
      nextFrame(() => context.frame || adapterOf(context)?.redraw() || dispatchEvent(new Event("resize")));
    },
    // As a download, the message reaches okeditor as a file. That needs no server, and no text encoding.
    send(name) {
      const href = URL.createObjectURL(result.message);
      sending = href;
      Object.assign(document.createElement("a"), { href, download: name }).click();
      later(() => URL.revokeObjectURL(href), 60_000);
      [wanted, result] = [null, null];
    },
    scene: (canvas) => describeScene(adapterOf(contexts[canvas]), options.maxNodes),
    set(expectedPage, canvas, changes, skipsGone) {
      if (expectedPage !== page) throw new Error("the page has been loaded again since");
      return changeSettings(adapterOf(contexts[canvas]), changes, skipsGone);
    },
  };

  function answer([name, ...args]) {
    try {
      const text = JSON.stringify({ value: commands[name](...args) ?? null });
      if (text.length > options.maxAnswer) throw new Error("its answer is too long");
      return text;
    } catch (error) {
      return JSON.stringify({ failure: String(error?.message ?? error).slice(0, 500) });
    }
  }
  Object.defineProperty(globalThis, "__okeditor__", { value: answer });
}
