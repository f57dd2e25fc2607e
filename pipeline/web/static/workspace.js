// Every camera's saved zones and draft, and the requests that load and save them.

import { api } from "/look/http.js";
import { Draft } from "./draft.js";
import { changes, same } from "./merge.js";
import { toShapes, toZones } from "./shapes.js";
import { StoredDrafts } from "./stored-drafts.js";

const SAVE_PATIENCE_MS = 30_000; // A flash card can pause for seconds.
const LOAD_PATIENCE_MS = 5000;

export class Workspace {
  #drafts = new Map();
  #stores = new Map();
  #untilIdle;
  #saves = 0;
  #saveWasRefused = false;
  /** As the server has them. The list is replaced when any of them changes. */
  cameras = [];
  saving = false;

  /** A save's outcome waits for `untilIdle`, so that it never lands in mid-drag. */
  constructor(untilIdle) {
    this.#untilIdle = untilIdle;
  }

  draft(name) {
    return this.#drafts.get(name);
  }

  get unsaved() {
    return this.cameras.filter(({ name }) => this.draft(name).unsaved);
  }

  /** The cameras for which the user must choose between their drawing and someone else's. */
  get conflicts() {
    return this.#saveWasRefused ? this.#overtaken : [];
  }

  get #overtaken() {
    return this.unsaved.filter(({ name, revision }) => this.draft(name).revision !== revision);
  }

  /** Other tabs' unsaved work, with what it would change here. */
  get otherDrafts() {
    const ofCamera = ({ name }) => {
      const draft = this.draft(name);
      return this.#stores.get(name).others.map((other) => ({ ...other, camera: name, changed: changes(draft.shapes, draft.with(other)) }));
    };
    return this.cameras.flatMap(ofCamera).filter(({ changed }) => changed.length);
  }

  takeIn(other) {
    const draft = this.draft(other.camera);
    draft.shapes = draft.with(other);
    this.dismiss(other);
  }

  dismiss({ camera, text }) {
    this.#stores.get(camera).dismiss(text);
  }

  camerasWith({ type, name }) {
    const has = ({ shapes }) => shapes.some((shape) => shape.type === type && shape.name === name);
    return this.cameras.map((camera) => camera.name).filter((camera) => has(this.draft(camera)));
  }

  /** Fetch the cameras if the overview says that they have changed. */
  async follow({ vehicle, revisions }) {
    const known = this.cameras.map(({ name, role, revision }) => [name, role, revision]);
    if (this.saving || String(revisions) === String(known)) return;
    const saves = this.#saves;
    const cameras = await loadCameras();
    if (saves !== this.#saves) return; // They may be from before that save.
    for (const { name, zones, revision } of cameras.filter(({ name }) => !this.#drafts.has(name))) {
      const store = new StoredDrafts(vehicle, name);
      const start = store.own ?? { base: toShapes(zones), revision };
      this.#stores.set(name, store);
      this.#drafts.set(name, new Draft(start, (...wish) => this.#freeName(...wish)));
    }
    this.cameras = cameras;
  }

  /** Store unsaved work, and let the other drafts follow what has been saved. Never in mid-drag. */
  reconcile() {
    for (const camera of this.cameras) {
      const draft = this.draft(camera.name);
      const isBehind = !this.saving && draft.revision !== camera.revision;
      if (isBehind && (!draft.unsaved || same(draft.shapes, toShapes(camera.zones)))) draft.rebase(camera);
      this.#stores.get(camera.name).keep(draft);
    }
    this.#saveWasRefused &&= this.#overtaken.length > 0;
  }

  /** Every camera's work, all or none. False means that there are `conflicts`. */
  async save() {
    await this.#request(loadCameras); // For the names that have been saved meanwhile.
    const sent = this.unsaved.map(({ name }) => {
      const draft = this.draft(name);
      const others = this.cameras.filter((camera) => camera.name !== name);
      draft.avoidNames(others.flatMap(savedNames));
      return { camera: name, draft, shapes: draft.shapes };
    });
    const body = sent.map(({ camera, draft, shapes }) => ({
      camera,
      revision: draft.revision,
      zones: toZones(shapes),
    }));
    if (body.length && !(await this.#put(body))) return false;
    for (const { camera, draft, shapes } of sent)
      Object.assign(draft, { base: shapes, revision: this.#camera(camera).revision });
    return true;
  }

  /** Back to the files' zones, as one step that can be undone. False means that someone else has just saved. */
  async revert(name) {
    const draft = this.draft(name);
    if (!(await this.#put([{ camera: name, revision: draft.revision, zones: null }]))) return false;
    const base = draft.theirs(this.#camera(name));
    Object.assign(draft, { base, shapes: base, revision: this.#camera(name).revision });
    return true;
  }

  confirmMasks(camera) {
    return this.#request(() => api("/page/confirmed-masks", { method: "POST", body: { camera } }));
  }

  async #put(body) {
    const signal = AbortSignal.timeout(SAVE_PATIENCE_MS);
    try {
      await this.#request(() => api("/page/zones", { method: "PUT", body, signal }));
      return true;
    } catch (error) {
      if (error.status !== 409) throw error;
      await this.#request(loadCameras);
      this.#saveWasRefused = true;
      return false;
    }
  }

  /** One request of a save. Each is answered with the cameras. */
  async #request(ask) {
    this.saving = true;
    this.#saves++;
    try {
      this.cameras = await ask();
    } finally {
      await this.#untilIdle();
      this.saving = false;
    }
  }

  #camera(name) {
    return this.cameras.find((camera) => camera.name === name);
  }

  #freeName(stem, alsoTaken = []) {
    const drafted = [...alsoTaken, ...[...this.#drafts.values()].flatMap(({ shapes }) => shapes)];
    const taken = new Set([...drafted.map(({ name }) => name), ...this.cameras.flatMap(savedNames)]);
    let number = 1;
    while (taken.has(`${stem}-${number}`)) number++;
    return `${stem}-${number}`;
  }
}

const loadCameras = () => api("/page/cameras", { signal: AbortSignal.timeout(LOAD_PATIENCE_MS) });

const savedNames = ({ zones }) => [...zones.seats, ...zones.doors].map(({ name }) => name);
