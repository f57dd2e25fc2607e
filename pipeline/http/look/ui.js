// Preact with htm, and the small pieces that every site shows. Interpolated strings stay text, never markup.

import htm from "./vendor/htm/htm.module.js";
import { useLayoutEffect, useState } from "./vendor/preact/hooks.module.js";
import { h, render } from "./vendor/preact/preact.module.js";

export * from "./vendor/preact/hooks.module.js";
export { render };
export const html = htm.bind(h);

/** Listens while the component is shown, always with its latest `listener`. */
export const useListener = (type, listener, target = window) =>
  useLayoutEffect(() => {
    target.addEventListener(type, listener);
    return () => target.removeEventListener(type, listener);
  });

/** The width and height of a ref's node, in pixels. */
export function useSize(ref) {
  const [size, setSize] = useState([0, 0]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ target }]) => setSize([target.clientWidth, target.clientHeight]));
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return size;
}

/** Ignores the second half of a double click, which may land on a button that has only just appeared. */
export const oneClick = (action) => (event) => event.detail < 2 && action(event);

/** A tone is one of the stylesheet's: good, info, warning, critical, or none for grey. */
export const badge = (text, tone = "") => html`<span class="badge ${tone}">${text}</span>`;

export const banner = (text, tone = "warning") => html`<p class="banner ${tone}">${text}</p>`;

export const empty = (text) => html`<p class="empty">${text}</p>`;

export const stat = (label, value, note, tone = "") =>
  html`<div class="stat ${tone}"><span>${label}</span><strong>${value}</strong><small>${note}</small></div>`;

export const Card = ({ title, controls, children, ...rest }) =>
  html`<section class="card" ...${rest}><header><h2>${title}</h2>${controls}</header>${children}</section>`;

/** `labels` has the options by value, as an object or a Map. */
export const Select = ({ labels, choose, ...rest }) => html`
  <select onChange=${({ target }) => choose?.(target.value)} ...${rest}>
    ${[...(labels.entries?.() ?? Object.entries(labels))].map(([value, label]) => html`<option value=${value}>${label}</option>`)}
  </select>`;

/** A heading that begins with # is that of a column of numbers. */
export const table = (headings, rows, foot) => html`
  <table>
    <thead><tr>${headings.map((text) => html`<th class=${text[0] === "#" && "number"}>${text.replace("#", "")}</th>`)}</tr></thead>
    <tbody>${rows}</tbody>
    ${foot && html`<tfoot>${foot}</tfoot>`}
  </table>`;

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
