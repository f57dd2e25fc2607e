// Chooses the view from the address, refreshes it every second, and says so when it can't.

import { $, badge, clock, el } from "/look/dom.js";
import { refreshIncidents } from "./incidents.js";
import { plural } from "./parts.js";
import { patch } from "./patch.js";
import { refreshRoster, showFigures } from "./roster.js";
import { alarm } from "./sound.js";
import { openVehicle, refreshVehicle } from "./vehicle.js";

const BLIND_ALARM_MS = 60_000; // A room that no alert can reach is an alert too, once it outlasts a restart.

let summary = {};
let answeredAt = null;
let lost = false;
let sightedMs = performance.now();

addEventListener("summary", ({ detail }) => {
  [summary, answeredAt, lost] = [detail, new Date(), false];
  if (!summary.trouble) sightedMs = performance.now();
  showFigures(summary);
  showStatus();
});

function showStatus() {
  const banner = (tone, text) => el("p", { class: `banner ${tone}` }, text);
  const since = answeredAt ? ` What is shown is from ${clock(answeredAt)}.` : "";
  patch(
    $("#banners"),
    lost && banner("critical", `The depot service does not answer, so new incidents will not appear.${since}`),
    !lost && summary.trouble && banner("critical", `New events are not arriving. ${summary.trouble}`),
    summary.failing_calls > 0 && banner("warning", `The webhook is failing. Still trying ${plural(summary.failing_calls, "alert")}.`),
  );
  patch(
    $("#marks"),
    lost || summary.trouble ? badge("Not live", "critical") : badge("Live", "good"),
    summary.simulated > 0 && badge(plural(summary.simulated, "simulated vehicle"), "info"),
  );
  $("#board").classList.toggle("lost", lost);
  document.title = `${summary.waiting_alerts ? `(${summary.waiting_alerts}) ` : ""}cabinsight fleet`;
  alarm(summary.waiting_alerts > 0 || performance.now() - sightedMs > BLIND_ALARM_MS);
}

/** Skips a turn while the last is unfinished, so that a slow depot is not asked ever more. */
function oneAtATime(work) {
  let busy = false;
  return async () => {
    if (busy) return;
    busy = true;
    await work().finally(() => (busy = false));
  };
}

const refreshView = () => ($("#vehicle").hidden ? refreshRoster() : refreshVehicle()).catch(console.warn);

// Incidents have their own turn: a slow chart must not hold up a fall.
const turns = [
  oneAtATime(() =>
    refreshIncidents().catch(() => {
      lost = true;
      showStatus();
    }),
  ),
  oneAtATime(async () => document.hidden || refreshView()),
];

function route() {
  const [fleet, vehicle] = location.hash.slice(1).split("/").map(decoded);
  $("#vehicle").hidden = !vehicle;
  $("#overview").hidden = Boolean(vehicle);
  if (vehicle) openVehicle({ fleet, vehicle });
  return refreshView();
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // Typed by hand, with a bare percent sign.
  }
}

addEventListener("hashchange", async () => {
  await route();
  if (!$("#vehicle").hidden) $("#vehicle-now").scrollIntoView({ block: "nearest" });
});
new Worker("/static/ticker.js").addEventListener("message", () => turns.forEach((turn) => turn()));
turns[0]();
route();
