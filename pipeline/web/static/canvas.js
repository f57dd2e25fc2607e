// The picture that zones are drawn on. Pointer events make mouse, pen and touch one case.

import { sleep } from "/look/http.js";
import { html, useReducer } from "/look/ui.js";
import { gestureAt, hasHandle } from "./gestures.js";
import { Picture } from "./picture.js";
import { centre, distance, drawShape, inPixels, isDrawn, label, midpoint, tidy } from "./shapes.js";

const TAP_PX = 6; // A finger that moves less than this meant to tap.
const REACH_PX = matchMedia("(pointer: coarse)").matches ? 20 : 11;
const IDLE_POLL_MS = 50;
const MAX_ZOOM = 6;

export function CanvasView({ editor: { canvas, camera, draft, tool }, overview: { occupancy, health }, backdrop, withPicture }) {
  const [, redraw] = useReducer((renders) => renders + 1, 0); // In mid-drag, nothing else of the page is rendered.
  const { shapes, shape: selected, suggestions } = draft;
  const classes = (shape) => (shape === selected ? "selected" : occupancy?.seats_taken.includes(shape.name) ? "taken" : "");
  const drawZones = (size) => [
    backdrop.map(({ shape, text, classes }) => drawShape(shape, text, size, `backdrop ${classes}`)),
    shapes.filter(isDrawn).map((shape) => drawShape(shape, label(shape, shapes), size, classes(shape))),
    suggestions.map((shape) => drawShape(shape, shape.name, size, "suggested")),
    selected && handles(selected, size, draft.corner, tool),
  ];
  const [press, drag, release] = ["press", "drag", "release"].map((step) => (event) => canvas[step](event) && redraw());
  return html`
    <div id="canvas" class="canvas" data-tool=${tool} ref=${canvas.frame}>
      <${Picture} camera=${camera.name} state=${health?.cameras[camera.name]?.state} withPicture=${withPicture} drawZones=${drawZones}
        onPointerDown=${press} onPointerMove=${drag} onPointerUp=${release} onPointerCancel=${release} onLostPointerCapture=${release} />
    </div>`;
}

/** Turns pointers into gestures and zooms. `press` and `drag` return true if the draft may have changed. */
export class Canvas {
  /** A ref to the node in which the picture scrolls. */
  frame = { current: null };
  #editor;
  #zoom = 1;
  /** Where each pointer that is down is on the screen, by its id. */
  #pointers = new Map();
  #gesture = null;
  #pinch = null;

  constructor(editor) {
    this.#editor = editor;
  }

  get #picture() {
    return this.frame.current.firstChild;
  }

  get #size() {
    return [this.#picture.clientWidth, this.#picture.clientHeight];
  }

  /** While a pointer is down, nothing may move the picture or change the draft from elsewhere. */
  get busy() {
    return this.#pointers.size > 0;
  }

  async untilIdle() {
    while (this.busy) await sleep(IDLE_POLL_MS);
  }

  /** About the selected shape, or else the middle of what is in view. */
  zoomBy(step) {
    const { left, top, right, bottom } = this.frame.current.getBoundingClientRect();
    const middle = midpoint([left, top], [right, bottom]);
    const point = this.#editor.draft.shape ? centre(this.#editor.draft.shape.points) : this.#pointAt(middle);
    this.#show(point, middle, this.#zoom + step);
  }

  #pointAt([x, y]) {
    const { left, top, width, height } = this.#picture.getBoundingClientRect();
    return tidy([(x - left) / width, (y - top) / height]);
  }

  /** Bring a point of the picture to a place on the screen. */
  #show(point, [x, y], zoom = this.#zoom) {
    this.#zoom = Math.min(MAX_ZOOM, Math.max(1, zoom));
    this.frame.current.style.setProperty("--zoom", this.#zoom);
    const { left, top } = this.frame.current.getBoundingClientRect();
    const [width, height] = this.#size;
    this.frame.current.scrollTo(point[0] * width - (x - left), point[1] * height - (y - top));
  }

  press(event) {
    if (event.button !== 0) return false;
    const place = [event.x, event.y];
    const [start, nodes] = [this.#pointAt(place), document.elementsFromPoint(...place)];
    this.#pointers.set(event.pointerId, place);
    this.#picture.setPointerCapture(event.pointerId);
    if (this.#pointers.size > 1) return this.#startPinch();
    document.activeElement.blur();
    this.#editor.draft.settle();
    const ids = nodes.map((node) => node.closest(".zone:not(.backdrop)")?.dataset.id);
    const context = { draft: this.#editor.draft, tool: this.#editor.tool, size: this.#size, ids };
    this.#gesture = { start, place, moved: false, ...gestureAt(start, { ...context, handle: nearestHandle(nodes, place) }) };
    return false;
  }

  /** Whatever the first finger began was the start of this pinch. */
  #startPinch() {
    this.#editor.draft.abandon();
    this.#gesture = null;
    const fingers = [...this.#pointers.values()];
    this.#pinch = {
      point: this.#pointAt(midpoint(...fingers)),
      zoomPerPx: this.#zoom / (distance(...fingers) || 1),
    };
    return true;
  }

  drag(event) {
    if (!this.#pointers.has(event.pointerId)) return false;
    const place = [event.x, event.y];
    this.#pointers.set(event.pointerId, place);
    const [gesture, pinch, fingers] = [this.#gesture, this.#pinch, [...this.#pointers.values()]];
    if (pinch) this.#show(pinch.point, midpoint(...fingers), pinch.zoomPerPx * distance(...fingers));
    if (!gesture) return false;
    gesture.moved ||= distance(place, gesture.place) > TAP_PX;
    if (!gesture.moved) return false;
    if (gesture.drag) gesture.drag(this.#pointAt(place));
    else this.#show(gesture.start, place);
    return true;
  }

  release(event) {
    if (!this.#pointers.delete(event.pointerId)) return;
    const gesture = this.#gesture;
    this.#gesture = this.#pinch = null;
    if (event.type !== "pointerup") this.#editor.draft.abandon();
    else if (gesture?.moved) gesture.end?.();
    else gesture?.tap?.();
    this.#editor.draft.settle();
    this.#editor.redraw();
  }
}

/** The handles of a small shape overlap. */
function nearestHandle(nodes, place) {
  const away = (node) => {
    const { left, top, right, bottom } = node.getBoundingClientRect();
    return distance(place, midpoint([left, top], [right, bottom]));
  };
  const reached = nodes.filter((node) => node.matches(".reach"));
  return reached.toSorted((a, b) => away(a) - away(b))[0]?.parentNode.dataset;
}

/** One on each corner, and one that adds a corner on each edge that has room for it. */
function handles(shape, size, chosen, tool) {
  const corners = inPixels(shape.points, size);
  const handle = ([cx, cy], radius, attributes) => html`
    <g ...${attributes}><circle class="reach" cx=${cx} cy=${cy} r=${REACH_PX} /><circle class="knob" cx=${cx} cy=${cy} r=${radius} /></g>`;
  return corners.map((corner, index) => {
    const previous = corners.at(index - 1);
    const isRoomy = shape.type !== "door" && distance(corner, previous) > 4 * REACH_PX;
    return hasHandle(shape, index, tool) && [
      isRoomy && handle(midpoint(previous, corner), 3.5, { class: "handle between", "data-between": index }),
      handle(corner, 6, { class: `handle ${index === chosen ? "chosen" : ""}`, "data-corner": index }),
    ];
  });
}
