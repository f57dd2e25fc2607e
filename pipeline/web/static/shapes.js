// Zones as one flat list of shapes: {type: "area" | "seat" | "door", name, kind, points}.
// Points are fractions of the picture. A door's are the two ends of its sill, then its inside point.

import { svg } from "/look/dom.js";

const LETTER_PX = 7; // About the width of a label's letter.

export const seatShape = ({ name, kind, polygon }) => ({ type: "seat", name, kind, points: polygon });

export const toShapes = ({ area, seats, doors }) => [
  ...(area ? [{ type: "area", name: "Area", points: area }] : []),
  ...seats.map(seatShape),
  ...doors.map(({ name, sill, inside }) => ({ type: "door", name, points: [...sill, inside] })),
];

export function toZones(shapes) {
  const all = (type) => shapes.filter((shape) => shape.type === type);
  return {
    area: all("area")[0]?.points ?? null,
    seats: all("seat").map(({ name, kind, points }) => ({ name, kind, polygon: points })),
    doors: all("door").map(({ name, points }) => ({ name, sill: points.slice(0, 2), inside: points[2] })),
  };
}

export const midpoint = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

export const inPixels = (points, [width, height]) => points.map(([x, y]) => [x * width, y * height]);

export function bounds(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return { left: Math.min(...xs), top: Math.min(...ys), right: Math.max(...xs), bottom: Math.max(...ys) };
}

/** Lines get a wide, unseen `grip` for fingers. */
export function drawShape(shape, size, classes = "", attributes = {}) {
  const points = inPixels(shape.points, size);
  const parts = { area: areaParts, seat: seatParts, door: doorParts }[shape.type](points, shape.name);
  return svg("g", { class: `zone ${shape.type} ${shape.kind ?? ""} ${classes}`, ...attributes }, parts);
}

const areaParts = (points) => [svg("polygon", { points }), svg("polygon", { points, class: "grip" })];

function seatParts(points, name) {
  const { left, right, bottom } = bounds(points);
  const fits = right - left > LETTER_PX * name.length;
  return [svg("polygon", { points }), fits && svg("text", { x: (left + right) / 2, y: bottom - 7 }, name)];
}

function doorParts([start, end, inside], name) {
  const [x, y] = midpoint(start, end);
  return [
    svg("polyline", { points: [[x, y], inside], class: "inward" }),
    svg("polyline", { points: [start, end] }),
    svg("polyline", { points: [start, end], class: "grip" }),
    svg("circle", { cx: inside[0], cy: inside[1], r: 4 }),
    svg("text", { x, y: inside[1] > y ? y - 12 : y + 20 }, name),
    svg("text", { x: inside[0], y: inside[1] + (inside[1] > y ? 22 : -13), class: "side" }, "inside"),
  ];
}
