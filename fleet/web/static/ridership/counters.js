// Whether the counts are right: which counters need a visit, and what ride checks say.

import { addDays, count, dayOf, plural } from "/look/format.js";
import { Card, Select, badge, banner, empty, html } from "/look/ui.js";
import { complain, get, send, session, setParameters, usePoll } from "../depot.js";
import { loaded, nameLink } from "../parts.js";
import { Uploader, figure, scrollingTable } from "./parts.js";

const REFRESH = { everyMs: 30_000 };
const UNUSED_SHOWN = 50;
const PERIODS = { 1: "Today", 7: "The last 7 days", 30: "The last 30 days" };
const DATE_ORDERS = { "": "Work out the dates", "day-first": "Day first", "month-first": "Month first" };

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
      ${loaded(checks, (accuracy) => (accuracy.stops ? verdicts(accuracy) : empty("None has been added.")))}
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
  if (!vehicles.length) return empty("No door has counted in this period.");
  const row = (vehicle) => html`
    <tr>
      <td class="wide">${nameLink(vehicle)}<div>${vehicle.warnings.map((warning) => badge(warning, "warning"))}</div></td>
      ${figure(vehicle.boardings)}${figure(vehicle.alightings)}
      <td class="number">${vehicle.imbalance == null ? "–" : `${(100 * vehicle.imbalance).toFixed(1)}%`}</td>
      ${figure(Math.max(...vehicle.doors.map((door) => door.longest_zeros)))}
      ${figure(vehicle.doors.reduce((sum, door) => sum + door.doubtful_cycles, 0))}
    </tr>`;
  return scrollingTable(["Vehicle", "#On", "#Off", "#Imbalance", "#Zeros in a row", "#Doubtful cycles"], vehicles.map(row));
}

function verdicts({ stops, margin, passes, boardings, alightings }) {
  const signed = (bias) => `${bias > 0 ? "+" : ""}${(100 * bias).toFixed(2)}%`;
  const line = (name, { bias, passes: passed, more_stops: more }) => {
    const hopeless = bias.interval_95 ? "The bias is outside the margin" : "Too few to say";
    const why = more == null ? hopeless : `About ${plural(more, "more stop")} needed`;
    return html`
      <tr>
        <td>${name}</td>
        <td>${passed ? badge("Passes", "good") : badge(`Fails. ${why}`, "warning")}</td>
        ${figure(bias.true)}${figure(bias.counted)}
        <td class="number">${bias.bias == null ? "–" : signed(bias.bias)}</td>
        <td class="number">${bias.interval_95?.map(signed).join(" to ") ?? "–"}</td>
      </tr>`;
  };
  const verdict = `${plural(stops, "stop")} ${passes ? "show" : "do not show"} that the bias is within ${+(100 * margin).toFixed(2)}%.`;
  const rows = [line("Boardings", boardings), line("Alightings", alightings)];
  const headings = ["", "Result", "#By hand", "#Counted", "#Bias", "#95% interval"];
  return [banner(verdict, passes ? "good" : "warning"), scrollingTable(headings, rows)];
}

function checked(check, replace) {
  const remove = () => send("DELETE", `/api/ride-checks/${check.check_id}`).then(() => replace("It has been removed."), complain);
  return html`
    ${check.stops > 0 && verdicts(check)}
    ${check.unused.length > 0 && html`
      <h3>Rows that were not used: ${count(check.unused.length)}</h3>
      <ul class="list small">${check.unused.slice(0, UNUSED_SHOWN).map(({ line, reason }) => html`<li>Line ${line}: ${reason}</li>`)}</ul>`}
    ${check.stops > 0 && html`<div><button class="danger" onClick=${remove}>Remove this check</button></div>`}`;
}
