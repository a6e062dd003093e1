// Takes the fragments of a batch, by issuing it again into a framebuffer of ours with the page's own shaders.
//
// The stencil counts each pixel's fragments, so that replay k keeps only the k-th: that is *layer* k. A layer takes two
// replays. One keeps the shader's colour, with blending off, and its depth. The other tells which draw made each
// fragment: it multiplies a white picture by the blend constant, which is set to the draw's number.

import { savedSampler, savedTexture } from "./batch.js";
import { now } from "./calls.js";
import { applyState } from "./state.js";
import { readRect } from "./targets.js";

/** The stencil has 8 bits, and stops counting at 255. */
export const MAX_LAYERS = 254;

const OFF = { BLEND: false, CULL_FACE: false, DEPTH_TEST: false, SCISSOR_TEST: false, STENCIL_TEST: false };
// WebGL cannot read depth back, so a shader copies it to a colour: the bits of its float, or in WebGL 1 its 24 bits.
const DEPTH_SHADERS = {
  webgl2: [
    "#version 300 es\nin vec4 corner; void main() { gl_Position = corner; }",
    `#version 300 es
    precision highp float; precision highp int; uniform highp sampler2D depth; out vec4 bytes;
    void main() {
      uint bits = floatBitsToUint(texelFetch(depth, ivec2(gl_FragCoord.xy), 0).r);
      bytes = vec4(uvec4(bits, bits >> 8, bits >> 16, bits >> 24) & 255u) / 255.0;
    }`,
  ],
  webgl1: [
    "attribute vec4 corner; varying vec2 uv; void main() { gl_Position = corner; uv = corner.xy * 0.5 + 0.5; }",
    `precision highp float; uniform highp sampler2D depth; varying vec2 uv;
    void main() {
      float steps = min(floor(texture2D(depth, uv).r * 16777216.0), 16777215.0);
      vec3 bytes = floor(steps / vec3(1.0, 256.0, 65536.0));
      gl_FragColor = vec4(bytes - vec3(bytes.yz, 0.0) * 256.0, 0.0) / 255.0;
    }`,
  ],
};

/** Framebuffers and a program for targets of one size and format. Making and using it changes bindings. */
export class Peeler {
  constructor(context, { width, height, format }) {
    const { raw, isWebGl2 } = context;
    Object.assign(this, { raw, isWebGl2, width, height, isFloat: format === "float", made: [] });
    if (!isWebGl2 && !context.enable("WEBGL_depth_texture")) throw new Error("it has no WEBGL_depth_texture");
    if (this.isFloat) context.enable(isWebGl2 ? "EXT_color_buffer_float" : "OES_texture_float");
    const restoreTexture = savedTexture(raw, raw.TEXTURE_2D);
    this.depth = this.texture(raw.DEPTH32F_STENCIL8, raw.DEPTH_STENCIL, raw.UNSIGNED_INT_24_8_WEBGL);
    const colorFormat = { float: raw.RGBA32F, srgb: raw.SRGB8_ALPHA8 }[format] ?? raw.RGBA8;
    const color = this.texture(colorFormat, raw.RGBA, this.isFloat ? raw.FLOAT : raw.UNSIGNED_BYTE);
    const bytes = this.texture(raw.RGBA8, raw.RGBA, raw.UNSIGNED_BYTE);
    restoreTexture();
    this.colors = this.framebuffer(color, this.depth);
    this.numbers = this.framebuffer(bytes, this.depth);
    this.depthCopy = this.framebuffer(bytes, null);
    this.makeDepthProgram();
    this.numberWords = new Uint32Array(width * height);
    this.depthWords = new Uint32Array(width * height);
    this.colorWords = new Uint32Array(width * height * (this.isFloat ? 4 : 1));
  }

  create(kind, ...args) {
    const object = this.raw[`create${kind}`](...args);
    this.made.push(() => this.raw[`delete${kind}`](object));
    return object;
  }

  dispose() {
    for (const remove of this.made) remove();
  }

  texture(sizedFormat, format, type) {
    const { raw, width, height } = this;
    const texture = this.create("Texture");
    raw.bindTexture(raw.TEXTURE_2D, texture);
    if (this.isWebGl2) raw.texStorage2D(raw.TEXTURE_2D, 1, sizedFormat, width, height);
    else raw.texImage2D(raw.TEXTURE_2D, 0, format, width, height, 0, format, type, null);
    for (const name of ["MIN", "MAG"]) raw.texParameteri(raw.TEXTURE_2D, raw[`TEXTURE_${name}_FILTER`], raw.NEAREST);
    for (const name of "ST") raw.texParameteri(raw.TEXTURE_2D, raw[`TEXTURE_WRAP_${name}`], raw.CLAMP_TO_EDGE);
    return texture;
  }

