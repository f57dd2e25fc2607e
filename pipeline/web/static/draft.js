// One camera's zones while they are edited. A list of shapes is replaced, never changed, which makes undo simple.

import { identified, merged, same } from "./merge.js";
import { toShapes } from "./shapes.js";

const UNDO_STEPS = 200;

export class Draft {
  #undone = [];
  #done = [];
  #settled;
  #freeName;
  #suggestions = [];
  /** The saved zones that this draft began from. The server refuses their revision once someone else has saved. */
  base;
  revision;
  shapes;
  /** A shape's id, and an index into that shape's points. */
  selected = null;
  corner = null;

  /** `freeName` knows every camera's names: one name in two cameras is one seat, which must not happen by chance. */
  constructor({ base, revision, shapes = base }, freeName) {
    Object.assign(this, { base, revision, shapes });
    this.#freeName = freeName;
    this.#settled = base;
    this.settle();
  }

  get shape() {
    return this.shapes.find(({ id }) => id === this.selected) ?? null;
  }

  get unsaved() {
    return !same(this.shapes, this.base);
  }

  get canUndo() {
    return this.#done.length > 0 || !same(this.shapes, this.#settled);
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** One that has been accepted comes back if that is undone. */
  get suggestions() {
    return this.#suggestions.filter(({ id }) => !this.shapes.some((shape) => shape.id === id));
  }

  set suggestions(shapes) {
    this.#suggestions = shapes;
  }

  dismiss(id) {
    this.#suggestions = this.#suggestions.filter((suggestion) => suggestion.id !== id);
  }

  /** The camera's saved zones, with this draft's ids. */
  theirs(camera) {
    return identified(toShapes(camera.zones), this.base, this.shapes);
  }

  /** Take in someone else's save. Every step of undo gets their changes too, so that none takes them back. */
  rebase(camera, keep = "both") {
    this.settle();
    const theirs = this.theirs(camera);
    const rebased = (steps) => steps.map((step) => merged(this.base, step, theirs, (_, their) => their));
    const both = this.#withDistinctNames(
      merged(this.base, this.shapes, theirs, (my, their) => my ?? their),
      theirs,
    );
    const shapes = { both, mine: this.shapes, theirs }[keep];
    this.#done = distinctSteps([...rebased(this.#done), both], shapes);
    this.#undone = distinctSteps(rebased(this.#undone), shapes);
    this.shapes = this.#settled = shapes;
    this.base = theirs;
    this.revision = camera.revision;
  }

  /** This draft's shapes with the changes of another tab's, whose ids are its own. */
  with(other) {
    const base = identified(other.base, this.base, this.shapes);
    const ids = new Map(other.base.map(({ id }, index) => [id, base[index].id]));
    const changed = other.shapes.filter(({ id }) => ids.has(id)).map((shape) => ({ ...shape, id: ids.get(shape.id) }));
    const added = identified(other.shapes.filter(({ id }) => !ids.has(id)), [], this.shapes);
    return this.#withDistinctNames(merged(base, [...changed, ...added], this.shapes, (its, own) => own ?? its), this.shapes);
  }

  /** Two people may have given one name to different zones. */
  #withDistinctNames(shapes, theirs) {
    const rivals = (shape) =>
      theirs.some(({ id, type, name }) => id !== shape.id && type === shape.type && name === shape.name);
    const twice = (shape) =>
      shapes.filter(({ type, name }) => type === shape.type && name === shape.name).length > 1;
    const named = [...shapes];
    for (const [index, shape] of shapes.entries()) {
      if (!shape.name || !rivals(shape) || !twice(shape)) continue;
      named[index] = { ...shape, name: this.#freeName(shape.name.replace(/-\d+$/, ""), named) };
    }
    return named;
  }

  /** A new zone gives up its automatic name if another camera has been saved with it meanwhile. */
  avoidNames(taken) {
    for (const shape of this.shapes) {
      const isNew = !this.base.some(({ id }) => id === shape.id);
      if (!isNew || !shape.givenName || shape.name !== shape.givenName || !taken.includes(shape.name))
        continue;
      const name = this.#freeName(shape.type);
      this.put({ ...shape, name, givenName: name });
    }
  }

  select(id, corner = null) {
    this.selected = id;
    this.corner = corner;
  }

  /** Add a shape, or replace the one with its id. */
  put(shape) {
    const index = this.shapes.findIndex(({ id }) => id === shape.id);
    this.shapes = index < 0 ? [...this.shapes, shape] : this.shapes.with(index, shape);
  }

  /** Add a shape and select it. A seat or a door gets the first free name. */
  add(shape) {
    const name = ["seat", "door"].includes(shape.type) && this.#freeName(shape.type);
    this.put(name ? { ...shape, name, givenName: name } : shape);
    this.select(shape.id);
  }

  change(fields) {
    this.put({ ...this.shape, ...fields });
  }

  get removesCorner() {
    return this.corner !== null && this.shape?.points.length > 3;
  }

  remove() {
    if (this.removesCorner) {
      this.change({ points: this.shape.points.toSpliced(this.corner, 1) });
      this.select(this.selected);
    } else {
      this.dismiss(this.selected);
      this.shapes = this.shapes.filter(({ id }) => id !== this.selected);
      this.select(null);
    }
  }

  /** Make everything since the last call one step of undo. */
  settle() {
    if (!same(this.shapes, this.#settled)) {
      this.#done = [...this.#done, this.#settled].slice(-UNDO_STEPS);
      this.#undone = [];
    }
    this.#settled = this.shapes;
  }

  /** Drop everything since the last `settle`. */
  abandon() {
    this.shapes = this.#settled;
    this.corner = null;
  }

  undo() {
    this.#step((steps) => steps);
  }

  redo() {
    this.#step((steps) => steps.toReversed());
  }

  #step(direction) {
    this.settle();
    const [from, to] = direction([this.#done, this.#undone]);
    if (!from.length) return;
    to.push(this.#settled);
    this.#settled = from.pop();
    this.abandon();
  }
}

/** Without the steps that would change nothing. The last one leads to `present`. */
const distinctSteps = (steps, present) =>
  steps.filter((step, index) => !same(step, steps[index + 1] ?? present));
