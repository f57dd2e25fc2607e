// One camera's unsaved drafts in the browser's storage. Each tab writes only its own, and may take in the others'.

const VERSION = 1;
const TAB = Math.random().toString(36).slice(2); // Not in the tab's storage, which a duplicated tab would share.

function parsed(text) {
  try {
    const stored = JSON.parse(text);
    return stored?.version === VERSION ? stored : null;
  } catch {
    return null;
  }
}

/** A draft is kept twice: in the tab's storage for a reload, and in the browser's for when the tab is closed. */
export class StoredDrafts {
  #key;
  #dismissed = new Set();
  /** This tab's draft from before a reload, or null. */
  own;

  /** Every bus of a fleet may have the same address, so the key names the vehicle. */
  constructor(vehicle, camera) {
    this.#key = `draft/${vehicle.fleet}/${vehicle.id}/${camera}`;
    this.own = parsed(sessionStorage.getItem(this.#key));
    this.dismiss(sessionStorage.getItem(this.#key)); // The copy under this tab's name from before the reload.
  }

  /** The drafts of other tabs, open or closed, each with the `text` that `dismiss` takes. */
  get others() {
    const texts = new Set(this.#entries.filter(([key]) => key !== `${this.#key}/${TAB}`).map(([, text]) => text));
    return [...texts].filter((text) => !this.#dismissed.has(text) && parsed(text)).map((text) => ({ ...parsed(text), text }));
  }

  get #entries() {
    return Object.entries(localStorage).filter(([key]) => `${key}/`.startsWith(`${this.#key}/`));
  }

  /** A tab that is still open hears of this, and stores its draft again. */
  dismiss(text) {
    this.#dismissed.add(text);
    for (const [key, stored] of this.#entries) if (stored === text) localStorage.removeItem(key);
  }

  keep({ unsaved, base, revision, shapes }) {
    const text = unsaved ? JSON.stringify({ version: VERSION, base, revision, shapes }) : null;
    for (const [storage, key] of [[sessionStorage, this.#key], [localStorage, `${this.#key}/${TAB}`]]) {
      if (!text) storage.removeItem(key);
      else if (storage.getItem(key) !== text) storage.setItem(key, text);
    }
  }
}
