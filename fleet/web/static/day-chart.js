// A day's load as stacked steps, with stops along the foot and incidents along the top.

import { joined, minute } from "/look/format.js";
import { empty, html } from "/look/ui.js";
import { Chart } from "./chart.js";
import { title, toneOf } from "./parts.js";

const MINUTE_MS = 60_000;

/** Its x is in minutes from `since`. */
export function DayChart({ loads, doors, incidents, since, until, seats, places }) {
  const at = ({ time }) => (Date.parse(time) - Date.parse(since)) / MINUTE_MS;
  const tick = (x) => minute(Date.parse(since) + x * MINUTE_MS);
  const times = [loads, doors, incidents].flat().map(at);
  if (!times.length) return empty("Nothing was reported on this day.");

  const end = Math.ceil(Math.max(Math.min(at({ time: until }), at({ time: Date() })), Math.max(...times) + 1));
  const start = Math.floor(Math.min(...times, end - 60));
  const counted = new Map(loads.filter((load) => load.total != null).map((load) => [at(load), load]));
  const most = Math.max(places ?? 0, 4, ...loads.map((load) => load.total ?? 0));
  // Each minute has a point at either end. One without a count is left open, since a line across it would invent a load.
  const values = Array.from({ length: end - start }, (_, offset) => [start + offset, start + offset + 0.999]).flat();
  const area = (tone, level, missing = null) => ({
    shape: "area", tone,
    values: values.map((x) => (counted.has(Math.floor(x)) ? level(counted.get(Math.floor(x))) : missing)),
  });
  const series = [
    area("sunken", () => null, most),
    area("unknown", (load) => load.total),
    area("standing", (load) => load.sitting + load.standing),
    area("sitting", (load) => load.sitting),
  ];
  const marks = [
    ...Object.entries({ Seats: seats, Capacity: places }).flatMap(([text, y]) => (y > 0 ? { y, text, classes: "limit" } : [])),
    ...doors.map((door) => ({ x: at(door), classes: doubts(door).length ? "stop doubtful" : "stop" })),
    ...incidents.map((item) => ({ x: at(item), classes: `mark ${toneOf(item)}`, title: `${title(item)}, ${minute(item.time)}` })),
  ];
  const keys = {
    sitting: "Sitting", standing: "Standing", unknown: loads.some((load) => load.fromDoors) ? "By door counts" : "Other",
    critical: "Incident", stop: "Stop", warning: "Doubtful stop", nothing: "No data",
  };
  const describe = (x, perPixel) => {
    const near = doors.filter((door) => Math.abs(at(door) - x) <= Math.max(1, perPixel) / 2); // A pixel can span several stops.
    return joined(`${tick(x)}: ${describeLoad(counted.get(Math.floor(x)))}`, ...near.map(describeDoor));
  };
  const x = { values, range: [start, end], tick, axis: { incrs: [10, 30, 60, 120, 180, 360, 720], space: 60, gap: 20 } };
  return html`<${Chart} label="Passengers through the day" ...${{ x, most, series, marks, keys, describe }} />`;
}

const doubts = ({ quality, reasons, time_uncertain: timeUncertain }) =>
  [(quality ?? "good") !== "good" && "doubtful", ...reasons, timeUncertain && "time uncertain"].filter(Boolean);

const describeLoad = (load) =>
  !load ? "no data" : load.fromDoors ? `${load.total} on board, by door counts` : `${load.sitting} sitting, ${load.standing} standing`;

function describeDoor(cycle) {
  const counted = cycle.boardings == null ? "not counted" : `${cycle.boardings} on, ${cycle.alightings} off`;
  return `${cycle.door} door ${counted}${doubts(cycle).length ? ` (${doubts(cycle).join(", ").replaceAll("_", " ")})` : ""}`;
}
