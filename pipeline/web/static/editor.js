// What the zone editor's controls do.

import { api, request } from "/look/http.js";
import { toast } from "/look/ui.js";
import { Canvas } from "./canvas.js";
import { seatShape, toZones } from "./shapes.js";
import { TOOLS_BY_ROLE } from "./tools.js";
import { Workspace } from "./workspace.js";

const NOTHING_SUGGESTED = "Nobody has sat still outside the drawn seats yet. Sit in each seat for a while, then try again.";
const REVERTING = "Replace this camera's zones with those in the configuration files?";
const LIFTS_MASKS = " This removes the masks that were drawn here, and what they cover will be seen.";

export class Editor {
  canvas = new Canvas(this);
  workspace = new Workspace(() => this.canvas.untilIdle());
  /** Why the last request failed. */
  refusal = null;
  #cameraName = null;
  #tool = "move";

  constructor(redraw) {
    this.redraw = redraw;
  }

  get busy() {
    return this.canvas.busy;
  }

  get camera() {
    const { cameras } = this.workspace;
    return cameras.find(({ name }) => name === this.#cameraName) ?? cameras[0];
  }

  get draft() {
    return this.workspace.draft(this.camera.name);
  }

  get tool() {
    return TOOLS_BY_ROLE[this.camera.role].includes(this.#tool) ? this.#tool : "move";
  }

  /** Each action is one step of undo. */
  async act(action = () => {}) {
    const { draft } = this;
    if (this.busy) return;
    draft.settle();
    const work = action();
    draft.settle();
    if (work instanceof Promise) this.refusal = null;
    this.redraw();
    if (!(work instanceof Promise)) return;
    await work.catch(({ message, status }) => (this.refusal = status ? message : `${message} Your drawing is still here.`));
    this.redraw();
    document.querySelector("#refusal")?.scrollIntoView({ block: "nearest" });
  }

  /** Text shows as it is typed, and becomes one step of undo at the next action. */
  type(fields) {
    if (this.draft.shape) this.draft.change(fields);
    this.redraw();
  }

  chooseCamera(name) {
    [this.#cameraName, this.refusal] = [name, null];
  }

  chooseTool(tool) {
    this.#tool = tool;
    if (tool !== "move") this.draft.select(null);
  }

  takeIn(other) {
    this.chooseCamera(other.camera);
    this.workspace.takeIn(other);
  }

  async suggest() {
    const { draft, camera } = this;
    const outlines = toZones(draft.shapes).seats.map((seat, index) => ({ ...seat, name: String(index) }));
    const seats = await api("/page/suggestions", { method: "POST", body: { camera: camera.name, seats: outlines } });
    draft.suggestions = seats.map((seat, index) => seatShape({ ...seat, name: String(index + 1) }));
    if (!seats.length) toast(NOTHING_SUGGESTED, "info");
  }

  async save() {
    if (this.workspace.saving) return false;
    const saved = await this.workspace.save();
    if (saved) toast("Saved. These zones are in force now.");
    else this.#turnToConflict();
    return saved;
  }

  async resolve(keep) {
    this.draft.rebase(this.camera, keep);
    if (this.workspace.conflicts.length) this.#turnToConflict();
    else if (this.workspace.unsaved.length) await this.save();
  }

  #turnToConflict() {
    this.chooseCamera((this.workspace.conflicts[0] ?? this.camera).name);
    document.querySelector("#zones").scrollIntoView();
  }

  async revert() {
    if (!confirm(REVERTING + (this.camera.zones.masks.length ? LIFTS_MASKS : ""))) return;
    if (await this.workspace.revert(this.camera.name)) toast("The files' zones are in force again.");
    else toast("Someone else has just saved, so nothing was changed. Look at their zones first.", "warning");
  }

  async export() {
    if (this.workspace.unsaved.length && !(await this.save())) return;
    Object.assign(document.createElement("a"), { href: "/page/zones.yaml", download: "" }).click();
  }

  acceptView() {
    return request("/page/accepted-view", { method: "POST", body: { camera: this.camera.name } });
  }
}
