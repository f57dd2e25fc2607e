// The cards beside the editor's picture.

import { sum } from "/look/format.js";
import { Card, Select, empty, html, oneClick, useLayoutEffect, useRef } from "/look/ui.js";
import { doorNames, ofDoor } from "./doors.js";
import { countStat, detail } from "./parts.js";
import { isDrawn, label } from "./shapes.js";

const KINDS = { seat: "Seat", bay: "Bay", driver: "Driver" };
const VIEWS = { angled: "At an angle", overhead: "Straight down" };
const LENSES = { normal: "Normal", fisheye: "Fisheye" };

/** For a button that another may replace under the pointer, before a double click's second half. */
const button = (editor, text, action, rest) => html`<button onClick=${oneClick(() => editor.act(action))} ...${rest}>${text}</button>`;

export function zonesCard(editor) {
  const { shapes, selected, shape } = editor.draft;
  const chip = (each) => html`
    <button class=${each.type} aria-pressed=${each.id === selected} onClick=${() => editor.act(() => editor.draft.select(each.id))}>
      ${label(each, shapes)}
    </button>`;
  return html`
    <${Card} title="Zones">
      <div id="zone-list" class="row chips scrolls">
        ${shapes.some(isDrawn) ? shapes.filter(isDrawn).map(chip) : empty("None yet. Choose a tool and drag on the picture.")}
      </div>
      ${shape && selection(editor, shape)}
    <//>`;
}

function selection(editor, shape) {
  const { draft, workspace, camera } = editor;
  const sharers = shape.name ? workspace.camerasWith(shape).filter((name) => name !== camera.name) : [];
  const outcome = shape.type === "door" ? "Only one camera may count a door, so rename or delete one of them." : "They count as one seat.";
  const distance = (text, axis) => html`
    <label>
      ${text}
      <${Field} inputmode="decimal" value=${shape.metres[axis]} parse=${metres}
        choose=${(value) => editor.type({ metres: shape.metres.with(axis, value) })} />
    </label>`;
  return html`
    <div id="selection" class="row selection" onChange=${() => editor.act()}>
      <${Field} id="zone-name" class="grows" aria-label="Name" disabled=${!("name" in shape)} parse=${(text) => text.trim()}
        value=${shape.name ?? label(shape, draft.shapes)} choose=${(name) => editor.type({ name })} />
      ${shape.type === "seat" && html`
        <${Select} aria-label="Kind" labels=${KINDS} value=${shape.kind} choose=${(kind) => editor.act(() => draft.change({ kind }))} />`}
      ${button(editor, draft.removesCorner ? "Delete corner" : "Delete", () => draft.remove(), { class: "danger" })}
      ${shape.metres && html`<div class="fields">${["Metres from the front", "Metres from the left side"].map(distance)}</div>`}
      <div id="shared">${sharers.length > 0 && detail(`This name is also in camera ${sharers.join(" and ")}. ${outcome}`)}</div>
    </div>`;
}

/** A field that already means `value` is left alone, since it may be half typed. */
function Field({ value, parse, choose, ...rest }) {
  const field = useRef();
  useLayoutEffect(() => void (parse(field.current.value) !== value && (field.current.value = value)));
  return html`<input ref=${field} autocomplete="off" onInput=${({ target }) => choose(parse(target.value))} ...${rest} />`;
}

/** As typed, with a decimal point or comma. Anything else stays text, which the server refuses by name. */
function metres(typed) {
  const number = Number(typed.replace(",", "."));
  return typed.trim() && Number.isFinite(number) ? number : typed;
}

/** How an installer sees that the zones work. */
export function countedCard(camera, { occupancy, doors }) {
  const counts = occupancy?.cameras[camera.name];
  const totals = doorNames([camera]).map((door) => ofDoor(doors, door)).filter(Boolean);
  const crossed = (way) => ({ total: sum(totals, way) });
  const stats = camera.role === "door"
    ? [countStat("Boarded", crossed(0), "total"), countStat("Alighted", crossed(1), "total")]
    : [countStat("In view", counts, "total"), countStat("Sitting", counts, "sitting"), countStat("Standing", counts, "standing")];
  return html`<${Card} title="Counted now"><div id="camera-counts" class="stats compact">${stats}</div><//>`;
}

export function modelCard(editor) {
  const field = (text, id, labels) => html`
    <label>
      ${text}
      <${Select} labels=${labels} value=${editor.draft.shapes.find((shape) => shape.id === id).value}
        choose=${(value) => editor.act(() => editor.draft.put({ id, type: id, value }))} />
    </label>`;
  return html`<section class="card fields">${field("Mounting", "view", VIEWS)}${field("Lens", "lens", LENSES)}</section>`;
}

export function suggestionsCard(editor) {
  const [{ draft }, { suggestions }] = [editor, editor.draft];
  const chip = ({ id, name }) => button(editor, `${name} ×`, () => draft.dismiss(id), { "aria-label": `Dismiss ${name}` });
  return html`
    <${Card} title="Suggested seats">
      ${suggestions.length > 0
        ? html`
          ${empty("Tap a yellow outline to accept it, or its number here to dismiss it.")}
          <div class="row chips scrolls actions">${suggestions.map(chip)}</div>`
        : empty("From where people have sat still since the daemon started.")}
      <div class="row actions">
        ${button(editor, "Suggest seats", () => editor.suggest())}
        ${button(editor, "Accept all", () => suggestions.forEach((shape) => draft.add(shape)), { hidden: !suggestions.length })}
        ${button(editor, "Dismiss all", () => (draft.suggestions = []), { hidden: !suggestions.length })}
      </div>
    <//>`;
}

export function configurationCard(editor) {
  const [{ saved }, { unsaved, saving }] = [editor.camera, editor.workspace];
  const origin = saved
    ? "The zones saved here override the configuration files'. Export them for the next bus of this model."
    : "The zones in force come from the configuration files. Saving here overrides them.";
  return html`
    <${Card} title="Configuration">
      ${empty(origin)}
      <div class="row actions">
        ${button(editor, unsaved.length ? "Save and export YAML" : "Export YAML", () => editor.export(), { disabled: saving })}
        ${saved && button(editor, "Use the files' zones", () => editor.revert(), { disabled: saving })}
      </div>
    <//>`;
}
