// Keeps the page up to date. Each change of the state below, or of the editor, renders all of it again.

import { SignOut } from "/look/session.js";
import { api, sleep } from "/look/http.js";
import { Segments, html, render } from "/look/ui.js";
import { Editor } from "./editor.js";
import { alerts } from "./incidents.js";
import { Live } from "./live.js";
import { Zones } from "./zones.js";

const REFRESH_MS = 300;
const PATIENCE_MS = 5000; // A tablet that has left the bus's network gets no refusal, only silence.
const VIEWS = { blurred: "Heads blurred", skeletons: "Skeletons only" };

const editor = new Editor(redraw);
let overview = null;
let trouble = null;
/** Each tab has its own choice. A new tab starts from the last one made. */
let view = sessionStorage.getItem("view") ?? localStorage.getItem("view") ?? "blurred";

function chooseView(chosen) {
  view = chosen;
  for (const storage of [sessionStorage, localStorage]) storage.setItem("view", view);
  redraw();
}

function redraw() {
  if (editor.busy) return; // A banner that came or went would move the picture under a finger.
  const { workspace } = editor;
  workspace.reconcile();
  const section = location.hash === "#zones" ? "zones" : "";
  const isUnsaved = workspace.unsaved.length > 0 || workspace.otherDrafts.length > 0;
  const sections = { "": "Live", zones: html`Zones${isUnsaved && html`<i class="unsaved" />`}` };
  const shared = { overview, editor, withPicture: view !== "skeletons" };
  if (overview) document.title = `${overview.vehicle.id} · cabinsight`;
  const page = html`
    <header class="topbar">
      <h1 class="brand">cabinsight</h1>
      <span class="muted">${overview && `${overview.vehicle.fleet} / ${overview.vehicle.id}`}</span>
      <${Segments} aria-label="Section" labels=${sections} chosen=${section} choose=${(hash) => (location.hash = hash)} />
      <${Segments} class="segments push" aria-label="View" labels=${VIEWS} chosen=${view} choose=${chooseView} />
      <${SignOut} />
    </header>
    <main class="stack">
      ${trouble && html`<p id="trouble" class="banner critical" role="alert">${trouble}</p>`}
      ${overview && html`
        <div id="alerts" class="alerts" role="alert">${alerts(overview)}</div>
        <div id="live" class="columns" hidden=${Boolean(section)}><${Live} ...${shared} /></div>
        <div id="zones" class="columns" hidden=${!section}><${Zones} ...${shared} isShown=${Boolean(section)} /></div>`}
    </main>`;
  render(page, document.querySelector("#app"));
}

async function load() {
  const askedMs = performance.now();
  const latest = await api("/page/overview", { signal: AbortSignal.timeout(PATIENCE_MS) });
  await editor.workspace.follow(latest);
  return { ...latest, askedMs };
}

for (const type of ["hashchange", "storage"]) addEventListener(type, redraw);
for (redraw(); ; await sleep(REFRESH_MS)) {
  if (document.hidden) continue;
  const latest = await load().catch(() => null);
  trouble = latest ? latest.stalled && "The daemon has stalled." : "No connection to the vehicle. Trying again…";
  overview = latest ?? overview;
  if (overview && trouble) overview = { ...overview, occupancy: null, health: null }; // Old counts must not pass for present ones.
  redraw();
}
