// A camera's zones as one flat list of shapes: {id, type, name, kind, points, metres, value}.
// Points are fractions of the picture. A door's are the two ends of its sill, then its inside point.
// The `view` and the `lens` are in the list too, with a value and no points, so that undo and merging cover them.

import { html } from "/look/ui.js";

const LETTER_PX = 7; // About the width of a label's letter.
const ONE_EACH = ["area", "view", "lens"];
const LABELS = { area: "Area", view: "Mounting", lens: "Lens", mask: "Mask", mark: "Floor mark" };

/** The id follows a shape through moves and renames, in this browser only. */
export const newShape = (type, fields) => ({
  id: ONE_EACH.includes(type) ? type : Math.random().toString(36).slice(2),
  type,
  ...fields,
});

export const seatShape = ({ name, kind, polygon }) => newShape("seat", { name, kind, points: polygon });

export const maskShape = (points) => newShape("mask", { points });

export const toShapes = ({ view, lens, area, seats, doors, masks, floor }) => [
  newShape("view", { value: view }),
  newShape("lens", { value: lens }),
  ...(area ? [newShape("area", { points: area })] : []),
  ...seats.map(seatShape),
  ...doors.map(({ name, sill, inside }) => newShape("door", { name, points: [...sill, inside] })),
  ...masks.map(maskShape),
  ...floor.map(({ at, metres }) => newShape("mark", { points: [at], metres })),
];

export function toZones(shapes) {
  const all = (type) => shapes.filter((shape) => shape.type === type);
  return {
    view: all("view")[0].value,
    lens: all("lens")[0].value,
    area: all("area")[0]?.points ?? null,
    seats: all("seat").map(({ name, kind, points }) => ({ name, kind, polygon: points })),
    doors: all("door").map(({ name, points }) => ({ name, sill: points.slice(0, 2), inside: points[2] })),
    masks: all("mask").map(({ points }) => points),
    floor: all("mark").map(({ points, metres }) => ({ at: points[0], metres })),
  };
}

export const isDrawn = (shape) => "points" in shape;

const numberOf = (shape, shapes) => shapes.filter(({ type }) => type === shape.type).indexOf(shape) + 1;

/** Masks and floor marks have no names, and go by their number among `shapes`, as in the server's refusals. */
export function label(shape, shapes) {
  if ("name" in shape) return shape.name || "(no name)";
  return ONE_EACH.includes(shape.type)
    ? LABELS[shape.type]
    : `${LABELS[shape.type]} ${numberOf(shape, shapes)}`;
}

export const midpoint = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export const inPixels = (points, [width, height]) => points.map(([x, y]) => [x * width, y * height]);

export function bounds(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return { left: Math.min(...xs), top: Math.min(...ys), right: Math.max(...xs), bottom: Math.max(...ys) };
}

export function centre(points) {
  const { left, top, right, bottom } = bounds(points);
  return midpoint([left, top], [right, bottom]);
}

/** Within the picture, and to a thousandth of it: finer than a camera stays aimed. */
export const tidy = (point) =>
  point.map((value) => Math.round(Math.min(1, Math.max(0, value)) * 1000) / 1000);

/** The whole shape stops at the picture's edge, so that it keeps its form. */
export function shifted(points, [dx, dy]) {
  const { left, top, right, bottom } = bounds(points);
  const shift = [Math.min(1 - right, Math.max(-left, dx)), Math.min(1 - bottom, Math.max(-top, dy))];
  return points.map(([x, y]) => tidy([x + shift[0], y + shift[1]]));
}

/** Lines and marks get a wide, unseen `grip` for fingers. */
export function drawShape(shape, text, size, classes = "") {
  const draw = { area: areaParts, seat: boxParts, mask: boxParts, door: doorParts, mark: markParts }[shape.type];
  const parts = draw(inPixels(shape.points, size), text);
  return html`<g class="zone ${shape.type} ${shape.kind ?? ""} ${classes}" data-id=${shape.id}>${parts}</g>`;
}

const areaParts = (points) => html`<polygon points=${points} /><polygon points=${points} class="grip" />`;

function boxParts(points, text) {
  const { left, right, bottom } = bounds(points);
  const fits = right - left > LETTER_PX * text.length;
  return html`<polygon points=${points} />${fits && html`<text x=${(left + right) / 2} y=${bottom - 7}>${text}</text>`}`;
}

function doorParts([start, end, inside], text) {
  const [x, y] = midpoint(start, end);
  return html`
    <polyline points=${[[x, y], inside]} class="inward" />
    <polyline points=${[start, end]} />
    <polyline points=${[start, end]} class="grip" />
    <circle cx=${inside[0]} cy=${inside[1]} r="4" />
    <text x=${x} y=${inside[1] > y ? y - 12 : y + 20}>${text}</text>
    <text x=${inside[0]} y=${inside[1] + (inside[1] > y ? 22 : -13)} class="side">inside</text>`;
}

const markParts = ([[x, y]], text) => html`
  <path d="M${x - 8},${y}h16M${x},${y - 8}v16" />
  <circle cx=${x} cy=${y} r="6" class="grip" />
  <text x=${x} y=${y - 13}>${text.split(" ").at(-1)}</text>`;
