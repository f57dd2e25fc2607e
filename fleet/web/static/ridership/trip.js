// One trip: its load along its stops.

import { count, minute, plural } from "/look/format.js";
import { Card, badge, banner, html, stat } from "/look/ui.js";
import { Bars } from "../chart.js";
import { address, get, getAll, usePoll } from "../depot.js";
import { loaded, nameLink } from "../parts.js";
import { BALANCED, marks } from "./parts.js";
import { loadAt, stopsTable, timeAt } from "./stops.js";

const REFRESH_MS = 15_000;
const MATCHES = { signal: "Named by the vehicle", agency: "Named by the agency's feed", positions: "Matched from positions" };
const KEYS = { sitting: "Counted in the cabin", standing: "From the doors", nothing: "Unknown" };

/** A trip that is under way is named by `day` and `trip`, since its `start` may still move. */
export function Trip({ parameters: { fleet, vehicle, start, day, trip: id } }) {
  const which = { fleet, vehicle, trip_start: start, service_date: day, trip_id: id };
  const load = async () => {
    const [trip] = start || id ? await get("/api/trips", { ...which, limit: 1 }) : [];
    return [trip, trip && (await getAll("/api/stop-visits", { ...which, trip_start: trip.start }))];
  };
  return loaded(usePoll(load, which, { everyMs: REFRESH_MS }), show);
}

function show([trip, visits]) {
  if (!trip) return banner("There is no such trip. Later events may have changed its start.");
  const controls = html`
    ${marks(trip)}${badge(MATCHES[trip.match])}${!trip.whole && badge("Part of the trip", "warning")}
    <a class="button push" href=${address("#ridership", { day: trip.service_date, route: trip.route_id })}>All trips</a>`;
  const loads = visits.map((visit) => ({
    label: visit.stop_name, value: visit.load, tone: visit.load_source === "cabin" ? "sitting" : "standing",
    text: `${timeAt(visit)} ${visit.stop_name}: ${count(visit.boardings)} on, ${count(visit.alightings)} off, ${loadAt(visit)} on board`,
  }));
  const uncounted = trip.uncounted_stops > 0 && `${plural(trip.uncounted_stops, "stop")} not counted`;
  return html`
    <${Card} title="Route ${trip.route} to ${trip.headsign}" controls=${controls}>
      <p class="muted">
        ${trip.service_date}, due at ${minute(trip.scheduled_start)} · trip ${trip.trip_id} · ${nameLink(trip, trip.service_date)}
      </p>
      <div class="stats spaced">
        ${stat("Boardings", count(trip.boardings), uncounted || "as counted")}
        ${stat("Alightings", count(trip.alightings), "as counted")}
        ${stat("Peak load", count(trip.peak_load), trip.peak_load == null ? "not known at every stop" : "on board")}
      </div>
    <//>
    <${Card} title="Load on leaving each stop"><${Bars} label="Load on leaving each stop" items=${loads} keys=${KEYS} slanted /><//>
    <${Card} title="Stops">
      <p class="muted small spaced">
        Times are departures, and the arrival at the last stop. ${BALANCED} A trip with an uncounted stop is not balanced.
      </p>
      ${stopsTable(visits, { balanced: true })}
    <//>`;
}
