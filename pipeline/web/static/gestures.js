// What a tap and a drag do, given the tool and what lies under the pointer. Points are fractions of the picture.

import { toast } from "/look/ui.js";
import { bounds, centre, distance, inPixels, midpoint, newShape, shifted, tidy } from "./shapes.js";

const SMALLEST_PX = 6; // Anything thinner was a slip.
const KNOB_PX = 8;
const INSIDE_PX = 50; // How far from a new sill its inside point starts.
const TOO_SMALL = "That was too thin to keep. Zoom in to draw small zones.";

/**
 * Gives {tap, drag, end}. `ids` are the shapes and suggestions at `start`, and `handle` is the data of a handle there.
 * Without a `drag`, the picture is dragged.
 */
export function gestureAt(start, { draft, tool, size, ids, handle }) {
  const under = [...draft.shapes, ...draft.suggestions].filter(({ id }) => ids.includes(id));
  const aimedAt = likeliest(under, start, size);
  const take = (shape) =>
    draft.suggestions.includes(shape) ? draft.add(shape) : draft.select(shape?.id ?? null);
  const tap = () => take(aimedAt);

  if (handle?.between) {
    const corner = Number(handle.between);
    return {
      tap: aimedAt && tap,
      drag: movingCorner(draft, draft.shape.points.toSpliced(corner, 0, start), corner, start),
    };
  }
  if (handle) {
    const [corner, { points }] = [Number(handle.corner), draft.shape];
    const isOnKnob = distance(...inPixels([points[corner], start], size)) <= KNOB_PX;
    const meansCorner = isOnKnob || !aimedAt || aimedAt === draft.shape;
    return {
      tap: meansCorner ? () => draft.select(draft.selected, corner) : tap,
      drag: movingCorner(draft, points, corner, start),
    };
  }
  if (tool === "mark") {
    const mark = likeliest(
      under.filter(({ type }) => type === "mark"),
      start,
      size,
    );
    if (!mark) return { tap: () => draft.add(newShape("mark", { points: [start], metres: ["", ""] })) };
    return { tap: () => take(mark), drag: movingShape(draft, mark, start, take) };
  }
  if (tool !== "move") return { tap, ...sketching(draft, tool, start, size) };
  const dragged = under.includes(draft.shape) ? draft.shape : aimedAt;
  return { tap, drag: dragged && movingShape(draft, dragged, start, take) };
}

/** Whether a corner of the selected shape can be dragged. A new seat or mask often starts at its neighbour's. */
export function hasHandle(shape, corner, tool) {
  if (shape.type === "mark") return false;
  if (tool === "move") return true;
  return tool === shape.type && (tool === "area" || (tool === "door" && corner === 2));
}

/** Of overlapping shapes, a small one goes before a large one round it, and else the one whose middle is nearest. */
function likeliest(shapes, point, size) {
  const [pointer] = inPixels([point], size);
  const remoteness = (shape) => {
    const points = inPixels(shape.points, size);
    const { left, top } = bounds(points);
    return distance(pointer, centre(points)) + distance([left, top], centre(points));
  };
  return shapes.toSorted((a, b) => remoteness(a) - remoteness(b))[0];
}

const movingShape =
  (draft, shape, start, take) =>
  ([x, y]) => {
    take(shape);
    draft.change({ points: shifted(shape.points, [x - start[0], y - start[1]]) });
  };

const movingCorner =
  (draft, points, corner, start) =>
  ([x, y]) => {
    const [moved] = shifted([points[corner]], [x - start[0], y - start[1]]);
    draft.change({ points: points.with(corner, moved) });
  };

function sketching(draft, tool, start, size) {
  let points = null;
  return {
    drag(end) {
      draft.abandon();
      points = (tool === "door" ? sill : box)(start, end, size);
      if (points) draft.add(newShape(tool, { points, ...(tool === "seat" && { kind: "seat" }) }));
    },
    end: () => points || toast(TOO_SMALL, "warning"),
  };
}

function box(start, end, [width, height]) {
  const thickness = Math.min(Math.abs(end[0] - start[0]) * width, Math.abs(end[1] - start[1]) * height);
  return thickness >= SMALLEST_PX ? [start, [end[0], start[1]], end, [start[0], end[1]]] : null;
}

/** With a first guess at the inside point: the cabin lies towards the middle of the picture. */
function sill(start, end, [width, height]) {
  const [dx, dy] = [(end[0] - start[0]) * width, (end[1] - start[1]) * height];
  if (Math.hypot(dx, dy) < SMALLEST_PX) return null;
  const [x, y] = midpoint(start, end);
  const inward = Math.sign(dx * (0.5 - y) * height - dy * (0.5 - x) * width) || 1;
  const scale = (inward * INSIDE_PX) / Math.hypot(dx, dy);
  return [start, end, tidy([x - (dy * scale) / width, y + (dx * scale) / height])];
}
