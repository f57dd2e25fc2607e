// One trip: its load along its stops.

import { count, dayOf, minute, plural } from "/look/format.js";
import { Card, badge, banner, html, stat } from "/look/ui.js";
import { Bars } from "../chart.js";
import { address, get, getAll, usePoll } from "../depot.js";
import { loaded, nameLink } from "../parts.js";
import { marks } from "./parts.js";
import { stopsTable } from "./stops.js";

const REFRESH_MS = 15_000;
const MATCHES = { signal: "Named by the vehicle", agency: "Named by the agency's feed", positions: "Matched from positions" };
const KEYS = { sitting: "Counted in the cabin", standing: "From the doors", nothing: "Unknown" };

export function Trip({ parameters: { fleet, vehicle, start } }) {
  const which = { fleet, vehicle, trip_start: start };
  const load = () => Promise.all([get("/api/trips", which), getAll("/api/stop-visits", which)]);
  return loaded(usePoll(load, which, { everyMs: REFRESH_MS }), show);
}

function show([trips, visits]) {
  if (trips.length !== 1) return banner("There is no such trip. Later events may have changed its start.");
  const [trip] = trips;
  const controls = html`
    ${marks(trip)}${badge(MATCHES[trip.match])}${!trip.whole && badge("Part of the trip", "warning")}
    <a class="button push" href=${address("#ridership", { day: trip.service_date, route: trip.route_id })}>All trips</a>`;
  const loads = visits.map(({ stop_name: stop, departure, boardings, alightings, load, load_source: source }) => ({
    label: stop, value: load, tone: source === "cabin" ? "sitting" : "standing",
    text: `${minute(departure)} ${stop}: ${count(boardings)} on, ${count(alightings)} off, ${count(load)} on board`,
  }));
  const uncounted = trip.uncounted_stops > 0 && `${plural(trip.uncounted_stops, "stop")} not counted`;
  return html`
    <${Card} title="Route ${trip.route} to ${trip.headsign}" controls=${controls}>
      <p class="muted">
        ${trip.service_date}, due at ${minute(trip.scheduled_start)} · trip ${trip.trip_id} · ${nameLink(trip, dayOf(trip.start))}
      </p>
      <div class="stats spaced">
        ${stat("Boardings", count(trip.boardings), uncounted || "as counted")}
        ${stat("Alightings", count(trip.alightings), "as counted")}
        ${stat("Peak load", count(trip.peak_load), "on board")}
      </div>
    <//>
    <${Card} title="Load on leaving each stop"><${Bars} label="Load on leaving each stop" items=${loads} keys=${KEYS} slanted /><//>
    <${Card} title="Stops">${stopsTable(visits, { balanced: true })}<//>`;
}
