// A case's owner, outcome, hold and notes.

import { clock } from "/look/format.js";
import { Card, Select, banner, html, oneClick, toast, useState } from "/look/ui.js";
import { shownIds } from "./acknowledge.js";
import { complain, send, session } from "./depot.js";
import { OUTCOMES, list } from "./parts.js";

/** Nothing is sent before Save. The depot refuses a change to a value that someone else has changed since it was seen. */
export function Handling({ item, path }) {
  const [edits, setEdits] = useState(null); // The body of the request that Save sends.
  const [refusal, setRefusal] = useState(null);
  const [isSaving, setSaving] = useState(false);
  const edited = (field, value) => ({
    ...edits,
    [field]: value.trim() ? value : null,
    expected: { [field]: item[field], ...edits?.expected },
    // An outcome covers the incidents that were on the screen when it was chosen.
    ...(field === "outcome" && { incident_ids: shownIds(item) }),
  });
  const save = async (change) => {
    setSaving(true);
    const error = await send("PATCH", path, change).then(() => toast("Saved."), (error) => error);
    setRefusal(error?.message);
    if (change === edits && (!error || error.status === 409)) setEdits(null);
    setSaving(false);
  };
  const onSubmit = (event) => {
    event.preventDefault();
    save(edits);
  };
  const { owner, outcome } = { ...item, ...edits };
  const me = session.user.name;
  return html`
    <${Card} id="handling" title="Handling">
      <form onSubmit=${onSubmit}>
        <fieldset class="fields" disabled=${!session.may("dispatcher") || isSaving}>
          <label for="owner">Owner</label>
          <div class="row">
            <input id="owner" placeholder="Nobody" maxlength="100" value=${owner ?? ""}
              onInput=${({ target }) => setEdits(edited("owner", target.value))} />
            <button type="button" hidden=${me.startsWith("(") || owner === me}
              onClick=${oneClick(() => save({ owner: me, expected: { owner: item.owner } }))}>Take it</button>
          </div>
          <label for="outcome">Outcome</label>
          <div class="row">
            <${Select} id="outcome" labels=${{ "": "None yet", ...OUTCOMES }} value=${outcome ?? ""}
              choose=${(value) => setEdits(edited("outcome", value))} />
            <button class="primary" disabled=${!edits}>Save</button>
          </div>
          <label for="held">Hold</label>
          <label class="row small muted">
            <input id="held" type="checkbox" checked=${item.held} disabled=${item.held && !session.may("administrator")}
              onChange=${({ target }) => save({ held: target.checked })} />
            Keep this case until it is released
          </label>
        </fieldset>
      </form>
      <div class="stack spaced" role="status">${refusal ? banner(refusal, "critical") : edits && banner("Not saved yet.")}</div>
    <//>`;
}

// The id makes a second click, or a retry after a lost answer, add nothing. `randomUUID` would need HTTPS.
const newId = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** An unsent note is kept in the tab's storage, since a reload or an alert may interrupt its writer. */
export function Notes({ notes, path }) {
  const key = `note/${session.user.name}${path}`;
  const stored = () => JSON.parse(sessionStorage.getItem(key));
  const [draft, setDraft] = useState(stored);
  const onInput = ({ target }) => {
    sessionStorage.setItem(key, JSON.stringify({ id: newId(), text: target.value }));
    setDraft(stored());
  };
  const forget = () => {
    if (stored()?.id === draft.id) sessionStorage.removeItem(key); // Unless more has been typed since.
    setDraft(stored());
  };
  const onSubmit = (event) => {
    event.preventDefault();
    send("POST", `${path}/notes`, draft).then(forget, complain);
  };
  const line = ({ time, author, text }) =>
    html`<li><p class="muted small">${clock(time)} · ${author}</p><p class="written">${text}</p></li>`;
  return html`
    <${Card} id="notes" title="Notes">
      ${list(notes, line, "None yet.")}
      <form class="stack more" hidden=${!session.may("dispatcher")} onSubmit=${onSubmit}>
        <textarea aria-label="Note" rows="3" maxlength="10000" placeholder="What was seen, and what was done" required
          value=${draft?.text ?? ""} onInput=${onInput} />
        <button>Add note</button>
      </form>
    <//>`;
}
