// Starts the page and keeps it up to date.

import { SignOut } from "/look/session.js";
import { $, api, el, sleep } from "/look/dom.js";
import { html, render } from "/look/ui.js";
import { offerQuestions } from "./ask.js";
import { showDoors } from "./doors.js";
import { Editor } from "./editor.js";
import { showHealth } from "./health.js";
import { showAlerts, showIncidents } from "./incidents.js";
import { showCameras, showLive } from "./live.js";
import { skeletonsOnly } from "./picture.js";
import { showPlan } from "./plan.js";

const REFRESH_MS = 400;
const PATIENCE_MS = 5000; // A tablet that has left the bus's network gets no refusal, only silence.

const editor = new Editor();
const { workspace } = editor;
let cameras = [];

function showChoices() {
  const editing = location.hash === "#zones";
  $("#live").hidden = editing;
  $("#zones").hidden = !editing;
  $("#to-live").ariaPressed = !editing;
  $("#to-zones").ariaPressed = editing;
  $("#with-picture").ariaPressed = !skeletonsOnly.on;
  $("#without-picture").ariaPressed = skeletonsOnly.on;
  editor.render();
}

function chooseView(onlySkeletons) {
  skeletonsOnly.on = onlySkeletons;
  showChoices();
}

async function refresh() {
  const overview = await api("/page/overview", { signal: AbortSignal.timeout(PATIENCE_MS) });
  await workspace.follow(overview);
  return overview;
}

function show(overview) {
  if (cameras !== workspace.cameras) {
    cameras = workspace.cameras;
    showCameras(cameras);
    editor.render();
  }
  showAlerts(overview);
  showLive(overview);
  showIncidents(overview);
  showDoors(cameras, overview);
  showHealth(overview);
  showPlan($("#live .plan"), cameras, overview);
  showPlan($("#zones .plan"), cameras, overview, $("#zones-camera").value);
  offerQuestions(overview.can_ask, cameras);
  editor.showOverview(overview);
}

$("#to-live").onclick = () => (location.hash = "");
$("#to-zones").onclick = () => (location.hash = "zones");
$("#with-picture").onclick = () => chooseView(false);
$("#without-picture").onclick = () => chooseView(true);
addEventListener("hashchange", showChoices);
showChoices();
render(html`<${SignOut} />`, $(".topbar").appendChild(el("span")));

for (let overview = null; ; await sleep(REFRESH_MS)) {
  if (document.hidden) continue;
  const latest = await refresh().catch(() => null);
  if (editor.busy) continue; // A banner that came or went would move the picture under a finger.
  const trouble = !latest
    ? "No connection to the vehicle. Trying again…"
    : latest.stalled && "The daemon has stalled.";
  $("#trouble").hidden = !trouble;
  $("#trouble").textContent = trouble || "";
  overview = latest ?? overview;
  // Old counts must not pass for present ones.
  if (overview) show(trouble ? { ...overview, occupancy: null, health: null } : overview);
}
