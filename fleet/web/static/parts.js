// Pieces that more than one view shows.

import { clock, count, duration, joined, words } from "/look/format.js";
import { badge, banner, empty, html } from "/look/ui.js";

export const OUTCOMES = {
  false_alarm: "False alarm",
  no_action: "Real, and needed no action",
  assisted: "Passenger was helped",
  emergency: "Emergency services called",
  repair: "Equipment needs repair",
};

/** Whether the depot raised it, and not the vehicle. */
export const isDepots = ({ kind }) => ["silent", "blind"].includes(kind);

export const title = (item) => (isDepots(item) ? `Vehicle ${item.kind}` : words(item.kind));

/** A newer vehicle may send a severity that has no colour here. */
export const toneOf = ({ severity }) => (["critical", "info"].includes(severity) ? severity : "warning");

export const caseAddress = ({ case_id: id }) => `#case=${id}`;

export const pathOf = ({ fleet, vehicle }) => `${encodeURIComponent(fleet)}/${encodeURIComponent(vehicle)}`;

export const nameLink = (named, day) =>
  html`<a class="name" href="#${pathOf(named)}${day ? `?day=${day}` : ""}"><span>${named.fleet} / </span><b>${named.vehicle}</b></a>`;

export const when = ({ time, time_uncertain: uncertain }) =>
  html`<span class="push muted small">${clock(time)}${uncertain && " (time uncertain)"}</span>`;

/** What `usePoll` gave: `show(data)`, or that it is loading or has failed. */
export const loaded = ({ data, error }, show) =>
  error ? banner(`This could not be loaded. ${error.message}`) : data ? show(data) : empty("Loading…");

export const list = (items, line, nothing = "None.") => (items.length ? html`<ul class="list">${items.map(line)}</ul>` : empty(nothing));

/** What `useList` gave, with a button for more. */
export const growingList = (answer, line, nothing) =>
  loaded(answer, ({ items, more }) => [
    list(items, line, nothing),
    more && html`<button class="more" onClick=${answer.showMore}>Show older</button>`,
  ]);

/** The map opens on a click only. The page itself contacts nothing but the depot. */
export function place(location) {
  if (!location) return html`<span class="muted small place">No position</span>`;
  const [lat, lon] = [location.lat, location.lon].map((degrees) => Number(degrees).toFixed(5));
  const href = `https://www.openstreetmap.org/?mlat=${lat}&mlon=${lon}#map=17/${lat}/${lon}`;
  return html`<a class="small place" href=${href} target="_blank" rel="noreferrer" title="Open a map">${lat}, ${lon}</a>`;
}

/** A caption under its camera's name, or the reason for none. It must never read as an observed fact. */
export function caption({ camera, text, error, model, checked, time }) {
  const source = camera ? `${camera} camera` : "vehicle";
  if (!text) return html`<p class="muted small">No description from the ${source}: ${error ?? "it was empty"}</p>`;
  return html`
    <figure class="quote">
      <figcaption title=${model}>
        <b>${source}</b>${time && `, ${clock(time)}`} · a model's words may be wrong ${!checked && badge("Unchecked")}
      </figcaption>
      <q>${text}</q>
    </figure>`;
}

/** Its box has a fixed shape, so nothing moves when it has loaded. */
export const still = ({ media_id: id, camera, time, time_uncertain: uncertain }) => html`
  <figure class="picture" key=${id}>
    <a href="/api/media/${id}" target="_blank"><img src="/api/media/${id}" alt="The ${camera} camera's picture, with heads blurred" /></a>
    <figcaption>${camera} camera, ${uncertain && "arrived "}${clock(time)}</figcaption>
  </figure>`;

export function scene({ counts, signals }) {
  // An incident does not say how good its count was, so a zero is no evidence of an empty vehicle.
  const people = counts?.total
    ? [`${count(counts.sitting)} sitting`, `${count(counts.standing)} standing`, counts.lying && `${counts.lying} lying`]
    : [counts?.total === 0 ? "Nobody counted" : "No count"];
  const speed = signals?.speed_mps != null && `${Math.round(signals.speed_mps * 3.6)} km/h`;
  return joined(...people, speed, signals?.doors_open && "doors open");
}

/** How an incident stands. An interrupted one must not look like one that is over. */
export function ending(incident) {
  if (incident.end_reason === "interrupted") return badge("Interrupted: may still hold", "warning solid");
  if (incident.state === "unknown") return badge("No news: may still hold", "warning solid");
  if (!incident.ended) return badge("Going on", incident.severity === "critical" ? "critical solid" : toneOf(incident));
  return badge(`Ended after ${duration(Math.max(0, Date.parse(incident.ended) - Date.parse(incident.time)) / 1000)}`, "over");
}

export const legend = (keys) => Object.entries(keys).map(([tone, name]) => html`<span class="key ${tone}">${name}</span>`);
