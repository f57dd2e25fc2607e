// Talking to the depot's API.

import { request } from "/look/dom.js";

const TIMEOUT_MS = 10_000; // A request that hangs must end in the "no connection" banner, not in a frozen page.

/** Returns the body, and the cursor of the next page if there is one. Empty parameters are left out. */
export async function get(path, parameters = {}) {
  const response = await request(address(path, parameters), { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const next = response.headers.get("Link")?.match(/<(.*)>/)[1];
  return { body: await response.json(), cursor: next && new URL(next).searchParams.get("cursor") };
}

export async function getAll(path, parameters) {
  const items = [];
  let cursor;
  do {
    const page = await get(path, { ...parameters, limit: 1000, cursor });
    items.push(...page.body);
    cursor = page.cursor;
  } while (cursor);
  return items;
}

export const address = (path, parameters) =>
  `${path}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value))}`;

export const pathOf = ({ fleet, vehicle }) => `${encodeURIComponent(fleet)}/${encodeURIComponent(vehicle)}`;

export const acknowledge = (id) => request(`/api/incidents/${id}/acknowledge`, { method: "POST" });

/** Wraps `load` and `show` so that a slow answer to an earlier question never replaces a later one. */
export function latestOnly(load, show) {
  let asked = 0;
  return async () => {
    const mine = ++asked;
    const answer = await load();
    if (mine === asked) show(answer);
  };
}
