// The page on which labels are corrected. A sheet is one picture with its labels.

import { api } from "/look/http.js";
import { badge, banner, html, render, Segments, useListener, useRef, useState } from "/look/ui.js";

const DRAG_PX = 6; // A shorter move is a click.
const SEEN_MS = 300; // A picture must have been shown this long to be accepted, so a double click skips none.

const area = ([x1, y1, x2, y2]) => (x2 - x1) * (y2 - y1);
const between = (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[0], b[0]), Math.max(a[1], b[1])];
const placed = ([x1, y1, x2, y2]) =>
  ({ left: `${x1 * 100}%`, top: `${y1 * 100}%`, width: `${(x2 - x1) * 100}%`, height: `${(y2 - y1) * 100}%` });

/** The index of the smallest box at a point, or -1. */
function boxAt(labels, [x, y]) {
  const hit = labels.filter(({ box: [x1, y1, x2, y2] }) => x1 <= x && x <= x2 && y1 <= y && y <= y2);
  return labels.indexOf(hit.sort((a, b) => area(a.box) - area(b.box))[0]);
}

/** Saves sheets one at a time. What fails stays queued, and is sent again with the next change or `flush`. */
function useSaving(sheets) {
  const [status, setStatus] = useState({});
  const queue = useRef({ waiting: new Map(), revisions: new Map(sheets.map((each) => [each.name, each.revision])) }).current;
  async function flush() {
    if (queue.isBusy) return;
    queue.isBusy = true;
    setStatus({ isSaving: true });
    try {
      while (queue.waiting.size) {
        const [[name, sheet]] = queue.waiting;
        const saved = await api("/api/sheet", { method: "PUT", body: { ...sheet, revision: queue.revisions.get(name) } });
        queue.revisions.set(name, saved.revision);
        if (queue.waiting.get(name) === sheet) queue.waiting.delete(name);
      }
      setStatus({});
    } catch (error) {
      setStatus({ error: error.message });
    }
    queue.isBusy = false;
  }
  window.onbeforeunload = () => queue.waiting.size > 0 || undefined;
  return { ...status, flush, save: (sheet) => queue.waiting.set(sheet.name, sheet) && flush() };
}

function Sheet({ sheet, chosen, isBright, choose, toggle, add, onLoad }) {
  const [drawn, setDrawn] = useState(null);
  const [aspect, setAspect] = useState(16 / 9);
  const press = useRef(null);
  function pointOf(event) {
    const { left, top, width, height } = event.currentTarget.getBoundingClientRect();
    return [(event.clientX - left) / width, (event.clientY - top) / height].map((each) => Math.min(Math.max(each, 0), 1));
  }
  const moves = (event) => [event.clientX - press.current.x, event.clientY - press.current.y].map(Math.abs);
  function down(event) {
    if (event.button) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    press.current = { at: pointOf(event), x: event.clientX, y: event.clientY };
  }
  function move(event) {
    if (press.current) setDrawn(between(press.current.at, pointOf(event)));
    else if (boxAt(sheet.labels, pointOf(event)) >= 0) choose(boxAt(sheet.labels, pointOf(event)));
  }
  function up(event) {
    if (press.current && event.type === "pointerup") {
      const box = between(press.current.at, pointOf(event));
      if (Math.min(...moves(event)) >= DRAG_PX && area(box) > 0) add(box);
      else if (Math.max(...moves(event)) < DRAG_PX) toggle(boxAt(sheet.labels, press.current.at));
    }
    press.current = null;
    setDrawn(null);
  }
  function loaded({ target }) {
    if (!target.isConnected) return; // It arrived after the page had moved to another picture.
    setAspect(target.naturalWidth / target.naturalHeight);
    onLoad();
  }
  return html`
    <div class="sheet ${isBright ? "bright" : ""}" style=${{ width: `min(100%, max(100vh - 230px, 300px) * ${aspect})` }}
      onPointerDown=${down} onPointerMove=${move} onPointerUp=${up} onPointerCancel=${up}>
      <img key=${sheet.name} src="/picture?name=${encodeURIComponent(sheet.name)}" alt=${sheet.name} onLoad=${loaded} />
      ${sheet.labels.map(({ name, box }, index) => html`
        <div class="box ${name} ${index === chosen ? "chosen" : ""}" style=${placed(box)}><span>${name}</span></div>`)}
      ${drawn && html`<div class="box" style=${placed(drawn)}></div>`}
    </div>`;
}

