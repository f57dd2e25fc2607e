// The depot's API, and keeping what is shown of it up to date.

import { noConnection, request } from "/look/http.js";
import { toast, useLayoutEffect, useState } from "/look/ui.js";

const TIMEOUT_MS = 10_000; // A request that hangs must end in the "no connection" banner, not in a frozen page.
const TICK_MS = 1000;
const ROLES = ["viewer", "dispatcher", "administrator"];

/** Who is signed in, once the depot has said. It only hides controls: the depot checks every request. */
export const session = { user: null, may: (role) => ROLES.indexOf(session.user?.role) >= ROLES.indexOf(role) };

/** Empty parameters are left out. */
export const address = (path, parameters = {}) =>
  `${path}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value))}`;

/** Changes parameters in the page's address, so that a view's filters survive a reload and can be shared. */
export function setParameters(changes) {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  history.replaceState(null, "", address(`#${path}`, { ...Object.fromEntries(new URLSearchParams(query)), ...changes }));
  dispatchEvent(new Event("popstate"));
}

/** One page of a list, and the cursor of the next if there is one. */
export async function getPage(path, parameters) {
  const response = await request(address(path, parameters), { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const next = response.headers.get("Link")?.match(/<(.*)>/)[1];
  return { body: await response.json().catch(noConnection), cursor: next && new URL(next).searchParams.get("cursor") };
}

export const get = async (path, parameters) => (await getPage(path, parameters)).body;

/** The first `most` items of a list, and whether there are more. */
export async function getSome(path, parameters, most) {
  const items = [];
  let cursor;
  do {
    const page = await getPage(path, { ...parameters, limit: Math.min(1000, most - items.length), cursor });
    items.push(...page.body);
    cursor = page.cursor;
  } while (cursor && items.length < most);
  return { items, more: Boolean(cursor) };
}

export const getAll = async (path, parameters) => (await getSome(path, parameters, Infinity)).items;

/** Makes a change, and then reloads everything that is shown. A file may take as long as it needs. */
export function send(method, path, body) {
  const signal = body instanceof Blob ? null : AbortSignal.timeout(TIMEOUT_MS);
  return request(path, { method, body, signal }).finally(() => dispatchEvent(new Event("changed")));
}

export const complain = (error) => toast(`That was not done. ${error.message}`, "critical");

const ticker = new Worker("/static/ticker.js");

/**
 * Calls `load` now, every `everyMs`, and after each change. Gives the last `data`, the time `at` which it came, and the
 * `error` of the last try. Another `subject` drops the old data at once, and another `limit` keeps it while loading.
 */
export function usePoll(load, subject, { everyMs = TICK_MS, limit, whileHidden = false } = {}) {
  const key = JSON.stringify(subject);
  const [answer, setAnswer] = useState({});
  useLayoutEffect(() => {
    let [asked, answered, dueMs] = [0, 0, 0];
    const run = async () => {
      const mine = ++asked;
      dueMs = performance.now() + everyMs - TICK_MS / 2;
      const outcome = await load().then((data) => ({ data, at: new Date(), error: null }), (error) => ({ error }));
      if (mine < answered) return; // A slow answer never replaces a later one.
      answered = mine;
      setAnswer((last) => ({ ...(last.key === key && last), ...outcome, key }));
    };
    // A slow depot is not asked again until it has answered.
    const tick = () => asked === answered && performance.now() >= dueMs && (whileHidden || !document.hidden) && run();
    const listening = new AbortController();
    ticker.addEventListener("message", tick, { signal: listening.signal });
    addEventListener("changed", run, { signal: listening.signal });
    run();
    return () => {
      answered = Infinity;
      listening.abort();
    };
  }, [key, limit]);
  return answer.key === key ? answer : {};
}

const PAGE_SIZE = 50;

/** `usePoll` for a list that grows by a page each time that `showMore` is called. */
export function useList(path, parameters, everyMs) {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const answer = usePoll(() => getSome(path, parameters, limit), [path, parameters], { everyMs, limit });
  return { ...answer, showMore: () => setLimit(limit + PAGE_SIZE) };
}
