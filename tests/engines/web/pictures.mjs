// Takes pictures from okeditor's viewer page. A picture is RGBA bytes, with the bottom row first.
import { canvas, draw, show } from "/page.js";
import { readCanvas } from "/picture.js";

/** Draws the loaded model from each view. A canvas that `isLinear` holds floats. */
export async function pictures(views, isLinear) {
  const taken = [];
  for (const view of views) {
    await show(view);
    await draw();
    taken.push(isLinear ? encoded(readCanvas(Float32Array)) : readCanvas(Uint8Array));
  }
  return stacked(taken);
}

/** Returns pictures of the canvas's size one below the other, as the URL of a PNG. */
export function stacked(taken) {
  const { width, height } = canvas;
  const stack = new ImageData(width, height * taken.length);
  const row = width * 4;
  for (let y = 0; y < stack.height; y++) {
    const from = (height - 1 - (y % height)) * row;
    stack.data.set(taken[Math.floor(y / height)].subarray(from, from + row), y * row);
  }
  for (let alpha = 3; alpha < stack.data.length; alpha += 4) stack.data[alpha] = 255;
  const sheet = Object.assign(document.createElement("canvas"), { width, height: stack.height });
  sheet.getContext("2d", { willReadFrequently: true }).putImageData(stack, 0, 0);
  return sheet.toDataURL();
}

/** Turns a picture in linear light into bytes of sRGB. */
export function encoded(linear) {
  const bytes = new Uint8ClampedArray(linear.length);
  for (let at = 0; at < linear.length; at++) {
    const value = linear[at];
    bytes[at] = 255 * (value <= 0.0031308 ? value * 12.92 : 1.055 * value ** (1 / 2.4) - 0.055);
  }
  return bytes;
}
