// Sign-in links and signing out. Import this before reading the address, which may hold a token.

import { api, request, sleep } from "./http.js";
import { onTokenLink, signIn } from "./token.js";
import { html, toast, useEffect, useState } from "./ui.js";

const RETRY_MS = 2000;

const complain = (error) => toast(error.message, "critical");
const signOut = () => request("/sign-out", { method: "POST" }).then(() => location.reload(), complain);

const askSession = () => api("/sign-in").catch(() => sleep(RETRY_MS).then(askSession));
const session = askSession();

export function SignOut() {
  const [signedIn, setSignedIn] = useState(false);
  useEffect(() => void session.then(({ signed_in }) => setSignedIn(signed_in)), []);
  return signedIn && html`<button id="sign-out" onClick=${signOut}>Sign out</button>`;
}

onTokenLink((spellings) => signIn(spellings).catch(complain));
