// What the adapters share, inside the page.

/** Starts an adapter. Returns a function that draws a job, and gives all its pictures as one PNG. */
export async function start(adapter, [width, height]) {
  const canvas = document.body.appendChild(Object.assign(document.createElement("canvas"), { width, height }));
  const picturesOf = await (await import(`./${adapter}.mjs`)).default(canvas);
  return async (job, url) => {
    const pictures = await Array.fromAsync(picturesOf(job, url));
    const stack = new ImageData(width, height * pictures.length);
    const row = width * 4;
    for (let y = 0; y < stack.height; y++) {
      const from = (height - 1 - (y % height)) * row;
      stack.data.set(pictures[Math.floor(y / height)].subarray(from, from + row), y * row);
    }
    for (let alpha = 3; alpha < stack.data.length; alpha += 4) stack.data[alpha] = 255;
    const sheet = Object.assign(document.createElement("canvas"), { width, height: stack.height });
    sheet.getContext("2d", { willReadFrequently: true }).putImageData(stack, 0, 0);
    return sheet.toDataURL();
  };
}

export function loadScript(src) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
}

/** Reads what was just drawn to the canvas, and leaves the bindings as the engine believes them to be. */
export function readCanvas(canvas, Pixels = Uint8Array) {
  const gl = canvas.getContext("webgl2");
  const pixels = new Pixels(canvas.width * canvas.height * 4);
  const bound = gl.getParameter(gl.READ_FRAMEBUFFER_BINDING);
  gl.bindFramebuffer(gl.READ_FRAMEBUFFER, null);
  gl.readPixels(
    0,
    0,
    canvas.width,
    canvas.height,
    gl.RGBA,
    Pixels === Uint8Array ? gl.UNSIGNED_BYTE : gl.FLOAT,
    pixels,
  );
  gl.bindFramebuffer(gl.READ_FRAMEBUFFER, bound);
  return pixels;
}

/** Turns a byte of sRGB into linear light from 0 to 1. */
export function toLinear(byte) {
  const value = byte / 255;
  return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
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

/**
 * Runs a job's statements. `find` has a function for each owner, "object" and "material", which lists the engine's
 * objects of a name. A statement sees one of them as `target`, and also all that is in `scope`.
 */
export function applyStatements(job, find, scope) {
  for (const { owner, name, code } of job.statements) {
    const targets = new Set(find[owner](name));
    if (!targets.size) throw new Error(`there is no ${owner} '${name}'`);
    for (const target of targets) new Function("target", ...Object.keys(scope), code)(target, ...Object.values(scope));
  }
}
