// Trades a token for a cookie. A link that ends in #token=... signs in by itself, which suits a QR code.

import { noConnection, refusal } from "./http.js";

const TOKEN = /^[!-~]+$/; // Nothing else is a token, or could be sent in a header.
const ESCAPED_BY_BROWSERS = /%(22|3C|3E|60)/g;
const ESCAPED = /%[2-7][0-9a-f]/gi;
const PATIENCE_MS = 15_000;

/** Tries each spelling in turn. An Error's message says why none was accepted. */
export async function signIn(spellings) {
  for (const token of spellings.filter((spelling) => TOKEN.test(spelling))) {
    const response = await fetch("/sign-in", {
      method: "POST",
      headers: { Authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(PATIENCE_MS),
    }).catch(noConnection);
    if (response.ok || response.status === 404) return; // A site without a token has no such route.
    if (response.status !== 401) throw await refusal(response);
  }
  throw new Error("That token was not accepted.");
}

/** Calls `use` with the spellings of a link's token, now or later, once it has left the address bar. */
export function onTokenLink(use) {
  const take = (event) => {
    const [, linked] = location.hash.match(/^#token=(.*)/) ?? [];
    if (linked === undefined) return;
    history.replaceState(null, "", event?.oldURL ?? location.pathname + location.search);
    // A % is part of the token if the link was pasted together, and an escape if a program made it.
    const unescaped = [ESCAPED_BY_BROWSERS, ESCAPED].map((escape) => linked.replace(escape, decodeURIComponent));
    use([...new Set([linked, ...unescaped])]);
  };
  addEventListener("hashchange", take);
  take();
}
