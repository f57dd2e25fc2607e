// One camera's zones while they are edited. A list of shapes is replaced, never changed, which makes undo simple.

import { toShapes, toZones } from "./shapes.js";

const UNDO_STEPS = 200;

const same = (a, b) => JSON.stringify(toZones(a)) === JSON.stringify(toZones(b));

export class Draft {
  #undone = [];
  #done = [];
  #inForce;
  #settled;
  #isTaken;
  shapes;
  /** Of the zones that this draft began from. The server refuses it once someone else has saved. */
  revision;
  /** An index into `shapes`, and one into that shape's points. */
  selected = null;
  corner = null;
  suggestions = [];

  /** `isTaken` knows every camera's names: one name in two cameras is one seat, which must not happen by chance. */
  constructor(camera, isTaken) {
    this.#isTaken = isTaken;
    this.shapes = this.#settled = this.#inForce = toShapes(camera.zones);
    this.revision = camera.revision;
  }

  get shape() {
    return this.shapes[this.selected] ?? null;
  }

  get unsaved() {
    return !same(this.shapes, this.#inForce);
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** Suggestions that have been accepted come back if that is undone. */
  get openSuggestions() {
    return this.suggestions.filter((suggestion) => !this.shapes.some((shape) => shape.from === suggestion));
  }

  /** Begin again from the zones that the server has in force. */
  rebase(camera, { keepShapes }) {
    this.revision = camera.revision;
    this.#inForce = toShapes(camera.zones);
    if (keepShapes || !this.unsaved) return;
    this.shapes = this.#inForce;
    this.select(null);
    this.settle();
  }

  select(index, corner = null) {
    this.selected = index;
    this.corner = corner;
  }

  /** Add a shape, with the first free name, and select it. A camera has one area. */
  add(shape) {
    const others = this.shapes.filter(({ type }) => type !== "area" || shape.type !== "area");
    let number = 1;
    while (this.#isTaken(`${shape.type}-${number}`)) number++;
    this.shapes = [...others, { ...shape, name: shape.type === "area" ? "Area" : `${shape.type}-${number}` }];
    this.select(others.length);
  }

  accept(suggestion) {
    this.add({ ...suggestion, from: suggestion });
  }

  change(fields) {
    this.shapes = this.shapes.with(this.selected, { ...this.shape, ...fields });
  }

  get removesCorner() {
    return this.corner !== null && this.shape.points.length > 3;
  }

  remove() {
    if (this.removesCorner) {
      this.change({ points: this.shape.points.toSpliced(this.corner, 1) });
      this.select(this.selected);
    } else {
      this.shapes = this.shapes.toSpliced(this.selected, 1);
      this.select(null);
    }
  }

  /** Make everything since the last call one step of undo. */
  settle() {
    if (same(this.shapes, this.#settled)) return;
    this.#done = [...this.#done, this.#settled].slice(-UNDO_STEPS);
    this.#undone = [];
    this.#settled = this.shapes;
  }

  /** Drop everything since the last `settle`. */
  abandon() {
    if (this.shapes.length !== this.#settled.length) this.selected = null;
    this.shapes = this.#settled;
    this.corner = null;
  }

  undo() {
    this.#step(this.#done, this.#undone);
  }

  redo() {
    this.#step(this.#undone, this.#done);
  }

  #step(from, to) {
    this.settle();
    if (!from.length) return;
    to.push(this.#settled);
    this.#settled = from.pop();
    this.abandon();
  }
}
