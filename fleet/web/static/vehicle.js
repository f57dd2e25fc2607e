// One vehicle: how it is now, and one of its days.

import { addDays, clock, count, dayOf, dayOr, duration, joined, midnight, plural, words } from "/look/format.js";
import { bayBadges, estimate, rangeOf } from "/look/occupancy.js";
import { Card, badge, banner, empty, html, stat } from "/look/ui.js";
import { DayChart } from "./day-chart.js";
import { address, get, getAll, setParameters, useList, usePoll } from "./depot.js";
import { DayInput, SearchInput } from "./forms.js";
import { currentLoad, linkBadge, meter } from "./load.js";
import { caption, caseAddress, ending, growingList, list, loaded, nameLink, pathOf, place, title, toneOf, when } from "./parts.js";
import { stopsTable, withDoorLoads } from "./ridership/stops.js";

const DAY_REFRESH_MS = 15_000; // The chart's finest step is a minute.

export function Vehicle({ parameters: { fleet, vehicle, day: chosenDay, search = "" } }) {
  const day = dayOr(chosenDay, dayOf(Date.now()));
  const [path, span] = [`/api/vehicles/${pathOf({ fleet, vehicle })}`, { since: midnight(day), until: midnight(addDays(day, 1)) }];
  const scope = { fleet, vehicle, ...span };
  const loadDay = async () => {
    const lists = ["doors", "incidents", "stop-visits"].map((name) => getAll(`/api/${name}`, scope));
    const ofService = getAll("/api/stop-visits", { fleet, vehicle, service_date: day });
    const [loads, visits, doors, incidents, visitsByClock] = await Promise.all([get(`${path}/load`, span), ofService, ...lists]);
    return { loads: withDoorLoads(loads, visitsByClock), doors, incidents, visits };
  };
  const [now, past] = [usePoll(() => get(path), path), usePoll(loadDay, scope, { everyMs: DAY_REFRESH_MS })];
  const { seats, places } = currentLoad(now.data ?? {});
  const nowControls = html`
    ${now.data && !now.error && [linkBadge(now.data), place(now.data.occupancy?.location)]}
    <a class="button push" href="#">All vehicles</a>`;
  const dayControls = html`
    <${DayInput} class="push" aria-label="Day" required day=${day} choose=${(day) => setParameters({ day })} />
    <a id="day-csv" class="button" href=${address("/api/doors.csv", scope)} download="">This day's door counts (CSV)</a>`;
  return html`
    <${Card} id="vehicle-now" title=${nameLink(scope)} controls=${nowControls}>${loaded(now, present)}<//>
    <${Card} id="chart" title="Load through the day" controls=${dayControls}>
      ${loaded(past, (found) => html`<${DayChart} ...${{ ...found, ...span, seats, places }} />`)}
    <//>
    <${Card} id="day-stops" title="Stops on that service day">
      ${loaded(past, ({ visits }) => (visits.length ? stopsTable(visits, { byTrip: true }) : empty("None.")))}
    <//>
    <div class="halves">
      <${Card} id="day-incidents" title="Incidents that day">${loaded(past, ({ incidents }) => list(incidents, pastIncident))}<//>
      <${Card} id="equipment" title=${now.data?.state === "online" ? "Health" : "Health at its last report"}>${loaded(now, equipment)}<//>
    </div>
    <${Captions} fleet=${fleet} vehicle=${vehicle} search=${search} />`;
}

function Captions({ fleet, vehicle, search }) {
  const captions = useList("/api/captions", { fleet, vehicle, search: search.trim() }, DAY_REFRESH_MS);
  const field = html`
    <${SearchInput} class="push search" aria-label="Search captions" value=${search} choose=${(search) => setParameters({ search })} />`;
  const entry = (item) => html`
    <li class="lines" key=${item.id}>
      <div class="row small">
        ${item.incident_id ? html`<a href="/incidents/${item.incident_id}">${words(item.trigger)}</a>` : words(item.trigger)}${when(item)}
      </div>
      ${caption({ ...item, time: null })}
    </li>`;
  return html`
    <${Card} id="captions" title="Captions, from all days" controls=${field}>
      ${growingList(captions, entry, search ? "No caption matches." : "None.")}
    <//>`;
}

function present(vehicle) {
  const [load, { trip, age_s: ageS }] = [currentLoad(vehicle), vehicle];
  const note = (field, places, noun) => joined(rangeOf(load, field), places != null && `of ${places} ${noun}`);
  const last = load.lastTotal == null ? "" : ` The last count was ${load.lastTotal} on board.`;
  return html`
    ${trip && html`<p class="muted spaced">Route ${trip.route} to ${trip.headsign}, trip ${trip.trip_id}</p>`}
    ${load.total == null && !vehicle.imported && banner(`Who is on board now is not known.${last}`)}
    <div class="stats">
      ${stat("On board", estimate(load, "total"), [note("total", load.places, "places"), vehicle.door_load != null && ", by door counts"])}
      ${stat("Sitting", estimate(load, "sitting"), note("sitting", load.seats, "seats"), "sitting")}
      ${stat("Standing", estimate(load, "standing"), note("standing", load.standingPlaces, "places"), "standing")}
      ${stat("Data age", ageS == null ? "–" : duration(ageS), "", vehicle.stale ? "warning" : "")}
    </div>
    ${load.total != null && load.places > 0 && meter(load)}
    <div class="row spaced">${bayBadges(vehicle.occupancy?.bays, !vehicle.stale)}</div>`;
}

const line = (label, value) => html`<li class="row">${label}<span class="push">${value}</span></li>`;

function equipment({ state, health, problems, streams }) {
  const cameras = Object.entries(health?.cameras ?? {}).filter(([, camera]) => camera?.state === "online");
  return html`
    <ul class="list">
      ${problems.map((problem) => html`<li>${banner(problem)}</li>`)}
      ${cameras.map(([camera]) => line(`Camera ${camera}`, badge("Online", state === "online" ? "good" : "")))}
      ${health?.captioner?.state && line("Captioner", words(String(health.captioner.state)))}
      ${health?.outbox?.depth > 0 && line("Waiting on the vehicle", plural(health.outbox.depth, "event"))}
      ${health?.versions?.software && line("Software", String(health.versions.software))}
      ${streams.map(computer)}
    </ul>`;
}

function computer({ missing_events: missing, gaps, first_seq: first, last_seq: last, last_time: lastTime }, age) {
  const run = ([from, to]) => (from === to ? count(from) : `${count(from)}–${count(to)}`);
  return html`
    <li class="row">
      <div>
        ${age ? `Earlier computer, until ${clock(lastTime)}` : "Event record"}
        <p class="muted small">Numbers ${run([first, last])}${missing > 0 && `; missing ${gaps.map(run).join(", ")}`}</p>
      </div>
      <span class="push">${missing ? badge(`${count(missing)} missing`, "warning") : badge("Complete", "good")}</span>
    </li>`;
}

const pastIncident = (incident) => html`
  <li class="lines">
    <div class="row">
      ${badge(title(incident), toneOf(incident))}${ending(incident)}${incident.late && badge("Arrived late")}${when(incident)}
    </div>
    <a href=${caseAddress(incident)}>${incident.summary ?? "Open the case"}</a>
    ${incident.captions.map(caption)}
  </li>`;
