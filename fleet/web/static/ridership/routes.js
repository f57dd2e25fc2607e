// A service day: a route by hour, its trips, and the files for planners.

import { count, dayOf, dayOr, display, minute, plural } from "/look/format.js";
import { Card, Select, badge, banner, empty, html } from "/look/ui.js";
import { Bars } from "../chart.js";
import { address, get, getSome, session, setParameters, usePoll } from "../depot.js";
import { DayInput } from "../forms.js";
import { list, loaded, nameLink } from "../parts.js";
import { Uploader, figure, problems, routeLabels, scrollingTable, tripAddress } from "./parts.js";

const REFRESH_MS = 10_000;
const MOST_TRIPS = 500;
const FILES = [
  "tides/stop_visits.csv", "tides/trips_performed.csv", "tides/passenger_events.csv",
  "gtfs-ride/board_alight.txt", "gtfs-ride/ride_feed_info.txt",
];

/** With no day chosen, it is the latest that has a trip. */
async function loadDay(day, route) {
  const date = day ?? (await get("/api/trips", { limit: 1 }))[0]?.service_date ?? dayOf(Date.now());
  const selection = { service_date: date, route_id: route };
  const [routes, hours, trips] = await Promise.all([
    get("/api/routes", { service_date: date }),
    get("/api/route-hours", selection),
    getSome("/api/trips", selection, MOST_TRIPS),
  ]);
  return { selection, routes, hours, trips };
}

export function Ridership({ timetable, parameters }) {
  const [chosenDay, route = ""] = [dayOr(parameters.day), parameters.route];
  const answer = usePoll(() => loadDay(chosenDay, route), [chosenDay, route], { everyMs: REFRESH_MS });
  const day = chosenDay ?? answer.data?.selection.service_date;
  const names = new Map([...(route ? [[route, route]] : []), ...(answer.data?.routes ?? []).map((each) => [each.route_id, each.route])]);
  const controls = html`
    <${DayInput} class="push" aria-label="Service day" required day=${day} choose=${(day) => setParameters({ day })} />
    <${Select} aria-label="Route" labels=${routeLabels([...names])} value=${route} choose=${(route) => setParameters({ day, route })} />`;
  return html`
    <div class="stack">${problems(timetable)}</div>
    <${Card} title="Boardings by hour" controls=${controls}>${loaded(answer, byHour)}<//>
    <${Card} title="Trips">${loaded(answer, tripTable)}<//>
    <div class="halves">
      <${Card} title="Files for this day">${loaded(answer, ({ selection }) => list(FILES, (path) => download(path, selection)))}<//>
      <${Card} title="Import a ride" hidden=${!session.may("administrator")}>
        <p class="muted spaced">
          Choose what <code>cabinsight analyze --ride</code> printed. It is marked as imported, and raises no alert.
        </p>
        <${Uploader} path="/api/imports" action="Import" show=${imported} />
      <//>
    </div>`;
}

const twoDigits = (hour) => String(hour).padStart(2, "0");

function byHour({ hours }) {
  if (!hours.length) return empty("No trip has been matched on this day.");
  const items = Array.from({ length: 24 }, (_, hour) => {
    const rows = hours.filter((row) => row.hour === hour);
    const total = (field) => rows.reduce((sum, row) => sum + (row[field] ?? 0), 0);
    const value = rows.length && rows.every((row) => row.boardings == null) ? null : total("boardings");
    const text = `${count(value)} boardings on ${plural(total("trips"), "trip")}, ${total("counted_trips")} of them counted whole`;
    return { label: twoDigits(hour), value, text: `${twoDigits(hour)}:00: ${rows.length ? text : "no matched trip"}` };
  });
  const rounded = (value) => figure(value && Math.round(value));
  const line = (row) => html`
    <tr>
      <td>${twoDigits(row.hour)}:00</td><td>${count(row.direction_id)}</td>
      ${[row.trips, row.boardings, row.mean_boardings, row.mean_peak_load, row.peak_load].map(rounded)}
    </tr>`;
  return html`
    <p class="muted small">By the hour in which each trip was due to start, in ${display.timeZone}. Only matched trips are here.</p>
    <${Bars} label="Boardings by hour" items=${items} />
    ${scrollingTable(["Hour", "Direction", "#Trips", "#Boardings", "#Per whole trip", "#Mean peak load", "#Highest"], hours.map(line))}`;
}

function tripTable({ trips: { items, more } }) {
  if (!items.length) return empty("None.");
  const row = (trip) => html`
    <tr key=${tripAddress(trip, trip.start)}>
      <td>${minute(trip.scheduled_start)}</td>
      <td class="wide">
        <a href=${tripAddress(trip, trip.start)}>${trip.route} to ${trip.headsign}</a> ${!trip.whole && badge("Not whole")}
        ${trip.uncounted_stops > 0 && badge(`${trip.uncounted_stops} not counted`, "warning")}
      </td>
      <td>${nameLink(trip, dayOf(trip.start))}</td>
      ${figure(trip.boardings)}${figure(trip.alightings)}${figure(trip.peak_load)}
    </tr>`;
  return [
    scrollingTable(["Due", "Route", "Vehicle", "#On", "#Off", "#Peak load"], items.map(row)),
    more && empty(`These are the latest ${MOST_TRIPS}. Choose a route for fewer.`),
  ];
}

const download = (path, selection) => html`
  <li>
    <a href=${address(`/api/${path}`, selection)} download="">${path.split("/")[1]}</a>
    <span class="muted small"> ${path.startsWith("tides") ? "TIDES" : "GTFS-ride"}</span>
  </li>`;

function imported({ fleet, vehicle, events, first, warnings }) {
  const day = dayOf(first);
  const [name, trips] = [nameLink({ fleet, vehicle }, day), html`<a href=${address("#ridership", { day })}>${day}</a>`];
  return [
    banner(html`${plural(events, "event")} of ${name} are stored. Within a minute, its trips are under ${trips}.`, "good"),
    warnings.map((warning) => banner(warning)),
  ];
}
