// The page that asks for the token, or for a name and a password.

import { noConnection, refusal } from "./http.js";
import { onTokenLink, signIn } from "./token.js";

const $ = (selector) => document.querySelector(selector);

const enter = (attempt) =>
  attempt.then(
    () => location.reload(),
    (error) => Object.assign($("[role=alert]"), { textContent: error.message, hidden: false }),
  );

async function signInByName() {
  const body = JSON.stringify({ name: $("#name").value, password: $("#password").value });
  const response = await fetch("/sign-in", { method: "POST", body }).catch(noConnection);
  if (response.status === 401) throw new Error("That name and password were not accepted.");
  if (!response.ok) throw await refusal(response);
}

addEventListener("submit", (event) => {
  event.preventDefault();
  enter(event.target.id === "by-name" ? signInByName() : signIn([$("#token").value.trim()]));
});
onTokenLink((spellings) => enter(signIn(spellings)));
