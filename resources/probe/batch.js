// A batch is a stretch of the page's draws, with the calls between them, which can be issued again as often as needed.
//
// To start again, all that those calls changed has to be put back. So each is logged together with its undo. A call
// that cannot be undone does not join the batch: the recorder captures the batch first, and starts another.

import { uniformNames } from "./calls.js";
import { applyState, RASTER_KEYS } from "./state.js";

const TEXTURE_KINDS = ["2D", "CUBE_MAP", "3D", "2D_ARRAY"];
const BUFFER_KINDS = ["ARRAY", "UNIFORM", "COPY_READ", "COPY_WRITE", "PIXEL_PACK", "PIXEL_UNPACK", "ELEMENT_ARRAY"];
const TEXTURE_UPDATE = /^(tex(Sub)?Image|texStorage|compressedTex|copyTex|texParameter|generateMipmap)/;
const UNIFORM = /^uniform(Matrix)?(\d)(?:x(\d))?(f|i|ui)v?$/;
const ATTRIBUTE_ARRAY = /^(vertexAttribI?Pointer|(en|dis)ableVertexAttribArray|vertexAttribDivisor)$/;
// Reading more than this back would take longer than starting another batch.
const MAX_UNDONE_BYTES = 1 << 20;

/** Returns a function that makes the call again. Arrays are copied, since a page uses them again for other values. */
function repeatable({ original, receiver, args }) {
  const own = args.map((each) => (each?.slice ? each.slice(0) : each));
  return () => original.apply(receiver, own);
}

/** WebAssembly programs pass their whole memory, with an offset and a length. This cuts out the part that is meant. */
function withoutOffsets(call) {
  const at = call.args.findIndex(ArrayBuffer.isView);
  if (at < 0 || !call.args[at].subarray || !/^(uniform|buffer)/.test(call.name)) return call;
  const kept = call.name === "bufferData" ? at + 2 : at + 1;
  const [start = 0, length] = call.args.slice(kept);
  const args = call.args.slice(0, kept);
  args[at] = args[at].subarray(start, length ? start + length : undefined);
  return { ...call, args };
}

export class Batch {
  /** `kind` is what its draws have in common. See `kindOf` in recorder.js. */
  constructor(context, kind) {
    Object.assign(this, { context, raw: context.raw, kind, steps: [], draws: [], undos: [], touched: new Map() });
    this.restoreBindings = savedBindings(context);
    // A texture that no draw so far could have sampled may change freely. Engines upload those just before a draw.
    this.sampled = boundTextures(context.raw);
    this.newlyBound = [];
  }

  /** `index` is the draw's number in the frame. */
  addDraw(call, index, state) {
    for (const texture of this.newlyBound.splice(0)) this.sampled.add(texture);
    this.steps.push({ run: repeatable(call), state, number: this.draws.length });
    this.draws.push(index);
  }

  /** Takes a call that is about to be made. Returns whether the batch can go on. */
  add(heard) {
    const { raw } = this;
    if (TEXTURE_UPDATE.test(heard.name)) return !this.sampled.has(boundTexture(raw, heard.args[0]));
    const call = withoutOffsets(heard);
    if (!this.noteUndo(call)) return false;
    this.steps.push({ run: repeatable(call) });
    return true;
  }

  /** Issues the batch again, and calls `beforeDraw` with each draw's number in the batch and its state. */
  replay(beforeDraw) {
    for (let at = this.undos.length; at--; ) this.undos[at]();
    this.restoreBindings();
    let current = null;
    for (const { run, state, number } of this.steps) {
      if (state) {
        if (state !== current) applyState(this.raw, state, RASTER_KEYS, current);
        current = state;
        beforeDraw?.(number, state);
      }
      run();
    }
  }

  /** Only the first change to a thing needs an undo. */
  once(owner, key, makeUndo) {
    if (!this.touched.has(owner)) this.touched.set(owner, new Set());
    if (!this.touched.get(owner).has(key)) this.undos.push(makeUndo());
    this.touched.get(owner).add(key);
    return true;
  }

