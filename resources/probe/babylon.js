// Follows Babylon.js: which object each draw is for, the scene graph, and settings to try.

import { glassLabel } from "./scene.js";

class BabylonAdapter {
  name = "babylon";
  objectSettings = ["isVisible", "alphaIndex", "renderingGroupId"];
  materialSettings = [
    "alpha",
    "transparencyMode",
    "alphaMode",
    "backFaceCulling",
    "separateCullingPass",
    "needDepthPrePass",
    "forceDepthWrite",
    "disableDepthWrite",
    "zOffset",
    "zOffsetUnits",
  ];
  current = null;
  unwrap = [];

  constructor(engine, ids) {
    Object.assign(this, { engine, ids });
  }

  get version() {
    return String(this.engine.constructor.Version ?? "");
  }

  /** Each thing that draws is wrapped for just the recorded frame. */
  begin() {
    for (const scene of this.roots()) {
      for (const mesh of scene.meshes) this.wrap(mesh, "render", (subMesh) => this.labelOf(mesh, subMesh));
      for (const each of this.loose(scene)) this.wrap(each, "render", () => ({ node: this.ids.of(each) }));
      // Shadows, glow and outlines draw a mesh without its render(). They all come through here.
      for (const mesh of scene.meshes) {
        this.wrap(mesh, "_processRendering", (_, subMesh) => this.current ?? this.labelOf(mesh, subMesh, "effect"));
      }
    }
  }

  end() {
    for (const each of this.unwrap.splice(0)) each();
  }

  wrap(owner, name, makeLabel) {
    const [original, isOwn, adapter] = [owner[name], Object.hasOwn(owner, name), this];
    if (typeof original !== "function") return;
    owner[name] = function (...args) {
      const outer = adapter.current;
      adapter.current = makeLabel(...args);
      try {
        return original.apply(this, args);
      } finally {
        adapter.current = outer;
      }
    };
    this.unwrap.push(() => (isOwn ? Object.assign(owner, { [name]: original }) : delete owner[name]));
  }

  labelOf(mesh, subMesh, role) {
    const material = subMesh?.getMaterial?.();
    const target = this.engine._currentRenderTarget;
    const isShadow = mesh.getScene().lights.some((light) => {
      return target && light.getShadowGenerator()?.getShadowMap()?.renderTarget === target;
    });
    const backdrop = mesh.getScene()._transmissionHelper?.getOpaqueTarget();
    const isBackdrop = target && backdrop?.renderTarget === target;
    const label = { node: this.ids.of(mesh), material: material ? this.ids.of(material) : undefined };
    label.role = isShadow ? "shadow" : isBackdrop ? "backdrop" : role;
    const glass = material?.subSurface;
    if (label.role || !(backdrop && glass?.isRefractionEnabled && glass.refractionTexture === backdrop)) return label;
    const metalness = material.metallicTexture ? 0 : (material.metallic ?? 0);
    return { ...label, ...glassLabel(glass.refractionIntensity, metalness, material.albedoColor) };
  }

  label() {
    return this.current ?? {};
  }

  loose(scene) {
    return [...(scene.particleSystems ?? []), ...(scene.spriteManagers ?? [])];
  }

  roots() {
    return this.engine.scenes ?? [];
  }

  children(thing) {
    return thing.rootNodes ? [...thing.rootNodes, ...this.loose(thing)] : (thing.getChildren?.() ?? []);
  }

  materials(thing) {
    if (!thing.subMeshes) return [];
    return [...new Set(thing.subMeshes.map((each) => each.getMaterial()))].filter(Boolean);
  }

  /** A mesh without a material is drawn with the scene's default one, which its code cannot reach through it. */
  slots({ material }, materials) {
    if (materials.every((each) => each === material)) return undefined;
    return materials.map((each) =>
      material?.subMaterials?.includes(each) ? material.subMaterials.indexOf(each) : null,
    );
  }

  type(thing) {
    return thing.getClassName?.() ?? "Object";
  }

  /** Says why a thing with geometry would not be drawn, if the reason is its own. */
  obstacle(thing) {
    if (thing.isEnabled?.(false) === false) return "disabled";
    if (!thing.subMeshes?.length) return "";
    if (!thing.isVisible || thing.visibility === 0) return "mesh invisible";
    const scene = thing.getScene();
    const cameras = scene.activeCameras?.length ? scene.activeCameras : [scene.activeCamera];
    if (!cameras.some((camera) => camera?.layerMask & thing.layerMask)) return "layers";
    return thing.sourceMesh ? "instance" : "";
  }

  set(thing, name, value) {
    thing[name] = value;
  }

  redraw() {
    if (this.roots().length !== 1) return false;
    this.engine.beginFrame();
    this.roots()[0].render();
    this.engine.endFrame();
    return true;
  }
}

/**
 * A bundled Babylon.js leaves no global behind. But each engine assigns `_activeRenderLoops` while it is constructed,
 * and a setter of that name on every object's prototype hears of it.
 */
export function watchBabylon(ids) {
  const adapters = [];
  Object.defineProperty(Object.prototype, "_activeRenderLoops", {
    configurable: true,
    set(value) {
      Object.defineProperty(this, "_activeRenderLoops", {
        value,
        writable: true,
        enumerable: true,
        configurable: true,
      });
      adapters.push(new BabylonAdapter(this, ids));
    },
  });
  return (gl) => adapters.find((each) => each.engine._gl === gl);
}