  framebuffer(color, depth) {
    const { raw } = this;
    const framebuffer = this.create("Framebuffer");
    raw.bindFramebuffer(raw.FRAMEBUFFER, framebuffer);
    raw.framebufferTexture2D(raw.FRAMEBUFFER, raw.COLOR_ATTACHMENT0, raw.TEXTURE_2D, color, 0);
    if (depth) raw.framebufferTexture2D(raw.FRAMEBUFFER, raw.DEPTH_STENCIL_ATTACHMENT, raw.TEXTURE_2D, depth, 0);
    if (raw.checkFramebufferStatus(raw.FRAMEBUFFER) !== raw.FRAMEBUFFER_COMPLETE) {
      throw new Error(`it cannot make a framebuffer of ${this.width}x${this.height} to capture into`);
    }
    return framebuffer;
  }

  makeDepthProgram() {
    const { raw } = this;
    this.program = this.create("Program");
    for (const [at, source] of DEPTH_SHADERS[this.isWebGl2 ? "webgl2" : "webgl1"].entries()) {
      const shader = this.create("Shader", at ? raw.FRAGMENT_SHADER : raw.VERTEX_SHADER);
      raw.shaderSource(shader, source);
      raw.compileShader(shader);
      raw.attachShader(this.program, shader);
    }
    raw.bindAttribLocation(this.program, 0, "corner");
    raw.linkProgram(this.program);
    this.triangle = this.create("VertexArray");
    raw.bindVertexArray(this.triangle);
    raw.bindBuffer(raw.ARRAY_BUFFER, this.create("Buffer"));
    raw.bufferData(raw.ARRAY_BUFFER, new Float32Array([-1, -1, 3, -1, -1, 3]), raw.STATIC_DRAW);
    raw.vertexAttribPointer(0, 2, raw.FLOAT, false, 0, 0);
    raw.enableVertexAttribArray(0);
  }

  /** Returns up to `most` layers, or those that there is time for, and the pixels that have more fragments. */
  layers(batch, most, deadline) {
    const { raw } = this;
    const layers = [];
    // A pixel has a fragment in a layer only if it has one in the layer before, so the rectangle to read shrinks.
    let rect = { x: 0, y: 0, width: this.width, height: this.height };
    for (;;) {
      const state = {
        DEPTH_TEST: true,
        depthFunc: [raw.ALWAYS],
        ...stencilState([raw.EQUAL, layers.length, 255], [raw.INCR, raw.INCR, raw.INCR]),
      };
      this.clear(this.numbers, raw.COLOR_BUFFER_BIT | raw.STENCIL_BUFFER_BIT);
      const found = this.numbered(batch, rect, { ...state, DEPTH_TEST: false });
      if (!found.pixels.length || layers.length === most || now() > deadline) return { layers, deeper: found.pixels };
      rect = found.bounds;
      this.clear(this.colors, raw.STENCIL_BUFFER_BIT);
      applyState(raw, state);
      batch.replay();
      layers.push(this.gathered(batch, found, this.readColors(rect)));
    }
  }

  /**
   * Returns one layer, with the fragment that wins the depth test in each pixel, or in just those of `among`.
   * The draws must all be opaque.
   */
  nearest(batch, clearDepth, among) {
    const { raw } = this;
    const whole = { x: 0, y: 0, width: this.width, height: this.height };
    // The winner leaves a mark in the stencil. In the second replay only a fragment with that mark and that depth
    // passes, and it wipes the mark, so that no other can follow it.
    const mark = (number) => 1 + (number % 255);
    raw.clearDepth(clearDepth);
    this.clear(this.colors, raw.DEPTH_BUFFER_BIT | raw.STENCIL_BUFFER_BIT);
    applyState(raw, { DEPTH_TEST: true, ...stencilState([raw.ALWAYS, 0, 255], [raw.KEEP, raw.KEEP, raw.REPLACE]) });
    batch.replay((number, state) => {
      raw.depthFunc(...state.depthFunc);
      raw.stencilFunc(raw.ALWAYS, mark(number), 255);
    });
    this.clear(this.numbers, raw.COLOR_BUFFER_BIT);
    const state = {
      DEPTH_TEST: true,
      depthFunc: [raw.EQUAL],
      ...stencilState([raw.EQUAL, 0, 255], [raw.KEEP, raw.KEEP, raw.ZERO]),
    };
    const found = this.numbered(batch, whole, state, (number) => raw.stencilFunc(raw.EQUAL, mark(number), 255));
    if (among) {
      const wanted = new Set(among);
      found.numbers = found.numbers.filter((_, at) => wanted.has(found.pixels[at]));
      found.pixels = found.pixels.filter((pixel) => wanted.has(pixel));
    }
    return found.pixels.length ? this.gathered(batch, found, this.readColors(found.bounds)) : null;
  }