  noteUndo({ name, args }) {
    const { raw } = this;
    const [first, second] = args;
    const uniform = UNIFORM.exec(name);
    if (uniform) return this.noteUniform(uniform, args);
    if (ATTRIBUTE_ARRAY.test(name)) return this.once(vertexArray(raw), first, () => savedAttribute(raw, first));
    if (/^vertexAttribI?\d/.test(name)) return this.once("constant", first, () => savedConstant(raw, first));
    switch (name) {
      case "useProgram":
      case "activeTexture":
      case "bindVertexArray":
        return true;
      case "bindBuffer":
        if (first !== raw.ELEMENT_ARRAY_BUFFER) return first !== raw.TRANSFORM_FEEDBACK_BUFFER;
        return this.once(vertexArray(raw), "elements", () => savedElements(raw));
      case "bindTexture":
        this.newlyBound.push(second);
        return this.once(raw.getParameter(raw.ACTIVE_TEXTURE), first, () => savedTexture(raw, first));
      case "bindSampler":
        return this.once("sampler", first, () => savedSampler(raw, first));
      case "bindBufferBase":
      case "bindBufferRange":
        return first === raw.UNIFORM_BUFFER && this.once("block", second, () => savedBlockBuffer(raw, second));
      case "uniformBlockBinding":
        return this.once(first, second, () => {
          const binding = raw.getActiveUniformBlockParameter(first, second, raw.UNIFORM_BLOCK_BINDING);
          return () => raw.uniformBlockBinding(first, second, binding);
        });
      case "bufferData":
      case "bufferSubData":
        return this.context.isWebGl2 && this.noteBufferUpdate(name === "bufferData", args);
      default:
        return false;
    }
  }

  noteUniform([, isMatrix, columns, rows, type], args) {
    const { raw } = this;
    const location = args[0];
    if (!location) return true;
    const width = isMatrix ? columns * (rows ?? columns) : Number(columns);
    const count = Math.max((args.at(-1)?.length ?? 0) / width, 1);
    return this.once(location, count, () => {
      const program = raw.getParameter(raw.CURRENT_PROGRAM);
      const [, base, start] = /^(.*?)(?:\[(\d+)\])?$/.exec(uniformNames.get(location));
      const values = [];
      for (let at = 0; at < count; at++) {
        const element = at ? raw.getUniformLocation(program, `${base}[${Number(start ?? 0) + at}]`) : location;
        const value = element && raw.getUniform(program, element);
        if (value === null) break;
        values.push(...(value.length ? value : [value]));
      }
      return () => {
        raw.useProgram(program);
        if (!values.length) return;
        if (isMatrix) raw[`uniformMatrix${columns}${rows ? `x${rows}` : ""}fv`](location, false, values);
        else raw[`uniform${columns}${type}v`](location, values.map(Number));
      };
    });
  }

  noteBufferUpdate(isWhole, [target, offset, data]) {
    const { raw } = this;
    const kind = BUFFER_KINDS.find((each) => raw[`${each}_BUFFER`] === target);
    const buffer = kind && raw.getParameter(raw[`${kind}_BUFFER_BINDING`]);
    if (!buffer) return false;
    const size = isWhole ? raw.getBufferParameter(target, raw.BUFFER_SIZE) : data.byteLength;
    if (!(size <= MAX_UNDONE_BYTES) || (isWhole && offset.byteLength > MAX_UNDONE_BYTES)) return false;
    return this.once(buffer, isWhole ? "whole" : `${offset} ${size}`, () => {
      const old = new Uint8Array(size);
      if (size) raw.getBufferSubData(target, isWhole ? 0 : offset, old);
      return () => {
        raw.bindBuffer(raw.COPY_WRITE_BUFFER, buffer);
        if (isWhole) raw.bufferData(raw.COPY_WRITE_BUFFER, old, data);
        else raw.bufferSubData(raw.COPY_WRITE_BUFFER, offset, old);
      };
    });
  }
}

// Each function whose name starts with "saved" returns one that puts the present value back.

/** The bindings that say which object the next call acts on. */
export function savedBindings({ raw, isWebGl2 }) {
  const [program, unit] = [raw.getParameter(raw.CURRENT_PROGRAM), raw.getParameter(raw.ACTIVE_TEXTURE)];
  const array = vertexArray(raw);
  const kinds = BUFFER_KINDS.slice(0, isWebGl2 ? -1 : 1);
  const buffers = kinds.map((kind) => raw.getParameter(raw[`${kind}_BUFFER_BINDING`]));
  return () => {
    raw.useProgram(program);
    raw.activeTexture(unit);
    raw.bindVertexArray(array);
    for (const [at, kind] of kinds.entries()) raw.bindBuffer(raw[`${kind}_BUFFER`], buffers[at]);
  };
}

