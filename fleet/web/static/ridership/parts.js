// Pieces that the ridership views share.

import { count } from "/look/format.js";
import { NO_CONNECTION } from "/look/http.js";
import { badge, banner, empty, html, oneClick, table, useState } from "/look/ui.js";
import { address, complain, send } from "../depot.js";

export const BALANCED =
  "Balanced counts share out a trip's miscount in proportion, so that everyone who boards also alights and no load is negative.";

export const tripAddress = ({ fleet, vehicle }, start) => address("#trip", { fleet, vehicle, start });

export const scrollingTable = (...parts) => html`<div class="scrolls" tabindex="0">${table(...parts)}</div>`;

export const figure = (value) => html`<td class="number ${value ? "" : "muted"}">${count(value)}</td>`;

export const problems = (timetable) => [
  timetable?.in_force === null && banner("There is no timetable, so no trip is matched. Start the depot with --gtfs FEED.", "info"),
  timetable?.problems.map((problem) => banner(problem)),
];

export const marks = ({ simulated, imported }) => [simulated && badge("Simulated", "info"), imported && badge("Imported", "info")];

/** A `Select`'s labels for pairs of a route's id and name. */
export function routeLabels(routes) {
  const sorted = routes.toSorted(([, one], [, other]) => one.localeCompare(other, [], { numeric: true }));
  return new Map([["", "All routes"], ...sorted.map(([id, name]) => [id, `Route ${name}`])]);
}

export function removal(path, name) {
  const remove = () => confirm(`Remove ${name}?`) && send("DELETE", path).catch(complain);
  return html`<button class="danger push" aria-label="Remove ${name}" onClick=${oneClick(remove)}>Remove</button>`;
}

const NOT_SENT = "The file could not be sent. If it has been saved again since, choose it again.";

/** A form that posts one file, one at a time. It shows a refusal, or `show(answer)`, in its place. */
export function Uploader({ path, accept, action, show, children }) {
  const [result, setResult] = useState(null);
  const onSubmit = async (event) => {
    event.preventDefault();
    event.submitter.disabled = true;
    setResult(empty("Working…"));
    const { file, ...parameters } = Object.fromEntries(new FormData(event.target));
    const answer = send("POST", address(path, { ...parameters, name: file.name }), file).then((response) => response.json());
    const refused = ({ message }) => banner(message === NO_CONNECTION ? NOT_SENT : message);
    setResult(await answer.then(show, refused));
    event.submitter.disabled = false;
  };
  return html`
    <form class="row" onSubmit=${onSubmit}>
      <input type="file" name="file" accept=${accept} required aria-label="File" />
      ${children}
      <button class="primary">${action}</button>
    </form>
    <div class="stack spaced" role="status">${result}</div>`;
}
