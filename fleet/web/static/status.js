// What is on every page: whether it is live, and the alert that waits.

import { clock, display, joined, plural } from "/look/format.js";
import { badge, banner, html } from "/look/ui.js";
import { caseAddress, title, toneOf } from "./parts.js";

/** Why new incidents would not appear, if they would not. */
export function troubleOf({ error, at }, summary) {
  if (!error) return summary.trouble && `New events are not arriving. ${summary.trouble}`;
  const who = error.status === 503 ? "The depot's database" : "The depot service";
  return `${who} does not answer, so new incidents will not appear.${at ? ` What is shown is from ${clock(at)}.` : ""}`;
}

export const Marks = ({ summary, trouble }) => html`
  <span id="marks" class="row">
    ${trouble ? badge("Not live", "critical") : badge("Live", "good")}
    ${summary.simulated > 0 && badge(plural(summary.simulated, "simulated vehicle"), "info")}
    ${display.timeZone && html`<span class="muted small">Times in ${display.timeZone}</span>`}
  </span>`;

export const Banners = ({ summary: { failing_calls: failing, warnings }, trouble }) => html`
  <div class="stack" role="alert">
    ${trouble && banner(trouble, "critical")}
    ${failing > 0 && banner(`The webhook is failing. Still trying ${plural(failing, "alert")}.`)}
    ${warnings?.map((warning) => banner(warning))}
  </div>`;

/** The strip stays in view, and is always there at one height, so that an alert moves nothing. */
export function Alarm({ summary: { alarm, waiting_alerts: waiting }, trouble }) {
  document.title = `${waiting ? `(${waiting}) ` : ""}cabinsight fleet`;
  const news = alarm && `${title(alarm)}: ${alarm.vehicle}${waiting > 1 ? `, and ${plural(waiting - 1, "more alert")}` : ""}`;
  return html`
    <a id="alarm" class=${alarm ? toneOf(alarm) : trouble && "critical"} href=${alarm ? caseAddress(alarm) : "#"} aria-live="assertive">
      ${joined(trouble && "Not live", news) || "No alert is waiting"}
    </a>`;
}
