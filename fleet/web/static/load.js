// How full a vehicle is now, and whether it is reporting.

import { badge, html } from "/look/ui.js";

/** The counts that hold now: none for a stale vehicle, which must look neither empty nor full. */
export function currentLoad({ occupancy, stale, door_load: doorLoad }) {
  const { seats, standing_places: standingPlaces } = occupancy?.capacity ?? {};
  const places = seats == null || standingPlaces == null ? null : Number(seats) + Number(standingPlaces);
  // A doubtful count with no range is a lower bound, and a lower bound of zero says nothing.
  const last = occupancy?.total === 0 && occupancy.quality !== "good" && !occupancy.ranges ? null : occupancy;
  const current = stale ? null : last;
  return { ...current, total: current?.total ?? doorLoad, seats, standingPlaces, places, lastTotal: last?.total };
}

export function meter({ total, places, ...postures }) {
  const [sitting, standing] = [postures.sitting ?? 0, postures.standing ?? 0]; // Door counts know no posture.
  const part = ([tone, people]) => html`<i class=${tone} style=${{ width: `${(100 * people) / Math.max(places, total)}%` }} />`;
  const parts = Object.entries({ sitting, standing, unknown: total - sitting - standing }).map(part);
  return html`<div class="meter" role="img" aria-label="${total} of ${places} places">${parts}</div>`;
}

export function linkBadge({ state, occupancy, imported }) {
  if (imported) return badge("Imported", "info");
  const inService = occupancy?.signals?.in_service ?? state !== "stopped";
  const label = { online: "Online", silent: "Silent", offline: "Offline", stopped: "Shut down" }[state];
  if (state === "online") return badge(label, "good");
  return inService ? badge(label, "critical") : badge(state === "stopped" ? label : "Out of service");
}
