// The picture that zones are drawn on. Pointer events make mouse, pen and touch one case.

import { fill, svg } from "/look/dom.js";
import { Picture } from "./picture.js";
import { bounds, drawShape, inPixels, midpoint } from "./shapes.js";

const TAP_PX = 6; // A finger that moves less than this meant to tap.
const SMALLEST_PX = 12; // Anything thinner was a slip, and could not be picked up again.
const REACH_PX = matchMedia("(pointer: coarse)").matches ? 20 : 11;
const INSIDE_PX = 50; // How far from a new sill its inside point starts.
const MAX_ZOOM = 4;

/** Within the picture, and to a thousandth of it: finer than a camera stays aimed. */
const tidy = (point) => point.map((value) => Math.round(Math.min(1, Math.max(0, value)) * 1000) / 1000);

/** The whole shape stops at the picture's edge, so that it keeps its form. */
export function shifted(points, [dx, dy]) {
  const { left, top, right, bottom } = bounds(points);
  const shift = [Math.min(1 - right, Math.max(-left, dx)), Math.min(1 - bottom, Math.max(-top, dy))];
  return points.map(([x, y]) => tidy([x + shift[0], y + shift[1]]));
}

export class Easel {
  picture = new Picture(() => this.draw());
  draft = null;
  tool = "move";
  taken = [];
  #zoom = 1;
  #gesture = null;
  #frame;
  #onChange;

