// Stop visits as a table with totals, for one trip or for a vehicle's day.

import { count, joined, minute, plural, sum } from "/look/format.js";
import { badge, html } from "/look/ui.js";
import { figure, scrollingTable, tripAddress } from "./parts.js";

const LAYOVER_MS = 30 * 60_000; // As at the depot: a load holds no longer without another stop.

/** A bus may leave its last stop much later, on its next trip. */
export const timeAt = (visit) => minute(visit.at_terminus ? visit.arrival : visit.departure);

/** A range wider than one person either way is no exact count. */
export const loadAt = ({ load, load_source: source, cabin_range: range }) =>
  `${source === "cabin" && range?.[1] - range?.[0] > 2 ? "about " : ""}${count(load)}`;

const sourceOf = ({ load_source: source, cabin_range: range }) =>
  joined(source && `From the ${source === "cabin" ? "cabin's count" : "door counts"}`, range && `The cabin shows ${range.join(" to ")}`);

export function stopsTable(visits, { byTrip = false, balanced = false }) {
  const [raw, corrected] = [["boardings", "alightings"], balanced ? ["balanced_boardings", "balanced_alightings"] : []];
  const headings = ["Time", "Stop", "#On", "#Off", "#Load", ...(balanced ? ["#On, balanced", "#Off, balanced"] : [])];
  const tripLink = (visit) => html`<a href=${tripAddress(visit, visit.trip_start)}>Route ${visit.route}, trip ${visit.trip_id}</a>`;
  const rows = visits.map((visit, place) => html`
    ${byTrip && (place === 0 || visits[place - 1].trip_start !== visit.trip_start) && html`
      <tr class="group"><td colspan=${headings.length}>${visit.trip_id ? tripLink(visit) : "Unmatched: off any trip"}</td></tr>`}
    <tr>
      <td title=${visit.interpolated ? "Estimated: no position was near this stop" : null}>
        ${visit.interpolated && "~"}${timeAt(visit)}
      </td>
      <td>${visit.stop_name ?? html`<span class="muted">No known stop</span>`} ${doubt(visit)}</td>
      ${raw.map((field) => figure(visit[field]))}
      <td class="number ${visit.load ? "" : "muted"}" title=${sourceOf(visit)}>${loadAt(visit)}</td>
      ${corrected.map((field) => figure(visit[field]))}
    </tr>`);
  const uncounted = visits.filter((visit) => visit.boardings == null).length;
  const note = `${plural(visits.length, "stop")}${uncounted ? `, ${uncounted} with no count` : ""}`;
  const total = (field) => figure(sum(visits, field));
  return scrollingTable(headings, rows, html`<tr><td>Total</td><td>${note}</td>${raw.map(total)}<td />${corrected.map(total)}</tr>`);
}

/** A day on which the cabin was never counted, as with door cameras only, gets the loads of its stops. */
export function withDoorLoads(loads, visits) {
  if (loads.some((load) => load.total != null)) return loads;
  let next = 0;
  return loads.map((load) => {
    const endMs = Date.parse(load.time) + 60_000;
    while (next < visits.length && Date.parse(visits[next].departure) < endMs) next++;
    const last = visits[next - 1];
    const holds = last?.load != null && endMs - Date.parse(last.departure) < LAYOVER_MS;
    return holds ? { ...load, total: last.load, sitting: 0, standing: 0, fromDoors: true } : load;
  });
}

function doubt({ quality, reasons }) {
  const why = reasons.join(", ").replaceAll("_", " ");
  return quality !== "good" && badge(`${quality === "none" ? "No count" : "Doubtful"}: ${why}`, quality === "none" ? "" : "warning");
}
