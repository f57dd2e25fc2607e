// The zones section: the picture that is drawn on, its tools, and what is asked of the installer.

import { Segments, html, oneClick, useListener } from "/look/ui.js";
import { CanvasView } from "./canvas.js";
import { changes, missingFrom } from "./merge.js";
import { configurationCard, countedCard, modelCard, suggestionsCard, zonesCard } from "./panels.js";
import { CameraSelect, withCode } from "./parts.js";
import { planCard } from "./plan.js";
import { isDrawn, label, maskShape } from "./shapes.js";
import { HINTS, keyAction, toolLabels } from "./tools.js";
import { trialCard } from "./trial.js";

const KEEP = { both: "Keep both", mine: "Keep only mine", theirs: "Keep only theirs" };
const MOVED = "This camera has moved. Aim it as it was, or move the zones and save. If they still fit, accept the view.";
const list = new Intl.ListFormat("en-GB");

export function Zones({ overview, editor, withPicture, isShown }) {
  const { camera, draft, workspace, canvas } = editor;
  const { unsaved, saving, cameras } = workspace;
  const act = (action) => () => editor.act(action);
  useListener("keydown", (event) => {
    const action = isShown && keyAction(event, draft);
    if (!action) return;
    event.preventDefault();
    editor.act(action);
  });
  const theirs = workspace.conflicts.includes(camera) ? draft.theirs(camera) : null;
  const backdrop = [
    ...camera.fixed_masks.map((points) => ({ shape: maskShape(points), text: "Configured", classes: "fixed" })),
    ...missingFrom(theirs ?? [], draft.shapes).filter(isDrawn).map((shape) => ({ shape, text: label(shape, theirs), classes: "theirs" })),
  ];
  const question = (id, text, answers) => html`
    <div id=${id} class="banner warning question">
      ${text}
      <div class="row actions">${answers.map(([name, action]) => html`<button onClick=${oneClick(act(action))}>${name}</button>`)}</div>
    </div>`;
  return html`
    <section class="card">
      <header>
        <${Segments} id="tools" aria-label="Tool" labels=${toolLabels(camera.role)} chosen=${editor.tool}
          choose=${(tool) => editor.act(() => editor.chooseTool(tool))} />
        <button disabled=${!draft.canUndo} onClick=${act(() => draft.undo())}>Undo</button>
        <button disabled=${!draft.canRedo} onClick=${act(() => draft.redo())}>Redo</button>
        <div class="segments" role="group" aria-label="Zoom">
          <button aria-label="Zoom out" onClick=${() => canvas.zoomBy(-1)}>−</button>
          <button aria-label="Zoom in" onClick=${() => canvas.zoomBy(1)}>+</button>
        </div>
        <div class="saving">
          <${CameraSelect} id="zones-camera" aria-label="Camera" cameras=${cameras} value=${camera.name}
            choose=${(name) => editor.act(() => editor.chooseCamera(name))} />
          <span id="unsaved" role="status">${unsaved.length > 0 && `Not saved: ${unsaved.map(({ name }) => name).join(", ")}`}</span>
          <button id="save" class="primary" disabled=${saving || !unsaved.length || Boolean(theirs)} onClick=${act(() => editor.save())}>
            ${saving ? "Saving…" : "Save"}
          </button>
        </div>
      </header>
      <div role="alert">
        ${editor.refusal && html`<p id="refusal" class="banner critical question">${editor.refusal}</p>`}
        ${theirs &&
          question("conflict", conflict(draft, theirs), Object.entries(KEEP).map(([keep, name]) => [name, () => editor.resolve(keep)]))}
        ${camera.withheld &&
          question("withheld", withCode(camera.withheld), [["Confirm masks", () => workspace.confirmMasks(camera.name)]])}
        ${overview.cabin?.moved.includes(camera.name) && question("moved", MOVED, [["Accept this view", () => editor.acceptView()]])}
      </div>
      <${CanvasView} editor=${editor} overview=${overview} backdrop=${backdrop} withPicture=${withPicture} />
      <p class="muted small hint">${HINTS[editor.tool]}</p>
      ${workspace.otherDrafts.map((other) =>
        question(null, `Another tab, open or closed, has unsaved work on camera ${other.camera}: ${summary(other.changed)}`, [
          ["Take it into this tab", () => editor.takeIn(other)],
          ["Leave it out", () => workspace.dismiss(other)],
        ]))}
    </section>
    <aside class="stack">
      ${zonesCard(editor)}
      ${camera.role !== "road" && countedCard(camera, overview)}
      ${planCard(cameras, overview, camera.name)}
      ${camera.role !== "road" && modelCard(editor)}
      ${trialCard(cameras, overview)}
      ${camera.role === "cabin" && suggestionsCard(editor)}
      ${configurationCard(editor)}
    </aside>`;
}

function conflict({ base, shapes }, theirs) {
  const [their, my] = [theirs, shapes].map((changed) => changes(base, changed));
  const clashes = my.filter(({ id, verb }) => verb !== "deleted" && their.some((change) => change.id === id));
  return html`
    <p>Someone else has saved this camera's zones since you began. Yours are not saved yet.</p>
    <p><strong>They, in orange: </strong>${summary(their)}</p>
    <p><strong>You: </strong>${summary(my)}</p>
    ${clashes.length > 0 && html`<p>You both changed ${labels(clashes)}. There, “Keep both” takes yours.</p>`}`;
}

const labels = (changed) => list.format(changed.map((change) => change.label));

function summary(changed) {
  const verbs = [...new Set(changed.map(({ verb }) => verb))];
  const parts = verbs.map((verb) => `${verb} ${labels(changed.filter((one) => one.verb === verb))}`);
  return `${parts.join("; ") || "changed only the configuration's masks"}.`;
}
