// The open cases, beside or above every view.

import { clock, count, duration, plural } from "/look/format.js";
import { badge, html } from "/look/ui.js";
import { acknowledgeButton, acknowledgement, falseAlarmButton, waitingIds } from "./acknowledge.js";
import { caption, caseAddress, ending, isDepots, nameLink, place, scene, still, title, toneOf } from "./parts.js";

export const FIRST_SHOWN = 6;
const MOST_SHOWN = 200;
const MANY_SILENCES = 3; // From here on the cause is likely one, the network, and they can be dismissed together.

export function Board({ summary, cases, limit, setLimit }) {
  if (!cases) return html`<section class="incidents" />`;
  const silences = cases.filter((item) => item.kind === "silent" && waitingIds(item).length);
  const [unshown, isShort] = [summary.open_cases - cases.length, limit === FIRST_SHOWN];
  return html`
    <section class="stack incidents" aria-label="Open incidents">
      <header class="row">
        <h2>Open incidents</h2>
        ${summary.open_cases > 0 && badge(count(summary.open_cases), summary.waiting_alerts ? "critical" : "")}
        ${silences.length >= MANY_SILENCES &&
          acknowledgeButton(silences, plural(silences.length, "silent vehicle"), `Acknowledge ${silences.length} silent`)}
      </header>
      <div class="cards">
        ${cases.length ? cases.map((item) => card(item, summary.now_s)) : html`<p class="card empty calm">No open incidents.</p>`}
      </div>
      <button hidden=${isShort && unshown <= 0} onClick=${() => setLimit(isShort ? MOST_SHOWN : FIRST_SHOWN)}>
        ${isShort ? `Show ${count(unshown)} more` : "Show fewer"}
      </button>
    </section>`;
}

/** The buttons come before the picture, so that they are on a phone's first screen and a new picture does not move them. */
function card(item, nowS) {
  const { incidents, time_uncertain: uncertain } = item;
  const leading = incidents.find((incident) => incident.kind === item.kind) ?? incidents[0];
  const ago = (time) => `${duration(Math.max(0, nowS - Date.parse(time) / 1000))} ago`;
  const picture = item.media.findLast((file) => file.kind === "still" && file.complete && [file.camera, null].includes(leading.camera));
  const captions = new Map(incidents.flatMap((incident) => incident.captions).map((each) => [`${each.camera} ${each.text}`, each]));
  return html`
    <article class="card incident ${toneOf(item)} ${waitingIds(item).length ? "waiting" : ""}"
      key=${item.case_id} data-case=${item.case_id} data-state=${item.state}>
      <header>
        <h3><a href=${caseAddress(item)}>${title(item)}</a></h3>
        ${leading.late && !uncertain && badge("Arrived late", "warning")}
        ${incidents.length === 1 && ending(leading)}
        ${uncertain
          ? html`<span class="push old small">Time uncertain. Arrived ${ago(leading.received)}</span>`
          : html`<time class="push muted small" title=${clock(item.time)}>${ago(item.time)}</time>`}
      </header>
      ${item.summary && html`<p class="summary">${item.summary}</p>`}
      <p class="row">
        ${nameLink(item)}${leading.camera && html`<span class="muted small">${leading.camera} camera</span>`}
        ${item.owner && badge(item.owner, "info")}
      </p>
      <div class="row">
        <a class="button" href=${caseAddress(item)} aria-label="Open case">Open</a>
        ${!isDepots(item) && falseAlarmButton(item)}${acknowledgement(item)}
      </div>
      <p class="small">${isDepots(item) && "Last report: "}${scene(leading)} · ${place(item.location)}</p>
      ${incidents.length > 1 && incidents.map((incident) => html`<p class="row small part">${title(incident)}${ending(incident)}</p>`)}
      ${picture && still(picture)}
      ${[...captions.values()].map(caption)}
    </article>`;
}
