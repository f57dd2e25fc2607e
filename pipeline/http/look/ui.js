// Preact with htm, and the small pieces that every site shows. Interpolated strings stay text, never markup.

import htm from "./vendor/htm/htm.module.js";
import { h, render } from "./vendor/preact/preact.module.js";

export * from "./vendor/preact/hooks.module.js";
export { render };
export const html = htm.bind(h);

/** A tone is one of the stylesheet's: good, info, warning, critical, or none for grey. */
export const badge = (text, tone = "") => html`<span class="badge ${tone}">${text}</span>`;

export const banner = (text, tone = "warning") => html`<p class="banner ${tone}">${text}</p>`;

export const empty = (text) => html`<p class="empty">${text}</p>`;

export const stat = (label, value, note, tone = "") =>
  html`<div class="stat ${tone}"><span>${label}</span><strong>${value}</strong><small>${note}</small></div>`;

export const Card = ({ title, controls, children, ...rest }) =>
  html`<section class="card" ...${rest}><header><h2>${title}</h2>${controls}</header>${children}</section>`;

/** The `<option>`s for an object of labels by value. */
export const options = (labels) =>
  Object.entries(labels).map(([value, label]) => html`<option value=${value}>${label}</option>`);

/** A row of buttons, one of which is pressed. */
export const Segments = ({ labels, chosen, choose, ...rest }) => html`
  <div class="segments" role="group" ...${rest}>
    ${Object.entries(labels).map(([value, label]) => html`
      <button aria-pressed=${value === chosen} onClick=${() => choose(value)}>${label}</button>`)}
  </div>`;

const toastHolder = document.body.appendChild(document.createElement("div"));
let toastTimer;

/** Shows a short message in place of the last one. `toast(null)` removes it. */
export function toast(content, tone = "good", shownMs = 5000) {
  render(content && html`<div class="toast banner row ${tone}" role="status">${content}</div>`, toastHolder);
  clearTimeout(toastTimer);
  if (content) toastTimer = setTimeout(toast, shownMs, null);
}