export function savedTexture(raw, target) {
  const [unit, texture] = [raw.getParameter(raw.ACTIVE_TEXTURE), boundTexture(raw, target)];
  return () => {
    raw.activeTexture(unit);
    raw.bindTexture(target, texture);
  };
}

export function savedSampler(raw, unit) {
  const active = raw.getParameter(raw.ACTIVE_TEXTURE);
  raw.activeTexture(raw.TEXTURE0 + unit);
  const sampler = raw.getParameter(raw.SAMPLER_BINDING);
  raw.activeTexture(active);
  return () => raw.bindSampler(unit, sampler);
}

function savedBlockBuffer(raw, index) {
  const names = [raw.UNIFORM_BUFFER_BINDING, raw.UNIFORM_BUFFER_START, raw.UNIFORM_BUFFER_SIZE];
  const [buffer, start, size] = names.map((name) => raw.getIndexedParameter(name, index));
  if (buffer && size) return () => raw.bindBufferRange(raw.UNIFORM_BUFFER, index, buffer, start, size);
  return () => raw.bindBufferBase(raw.UNIFORM_BUFFER, index, buffer);
}

function savedElements(raw) {
  const [array, buffer] = [vertexArray(raw), raw.getParameter(raw.ELEMENT_ARRAY_BUFFER_BINDING)];
  return () => {
    raw.bindVertexArray(array);
    raw.bindBuffer(raw.ELEMENT_ARRAY_BUFFER, buffer);
  };
}

function savedAttribute(raw, index) {
  const value = (name) => raw.getVertexAttrib(index, raw[`VERTEX_ATTRIB_ARRAY_${name}`]);
  const array = vertexArray(raw);
  const names = ["BUFFER_BINDING", "ENABLED", "SIZE", "TYPE", "NORMALIZED", "STRIDE"];
  const [buffer, isEnabled, size, type, isNormalised, stride] = names.map(value);
  const offset = raw.getVertexAttribOffset(index, raw.VERTEX_ATTRIB_ARRAY_POINTER);
  const isInteger = raw.vertexAttribIPointer && value("INTEGER");
  const divisor = raw.vertexAttribDivisor && value(raw.VERTEX_ATTRIB_ARRAY_DIVISOR ? "DIVISOR" : "DIVISOR_ANGLE");
  return () => {
    raw.bindVertexArray(array);
    if (buffer) {
      raw.bindBuffer(raw.ARRAY_BUFFER, buffer);
      if (isInteger) raw.vertexAttribIPointer(index, size, type, stride, offset);
      else raw.vertexAttribPointer(index, size, type, isNormalised, stride, offset);
    }
    raw[isEnabled ? "enableVertexAttribArray" : "disableVertexAttribArray"](index);
    raw.vertexAttribDivisor?.(index, divisor);
  };
}

function savedConstant(raw, index) {
  const value = raw.getVertexAttrib(index, raw.CURRENT_VERTEX_ATTRIB);
  const name = value instanceof Int32Array ? "I4iv" : value instanceof Uint32Array ? "I4uiv" : "4fv";
  return () => raw[`vertexAttrib${name}`](index, value);
}

function vertexArray(raw) {
  return raw.getParameter(raw.VERTEX_ARRAY_BINDING ?? raw.VERTEX_ARRAY_BINDING_OES);
}

function boundTexture(raw, target) {
  const kind = TEXTURE_KINDS.find((each) => raw[`TEXTURE_${each}`] === target) ?? "CUBE_MAP";
  return raw.getParameter(raw[`TEXTURE_BINDING_${kind}`]);
}

function boundTextures(raw) {
  const [textures, active] = [new Set(), raw.getParameter(raw.ACTIVE_TEXTURE)];
  const bindings = TEXTURE_KINDS.map((kind) => raw[`TEXTURE_BINDING_${kind}`]).filter(Boolean);
  for (let unit = raw.getParameter(raw.MAX_COMBINED_TEXTURE_IMAGE_UNITS); unit--; ) {
    raw.activeTexture(raw.TEXTURE0 + unit);
    for (const binding of bindings) textures.add(raw.getParameter(binding));
  }
  raw.activeTexture(active);
  return textures;
}
