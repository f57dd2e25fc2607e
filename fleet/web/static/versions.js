// What the vehicles run: one row for each combination, the most common first.

import { count, plural } from "/look/format.js";
import { Card, badge, empty, html, table } from "/look/ui.js";
import { get, usePoll } from "./depot.js";
import { loaded, nameLink } from "./parts.js";

const HEADINGS = {
  software: "Software", detector: "Detector", taught: "Taught models", captioner: "Captioner", configuration: "Configuration",
};
const PARTS = Object.keys(HEADINGS);
const NAMES_SHOWN = 30;
const REFRESH_MS = 10_000; // The depot reads every vehicle for it.

export function Versions() {
  const answer = usePoll(() => get("/api/versions"), "versions", { everyMs: REFRESH_MS });
  return html`<${Card} title="Versions">${loaded(answer, combinations)}<//>`;
}

function combinations(vehicles) {
  if (!vehicles.length) return empty("No vehicle has reported yet.");
  const groups = new Map();
  for (const vehicle of vehicles) {
    const key = JSON.stringify([vehicle.fleet, ...PARTS.map((part) => vehicle[part])]);
    groups.set(key, [...(groups.get(key) ?? []), vehicle]);
  }
  const rows = [...groups.values()].sort((one, other) => other.length - one.length).map(row);
  const different = vehicles.filter(({ differs }) => differs.length).length;
  return html`
    <p class="muted small">Different from most of their fleet: ${count(different)} of ${plural(vehicles.length, "vehicle")}.</p>
    <div class="scrolls">${table(["#Vehicles", ...Object.values(HEADINGS), "Names"], rows)}</div>`;
}

function row(group) {
  const [first] = group;
  const cell = (part) => (first.differs.includes(part) ? badge(first[part] || "none", "warning") : first[part] || "none");
  return html`
    <tr>
      <td class="number">${count(group.length)}</td>
      ${PARTS.map((part) => html`<td>${cell(part)}</td>`)}
      <td class="small names">
        ${group.slice(0, NAMES_SHOWN).map((vehicle, at) => [at > 0 && ", ", nameLink(vehicle)])}
        ${group.length > NAMES_SHOWN && ` and ${count(group.length - NAMES_SHOWN)} more`}
      </td>
    </tr>`;
}
