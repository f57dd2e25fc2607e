// Acknowledging or dismissing exactly what was aimed at, and taking it back.

import { minute } from "/look/format.js";
import { html, oneClick, toast, useLayoutEffect, useListener, useRef } from "/look/ui.js";
import { complain, send, session } from "./depot.js";
import { title } from "./parts.js";

const SETTLE_MS = 800; // Longer than a double click, and than it takes to stop a hand that is on its way.
const UNDO_MS = 15_000;

const idsOf = (incidents) => incidents.map((incident) => incident.incident_id);

export const shownIds = (item) => idsOf(item.incidents);

export const waitingIds = (item) => idsOf(item.incidents.filter((incident) => !incident.acknowledged));

/** Takes no click for a moment after it has appeared, moved or been given another `aim`, nor while it is at work. */
function SteadyButton({ aim, act, undo, done, children, ...rest }) {
  const [button, state] = [useRef(), useRef({}).current];
  const placeNow = () => {
    const { x, y } = button.current.getBoundingClientRect();
    return `${Math.round(x)} ${Math.round(y)} ${aim}`;
  };
  // Set on the node itself, because the next render could come after a click.
  const update = (change) => {
    Object.assign(state, change);
    if (button.current) button.current.disabled = Boolean(state.settling || state.busy);
  };
  useListener("scroll", () => update({ place: placeNow() }));
  useLayoutEffect(() => {
    if (state.place === placeNow()) return;
    clearTimeout(state.settling);
    update({ place: placeNow(), settling: setTimeout(update, SETTLE_MS, { settling: null }) });
  });
  const takeBack = () => {
    toast(null);
    undo().catch(complain);
  };
  const click = async () => {
    update({ busy: true });
    await act().then(() => toast(html`${done}<button onClick=${oneClick(takeBack)}>Undo</button>`, "good", UNDO_MS), complain);
    update({ busy: false });
  };
  return html`<button ref=${button} onClick=${oneClick(click)} ...${rest}>${children}</button>`;
}

async function sendEach(action, items) {
  for (const item of items) await send("POST", `/api/cases/${item.case_id}/${action}`, { incident_ids: waitingIds(item) });
}

/** Acknowledges the incidents of these cases that wait on the screen, and none that comes after. */
export const acknowledgeButton = (items, name, label = "Acknowledge") => session.may("dispatcher") && html`
  <${SteadyButton} class="push acknowledge" aim=${items.map(waitingIds)} done="Acknowledged: ${name}"
    act=${() => sendEach("acknowledge", items)} undo=${() => sendEach("unacknowledge", items)}>${label}<//>`;

/** The button, or who has pressed it. */
export function acknowledgement(item) {
  if (waitingIds(item).length) return acknowledgeButton([item], `${title(item)} on ${item.vehicle}`);
  const { acknowledged, acknowledged_by: by } = item.incidents.at(-1);
  return html`<span class="push muted small">Acknowledged ${minute(acknowledged)}${by && !by.startsWith("(") && ` by ${by}`}</span>`;
}

export function falseAlarmButton(item) {
  const change = (from, to) =>
    send("PATCH", `/api/cases/${item.case_id}`, { outcome: to, expected: { outcome: from }, incident_ids: shownIds(item) });
  const undo = () => change("false_alarm", null).then(() => waitingIds(item).length && sendEach("unacknowledge", [item]));
  return session.may("dispatcher") && !item.outcome && html`
    <${SteadyButton} aim=${shownIds(item)} done="False alarm: ${title(item)} on ${item.vehicle}"
      act=${() => change(null, "false_alarm")} undo=${undo}>False alarm<//>`;
}
