// Boardings and alightings by door.

import { count } from "/look/format.js";
import { html, table } from "/look/ui.js";
import { detail } from "./parts.js";
import { explain } from "./reasons.js";

export const doorNames = (cameras) => cameras.flatMap(({ zones }) => zones.doors.map(({ name }) => name));

/** A door may have any name, even "constructor". */
export const ofDoor = (values, door) => (Object.hasOwn(values, door) ? values[door] : null);

/** Each row is a door, and its boardings and alightings or null. */
export function doorTable(heading, rows) {
  const cells = (numbers) => [0, 1].map((way) => html`<td class="number">${count(numbers?.[way])}</td>`);
  return table([heading, "#Boarded", "#Alighted"], rows.map(([door, numbers]) => html`<tr><td>${door}</td>${cells(numbers)}</tr>`));
}

export function doorsCard(cameras, { doors, door_cycles: cycles }) {
  const rows = doorNames(cameras).map((door) => {
    const doubts = ofDoor(cycles, door)?.reasons ?? [];
    return [[door, doubts.length > 0 && detail("Last stop in doubt", ...doubts.map(explain))], ofDoor(doors, door)];
  });
  return rows.length > 0 && html`<section id="doors" class="card doors">${doorTable("Doors", rows)}</section>`;
}
