// Describes the framebuffer that the page draws to, and reads what is really in it.

import { textureStorage } from "./calls.js";

const HALF_FLOAT_OES = 0x8d61;

/** Gives each object a number, which stays the same for as long as the object lives. */
export class Numbering {
  numbers = new WeakMap();
  count = 0;

  of(object) {
    if (!this.numbers.has(object)) this.numbers.set(object, this.count++);
    return this.numbers.get(object);
  }
}

/**
 * Describes what is bound to `binding`. `color` and `depth` name the images that are attached, or are empty. Two
 * framebuffers that share an image have the same name for it.
 */
export function describeTarget(context, numbering, binding = context.raw.FRAMEBUFFER) {
  const { raw, isWebGl2 } = context;
  const isRead = binding === raw.READ_FRAMEBUFFER;
  if (!raw.getParameter(isRead ? raw.READ_FRAMEBUFFER_BINDING : raw.FRAMEBUFFER_BINDING))
    return describeCanvas(context);
  const ask = (point, name) =>
    raw.getFramebufferAttachmentParameter(binding, point, raw[`FRAMEBUFFER_ATTACHMENT_${name}`]);
  // WebGL 1 keeps a combined attachment apart from the two single ones.
  const pointOf = (...points) => points.find((point) => ask(point, "OBJECT_TYPE") !== raw.NONE);
  const combined = isWebGl2 ? [] : [raw.DEPTH_STENCIL_ATTACHMENT];
  const isDrawn = !raw.drawBuffers || raw.getParameter(raw.DRAW_BUFFER0 ?? raw.DRAW_BUFFER0_WEBGL) !== raw.NONE;
  const colorPoint = isDrawn ? pointOf(raw.COLOR_ATTACHMENT0) : undefined;
  const [color, depth] = [colorPoint, pointOf(raw.DEPTH_ATTACHMENT, ...combined)].map(
    (point) => point && describeImage(context, numbering, (name) => ask(point, name)),
  );
  const target = {
    width: (color ?? depth)?.width ?? 0,
    height: (color ?? depth)?.height ?? 0,
    color: color?.name ?? "",
    depth: depth?.name ?? "",
    format: "unorm",
    color_bits: raw.getParameter(raw.BLUE_BITS) || raw.getParameter(raw.RED_BITS),
    has_alpha: raw.getParameter(raw.ALPHA_BITS) > 0,
    channels: [raw.RED_BITS, raw.GREEN_BITS, raw.BLUE_BITS].filter((name) => raw.getParameter(name) > 0).length,
    depth_bits: depth ? raw.getParameter(raw.DEPTH_BITS) : 0,
    has_stencil: pointOf(raw.STENCIL_ATTACHMENT, ...combined) !== undefined,
    samples: raw.getParameter(raw.SAMPLES),
    storage: color?.storage,
  };
  if (color) {
    const type = isWebGl2 ? ask(colorPoint, "COMPONENT_TYPE") : color.type;
    if (type === raw.FLOAT || type === HALF_FLOAT_OES) target.format = "float";
    else if (type === raw.INT || type === raw.UNSIGNED_INT) target.format = "integer";
    else if (isWebGl2 && ask(colorPoint, "COLOR_ENCODING") === raw.SRGB) target.format = "srgb";
  }
  return target;
}

function describeCanvas({ gl, raw }) {
  const { alpha, depth, stencil } = raw.getContextAttributes();
  const formats = { [raw.RGBA16F]: "float", [raw.SRGB8_ALPHA8]: "srgb" };
  const format = (gl.drawingBufferFormat && formats[gl.drawingBufferFormat]) || "unorm";
  return {
    width: gl.drawingBufferWidth,
    height: gl.drawingBufferHeight,
    color: "canvas",
    depth: depth ? "canvas depth" : "",
    format,
    color_bits: format === "float" ? 16 : 8,
    has_alpha: alpha,
    channels: 3,
    depth_bits: depth ? raw.getParameter(raw.DEPTH_BITS) : 0,
    has_stencil: stencil,
    samples: raw.getParameter(raw.SAMPLES),
  };
}