  clear(framebuffer, bits) {
    const { raw } = this;
    raw.bindFramebuffer(raw.FRAMEBUFFER, framebuffer);
    applyState(raw, { ...OFF, clearColor: [1, 1, 1, 1], clearStencil: [0], colorMask: [true, true, true, true] });
    raw.depthMask(true);
    raw.stencilMask(255);
    raw.clear(bits);
  }

  /** Replays the batch with each draw's number as its colour, and lists the pixels of `rect` that have got one. */
  numbered(batch, rect, state, beforeDraw) {
    const { raw, numberWords } = this;
    applyState(raw, { ...state, BLEND: true, blendEquationSeparate: [raw.FUNC_ADD, raw.FUNC_ADD] });
    raw.blendFunc(raw.ZERO, raw.CONSTANT_COLOR);
    batch.replay((number) => {
      raw.blendColor((number & 255) / 255, (number >> 8) / 255, 0, 0);
      beforeDraw?.(number);
    });
    readRect(raw, rect, new Uint8Array(numberWords.buffer));

    // `pixels` count from the top left of the target, as they are sent. Rectangles count from the bottom, as in GL.
    const [pixels, numbers] = [new Uint32Array(rect.width * rect.height), new Uint16Array(rect.width * rect.height)];
    let [count, left, right, low, high] = [0, rect.width, -1, 0, -1];
    for (let y = rect.height; y--; ) {
      const [row, start, before] = [y * rect.width, (this.height - 1 - rect.y - y) * this.width + rect.x, count];
      for (let x = 0; x < rect.width; x++) {
        if (numberWords[row + x] === 0xffffffff) continue;
        pixels[count] = start + x;
        numbers[count++] = numberWords[row + x];
      }
      if (count === before) continue;
      [left, right] = [Math.min(left, pixels[before] - start), Math.max(right, pixels[count - 1] - start)];
      [low, high] = [y, Math.max(high, y)];
    }
    const bounds = { x: rect.x + left, y: rect.y + low, width: right - left + 1, height: high - low + 1 };
    return { pixels: pixels.slice(0, count), numbers, bounds };
  }

  readColors(rect) {
    const { raw } = this;
    raw.bindFramebuffer(raw.FRAMEBUFFER, this.colors);
    readRect(raw, rect, new (this.isFloat ? Float32Array : Uint8Array)(this.colorWords.buffer));
    return this.colorWords;
  }

  readDepths(rect) {
    const { raw } = this;
    raw.bindFramebuffer(raw.FRAMEBUFFER, this.depthCopy);
    const scissor = [rect.x, rect.y, rect.width, rect.height];
    applyState(raw, { ...OFF, SCISSOR_TEST: true, scissor, viewport: [0, 0, this.width, this.height] });
    raw.activeTexture(raw.TEXTURE0);
    const restore = [savedTexture(raw, raw.TEXTURE_2D), this.isWebGl2 && savedSampler(raw, 0)];
    raw.bindTexture(raw.TEXTURE_2D, this.depth);
    raw.bindSampler?.(0, null);
    raw.useProgram(this.program);
    raw.bindVertexArray(this.triangle);
    raw.drawArrays(raw.TRIANGLES, 0, 3);
    for (const each of restore) if (each) each();
    readRect(raw, rect, new Uint8Array(this.depthWords.buffer));
    return this.depthWords;
  }

  /** Returns a layer: the pixel, the draw, the depth and the colour of each of its fragments. */
  gathered(batch, { pixels, numbers, bounds }, colorWords) {
    const depthWords = this.readDepths(bounds);
    const [count, words, { width, height }] = [pixels.length, this.isFloat ? 4 : 1, this];
    const [draws, depths, colors] = [new Uint32Array(count), new Uint32Array(count), new Uint32Array(count * words)];
    const last = batch.draws.length - 1;
    for (let at = 0; at < count; at++) {
      const top = Math.floor(pixels[at] / width);
      const from = (height - 1 - top - bounds.y) * bounds.width + pixels[at] - top * width - bounds.x;
      draws[at] = batch.draws[Math.min(numbers[at], last)];
      depths[at] = depthWords[from];
      for (let word = 0; word < words; word++) colors[at * words + word] = colorWords[from * words + word];
    }
    return { pixels, draws, colors, depths: this.isWebGl2 ? depths : Float32Array.from(depths, toUnit) };
  }
}

function toUnit(steps) {
  return steps / 16777215;
}

function stencilState(func, op) {
  const sides = ["FRONT", "BACK"].flatMap((side) => [
    [`stencilFunc ${side}`, func],
    [`stencilOp ${side}`, op],
  ]);
  return { STENCIL_TEST: true, ...Object.fromEntries(sides) };
}
