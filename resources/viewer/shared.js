// What the engines' modules share.

// The light from +x, -x, +y, -y, +z and -z, as bytes of sRGB. Were it even, all mirrors would have one colour.
const SURROUNDINGS = [150, 110, 190, 70, 135, 95];

export function loadScript(src) {
  return new Promise((onload, reject) => {
    const onerror = () => reject(new Error(`${src} is missing`));
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
}

/** Turns a byte of sRGB into linear light from 0 to 1. */
export function toLinear(byte) {
  const value = byte / 255;
  return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
}

/** Returns the six faces of a cube map of the surroundings, as RGBA bytes in sRGB or in linear light. */
export function surroundingFaces(side, isLinear) {
  return SURROUNDINGS.map((byte) => (isLinear ? toLinear(byte) * 255 : byte)).map((grey) =>
    new Uint8Array(side * side * 4).map((_, at) => (at % 4 < 3 ? grey : 255)),
  );
}

/** Returns the left, right, bottom and top of an orthographic view. */
export function orthoEdges({ ortho, size }) {
  const [x, y] = [(ortho * size[0]) / size[1] / 2, ortho / 2];
  return [-x, x, -y, y];
}

/** Calls `before` with the arguments of each call of a method. */
export function watch(owner, name, before) {
  const original = owner[name];
  owner[name] = function (...args) {
    before(...args);
    return original.apply(this, args);
  };
}
