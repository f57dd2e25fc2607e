// The `reasons` of counts, doors and departure, in words.

import { words } from "/look/format.js";

const SENTENCES = {
  standing: "Someone is standing",
  may_be_standing: "Someone may be standing",
  rising: "Someone is getting up",
  walking: "Someone is walking",
  doorway: "Someone is in a doorway",
  on_floor: "Someone is on the floor",
  incident_open: "An incident is open",
  checking_fall: "A possible fall is being checked",
  seat_movement: "Someone moves in their seat",
  aisle_movement: "Something moves in the aisle",
  aisle_changed: "Something is in the aisle",
  no_seat_map: "No seats are drawn",
  no_cabin_camera: "No cabin camera is configured",
  old_frame: "The picture is late",
  starting: "The daemon is starting",
  expired: "There is no fresh report",
  offline: "No picture",
  frozen: "The picture is frozen",
  blocked: "The lens is covered",
  blank: "The picture is blank",
  dark: "It is too dark",
  glare: "There is glare",
  changing: "The light is changing",
  still: "The picture may be frozen",
  obstructed: "The view is obstructed",
  crowded: "It is crowded",
  hidden: "People may be hidden",
  faint: "Some figures are doubtful",
  postures: "Some postures are doubtful",
  shadow: "Passengers are in deep shadow",
  low_resolution: "The picture is too coarse",
  unaccounted: "Someone was not seen to leave",
  moved: "The camera has moved",
  not_analysed: "The detector does not answer",
  overloaded: "The detector is late",
  lost_on_sill: "Someone vanished at the threshold",
  dense_flow: "People could not be told apart",
  uncalibrated: "Too few have crossed alone yet",
  unexplained_movement: "Something crossed that may not be a person",
  doors_disagree: "The door counts disagree",
};

/** A reason is a word, and then the camera that it is about, if any: "dark:cabin". An unknown word is shown as it is. */
export function explain(reason) {
  const [word, camera] = reason.split(/:(.*)/);
  return `${SENTENCES[word] ?? words(word)}${camera ? ` (${camera})` : ""}`;
}
