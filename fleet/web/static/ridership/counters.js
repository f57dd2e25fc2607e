// Whether the counts are right: which counters need a visit, and what ride checks say.

import { addDays, clock, count, dayOf, joined, plural, sum } from "/look/format.js";
import { Card, Select, badge, banner, empty, html } from "/look/ui.js";
import { get, session, setParameters, usePoll } from "../depot.js";
import { list, loaded, nameLink } from "../parts.js";
import { Uploader, figure, removal, scrollingTable } from "./parts.js";

const REFRESH = { everyMs: 30_000 };
const UNUSED_SHOWN = 50;
const PERIODS = { 1: "Today", 7: "The last 7 days", 30: "The last 30 days" };
const DATE_ORDERS = { "": "Work out the dates", "day-first": "Day first", "month-first": "Month first" };
const RESULTS = {
  passes: { label: "Passes", tone: "good", finding: "the bias is within" },
  fails: { label: "Fails", tone: "warning", finding: "the bias reaches past" },
  too_few_stops: { label: "Too few stops to know", tone: "info", finding: "the bias may or may not be within" },
};

export function Counters({ parameters }) {
  const [days, percent] = [parameters.days in PERIODS ? parameters.days : "7", Number(parameters.margin) || 1];
  const [firstDay, margin] = [addDays(dayOf(Date.now()), 1 - days), percent / 100];
  const counters = usePoll(() => get("/api/counters", { first_day: firstDay }), firstDay, REFRESH);
  const checks = usePoll(() => get("/api/ride-checks", { margin }), margin, REFRESH);
  const periodField = html`
    <${Select} class="push" aria-label="Period" labels=${PERIODS} value=${days} choose=${(days) => setParameters({ days })} />`;
  const marginField = html`
    <label class="row push muted">
      Margin
      <input type="number" min="0.01" max="50" step="any" class="narrow" defaultValue=${percent}
        onChange=${({ target }) => setParameters({ margin: target.value })} />
      %
    </label>`;
  return html`
    <${Card} title="Counters, the worst first" controls=${periodField}>${loaded(counters, ranking)}<//>
    <${Card} title="All ride checks" controls=${marginField}>
      ${loaded(checks, (all) => html`
        <div class="stack">${all.stops > 0 && verdicts(all)}${list(all.checks, sheet, "None has been added.")}</div>`)}
    <//>
    <${Card} title="Add a ride check" hidden=${!session.may("dispatcher")}>
      <p class="muted spaced">A CSV of counts made by hand, with the columns date, time, vehicle, stop, boardings and alightings.</p>
      <${Uploader} path="/api/ride-checks" accept=".csv,.txt,.tsv" action="Compare" show=${checked}>
        <input type="hidden" name="margin" value=${margin} />
        <${Select} name="dates" aria-label="Order of dates" labels=${DATE_ORDERS} />
      <//>
    <//>`;
}

function ranking(vehicles) {
  if (!vehicles.length) return empty("No vehicle with door counters was in service in this period.");
  const row = (vehicle) => html`
    <tr>
      <td class="wide">${nameLink(vehicle)}<div>${vehicle.warnings.map((warning) => badge(warning, "warning"))}</div></td>
      ${figure(vehicle.boardings)}${figure(vehicle.alightings)}
      <td class="number">${vehicle.imbalance == null ? "–" : `${(100 * vehicle.imbalance).toFixed(1)}%`}</td>
      ${figure(vehicle.days ? Math.max(...vehicle.doors.map((door) => door.longest_zeros)) : null)}
      ${figure(vehicle.days ? sum(vehicle.doors, "doubtful_cycles") : null)}
    </tr>`;
  return scrollingTable(["Vehicle", "#On", "#Off", "#Imbalance", "#Zeros in a row", "#Doubtful cycles"], vehicles.map(row));
}

function verdicts({ stops, margin, result, boardings, alightings }) {
  const signed = (bias) => `${bias > 0 ? "+" : ""}${(100 * bias).toFixed(2)}%`;
  const line = (name, { bias, result: own, more_stops: more }) => {
    const { label, tone } = RESULTS[own];
    const needed = own === "too_few_stops" && more > 0 && `about ${count(more)} more needed`;
    return html`
      <tr>
        <td>${name}</td>
        <td>${badge(joined(label, needed), tone)}</td>
        ${figure(bias.true)}${figure(bias.counted)}
        <td class="number">${bias.bias == null ? "–" : signed(bias.bias)}</td>
        <td class="number">${bias.interval_95?.map(signed).join(" to ") ?? "–"}</td>
      </tr>`;
  };
  const verdict = `${RESULTS[result].label}. On ${plural(stops, "stop")}, ${RESULTS[result].finding} ${+(100 * margin).toFixed(2)}%.`;
  const rows = [line("Boardings", boardings), line("Alightings", alightings)];
  const headings = ["", "Result", "#By hand", "#Counted", "#Bias", "#95% interval"];
  return [banner(verdict, RESULTS[result].tone), scrollingTable(headings, rows)];
}

function sheet({ check_id: id, name, stops, first, last, added, added_by: adder }) {
  const [title, days] = [name ?? `Sheet ${id}`, [...new Set([first, last].map(dayOf))].join(" to ")];
  return html`
    <li class="row" key=${id}>
      <div>${title}<p class="muted small">${joined(plural(stops, "stop"), days, added && `added ${clock(added)} by ${adder}`)}</p></div>
      ${session.may("dispatcher") && removal(`/api/ride-checks/${id}`, title)}
    </li>`;
}

const checked = ({ unused, ...check }) => html`
  ${check.stops > 0 && verdicts(check)}
  ${unused.length > 0 && html`
    <h3>Rows that were not used: ${count(unused.length)}</h3>
    ${list(unused.slice(0, UNUSED_SHOWN), ({ line, reason }) => html`<li class="small">Line ${line}: ${reason}</li>`)}`}`;
