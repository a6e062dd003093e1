// The scene graph of a page as plain data, through the adapter of its engine.

import { Numbering } from "./targets.js";

// Such a name is new with each load, so neither a baseline nor a line of code can use it.
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** Numbers the page's objects and materials, and finds them again without keeping them alive. */
export class Ids extends Numbering {
  things = new Map();
  forgetting = new FinalizationRegistry((id) => this.things.delete(id));

  of(thing) {
    const id = super.of(thing);
    if (!this.things.has(id)) {
      this.things.set(id, new WeakRef(thing));
      this.forgetting.register(thing, id);
    }
    return id;
  }

  find(id) {
    return this.things.get(id)?.deref();
  }
}

/** Estimates the share of the backdrop that a glass material shows. */
export function glassLabel(transmission, metalness, { r, g, b }) {
  const shown = transmission * (1 - metalness) * ((r + g + b) / 3);
  return { is_glass: true, transmittance: Math.max(Math.min(shown, 1), 0) || 0 };
}

function described(adapter, thing, names) {
  const isPlain = (value) => typeof value === "boolean" || value === null || Number.isFinite(value);
  const settings = names.filter((name) => isPlain(thing[name])).map((name) => [name, thing[name]]);
  const [name, type] = [UUID.test(thing.name) ? "" : (thing.name ?? ""), adapter.type(thing)].map((each) =>
    String(each).slice(0, 200).toWellFormed(),
  );
  return { id: adapter.ids.of(thing), name, type, settings: Object.fromEntries(settings) };
}

/** Lists the nodes with each parent before its children. */
export function describeScene(adapter, maxNodes) {
  if (!adapter) return { engine: "" };
  const [nodes, materials, seen] = [[], new Map(), new Set()];
  const waiting = adapter.roots().map((root) => [root, -1]);
  waiting.reverse();
  while (waiting.length) {
    const [thing, parent] = waiting.pop();
    if (seen.has(thing)) continue;
    seen.add(thing);
    if (nodes.length >= maxNodes) throw new Error(`its scene has over ${maxNodes} objects`);
    const own = adapter.materials(thing);
    for (const each of own) {
      if (!materials.has(each)) materials.set(each, described(adapter, each, adapter.materialSettings));
    }
    const node = { ...described(adapter, thing, adapter.objectSettings), parent, obstacle: adapter.obstacle(thing) };
    nodes.push({ ...node, materials: own.map((each) => adapter.ids.of(each)), slots: adapter.slots(thing, own) });
    for (const child of adapter.children(thing).toReversed()) waiting.push([child, nodes.length - 1]);
  }
  return {
    engine: adapter.name,
    version: adapter.version,
    sorts: adapter.sorts,
    nodes,
    materials: [...materials.values()],
  };
}

/**
 * Takes the id, the name and the value of each change, and returns the values that the settings had. If one is not
 * possible none is made, but with `skipsGone` those of objects that have gone are passed over.
 */
export function changeSettings(adapter, changes, skipsGone) {
  const things = changes.map(([id]) => adapter?.ids.find(id));
  for (const [at, [, name]] of changes.entries()) {
    if (!things[at] && skipsGone) continue;
    if (!things[at]) throw new Error("that object is no longer in the page");
    const isKnown = adapter.objectSettings.includes(name) || adapter.materialSettings.includes(name);
    if (!(isKnown && name in things[at])) throw new Error(`it has no setting ${name}`);
  }
  return changes.map(([, name, value], at) => {
    const old = things[at]?.[name] ?? null;
    if (things[at]) adapter.set(things[at], name, value);
    return old;
  });
}
