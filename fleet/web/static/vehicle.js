// One vehicle: how it is now, and one of its days.

import { $, badge, clock, count, duration, el, words } from "/look/dom.js";
import { drawChart } from "./chart.js";
import { address, get, getAll, latestOnly, pathOf } from "./depot.js";
import { title } from "./incidents.js";
import { currentLoad, linkBadge, meter, number, place, plural, quote, stat, toneOf } from "./parts.js";
import { patch } from "./patch.js";

const DAY_REFRESH_MS = 15_000; // The chart's finest step is a minute.

let name = null;
let capacity = {};
let dayDueMs = 0;

export function openVehicle(named) {
  name = named;
  dayDueMs = 0;
  $("#day").value = new Date().toLocaleDateString("sv"); // That locale writes YYYY-MM-DD.
  for (const part of ["#vehicle-now", "#chart", "#day-incidents", "#equipment"]) patch($(part));
}

export async function refreshVehicle() {
  try {
    await refreshNow();
  } catch (error) {
    if (error.status !== 404) throw error;
    return patch($("#vehicle-now"), el("header", {}, back()), el("p", { class: "empty" }, error.message));
  }
  if (performance.now() >= dayDueMs) await refreshDay();
}

const back = () => el("a", { class: "button push", href: "#" }, "All vehicles");

const refreshNow = latestOnly(
  () => get(`/api/vehicles/${pathOf(name)}`),
  ({ body: vehicle }) => {
    const load = (capacity = currentLoad(vehicle));
    const of = (places, noun) => (places == null ? "" : `of ${places} ${noun}`);
    const { occupancy, age_s: ageS } = vehicle;
    const last = occupancy?.total == null ? "" : ` The last count was ${occupancy.total} on board.`;
    patch(
      $("#vehicle-now"),
      el("header", {}, el("h2", { class: "name" }, el("span", {}, `${vehicle.fleet} / `), vehicle.vehicle), linkBadge(vehicle), place(occupancy?.location), back()),
      vehicle.stale && el("p", { class: "banner warning" }, `Who is on board now is not known.${last}`),
      el(
        "div",
        { class: "stats" },
        stat("On board", count(load.total), of(load.places, "places")),
        stat("Sitting", count(load.sitting), of(load.seats, "seats"), "sitting"),
        stat("Standing", count(load.standing), of(load.standingPlaces, "places"), "standing"),
        stat("Data age", ageS == null ? "–" : duration(ageS), "", vehicle.stale ? "warning" : ""),
      ),
      load.total != null && load.places > 0 && meter(load),
    );
    const heading = vehicle.state === "online" ? "Health" : "Health at its last report";
    patch($("#equipment"), el("header", {}, el("h2", {}, heading)), el("ul", { class: "list" }, equipment(vehicle)));
  },
);

function equipment({ state, health, problems, streams }) {
  const line = (label, ...rest) => el("li", { class: "row" }, label, el("span", { class: "push" }, rest));
  const cameras = Object.entries(health?.cameras ?? {}).filter(([, camera]) => camera?.state === "online");
  return [
    problems.map((problem) => el("li", {}, el("p", { class: "banner warning" }, problem))),
    cameras.map(([camera]) => line(`Camera ${camera}`, badge("Online", state === "online" ? "good" : ""))),
    health?.captioner?.state && line("Captioner", words(String(health.captioner.state))),
    health?.outbox?.depth > 0 && line("Waiting on the vehicle", plural(health.outbox.depth, "event")),
    health?.versions?.software && line("Software", String(health.versions.software)),
    streams.map((stream, age) => el("li", {}, computer(stream, age > 0))),
  ].flat().filter(Boolean);
}

function computer(stream, replaced) {
  const run = ([first, last]) => (first === last ? number(first) : `${number(first)}–${number(last)}`);
  const missing = stream.missing_events;
  const label = replaced ? `Earlier computer, until ${new Date(stream.last_time).toLocaleString()}` : "Event record";
  const verdict = missing ? badge(`${number(missing)} missing`, "warning") : badge("Complete", "good");
  const gaps = missing ? `; missing ${stream.gaps.map(run).join(", ")}` : "";
  return [
    el("div", { class: "row" }, label, el("span", { class: "push" }, verdict)),
    el("p", { class: "muted small" }, `Numbers ${run([stream.first_seq, stream.last_seq])}${gaps}`),
  ];
}

const refreshDay = latestOnly(
  async () => {
    const since = new Date(`${$("#day").value || new Date().toLocaleDateString("sv")}T00:00`);
    const until = new Date(since.getFullYear(), since.getMonth(), since.getDate() + 1);
    const scope = { ...name, since: since.toISOString(), until: until.toISOString() };
    const [load, doors, incidents] = await Promise.all([
      get(`/api/vehicles/${pathOf(name)}/load`, { since: scope.since, until: scope.until }),
      getAll("/api/doors", scope),
      getAll("/api/incidents", scope),
    ]);
    return { scope, day: { loads: load.body, doors, incidents, untilMs: Math.min(until, Date.now()) } };
  },
  ({ scope, day }) => {
    dayDueMs = performance.now() + DAY_REFRESH_MS;
    $("#day-csv").href = address("/api/doors.csv", scope);
    drawChart($("#chart"), day, capacity);
    patch(
      $("#day-incidents"),
      el("header", {}, el("h2", {}, "Incidents that day")),
      day.incidents.length ? el("ul", { class: "list" }, day.incidents.map(pastIncident)) : el("p", { class: "empty" }, "None."),
    );
  },
);

function pastIncident(incident) {
  const lasted = incident.ended && duration(Math.max(0, Date.parse(incident.ended) - Date.parse(incident.time)) / 1000);
  const when = el("span", { class: "push muted small" }, `${clock(incident.time)} · ${lasted ? `for ${lasted}` : "not ended"}`);
  const heading = [badge(title(incident), toneOf(incident)), incident.late && badge("Arrived late"), when];
  return el("li", {}, el("div", { class: "row" }, heading), quote(incident.caption));
}

const redrawSoon = () => (dayDueMs = 0);
$("#day").addEventListener("change", redrawSoon);
addEventListener("resize", redrawSoon);
