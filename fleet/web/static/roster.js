// The fleet's figures and its vehicles. The depot searches and pages, so any fleet costs the browser the same.

import { count, duration, plural } from "/look/format.js";
import { bayStates, estimate, rangeOf } from "/look/occupancy.js";
import { Card, Segments, badge, empty, html, stat, table, useState } from "/look/ui.js";
import { getPage, setParameters, usePoll } from "./depot.js";
import { SearchInput } from "./forms.js";
import { currentLoad, linkBadge, meter } from "./load.js";
import { loaded, nameLink, pathOf } from "./parts.js";

const PAGE_SIZE = 25;
const FILTERS = { "": "All", silent: "Silent", troubled: "Faults" };

export function Overview({ summary, parameters: { search = "", only = "" } }) {
  const counting = `in ${plural(summary.counting, "vehicle")}`;
  const controls = html`
    <${SearchInput} class="push search" aria-label="Search vehicles" value=${search} choose=${(search) => setParameters({ search })} />
    <${Segments} aria-label="Show" labels=${FILTERS} chosen=${only} choose=${(only) => setParameters({ only })} />`;
  return html`
    <section class="card stats" aria-label="The fleet now">
      ${stat("Online", count(summary.online), `of ${plural(summary.vehicles, "vehicle")}`)}
      ${stat("Silent", count(summary.silent), "while in service", summary.silent ? "critical" : "")}
      ${stat("Faults", count(summary.troubled), "need a look", summary.troubled ? "warning" : "")}
      ${stat("Sitting", count(summary.sitting), counting, "sitting")}
      ${stat("Standing", count(summary.standing), counting, "standing")}
    </section>
    <${Card} id="vehicles" title="Vehicles" controls=${controls}>
      <${Roster} key="${only} ${search}" search=${search.trim()} only=${only} />
    <//>
    <footer class="row small links">
      <a href="/api/doors.csv" download="">Door counts (CSV)</a>
      <a href="/gtfs-rt/vehicle-positions.pb" download="">GTFS-Realtime</a>
      <a href="/openapi.json">OpenAPI</a>
      ${summary.set_aside > 0 && html`<a href="/api/set-aside">${plural(summary.set_aside, "message")} set aside</a>`}
    </footer>`;
}

function Roster({ search, only }) {
  const [cursors, setCursors] = useState([]); // One for each page before this one.
  const query = { search, only, limit: PAGE_SIZE, cursor: cursors.at(-1) };
  const answer = usePoll(() => getPage("/api/vehicles", query), query);
  if (!answer.data) return loaded(answer); // Otherwise the rows stay, under the banner of a lost connection.
  const [{ body: vehicles, cursor }, before] = [answer.data, cursors.length * PAGE_SIZE];
  if (!vehicles.length && !before) return empty(only || search ? "No vehicle matches." : "No vehicle has reported yet.");
  return html`
    ${table(["Vehicle", "Load", "#Sitting", "#Standing", "Health", "#Data age"], vehicles.map(row))}
    <footer class="row">
      <span class="muted small">${vehicles.length > 0 && `Showing ${count(before + 1)}–${count(before + vehicles.length)}`}</span>
      <button class="push" disabled=${!before} onClick=${() => setCursors(cursors.slice(0, -1))}>Previous</button>
      <button disabled=${!cursor} onClick=${() => setCursors([...cursors, cursor])}>Next</button>
    </footer>`;
}

function row(vehicle) {
  const load = currentLoad(vehicle);
  const against = (field, places) =>
    html`<td class="number">${estimate(load, field)}${places != null && html`<span class="muted small"> / ${places}</span>`}</td>`;
  return html`
    <tr key=${pathOf(vehicle)}>
      <td>${nameLink(vehicle)}</td>
      <td>${loadCell(load)}<p class="muted small">${baysInShort(vehicle)}</p></td>
      ${against("sitting", load.seats)}${against("standing", load.standingPlaces)}
      <td>${health(vehicle)}</td>
      <td class="number small ${vehicle.stale ? "old" : "muted"}">${vehicle.age_s == null ? "–" : duration(vehicle.age_s)}</td>
    </tr>`;
}

function loadCell(load) {
  const { total, lastTotal, places } = load;
  if (total == null) return html`<span class="muted small">No data${lastTotal != null && ` · last ${lastTotal} on board`}</span>`;
  const inWords = rangeOf(load, "total") && `about ${total} on board (${rangeOf(load, "total")})`;
  if (!places) return inWords || `${total} on board`;
  return html`<div class="load small">${meter(load)}${Math.round((100 * total) / places)}%<span class="muted">${inWords}</span></div>`;
}

function baysInShort({ occupancy, stale }) {
  const states = bayStates(occupancy?.bays, !stale).map(({ state }) => state);
  return states.length > 0 && `${states.length > 1 ? "Bays" : "Bay"} ${states.join(", ")}`;
}

function health(vehicle) {
  const faults = [...vehicle.problems, ...(vehicle.missing_events ? [`${plural(vehicle.missing_events, "event")} missing`] : [])];
  if (vehicle.state !== "online" || !faults.length) return linkBadge(vehicle);
  const text = faults.length > 1 ? `${faults[0]} (+${faults.length - 1})` : faults[0];
  return html`<span title=${faults.join("\n")}>${badge(text, "warning")}</span>`;
}
