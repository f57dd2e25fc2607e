// The list of incidents, and the banners at the top of both sections.

import { clock, words } from "/look/format.js";
import { Card, badge, banner, empty, html } from "/look/ui.js";
import { detail, quote, withCode } from "./parts.js";
import { trialBanner } from "./trial.js";

const BANNERED_INCIDENTS = 2; // With more, a lost broker would fall off a phone's first screen.
const NO_BROKER = "The broker is not connected, so nothing reaches the depot. Events wait in the outbox.";

export function incidentsCard({ incidents }) {
  const [open, ended] = [incidents.filter(({ ended }) => !ended), incidents.filter(({ ended }) => ended)];
  const tally = html`<span class="push">${open.length > 0 && badge(`${open.length} open`, "critical")}</span>`;
  return html`
    <${Card} title="Incidents" controls=${tally}>
      <ul id="incidents" class="list scrolls" aria-live="polite">${[...open, ...ended].map(entry)}</ul>
      ${!incidents.length && empty("None so far.")}
    <//>`;
}

export function alerts({ incidents, health, cabin }) {
  const critical = incidents.filter(({ ended, severity }) => !ended && severity === "critical");
  const further = critical.length - BANNERED_INCIDENTS;
  return html`
    ${critical.length > 0 && html`
      <div class="banner critical">
        ${critical.slice(0, BANNERED_INCIDENTS).map((incident) => html`<strong>${headline(incident)}</strong>${facts(incident)}`)}
        ${further > 0 && `And ${further} more, under Incidents.`}
      </div>`}
    ${health?.broker.connected === false && banner(NO_BROKER, "critical")}
    ${trialBanner(cabin)}
    ${health?.warnings.map((warning) => banner(withCode(warning), "warning small"))}`;
}

const headline = ({ summary, kind }) => summary ?? words(kind);

function facts({ summary, kind, camera, started, ended, end_reason: endReason }) {
  const since = started ? clock(started) : "From before the last restart";
  const until = ended && (endReason === "interrupted" ? `, not followed after ${clock(ended)}` : ` to ${clock(ended)}`);
  return detail(summary && words(kind), camera, since + (until ?? ""));
}

/** Nobody saw an interrupted incident end, so it must not look like one that is over. */
function stateOf({ severity, ended, end_reason: endReason }) {
  if (!ended) return badge(words(severity), `${severity} solid`);
  return endReason === "interrupted" ? badge("Interrupted: may still hold", "warning solid") : badge("Over");
}

const entry = (incident) => html`
  <li>
    <div class="row"><h3 class="grows">${headline(incident)}</h3>${stateOf(incident)}</div>
    ${facts(incident)}${incident.caption && quote(incident.caption, incident.caption.time && clock(incident.caption.time))}
  </li>`;
