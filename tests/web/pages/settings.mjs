// Runs a module of engine settings on a model in okeditor's viewer page, and reads the settings back.
import { canvas } from "/page.js";

let loadModel;

export async function start(module, packages) {
  loadModel = await (await import(module)).default(canvas, { packages, isBare: true });
}

/** Returns the node, the range, and the values of these properties of the object and of the material, for each part. */
export async function applied(url, code, ofObject, ofMaterial, variant) {
  const { parts, scope } = await loadModel(url);
  // In three.js and PlayCanvas the model hangs from the root of the world. In Babylon.js it has no parent.
  let root = parts[0].object.node ?? parts[0].object;
  while (root.parent && root.parent !== (scope.app?.root ?? scope.scene)) root = root.parent;
  const module = await import(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
  module.default(root, variant ?? undefined);
  return parts.map(({ node, range, object, material }) => [node, range, object[ofObject], material[ofMaterial]]);
}

/** An engine that starts after this gets a multisampled canvas, whatever it asks for. */
export function multisample() {
  canvas.getContext("webgl2", { antialias: true, alpha: false, stencil: true });
}
