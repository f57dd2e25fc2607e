// One camera's picture with its skeletons, and a layer for zones.

import { words } from "/look/format.js";
import { request, sleep } from "/look/http.js";
import { html, useLayoutEffect, useRef, useSize, useState } from "/look/ui.js";
import { withCode } from "./parts.js";
import { inPixels } from "./shapes.js";

const FRAME_MS = 120;
const RETRY_MS = 300;
const PATIENCE_MS = 5000;
const SEEN_CONFIDENCE = 0.3; // Below this, a keypoint is the model's guess.
const FACE_POINTS = 5;
// Chains of COCO keypoints: the arms through the shoulders, the legs through the hips, and the flanks.
const LIMBS = [[9, 7, 5, 6, 8, 10], [15, 13, 11, 12, 14, 16], [5, 11], [6, 12]];

/** `drawZones` gets the picture's size, and draws in pixels so that lines and handles keep their size in a zoom. */
export function Picture({ camera, state, withPicture, drawZones, ...rest }) {
  const node = useRef();
  const size = useSize(node);
  const view = useView(`/page/view?${new URLSearchParams({ camera, picture: withPicture })}`, node);
  useLayoutEffect(() => void (view && node.current.parentNode.style.setProperty("--aspect", view.aspect)), [view?.aspect]);
  // The last frame of a camera that is not online is veiled, so that it can't pass for the present.
  const notice = ["online", "connecting"].includes(state) ? !view && "Waiting for a picture" : words(state ?? "no_report");
  return html`
    <div class="picture" ref=${node} ...${rest}>
      ${view?.picture && html`<img src=${view.picture} alt="" draggable=${false} />`}
      ${view?.withheld && html`<p class="withheld">${withCode(view.withheld)}</p>`}
      <svg class="people">${!notice && view.people.map((person) => skeleton(person, size))}</svg>
      <svg class="zones">${drawZones(size)}</svg>
      <div class="veil" hidden=${!notice}>${notice}</div>
    </div>`;
}

/** Follows a camera while its node is in sight. The view is null after a lost connection or a restart. */
function useView(path, node) {
  const [latest, setLatest] = useState({});
  useLayoutEffect(() => {
    let [view, isWanted] = [null, true];
    const next = async () => {
      const seen = encodeURIComponent(view?.stamp ?? "");
      const response = await request(`${path}&seen=${seen}`, { signal: AbortSignal.timeout(PATIENCE_MS) });
      return response.status === 204 ? view : response.json();
    };
    const follow = async () => {
      for (; isWanted; await sleep(view ? FRAME_MS : RETRY_MS)) {
        if (document.hidden || !node.current.clientWidth) continue;
        view = await next().catch(() => null);
        if (isWanted) setLatest((last) => (last.path === path && last.view === view ? last : { path, view }));
      }
    };
    follow();
    return () => (isWanted = false);
  }, [path]);
  return latest.path === path ? latest.view : null;
}

function skeleton({ posture, box, keypoints }, size) {
  const points = inPixels(keypoints, size).map((point, index) => keypoints[index][2] >= SEEN_CONFIDENCE && point);
  const bones = LIMBS.flatMap((chain) => chain.slice(1).map((end, index) => [points[chain[index]], points[end]]))
    .filter((ends) => ends.every(Boolean))
    .map(([start, end]) => `M${start}L${end}`);
  const [[x, y], [width, height]] = inPixels([box, [box[2] - box[0], box[3] - box[1]]], size);
  const face = points.slice(0, FACE_POINTS).filter(Boolean);
  const [cx, cy] = [0, 1].map((axis) => face.reduce((sum, point) => sum + point[axis], 0) / face.length);
  return html`
    <g class="person ${posture}">
      ${bones.length ? html`<path d=${bones.join("")} />` : html`<rect ...${{ x, y, width, height }} rx="6" />`}
      ${face.length > 0 && html`<circle cx=${cx} cy=${cy} r=${Math.max(4, 0.085 * Math.sqrt(width * height))} />`}
    </g>`;
}
