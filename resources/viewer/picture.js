// Reads the viewer's picture, for callers that need no fragments.

import { canvas, draw } from "./page.js";

/** Reads what was just drawn to the canvas, and leaves the bindings as the engine believes them to be. */
export function readCanvas(Pixels) {
  const gl = canvas.getContext("webgl2") ?? canvas.getContext("webgl");
  const pixels = new Pixels(canvas.width * canvas.height * 4);
  const binding = gl.READ_FRAMEBUFFER ?? gl.FRAMEBUFFER;
  const bound = gl.getParameter(gl.READ_FRAMEBUFFER_BINDING ?? gl.FRAMEBUFFER_BINDING);
  const type = Pixels === Uint8Array ? gl.UNSIGNED_BYTE : gl.FLOAT;
  gl.bindFramebuffer(binding, null);
  gl.readPixels(0, 0, canvas.width, canvas.height, gl.RGBA, type, pixels);
  gl.bindFramebuffer(binding, bound);
  return pixels;
}

/** Draws a frame. Returns its RGBA bytes in base64, with the bottom row first, and the parts of its draw calls. */
export async function picture() {
  const parts = await draw();
  const [pixels, reader] = [readCanvas(Uint8Array), new FileReader()];
  await new Promise((onload, onerror) => Object.assign(reader, { onload, onerror }).readAsDataURL(new Blob([pixels])));
  return { width: canvas.width, pixels: reader.result.split(",")[1], parts };
}
