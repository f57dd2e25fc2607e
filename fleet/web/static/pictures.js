// A case's stills and clips, and asking the vehicle for more.

import { clock } from "/look/format.js";
import { Card, banner, empty, html, oneClick } from "/look/ui.js";
import { session } from "./depot.js";
import { still } from "./parts.js";

const ASK = { still: "Fresh still", clip: "Get clips" };

export function pictures({ media, requests, sends_pictures: kinds }, ask) {
  const isWaiting = (kind) => requests.some((request) => request.kind === kind && request.waiting);
  const button = (kind) => html`<button disabled=${isWaiting(kind)} onClick=${oneClick(() => ask(kind))}>${ASK[kind]}</button>`;
  const controls = html`<span class="push row">${session.may("dispatcher") && kinds.map(button)}</span>`;
  const news = requests.map(({ kind, time, waiting, error }) =>
    waiting ? `Asked for a ${kind} at ${clock(time)}. Waiting for the vehicle.` : error && `No ${kind}: ${error}`);
  const nothing = kinds.length ? "None has arrived." : "This vehicle is not set up to send pictures.";
  return html`
    <${Card} id="case-pictures" title="Pictures" controls=${controls}>
      <div class="lines">${[...new Set(news)].map((text) => text && banner(text, "small"))}</div>
      <div class="gallery">${media.length ? media.toReversed().map(picture) : empty(nothing)}</div>
    <//>`;
}

function picture(file) {
  if (file.complete && file.kind === "still") return still(file);
  const state = file.over_budget ? "waits for tomorrow, since the vehicle has used up today's data" : "on its way";
  return html`
    <figure class="picture" key=${file.media_id}>
      ${file.complete
        ? html`<video src="/api/media/${file.media_id}" controls preload="metadata" playsinline />`
        : html`<progress max=${file.size_bytes} value=${file.received_bytes} />`}
      <figcaption>${file.camera} camera, ${file.kind}${!file.complete && `: ${state}`}</figcaption>
    </figure>`;
}
