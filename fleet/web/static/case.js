// One case: what happened, its pictures, and what was done about it.

import { Card, badge, empty, html, oneClick } from "/look/ui.js";
import { acknowledgement, falseAlarmButton, shownIds, waitingIds } from "./acknowledge.js";
import { Chart } from "./chart.js";
import { complain, get, send, session, usePoll } from "./depot.js";
import { Handling, Notes } from "./handling.js";
import { caption, ending, list, loaded, nameLink, place, scene, title, toneOf, when } from "./parts.js";
import { pictures } from "./pictures.js";

const MARGIN_S = 60;

export function Case({ parameters: { id } }) {
  const path = `/api/cases/${encodeURIComponent(id)}`;
  const answer = usePoll(() => get(path), path);
  const item = answer.data;
  if (!item || answer.error?.status === 404) return loaded(answer); // After any other error, what is being typed stays.
  if (!session.user) return loaded({});
  const post = (action, body) => send("POST", `${path}/${action}`, body).catch(complain);
  const markUnseen = () => post("unacknowledge", { incident_ids: shownIds(item) });
  return html`
    <section id="case-head" class="card lines">
      <div class="row ${toneOf(item)}"><h2>${title(item)}</h2>${nameLink(item)}${item.held && badge("On hold", "info")}${when(item)}</div>
      <p class="row">${item.summary && html`<span class="summary">${item.summary}</span>`}${place(item.location)}</p>
      <div class="row">
        ${session.may("dispatcher") && html`
          <a class="button" href="${path}/export" download="">Export</a>
          ${falseAlarmButton(item)}
          <button hidden=${waitingIds(item).length > 0} onClick=${oneClick(markUnseen)}>Mark as unseen</button>`}
        ${acknowledgement(item)}
      </div>
    </section>
    <div class="case">
      <${Handling} item=${item} path=${path} />
      <div class="stack">
        ${pictures(item, (kind) => post("requests", { kind }))}
        <${Card} title="What happened">${list(item.incidents, incidentLine)}<//>
      </div>
      <div class="stack">
        <${Notes} notes=${item.notes} path=${path} />
        <${Card} title="Speed, in km/h">${item.speeds.length ? speedChart(item) : empty("The vehicle reported no speed.")}<//>
      </div>
    </div>`;
}

function incidentLine(incident) {
  const near = ({ camera, ...found }) => {
    const counted = Object.entries(found).flatMap(([name, amount]) => (amount == null ? [] : `${name} ${amount}`));
    return html`<p class="small">Near the ${camera} camera: ${counted.join(", ")}</p>`;
  };
  return html`
    <li class="lines">
      <div class="row">${badge(title(incident), toneOf(incident))}${ending(incident)}${when(incident)}</div>
      ${incident.summary && html`<p>${incident.summary}</p>`}
      <p class="muted small">${scene(incident)}</p>
      ${incident.surroundings.map(near)}${incident.captions.map(caption)}
    </li>`;
}

function speedChart({ speeds, incidents, time }) {
  const second = (item) => (Date.parse(item.time) - Date.parse(time)) / 1000;
  const [values, kmh] = [speeds.map(second), speeds.map((speed) => speed.speed_mps * 3.6)];
  const range = [Math.max(-MARGIN_S, Math.min(-10, values[0])), Math.max(10, values.at(-1), ...incidents.map(second)) + 2];
  const tick = (seconds) => `${seconds > 0 ? "+" : ""}${Math.round(seconds)} s`;
  const describe = (x) => {
    const [nearest] = speeds.toSorted((one, other) => Math.abs(second(one) - x) - Math.abs(second(other) - x));
    return `${tick(second(nearest))}: ${Math.round(nearest.speed_mps * 3.6)} km/h`;
  };
  const marks = incidents.map((incident) => ({ x: second(incident), classes: `mark ${toneOf(incident)}`, title: title(incident) }));
  return html`
    <${Chart} label="Speed round the case" height=${170} x=${{ values, range, tick }} most=${Math.max(20, ...kmh)}
      series=${[{ shape: "line", tone: "accent", values: kmh }]} marks=${marks} describe=${describe} />`;
}
