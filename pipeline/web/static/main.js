// Starts the page and keeps it up to date.

import { $, api, sleep } from "/look/dom.js";
import { offerQuestions } from "./ask.js";
import { Editor } from "./editor.js";
import { showCameras, showOverview } from "./live.js";
import { skeletonsOnly } from "./picture.js";

const REFRESH_MS = 400;
const PATIENCE_MS = 5000; // A tablet that has left the bus's network gets no refusal, only silence.

let cameras = [];
const editor = new Editor(useCameras);

function useCameras(latest) {
  cameras = latest;
  showCameras(cameras);
  editor.useCameras(cameras);
}

function showChoices() {
  const editing = location.hash === "#zones";
  $("#live").hidden = editing;
  $("#zones").hidden = !editing;
  $("#to-live").ariaPressed = !editing;
  $("#to-zones").ariaPressed = editing;
  $("#with-picture").ariaPressed = !skeletonsOnly.on;
  $("#without-picture").ariaPressed = skeletonsOnly.on;
}

function chooseView(onlySkeletons) {
  skeletonsOnly.on = onlySkeletons;
  showChoices();
}

async function refresh() {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const overview = await api("/page/overview", { signal });
  const known = cameras.map(({ name, role, revision }) => [name, role, revision]);
  if (String(overview.revisions) !== String(known)) useCameras(await api("/page/cameras", { signal }));
  return overview;
}

$("#to-live").onclick = () => (location.hash = "");
$("#to-zones").onclick = () => (location.hash = "zones");
$("#with-picture").onclick = () => chooseView(false);
$("#without-picture").onclick = () => chooseView(true);
addEventListener("hashchange", showChoices);
showChoices();

for (let overview = null; ; await sleep(REFRESH_MS)) {
  if (document.hidden) continue;
  const latest = await refresh().catch(() => null);
  const trouble = !latest
    ? "No connection to the vehicle. Trying again…"
    : latest.stalled && "The daemon has stalled.";
  $("#trouble").hidden = !trouble;
  $("#trouble").textContent = trouble || "";
  overview = latest ?? overview;
  if (!overview) continue;
  // Old counts must not pass for present ones.
  const shown = trouble ? { ...overview, occupancy: null, health: null } : overview;
  showOverview(shown, cameras);
  offerQuestions(shown.can_ask, cameras);
  editor.showOverview(shown);
}
