// Rides that were analysed from recordings: adding, listing and removing them.

import { clock, dayOf, minute, plural } from "/look/format.js";
import { Card, banner, html } from "/look/ui.js";
import { address, get, usePoll } from "../depot.js";
import { list, loaded, nameLink } from "../parts.js";
import { Uploader, removal } from "./parts.js";

const REFRESH = { everyMs: 30_000 };

export function Imports() {
  const rides = usePoll(() => get("/api/imports"), "imports", REFRESH);
  return html`
    <${Card} id="imports" title="Imported rides">
      <p class="muted spaced">
        Choose what <code>cabinsight analyze --ride</code> printed. It is marked as imported, and raises no alert.
      </p>
      <${Uploader} path="/api/imports" action="Import" show=${imported} />
      ${loaded(rides, (found) => list(found, ride, "None has been imported."))}
    <//>`;
}

const ride = ({ import_id: id, first, last, ...named }) => html`
  <li class="row" key=${id}>
    <div>
      ${nameLink(named, dayOf(first))}
      <p class="small"><a href=${address("#ridership", { day: dayOf(first) })}>${dayOf(first)}</a>, ${minute(first)} to ${minute(last)}</p>
    </div>
    ${removal(`/api/imports/${id}`, `the ride of ${named.vehicle} from ${clock(first)}`)}
  </li>`;

const imported = ({ events, warnings }) => [
  banner(`${plural(events, "event")} are stored. The ride's trips appear within a minute.`, "good"),
  warnings.map((warning) => banner(warning)),
];
