// Pieces that more than one view shows.

import { badge, count, el } from "/look/dom.js";
import { pathOf } from "./depot.js";

export const number = (value) => count(value?.toLocaleString());

export const plural = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const minute = (time) => new Date(time).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

/** A newer vehicle may send a severity that has no colour here. */
export const toneOf = ({ severity }) => (["critical", "info"].includes(severity) ? severity : "warning");

export const nameLink = (named) =>
  el("a", { class: "name", href: `#${pathOf(named)}` }, el("span", {}, `${named.fleet} / `), el("b", {}, named.vehicle));

export const stat = (label, value, note, tone = "") =>
  el("div", { class: `stat ${tone}` }, el("span", {}, label), el("strong", {}, value), el("small", {}, note));

/** The map opens on a click only. The page itself contacts nothing but the depot. */
export function place(location) {
  if (!location) return el("span", { class: "muted small" }, "No position");
  const [lat, lon] = [location.lat, location.lon].map((degrees) => Number(degrees).toFixed(5));
  const href = `https://www.openstreetmap.org/?mlat=${lat}&mlon=${lon}#map=17/${lat}/${lon}`;
  return el("a", { class: "small", href, target: "_blank", rel: "noreferrer", title: "Open a map" }, `${lat}, ${lon}`);
}

/** A caption, or the reason for none. It must never read as an observed fact. */
export function quote(caption) {
  if (!caption) return null;
  if (!caption.text) return el("p", { class: "muted small" }, `No description: ${caption.error ?? "it was empty"}`);
  const source = el("figcaption", { title: caption.model }, "A model's description. It may be wrong.");
  return el("figure", { class: "quote" }, el("q", {}, caption.text), source);
}

/** The counts that hold now: none for a stale vehicle, which must look neither empty nor full. */
export function currentLoad({ occupancy, stale }) {
  const { seats, standing_places: standingPlaces } = occupancy?.capacity ?? {};
  const places = seats == null || standingPlaces == null ? null : Number(seats) + Number(standingPlaces);
  const { sitting, standing, total } = stale ? {} : occupancy;
  return { sitting, standing, total, seats, standingPlaces, places };
}

export function meter({ sitting, standing, total, places }) {
  const part = (tone, people) => el("i", { class: tone, style: { width: `${(100 * people) / Math.max(places, total)}%` } });
  const parts = [part("sitting", sitting), part("standing", standing), part("unknown", total - sitting - standing)];
  return el("div", { class: "meter", role: "img", "aria-label": `${total} of ${places} places` }, parts);
}

export const faultsOf = ({ problems, missing_events: missing }) =>
  missing ? [...problems, `${plural(missing, "event")} missing`] : problems;

export function linkBadge({ state, occupancy }) {
  const inService = occupancy?.signals?.in_service ?? state !== "stopped";
  const label = { online: "Online", silent: "Silent", offline: "Offline", stopped: "Shut down" }[state];
  if (state === "online") return badge(label, "good");
  return inService ? badge(label, "critical") : badge(state === "stopped" ? label : "Out of service");
}
