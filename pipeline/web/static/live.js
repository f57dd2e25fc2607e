// The live section: departure, counts and cameras, with the incidents and the daemon's health beside them.

import { count, joined, plural, words } from "/look/format.js";
import { bayBadges } from "/look/occupancy.js";
import { Card, badge, html } from "/look/ui.js";
import { Ask } from "./ask.js";
import { Departure } from "./departure.js";
import { doorsCard } from "./doors.js";
import { healthCard } from "./health.js";
import { incidentsCard } from "./incidents.js";
import { TONES, countStat, detail, stateBadge } from "./parts.js";
import { Picture } from "./picture.js";
import { planCard } from "./plan.js";
import { explain } from "./reasons.js";
import { drawShape, toShapes } from "./shapes.js";

const QUALITIES = { good: "Counts good", degraded: "Counts degraded", none: "Can't see" };
const SHOWN_LIVE = ["area", "seat", "door"];

export function Live({ overview, editor, withPicture }) {
  const [{ cameras }, { occupancy }] = [editor.workspace, overview];
  return html`
    <div class="stack">
      ${cameras.some(({ role }) => role === "cabin") && html`<${Departure} overview=${overview} />`}
      <section id="counts" class="card counts" aria-label="Counts">
        <div class="stats">
          ${countStat("On board", occupancy, "total")}
          ${["sitting", "standing", "lying", "unknown"].map((posture) => countStat(words(posture), occupancy, posture))}
        </div>
        <div class="verdict">${occupancy && verdict(occupancy)}</div>
      </section>
      <div id="cameras" class="cameras">${cameras.map((camera) => cameraCard(camera, { overview, editor, withPicture }))}</div>
      ${planCard(cameras, overview)}
    </div>
    <aside class="stack">
      ${incidentsCard(overview)}<${Ask} cameras=${cameras} overview=${overview} />${doorsCard(cameras, overview)}${healthCard(overview)}
    </aside>`;
}

const verdict = ({ quality, status, reasons, bays }) => [
  badge(QUALITIES[quality], TONES[quality]),
  status !== "NO_DATA_AVAILABLE" && detail(words(status)),
  reasons.map((reason) => detail(explain(reason))),
  bayBadges(bays),
];

function cameraCard({ name, role, zones }, { overview: { occupancy, health, surroundings, cabin }, editor, withPicture }) {
  const [state, counts] = [health?.cameras[name]?.state, occupancy?.cameras[name]];
  const near = state === "online" && surroundings.find(({ camera }) => camera === name);
  const summary = near ? nearby(near) : counts?.total != null && `${count(counts.sitting)} sitting · ${count(counts.standing)} standing`;
  const status = html`
    <span class="muted small">${role !== name && role}</span>
    <span class="row push"><span class="muted small">${summary}</span>${state && stateBadge(state)}</span>`;
  const classes = (shape) => (shape.type === "seat" && occupancy?.seats_taken.includes(shape.name) ? "taken" : "");
  const drawZones = (size) =>
    toShapes(zones).map((shape) => SHOWN_LIVE.includes(shape.type) && drawShape(shape, shape.name, size, classes(shape)));
  const link = (text) => html`<a href="#zones" onClick=${() => editor.chooseCamera(name)}>${text}</a>`;
  return html`
    <${Card} key=${name} title=${name} controls=${status}>
      <${Picture} camera=${name} state=${state} withPicture=${withPicture} drawZones=${drawZones} />
      ${cabin?.moved.includes(name) && html`
        <p class="note small banner warning">This camera has moved, so its zones may not fit. ${link("Check them")}</p>`}
      ${role === "cabin" && !zones.seats.length && html`
        <p class="note small muted">
          This camera has no seat map, so people behind seat backs may count as standing. ${link("Draw the seats")}
        </p>`}
    <//>`;
}

const nearby = ({ people, cyclists, vehicles }) =>
  `Nearby: ${joined(plural(people, "person", "people"), plural(cyclists, "cyclist"), plural(vehicles, "vehicle"))}`;
