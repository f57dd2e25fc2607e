// The whole fleet's cases, and its false alarms.

import { addDays, count, dayOr, joined, midnight, sum } from "/look/format.js";
import { Card, Select, badge, empty, html, table } from "/look/ui.js";
import { getAll, setParameters, useList, usePoll } from "./depot.js";
import { DayInput, SearchInput } from "./forms.js";
import { OUTCOMES, caseAddress, growingList, loaded, nameLink, title, toneOf, when } from "./parts.js";

const REFRESH_MS = 15_000;
const TALLIES_SHOWN = 50;
const KINDS = [
  "fall", "person_down", "slumped", "left_on_board", "harsh_braking", "standing_while_moving", "door_obstructed",
  "overcrowding", "camera_blocked", "fall_check_overflow", "silent", "blind",
];
const KIND_LABELS = { "": "Any", ...Object.fromEntries(KINDS.map((kind) => [kind, title({ kind })])) };
const OUTCOME_LABELS = { "": "Any", none: "None yet", ...OUTCOMES };

export function History({ parameters: { vehicle = "", kind = "", outcome = "", held, ...days } }) {
  const [from, to] = [dayOr(days.from), dayOr(days.to)];
  const filters = { search: vehicle.trim(), kind, outcome, held, since: from && midnight(from), until: to && midnight(addDays(to, 1)) };
  const cases = useList("/api/cases", filters, REFRESH_MS);
  const tallies = usePoll(() => getAll("/api/outcomes", filters), filters, { everyMs: REFRESH_MS });
  const set = (name) => (value) => setParameters({ [name]: value });
  return html`
    <div class="card filters">
      <label>From <${DayInput} day=${from} choose=${set("from")} /></label>
      <label>To <${DayInput} day=${to} choose=${set("to")} /></label>
      <label>Vehicle <${SearchInput} placeholder="Any" value=${vehicle} choose=${set("vehicle")} /></label>
      <label>Kind <${Select} labels=${KIND_LABELS} value=${kind} choose=${set("kind")} /></label>
      <label>Outcome <${Select} name="outcome" labels=${OUTCOME_LABELS} value=${outcome} choose=${set("outcome")} /></label>
      <label class="row"><input type="checkbox" checked=${Boolean(held)} onChange=${() => set("held")(!held)} /> On hold</label>
    </div>
    <div class="halves">
      <${Card} id="history-cases" title="Cases">${growingList(cases, caseLine, "No case matches.")}<//>
      <${Card} id="tally" title="False alarms">${loaded(tallies, tally)}<//>
    </div>`;
}

const caseLine = (item) => html`
  <li class="lines" key=${item.case_id}>
    <div class="row">${badge(title(item), toneOf(item))}${nameLink(item)}${when(item)}</div>
    <a href=${caseAddress(item)}>${item.summary ?? [...new Set(item.incidents.map(title))].join(", ")}</a>
    <div class="row small muted">
      ${joined(OUTCOMES[item.outcome] ?? "No outcome yet", item.owner)}${item.held && badge("On hold", "info")}
    </div>
  </li>`;

/** The same cases as the list has. The most false alarms come first, since those are the cameras to visit. */
function tally(rows) {
  if (!rows.length) return empty("None.");
  const line = (name, kind, figure) => html`
    <tr>
      <td>${name}</td><td>${kind}</td>
      ${["cases", "decided", "false_alarms"].map((field) => html`<td class="number">${count(figure(field))}</td>`)}
    </tr>`;
  const worst = rows.toSorted((one, other) => other.false_alarms - one.false_alarms).slice(0, TALLIES_SHOWN);
  const lines = [
    line(html`<b>All</b>`, "", (field) => sum(rows, field)),
    worst.map((row) => line(nameLink(row), title(row), (field) => row[field])),
  ];
  return [
    html`<div class="scrolls">${table(["Vehicle", "Kind", "#Cases", "#With an outcome", "#False"], lines)}</div>`,
    rows.length > worst.length && empty(`These are the first ${TALLIES_SHOWN} of ${count(rows.length)} rows. “All” counts every one.`),
  ];
}
