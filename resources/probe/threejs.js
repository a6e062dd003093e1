// Follows three.js: which object each draw is for, the scene graph, and settings to try.

import { glassLabel } from "./scene.js";

const MATERIAL_SETTINGS = [
  "transparent",
  "opacity",
  "alphaTest",
  "alphaHash",
  "side",
  "forceSinglePass",
  "blending",
  "depthTest",
  "depthWrite",
  "polygonOffset",
  "polygonOffsetFactor",
  "polygonOffsetUnits",
  "transmission",
];

class ThreeAdapter {
  name = "threejs";
  objectSettings = ["visible", "renderOrder"];
  materialSettings = MATERIAL_SETTINGS;
  current = null;
  // The calls of render() in the latest frame, but for those that were made from inside another.
  renders = [];
  nesting = [];

  constructor(renderer, ids) {
    Object.assign(this, { renderer, ids });
    const adapter = this;
    const { render, renderBufferDirect } = renderer;
    renderer.render = function (scene, camera, ...rest) {
      const call = { scene, camera, target: this.getRenderTarget(), time: document.timeline.currentTime };
      if (!adapter.nesting.length) {
        if (adapter.renders.at(-1)?.time !== call.time || adapter.renders.length > 1000) adapter.renders = [];
        adapter.renders.push(call);
      }
      adapter.nesting.push(call);
      try {
        return render.call(this, scene, camera, ...rest);
      } finally {
        adapter.nesting.pop();
        adapter.current = null;
      }
    };
    renderer.renderBufferDirect = function (camera, scene, geometry, material, object, group) {
      adapter.current = object;
      adapter.material = material;
      adapter.group = group;
      adapter.isShadow = scene === null;
      return renderBufferDirect.call(this, camera, scene, geometry, material, object, group);
    };
  }

  get version() {
    return `r${globalThis.__THREE__ ?? ""}`;
  }

  label() {
    const { current, material, isShadow } = this;
    if (!current) return {};
    // For its glass, three.js first draws the opaque objects into a target of its own, which has mipmaps.
    const target = this.renderer.getRenderTarget();
    const isBackdrop = !isShadow && target !== this.nesting.at(-1)?.target && target?.texture?.generateMipmaps;
    const own = Array.isArray(current.material) ? current.material[this.group?.materialIndex] : current.material;
    const label = { node: this.ids.of(current), material: this.ids.of(own ?? material) };
    if (isShadow || isBackdrop) return { ...label, role: isShadow ? "shadow" : "backdrop" };
    if (!(material.transmission > 0)) return label;
    const metalness = material.metalnessMap ? 0 : material.metalness;
    return { ...label, ...glassLabel(material.transmission, metalness, material.color) };
  }

  /** A lone mesh that is rendered by itself is a step of post-processing, and no scene. */
  roots() {
    return [...new Set(this.renders.map((each) => each.scene))].filter((each) => each.isScene || each.children.length);
  }

  children(object) {
    return object.children;
  }

  materials(object) {
    return [object.material ?? []].flat().filter(Boolean);
  }

  slots({ material }, materials) {
    return Array.isArray(material) ? materials.map((each) => material.indexOf(each)) : undefined;
  }

  get sorts() {
    return Boolean(this.renderer.sortObjects);
  }

  type(thing) {
    return thing.isInstancedMesh ? "InstancedMesh" : thing.isBatchedMesh ? "BatchedMesh" : thing.type;
  }

  /** Says why a thing with geometry would not be drawn, if the reason is its own. */
  obstacle(object) {
    const materials = this.materials(object);
    if (!object.visible) return "invisible";
    if (!materials.length) return "";
    if (!this.renders.some(({ camera }) => object.layers.test(camera.layers))) return "layers";
    if (!materials.some((each) => each.visible)) return "material invisible";
    const vertices = object.geometry?.attributes?.position?.count ?? 1;
    return object.count === 0 || vertices === 0 || object.geometry?.drawRange?.count === 0 ? "empty" : "";
  }

  set(thing, name, value) {
    thing[name] = value;
    if (thing.isMaterial) thing.needsUpdate = true;
  }

  /** Draws the latest frame again, unless it had steps whose uniforms only the page knows. */
  redraw() {
    const renders = [...this.renders];
    if (renders.length !== 1 || renders[0].target) return false;
    this.renderer.render(renders[0].scene, renders[0].camera);
    return true;
  }
}

/** three.js announces each renderer to this object, which is there for its own developer tools. */
export function watchThree(ids, found) {
  globalThis.__THREE_DEVTOOLS__ ??= new EventTarget();
  globalThis.__THREE_DEVTOOLS__.addEventListener("observe", ({ detail }) => {
    if (detail?.renderBufferDirect) found(detail.domElement, new ThreeAdapter(detail, ids));
  });
}
