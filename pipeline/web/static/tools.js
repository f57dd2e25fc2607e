// The editor's tools and keys.

import { shifted } from "./shapes.js";

export const TOOLS_BY_ROLE = {
  cabin: ["move", "seat", "door", "area", "mask", "mark"],
  door: ["move", "door", "area", "mask", "mark"],
  road: ["move", "mask"],
};

const LABELS = { move: "Move", seat: "Seat", door: "Door", area: "Area", mask: "Mask", mark: "Floor" };

export const toolLabels = (role) => Object.fromEntries(TOOLS_BY_ROLE[role].map((tool) => [tool, LABELS[tool]]));

export const HINTS = {
  move: "Tap a zone to select it. Drag it, a corner, or a dot between corners. Pinch to zoom, and drag the picture.",
  seat: "Drag a box round where a seated passenger's head and torso appear. Adjust it with Move.",
  door: "Drag along the threshold at floor level, then move the “inside” dot to the cabin's side of it.",
  area:
    "Drag a box, then pull its corners and dots to leave out windows and mirrors. " +
    "People outside it are not counted as on board, unless they are in a drawn seat.",
  mask:
    "Drag a box over what must never be seen. Once saved it is blacked out for everything, " +
    "so nobody is counted there and no fall is seen. The configuration's masks can't be changed here.",
  mark:
    "Tap four or more points on the floor, far apart and no three in a row, and give each one's distances. " +
    "Measure from the same corner of the floor for every camera.",
};

const NUDGES = { ArrowLeft: [-0.002, 0], ArrowRight: [0.002, 0], ArrowUp: [0, -0.002], ArrowDown: [0, 0.002] };

/** What a key does to the draft, if anything. */
export function keyAction({ key, ctrlKey, metaKey, shiftKey, target }, draft) {
  if (target.matches("input, select")) return null;
  if ((ctrlKey || metaKey) && key.toLowerCase() === "z")
    return () => (shiftKey ? draft.redo() : draft.undo());
  if (!draft.shape) return null;
  if (key === "Delete" || key === "Backspace") return () => draft.remove();
  if (key === "Escape") return () => draft.select(null);
  return key in NUDGES ? () => draft.change({ points: shifted(draft.shape.points, NUDGES[key]) }) : null;
}