function Page({ classes, sheets: loaded }) {
  const [state, setState] = useState({
    sheets: loaded, at: Math.max(loaded.findIndex((each) => !each.is_checked), 0), chosen: -1, undos: [],
  });
  const [isBright, setBright] = useState(false);
  const shown = useRef({});
  const saving = useSaving(loaded);
  const { sheets, at, chosen, undos } = state;
  const sheet = sheets[at];
  const left = sheets.filter((each) => !each.is_checked).length;

  function change(fields, after = {}) {
    const changed = { ...sheet, ...fields };
    saving.save(changed);
    setState({ ...state, sheets: sheets.with(at, changed), undos: [...undos, { at, sheet }], ...after });
  }
  function undo() {
    const last = undos.at(-1);
    if (!last) return;
    saving.save(last.sheet);
    setState({ sheets: sheets.with(last.at, last.sheet), at: last.at, chosen: -1, undos: undos.slice(0, -1) });
  }
  function accept() {
    if (shown.current.name !== sheet.name || performance.now() - shown.current.sinceMs < SEEN_MS) return;
    const next = sheets.findIndex((each, index) => index !== at && !each.is_checked);
    change({ is_checked: true }, { at: next >= 0 ? next : Math.min(at + 1, sheets.length - 1), chosen: -1 });
  }
  const go = (step) => setState({ ...state, at: (at + step + sheets.length) % sheets.length, chosen: -1 });
  const rename = (index, name) =>
    index >= 0 && change({ labels: sheet.labels.with(index, { ...sheet.labels[index], name }) }, { chosen: index });
  const toggle = (index) => rename(index, sheet.labels[index]?.name === classes[0] ? classes[1] : classes[0]);
  const add = (box) => change({ labels: [...sheet.labels, { name: classes[0], box }] }, { chosen: sheet.labels.length });
  const remove = () => chosen >= 0 && change({ labels: sheet.labels.toSpliced(chosen, 1) }, { chosen: -1 });

  const keys = {
    enter: accept, delete: remove, backspace: remove, z: undo, b: () => setBright(!isBright),
    arrowleft: () => go(-1), arrowright: () => go(1),
    ...Object.fromEntries(classes.map((name, index) => [index + 1, () => rename(chosen, name)])),
  };
  useListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (!keys[key] || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
    event.preventDefault();
    if (!event.repeat) keys[key]();
  });

  const labels = Object.fromEntries(classes.map((name, index) => [name, html`${name} <kbd>${index + 1}</kbd>`]));
  return html`
    <header class="topbar">
      <span class="brand">cabinsight</span>
      <h1>${left} of ${sheets.length} left</h1>
      <span class="muted small">${sheet.name}</span>
      ${sheet.is_checked && badge("Accepted", "good")}
      <span class="push" role="status">
        ${saving.error ? badge("Not saved", "critical") : badge(saving.isSaving ? "Saving" : "Saved")}
      </span>
    </header>
    <main class="stack">
      ${saving.error && banner(html`${saving.error} <button onClick=${saving.flush}>Try again</button>`, "critical")}
      <div class="row">
        <${Segments} labels=${labels} chosen=${sheet.labels[chosen]?.name} choose=${(name) => rename(chosen, name)} />
        <button class="danger" disabled=${chosen < 0} onClick=${remove}>Delete <kbd>Del</kbd></button>
        <button disabled=${!undos.length} onClick=${undo}>Undo <kbd>Z</kbd></button>
        <button aria-pressed=${isBright} onClick=${keys.b}>Brighten <kbd>B</kbd></button>
        <button class="push" aria-label="Previous" onClick=${() => go(-1)}>←</button>
        <button aria-label="Next" onClick=${() => go(1)}>→</button>
        <button class="primary" onClick=${accept}>Accept <kbd>Enter</kbd></button>
      </div>
      <${Sheet} sheet=${sheet} chosen=${chosen} isBright=${isBright} toggle=${toggle} add=${add}
        choose=${(index) => index !== chosen && setState((now) => ({ ...now, chosen: index }))}
        onLoad=${() => (shown.current = { name: sheet.name, sinceMs: performance.now() })} />
      ${left ? html`
        <p class="muted small">
          Give everyone one box, however little of them shows. Drag to add a box, and click one to change sitting and standing.
        </p>` : banner("Every picture is accepted. Stop this command with Ctrl+C, and run cabinsight teach.", "good")}
    </main>`;
}

const page = document.getElementById("page");
api("/api/sheets").then(
  (dataset) => render(html`<${Page} ...${dataset} />`, page),
  (error) => render(html`<main>${banner(error.message, "critical")}</main>`, page),
);