function describeImage({ raw, isWebGl2 }, numbering, ask) {
  const image = ask("OBJECT_NAME");
  if (ask("OBJECT_TYPE") === raw.RENDERBUFFER) {
    const bound = raw.getParameter(raw.RENDERBUFFER_BINDING);
    raw.bindRenderbuffer(raw.RENDERBUFFER, image);
    const [width, height, storage] = ["WIDTH", "HEIGHT", "INTERNAL_FORMAT"].map((name) =>
      raw.getRenderbufferParameter(raw.RENDERBUFFER, raw[`RENDERBUFFER_${name}`]),
    );
    raw.bindRenderbuffer(raw.RENDERBUFFER, bound);
    return { name: `${numbering.of(image)}`, width, height, storage };
  }
  const { width = 0, height = 0, type } = textureStorage.get(image) ?? {};
  const level = ask("TEXTURE_LEVEL");
  const name = [numbering.of(image), level, ask("TEXTURE_CUBE_MAP_FACE"), isWebGl2 ? ask("TEXTURE_LAYER") : 0].join();
  return { name, width: width && Math.max(width >> level, 1), height: Math.max(height >> level, 1), type };
}

/** Reads a rectangle of the framebuffer that is bound for reading: RGBA, bottom row first. */
export function readRect(raw, { x, y, width, height }, pixels) {
  if (raw.PIXEL_PACK_BUFFER) raw.bindBuffer(raw.PIXEL_PACK_BUFFER, null);
  raw.readPixels(x, y, width, height, raw.RGBA, pixels instanceof Float32Array ? raw.FLOAT : raw.UNSIGNED_BYTE, pixels);
  return pixels;
}

/** Returns the pixels of the page's framebuffer, with the top row first. */
export function snapshot({ raw, isWebGl2 }, target, framebuffer) {
  const { width, height } = target;
  const pixels = new (target.format === "float" ? Float32Array : Uint8Array)(width * height * 4);
  raw.bindFramebuffer(raw.FRAMEBUFFER, framebuffer);
  const readBuffer = isWebGl2 && raw.getParameter(raw.READ_BUFFER);
  if (isWebGl2) raw.readBuffer(framebuffer ? raw.COLOR_ATTACHMENT0 : raw.BACK);
  const resolves = framebuffer && target.samples > 0;
  const [resolved, image] = resolves ? [raw.createFramebuffer(), raw.createRenderbuffer()] : [null, null];
  if (resolves) {
    raw.bindRenderbuffer(raw.RENDERBUFFER, image);
    raw.renderbufferStorage(raw.RENDERBUFFER, target.storage, width, height);
    raw.bindFramebuffer(raw.DRAW_FRAMEBUFFER, resolved);
    raw.framebufferRenderbuffer(raw.DRAW_FRAMEBUFFER, raw.COLOR_ATTACHMENT0, raw.RENDERBUFFER, image);
    raw.blitFramebuffer(0, 0, width, height, 0, 0, width, height, raw.COLOR_BUFFER_BIT, raw.NEAREST);
    raw.bindFramebuffer(raw.FRAMEBUFFER, resolved);
  }
  readRect(raw, { x: 0, y: 0, width, height }, pixels);
  raw.bindFramebuffer(raw.FRAMEBUFFER, framebuffer);
  if (isWebGl2) raw.readBuffer(readBuffer);
  raw.deleteFramebuffer(resolved);
  raw.deleteRenderbuffer(image);

  const [flipped, row] = [new pixels.constructor(pixels.length), width * 4];
  for (let y = 0; y < height; y++) flipped.set(pixels.subarray(y * row, (y + 1) * row), (height - 1 - y) * row);
  return flipped;
}