  constructor(frame, onChange) {
    this.#frame = fill(frame, this.picture.node);
    this.#onChange = onChange;
    const surface = this.picture.node;
    surface.addEventListener("pointerdown", (event) => this.#press(event));
    surface.addEventListener("pointermove", (event) => this.#drag(event));
    surface.addEventListener("pointerup", (event) => this.#release(event));
    surface.addEventListener("pointercancel", (event) => this.#release(event));
  }

  get busy() {
    return this.#gesture !== null;
  }

  /** About the selected shape, or else the middle of what is in view. */
  zoomBy(step) {
    const frame = this.#frame;
    const box = this.draft?.shape && bounds(this.draft.shape.points);
    const [x, y] = box
      ? midpoint([box.left, box.top], [box.right, box.bottom])
      : [
          (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth,
          (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight,
        ];
    this.#zoom = Math.min(MAX_ZOOM, Math.max(1, this.#zoom + step));
    frame.style.setProperty("--zoom", this.#zoom);
    frame.scrollTo(
      x * frame.scrollWidth - frame.clientWidth / 2,
      y * frame.scrollHeight - frame.clientHeight / 2,
    );
  }

  draw() {
    if (!this.draft) return;
    const { shapes, shape: selected, openSuggestions } = this.draft;
    const size = this.picture.size;
    const drawn = (shape) => {
      const classes = shape === selected ? "selected" : this.taken.includes(shape.name) ? "taken" : "";
      return drawShape(shape, size, classes, { "data-shape": shapes.indexOf(shape) });
    };
    this.#frame.dataset.tool = this.tool;
    fill(
      this.picture.zones,
      shapes.toSorted((a, b) => extent(b) - extent(a)).map(drawn), // Small ones on top, where they can be picked.
      openSuggestions.map((shape, index) =>
        drawShape(shape, size, "suggested", { "data-suggestion": index }),
      ),
      selected && handles(selected, size, this.draft.corner),
    );
  }

  #pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.picture.node.getBoundingClientRect();
    return tidy([(clientX - left) / width, (clientY - top) / height]);
  }

  #press(event) {
    if (!this.draft || !event.isPrimary || event.button !== 0) return;
    document.activeElement.blur();
    const target = event.target.closest("g")?.dataset ?? {};
    this.#gesture = { start: event, moved: false, ...this.#gestureOn(target, event) };
    this.picture.node.setPointerCapture(event.pointerId);
    this.#onChange();
  }

  #drag(event) {
    const gesture = this.#gesture;
    if (gesture?.start.pointerId !== event.pointerId) return;
    gesture.moved ||= Math.hypot(event.x - gesture.start.x, event.y - gesture.start.y) > TAP_PX;
    if (gesture.moved) gesture.drag(this.#pointAt(event), event);
    this.draw();
  }

  #release(event) {
    const gesture = this.#gesture;
    if (gesture?.start.pointerId !== event.pointerId) return;
    this.#gesture = null;
    if (event.type === "pointercancel") this.draft.abandon();
    else if (!gesture.moved) gesture.tap?.();
    this.draft.settle();
    this.#onChange();
  }

  /** What dragging and tapping do from here. */
  #gestureOn(target, event) {
    const draft = this.draft;
    const start = this.#pointAt(event);
    if (target.corner) return this.#movingCorner(Number(target.corner), start);
    if (target.between) {
      draft.change({ points: draft.shape.points.toSpliced(Number(target.between), 0, start) });
      return this.#movingCorner(Number(target.between), start);
    }
    if (target.suggestion) {
      draft.accept(draft.openSuggestions[target.suggestion]);
      return this.#movingShape(start);
    }
    const select = () => draft.select(target.shape ? Number(target.shape) : null);
    if (this.tool !== "move") return { tap: select, drag: (point) => this.#sketch(start, point) };
    if (target.shape) {
      select();
      return this.#movingShape(start);
    }
    const [left, top] = [this.#frame.scrollLeft + event.x, this.#frame.scrollTop + event.y];
    return { tap: select, drag: (_, { x, y }) => this.#frame.scrollTo(left - x, top - y) };
  }

  #movingShape(start) {
    const { points } = this.draft.shape;
    return { drag: ([x, y]) => this.draft.change({ points: shifted(points, [x - start[0], y - start[1]]) }) };
  }

  #movingCorner(corner, start) {
    const { points } = this.draft.shape;
    const moved = ([x, y]) => shifted([points[corner]], [x - start[0], y - start[1]])[0];
    return {
      tap: () => this.draft.select(this.draft.selected, corner),
      drag: (point) => this.draft.change({ points: points.with(corner, moved(point)) }),
    };
  }

  #sketch(start, end) {
    const [width, height] = this.picture.size;
    const [dx, dy] = [(end[0] - start[0]) * width, (end[1] - start[1]) * height];
    this.draft.abandon();
    if (this.tool !== "door") {
      const points = [start, [end[0], start[1]], end, [start[0], end[1]]];
      const kind = this.tool === "seat" ? "seat" : null;
      if (Math.min(Math.abs(dx), Math.abs(dy)) >= SMALLEST_PX)
        this.draft.add({ type: this.tool, kind, points });
    } else if (Math.hypot(dx, dy) >= SMALLEST_PX) {
      // A first guess: the cabin lies towards the middle of the picture.
      const [x, y] = midpoint(start, end);
      const inward = Math.sign(dx * (0.5 - y) * height - dy * (0.5 - x) * width) || 1;
      const scale = (inward * INSIDE_PX) / Math.hypot(dx, dy);
      this.draft.add({
        type: "door",
        points: [start, end, tidy([x - (dy * scale) / width, y + (dx * scale) / height])],
      });
    }
  }
}

function extent({ points }) {
  const { left, top, right, bottom } = bounds(points);
  return (right - left) * (bottom - top);
}

/** One on each corner, and one that adds a corner on each edge that has room for it. */
function handles(shape, size, chosen) {
  const corners = inPixels(shape.points, size);
  const handle = ([cx, cy], radius, attributes) =>
    svg(
      "g",
      attributes,
      svg("circle", { class: "reach", cx, cy, r: REACH_PX }),
      svg("circle", { class: "knob", cx, cy, r: radius }),
    );
  const between = corners.map((corner, index) => {
    const previous = corners.at(index - 1);
    const roomy = Math.hypot(corner[0] - previous[0], corner[1] - previous[1]) > 4 * REACH_PX;
    return (
      roomy && handle(midpoint(previous, corner), 3.5, { class: "handle between", "data-between": index })
    );
  });
  return [
    shape.type !== "door" && between,
    corners.map((corner, index) =>
      handle(corner, 6, { class: `handle ${index === chosen ? "chosen" : ""}`, "data-corner": index }),
    ),
  ];
}
