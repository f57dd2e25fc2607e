// The parts of an `occupancy` event that both sites show alike.

import { count } from "./format.js";
import { badge, html } from "./ui.js";

/** "4 to 8" for a count that is an estimate. A good count needs no range. */
export function rangeOf(occupancy, field) {
  const range = occupancy?.quality !== "good" && occupancy?.[field] != null && occupancy.ranges?.[field];
  return Array.isArray(range) && range[0] !== range[1] ? range.join(" to ") : null;
}

/** "6", or "about 6" for an estimate. */
export const estimate = (occupancy, field) =>
  html`${rangeOf(occupancy, field) && html`<span class="about">about </span>`}${count(occupancy?.[field])}`;

const BAY_TONES = { free: "good", taken: "info" };

/** Unless `isCurrent`, every bay is unknown. */
export const bayStates = (bays, isCurrent = true) =>
  Object.entries(bays ?? {}).map(([name, bay]) => ({ state: "unknown", ...(isCurrent && bay), name }));

export const bayBadges = (bays, isCurrent) =>
  bayStates(bays, isCurrent).map(({ name, state, by }) => badge(`Bay ${name}: ${state}${by ? ` (${by})` : ""}`, BAY_TONES[state]));
