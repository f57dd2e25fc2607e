// Users, keys and the audit log, for administrators, and the form with which anyone changes their own password.

import { clock, words } from "/look/format.js";
import { Card, Select, banner, html, toast, useState } from "/look/ui.js";
import { complain, get, send, useList, usePoll } from "./depot.js";
import { Form } from "./forms.js";
import { caseAddress, growingList, list, loaded } from "./parts.js";

const ROLES = { viewer: "viewer", dispatcher: "dispatcher", administrator: "administrator" };

const pathOf = (kind, name) => `/api/${kind}/${encodeURIComponent(name)}`;

const newPassword = (name, required) =>
  html`<input name=${name} type="password" autocomplete="new-password" minlength="12" required=${required} />`;

export const People = () => html`
  <div class="halves"><${Users} /><${Keys} /></div>
  <${Card} id="audit" title="Audit log">${growingList(useList("/api/audit"), entryLine)}<//>`;

/** One form adds a user or changes one. For a name that is there, what is left empty stays as it is. */
function Users() {
  const users = usePoll(() => get("/api/users"), "users");
  const [name, setName] = useState("");
  const known = users.data?.find((user) => user.name === name.trim().toLowerCase());
  const save = async ({ role, password }) => {
    await send("PUT", pathOf("users", name.trim()), { role: role || undefined, password: password || null });
    setName("");
    toast("Saved.");
  };
  const line = (user) => nameLine("users", user.name, `${user.role}${user.has_password ? "" : ", single sign-on only"}`,
    html`<button onClick=${() => setName(user.name)}>Change</button>`);
  return html`
    <${Card} id="users" title="Users">
      ${loaded(users, (all) => list(all, line))}
      <${Form} class="filters more" submit=${save}>
        <label>
          Name <input autocomplete="off" maxlength="100" required value=${name} onInput=${({ target }) => setName(target.value)} />
        </label>
        <label>Role <${Select} name="role" key=${known?.name} labels=${known ? { "": `Keep: ${known.role}`, ...ROLES } : ROLES} /></label>
        <label>${known ? "New password" : "Password"} ${newPassword("password", false)}</label>
        <button>${known ? "Change user" : "Add user"}</button>
      <//>
      <p class="muted small spaced">Leave the password empty ${known ? "to keep it" : "for single sign-on"}.</p>
    <//>`;
}

function Keys() {
  const keys = usePoll(() => get("/api/keys"), "keys");
  const [made, setMade] = useState(null);
  const make = async ({ name }) => setMade((await (await send("POST", pathOf("keys", name))).json()).key);
  return html`
    <${Card} title="Read-only keys for feeds">
      ${loaded(keys, (all) => list(all, (key) => nameLine("keys", key.name, `made ${clock(key.created)}`)))}
      <${Form} class="filters more" submit=${make}>
        <label>Used by <input name="name" autocomplete="off" maxlength="100" required /></label>
        <button>Make key</button>
      <//>
      ${made && banner(["Copy this key now. It is not shown again.\n", html`<code>${made}</code>`], "good spaced")}
    <//>`;
}

function nameLine(kind, name, remark, button) {
  const remove = () => confirm(`Remove ${name}?`) && send("DELETE", pathOf(kind, name)).catch(complain);
  return html`
    <li class="row" key=${name}>
      <b>${name}</b><span class="muted small">${remark}</span>
      <span class="push row">${button}<button class="danger" onClick=${remove}>Remove</button></span>
    </li>`;
}

const entryLine = (entry) => html`
  <li class="row small">
    <span class="muted">${clock(entry.time)}</span><b>${entry.actor}</b>
    <span class="written">${words(entry.action)}${entry.detail && `: ${entry.detail}`}</span>
    ${entry.case_id && html`<a class="push" href=${caseAddress(entry)}>Case</a>`}
  </li>`;

// The change signs its user out, so the next page asks for the new password.
export const Password = () => html`
  <${Form} class="card filters password" submit=${(change) => send("PUT", "/api/password", change).then(() => location.replace("/"))}>
    <label>Present password <input name="old" type="password" autocomplete="current-password" required /></label>
    <label>New password ${newPassword("new", true)}</label>
    <button>Change, and sign in again</button>
  <//>`;
