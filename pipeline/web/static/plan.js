// The cabin from above: the floor marks, and where everyone is. Its longer side lies across the screen.

import { Card, banner, html } from "/look/ui.js";
import { bounds } from "./shapes.js";

const MARGIN_M = 1.2; // Marks lie in the aisle, and a window seat is this far from it.
const FURTHEST_M = 6; // From the marks. The plan grows no further for someone who is misplaced.
const PERSON_RADIUS_M = 0.2;
const LONGEST_M = 40; // Longer than any bus, so centimetres were typed.
const TOO_LARGE = "The marks are further apart than any bus is long. Their distances must be in metres.";

/** `chosen` is the camera whose marks are numbered. */
export function planCard(cameras, { cabin, occupancy }, chosen = null) {
  const marks = cameras.flatMap(({ name, zones }) =>
    zones.floor.map(({ metres }, index) => ({ metres, number: name === chosen && index + 1 })),
  );
  if (!marks.length || !cabin) return null;
  const marked = bounds(marks.map(({ metres }) => metres));
  const [length, width] = [marked.right - marked.left, marked.bottom - marked.top];
  const onPlan = ([a, b]) => (width > length ? [b, a] : [a, -b]);
  const isTooLarge = Math.max(length, width) > LONGEST_M;
  const places = occupancy?.total == null ? null : cabin.places;
  const frame = frameRound(...[marks, places ?? []].map((list) => list.map(({ metres }) => onPlan(metres))));
  const draw = () => html`
    <svg viewBox="${frame[0]} ${frame[1]} ${frame[2] - frame[0]} ${frame[3] - frame[1]}" role="img">
      <title>The cabin from above, with a line each metre</title>
      ${grid(frame)}
      ${marks.map(({ metres, number }) => mark(onPlan(metres), number))}
      ${places?.map((place) => person(onPlan(place.metres), place, frame))}
    </svg>`;
  const note = html`<span class="push muted small">${summary(places, occupancy)}</span>`;
  return html`<${Card} class="card plan" title="Plan" controls=${note}>${isTooLarge ? banner(TOO_LARGE, "warning small") : draw()}<//>`;
}

/** It grows by whole metres for people beyond the marks, so that it does not stir with every step. */
function frameRound(marks, people) {
  const [marked, all] = [bounds(marks), bounds([...marks, ...people])];
  const margin = (side) => {
    const beyond = Math.abs(all[side] - marked[side]) + PERSON_RADIUS_M;
    return Math.min(FURTHEST_M, MARGIN_M + Math.max(0, Math.ceil(beyond - MARGIN_M)));
  };
  return [
    marked.left - margin("left"),
    marked.top - margin("top"),
    marked.right + margin("right"),
    marked.bottom + margin("bottom"),
  ];
}

function summary(places, occupancy) {
  if (!places) return "Can't see";
  const elsewhere = occupancy.total - places.length;
  return `${places.length} placed${elsewhere > 0 ? `, ${elsewhere} not` : ""} · squares of 1 m`;
}

function grid([left, top, right, bottom]) {
  const metres = (from, to) =>
    Array.from({ length: Math.floor(to) - Math.ceil(from) + 1 }, (_, n) => Math.ceil(from) + n);
  const lines = [
    ...metres(left, right).map((x) => `M${x},${top}V${bottom}`),
    ...metres(top, bottom).map((y) => `M${left},${y}H${right}`),
  ];
  return html`<path class="grid" d=${lines.join("")} />`;
}

const mark = ([x, y], number) => html`
  <path class="mark" d="M${x - 0.1},${y}h0.2M${x},${y - 0.1}v0.2" />
  ${number && html`<text transform="translate(${x + 0.1} ${y - 0.1}) scale(0.025)">${number}</text>`}`;

/** Someone beyond the plan's edge is drawn hollow, at that edge. */
function person([x, y], { posture, seat }, [left, top, right, bottom]) {
  const within = (value, low, high) =>
    Math.min(high - PERSON_RADIUS_M, Math.max(low + PERSON_RADIUS_M, value));
  const [cx, cy] = [within(x, left, right), within(y, top, bottom)];
  const classes = `place ${posture} ${cx === x && cy === y ? "" : "beyond"}`;
  const words = [posture, seat].filter(Boolean).join(", ");
  return html`<circle class=${classes} cx=${cx} cy=${cy} r=${PERSON_RADIUS_M}><title>${words}</title></circle>`;
}
