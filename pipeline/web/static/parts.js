// Small pieces that the page's sections share.

import { joined, words } from "/look/format.js";
import { estimate, rangeOf } from "/look/occupancy.js";
import { Select, badge, html, stat } from "/look/ui.js";

export const TONES = {
  good: "good", online: "good", ready: "good", running: "good", connected: "good",
  busy: "info", loading: "info",
  degraded: "warning", connecting: "warning", overloaded: "warning", disconnected: "warning",
  none: "critical", offline: "critical", frozen: "critical", blocked: "critical", failed: "critical",
};

export const CameraSelect = ({ cameras, ...rest }) =>
  html`<${Select} labels=${new Map(cameras.map(({ name }) => [name, name]))} ...${rest} />`;

export const countStat = (label, counts, field) =>
  stat(label, estimate(counts, field), rangeOf(counts, field), `${field} ${counts?.[field] ? "" : "none"}`);

export const stateBadge = (state) => badge(words(state), TONES[state]);

export const detail = (...parts) => html`<p class="detail">${joined(...parts)}</p>`;

export const quote = ({ text, error, checked }, occasion) => html`
  <p class="quote">
    <small>
      ${joined(occasion, error ? "No caption" : "A model's words, which may be wrong")} ${!error && !checked && badge("Unchecked")}
    </small>
    ${error ?? text}
  </p>`;

/** The daemon's sentences put configuration keys in backticks. */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));
