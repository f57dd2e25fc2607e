// A trial of the doors, whose crossings are left out of the totals.

import { duration } from "/look/format.js";
import { request } from "/look/http.js";
import { Card, banner, empty, html, oneClick, toast } from "/look/ui.js";
import { doorNames, doorTable, ofDoor } from "./doors.js";

const NOTES = {
  on: "Walk in and out. These crossings go into no event and no total. The trial ends after 10 minutes, or when the vehicle moves.",
  off: "See that a saved door counts you, without adding to the vehicle's totals. The vehicle must stand still.",
};
const ENDINGS = { timeout: "its 10 minutes were up", moving: "the vehicle moved" };

/** A restart leaves no record of a trial, so the tab remembers one that it saw and did not end. */
const seen = { isOn: false, isUnfinished: false };

const switchTrial = (on) =>
  request("/page/trial", { method: "PUT", body: { on } }).then(
    () => (seen.isUnfinished &&= on),
    (error) => toast(error.message, "critical"),
  );

export function trialBanner(cabin) {
  if (!cabin) return null;
  seen.isUnfinished ||= Boolean(cabin.trial) && !seen.isOn;
  seen.isOn = Boolean(cabin.trial);
  if (cabin.trial) return banner("A door trial is on, so crossings are left out of the totals.", "info");
  const why = ENDINGS[cabin.trial_ended?.reason] ?? "the daemon restarted or someone else ended it";
  return (cabin.trial_ended || seen.isUnfinished) && html`
    <p class="banner warning row">
      <span class="grows"><strong>The door trial has ended, because ${why}.</strong> Crossings count as real boardings again.</span>
      <button onClick=${oneClick(() => switchTrial(false))}>Dismiss</button>
    </p>`;
}

export function trialCard(cameras, { cabin, health }) {
  const [doors, isOn, counts] = [doorNames(cameras), Boolean(cabin?.trial), cabin?.trial ?? cabin?.trial_ended?.counts];
  if (!cabin || !(doors.length || isOn)) return null;
  const watched = doorNames(cameras.filter(({ name }) => health?.cameras[name]?.state === "online"));
  const crossings = (door) => [door, ofDoor(counts, door) ?? (watched.includes(door) ? [0, 0] : null)];
  const button = html`
    <button class="push" onClick=${oneClick(() => switchTrial(!isOn))}>${isOn ? "End the trial" : "Start a trial"}</button>`;
  return html`
    <${Card} id="trial" class="card doors" title="Try the doors" controls=${button}>
      ${counts && doorTable("Door", doors.map(crossings))}
      ${isOn ? empty(`${NOTES.on} Time left: ${duration(cabin.trial_left_s)}.`) : trialBanner(cabin) || empty(NOTES.off)}
    <//>`;
}
