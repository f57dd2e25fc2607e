// The frame of the dashboard: the open cases, which are on every page, and the view that the address names.

import { SignOut } from "/look/session.js";
import { setTimeZone } from "/look/format.js";
import { banner, html, render, useErrorBoundary, useListener, useState } from "/look/ui.js";
import { Board, FIRST_SHOWN } from "./board.js";
import { Case } from "./case.js";
import { get, session, usePoll } from "./depot.js";
import { History } from "./history.js";
import { Password, People } from "./people.js";
import { Counters } from "./ridership/counters.js";
import { RouteMap } from "./ridership/map.js";
import { Ridership } from "./ridership/routes.js";
import { Trip } from "./ridership/trip.js";
import { Overview } from "./roster.js";
import { Sound } from "./sound.js";
import { Alarm, Banners, Marks, troubleOf } from "./status.js";
import { Vehicle } from "./vehicle.js";
import { Versions } from "./versions.js";

const VIEWS = {
  overview: Overview, map: RouteMap, ridership: Ridership, trip: Trip, counters: Counters, history: History,
  versions: Versions, people: People, password: Password, vehicle: Vehicle, case: Case,
};
const TABS = { overview: "Now", map: "Map", ridership: "Ridership", counters: "Counters", history: "History", versions: "Versions" };
const TIMETABLE_REFRESH_MS = 15_000;
const RETRY_MS = 5000;

/** #FLEET/VEHICLE?day=DAY, #case=ID, or a view's name with its parameters, such as #history?kind=fall. */
function route(hash) {
  const [path, query] = hash.slice(1).split(/\?(.*)/);
  const parameters = Object.fromEntries(new URLSearchParams(query));
  const [fleet, vehicle] = path.split("/").map(decoded);
  if (vehicle) return { path, name: "vehicle", parameters: { ...parameters, fleet, vehicle } };
  if (path.startsWith("case=")) return { path, name: "case", parameters: { id: path.slice("case=".length) } };
  return { path, name: Object.hasOwn(VIEWS, path) ? path : "overview", parameters };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // Typed by hand, with a bare percent sign.
  }
}

/** Vehicles' events are shown as they were sent. One that can't be shown must not take the alarm down with it. */
function Contained({ children }) {
  const [error, retry] = useErrorBoundary((error) => {
    reportError(error);
    setTimeout(retry, RETRY_MS);
  });
  return error ? banner("This part of the page could not be shown. Trying again…", "critical") : children;
}

function Dashboard() {
  const [hash, setHash] = useState(location.hash);
  const [limit, setLimit] = useState(FIRST_SHOWN);
  useListener("popstate", () => setHash(location.hash));
  useListener("hashchange", () => {
    setHash(location.hash);
    scrollTo(0, 0);
  });
  const loadBoard = () => Promise.all([get("/page/summary"), get("/api/cases", { open: true, limit })]);
  const board = usePoll(loadBoard, "board", { limit, whileHidden: true });
  const timetable = usePoll(() => get("/api/timetable"), "timetable", { everyMs: TIMETABLE_REFRESH_MS });
  const [summary = {}, cases] = board.data ?? [];
  session.user = summary.user;
  setTimeZone(timetable.data?.in_force?.zone);

  const [{ path, name, parameters }, trouble] = [route(hash), troubleOf(board, summary)];
  const tabs = session.may("administrator") ? { ...TABS, people: "People" } : TABS;
  const user = summary.user?.name.startsWith("(") === false && `${summary.user.name}, ${summary.user.role}`;
  return html`
    <header class="topbar">
      <h1><a class="brand" href="#">cabinsight</a></h1>
      <nav class="segments" aria-label="Pages">
        ${Object.entries(tabs).map(([view, label]) => html`
          <a class="button" href="#${view === "overview" ? "" : view}" aria-current=${view === name && "page"}>${label}</a>`)}
      </nav>
      ${(board.data || trouble) && html`<${Marks} summary=${summary} trouble=${trouble} />`}
      <span class="push"><a class="muted small" href="#password" title="Change your password">${user}</a></span>
      <${Sound} summary=${summary} trouble=${trouble} />
      <${SignOut} />
    </header>
    <${Alarm} summary=${summary} trouble=${trouble} />
    <main class="stack">
      <${Banners} summary=${summary} trouble=${trouble} />
      <div class="board ${board.error ? "lost" : ""}" data-view=${name}>
        <${Contained}><${Board} summary=${summary} cases=${cases} limit=${limit} setLimit=${setLimit} /><//>
        <div id="${name}-view" class="stack">
          ${(timetable.data || timetable.error) && html`
            <${Contained} key=${path}><${VIEWS[name]} parameters=${parameters} summary=${summary} timetable=${timetable.data} /><//>`}
        </div>
      </div>
    </main>`;
}

render(html`<${Dashboard} />`, document.querySelector("#app"));
