// A service day: a route by hour, the week up to it, its trips, and the files for planners.

import { addDays, count, dayOf, dayOr, display, minute, plural, sum } from "/look/format.js";
import { Card, Select, badge, empty, html } from "/look/ui.js";
import { Bars } from "../chart.js";
import { address, get, getSome, session, setParameters, usePoll } from "../depot.js";
import { DayInput } from "../forms.js";
import { list, loaded, nameLink } from "../parts.js";
import { Imports } from "./imports.js";
import { BALANCED, figure, problems, routeLabels, scrollingTable, tripAddress } from "./parts.js";

const REFRESH_MS = 10_000;
const MOST_TRIPS = 500;
const DAYS_SHOWN = 7;
const WEEKDAY = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric", month: "short", timeZone: "UTC" });
const FILES = [
  "tides/stop_visits.csv", "tides/trips_performed.csv", "tides/passenger_events.csv",
  "gtfs-ride/board_alight.txt", "gtfs-ride/ride_feed_info.txt",
];

/** With no day chosen, it is the latest that has a trip. */
async function loadDay(day, route) {
  const date = day ?? (await get("/api/trips", { limit: 1 }))[0]?.service_date ?? dayOf(Date.now());
  const selection = { service_date: date, route_id: route };
  const [totals, hours, trips] = await Promise.all([
    get("/api/route-days", { first_day: addDays(date, 1 - DAYS_SHOWN), last_day: date }),
    get("/api/route-hours", selection),
    getSome("/api/trips", selection, MOST_TRIPS),
  ]);
  return { selection, totals, hours, trips };
}

export function Ridership({ timetable, parameters }) {
  const [chosenDay, route = ""] = [dayOr(parameters.day), parameters.route];
  const answer = usePoll(() => loadDay(chosenDay, route), [chosenDay, route], { everyMs: REFRESH_MS });
  const day = chosenDay ?? answer.data?.selection.service_date;
  const names = new Map([...(route ? [[route, route]] : []), ...(answer.data?.totals ?? []).map((each) => [each.route_id, each.route])]);
  const controls = html`
    <${DayInput} class="push" aria-label="Service day" required day=${day} choose=${(day) => setParameters({ day })} />
    <${Select} aria-label="Route" labels=${routeLabels([...names])} value=${route} choose=${(route) => setParameters({ day, route })} />`;
  return html`
    <div class="stack">${problems(timetable)}</div>
    <${Card} title="Boardings by hour" controls=${controls}>${loaded(answer, byHour)}<//>
    <${Card} id="route-days" title="Boardings by route and day">${loaded(answer, byDay)}<//>
    <${Card} title="Trips">${loaded(answer, tripTable)}<//>
    <div class="halves">
      <${Card} id="files" title="Files">
        ${loaded(answer, ({ selection }) => files({ ...selection, balanced: parameters.balanced === "true" }, route && names.get(route)))}
      <//>
      ${session.may("administrator") && html`<${Imports} />`}
    </div>`;
}

const twoDigits = (hour) => String(hour).padStart(2, "0");

const tripsOf = (rows) => `${plural(sum(rows, "trips"), "trip")}, ${sum(rows, "counted_trips")} of them counted whole`;

function byHour({ hours }) {
  if (!hours.length) return empty("No trip has been matched on this day.");
  const items = Array.from({ length: Math.max(24, ...hours.map((row) => row.hour + 1)) }, (_, hour) => {
    const rows = hours.filter((row) => row.hour === hour);
    const value = rows.length && sum(rows, "boardings");
    const text = `${count(value)} boardings on ${tripsOf(rows)}`;
    return { label: twoDigits(hour), value, text: `${twoDigits(hour)}:00: ${rows.length ? text : "no matched trip"}` };
  });
  const rounded = (value) => figure(value && Math.round(value));
  const line = (row) => html`
    <tr>
      <td>${twoDigits(row.hour)}:00</td><td>${count(row.direction_id)}</td>
      ${[row.trips, row.boardings, row.mean_boardings, row.mean_peak_load, row.peak_load].map(rounded)}
    </tr>`;
  return html`
    <p class="muted small">
      Matched trips, by the hour in which they were due to start, in ${display.timeZone}. Hours from 24 on are after midnight.
    </p>
    <${Bars} label="Boardings by hour" items=${items} />
    ${scrollingTable(["Hour", "Direction", "#Trips", "#Boardings", "#Per whole trip", "#Mean peak load", "#Highest"], hours.map(line))}`;
}

function byDay({ selection: { route_id: route }, totals }) {
  const shown = totals.filter((total) => !route || total.route_id === route);
  if (!shown.length) return empty(`No trip has been matched in these ${DAYS_SHOWN} days.`);
  const days = [...new Set(shown.map((total) => total.service_date))].reverse();
  const cell = (rows, href) => {
    if (!rows.length) return html`<td />`;
    const boardings = sum(rows, "boardings");
    const text = `${count(boardings)}${boardings != null && sum(rows, "counted_trips") < sum(rows, "trips") ? "+" : ""}`;
    return html`<td class="number" title=${tripsOf(rows)}>${href ? html`<a href=${href}>${text}</a>` : text}</td>`;
  };
  const line = ([id, label]) => {
    const own = shown.filter((total) => !id || total.route_id === id);
    const on = (day) => cell(own.filter((total) => total.service_date === day), address("#ridership", { day, route: id }));
    return html`<tr><td class="unbroken">${label}</td>${days.map(on)}${cell(own)}</tr>`;
  };
  const [all, ...routes] = routeLabels(shown.map((total) => [total.route_id, total.route]));
  const headings = ["", ...days.map((day) => `#${WEEKDAY.format(new Date(day))}`), "#Total"];
  return html`
    <p class="muted small">
      The ${DAYS_SHOWN} service days up to the chosen one. A + marks a total with uncounted stops, and a dash one with no count.
    </p>
    ${scrollingTable(headings, routes.map(line), !route && line(all))}`;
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
      <td>${nameLink(trip, trip.service_date)}</td>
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

const files = (selection, routeName) => html`
  <p class="spaced">
    They hold <b>${routeName ? `route ${routeName}` : "all routes"}</b> on service day${" "}
    <b class="unbroken">${selection.service_date}</b>, with <b>${selection.balanced ? "balanced counts" : "raw counts"}</b>.
  </p>
  <label class="row">
    <input type="checkbox" checked=${selection.balanced} onChange=${({ target }) => setParameters({ balanced: target.checked })} />
    Balanced counts
  </label>
  <p class="muted small spaced">${BALANCED} A trip with an uncounted stop keeps its raw counts.</p>
  ${list(FILES, (path) => download(path, selection))}`;
