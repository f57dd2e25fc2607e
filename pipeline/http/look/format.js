// Numbers, times and names as a person would write them.

/** The time zone of every time on the page. By default it is the browser's. */
export const display = { timeZone: undefined };

/** A zone that is newer than the browser falls back to the browser's own. */
export function setTimeZone(timeZone) {
  display.timeZone = timeZone;
  try {
    dayOf(0);
  } catch {
    display.timeZone = undefined;
  }
}

/** Unknown is a dash, never a zero. */
export const count = (value) => value?.toLocaleString() ?? "–";

/** Of one field of some rows. It is null, not zero, if no row has a value. */
export const sum = (rows, field) =>
  rows.some((row) => row[field] != null) ? rows.reduce((total, row) => total + (row[field] ?? 0), 0) : null;

export const plural = (amount, one, many = `${one}s`) => `${count(amount)} ${amount === 1 ? one : many}`;

/** "person_down" and "FEW_SEATS_AVAILABLE" become "Person down" and "Few seats available". */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ");

/** Leaves out the parts that are missing or false. */
export const joined = (...parts) => parts.filter(Boolean).join(" · ");

const formats = new Map(); // Making a format costs a hundred times as much as using one.

function formatted(time, options, locale = []) {
  const key = JSON.stringify([options, display]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat(locale, { ...options, ...display }));
  return formats.get(key).format(new Date(time));
}

/** YYYY-MM-DD, which is how Swedish writes a date. */
export const dayOf = (time) => formatted(time, { dateStyle: "short" }, "sv");

export const minute = (time) => formatted(time, { timeStyle: "short", hourCycle: "h23" });

/** A time from another day carries its date. */
export const clock = (time) =>
  formatted(time, { dateStyle: dayOf(time) === dayOf(Date.now()) ? undefined : "medium", timeStyle: "medium", hourCycle: "h23" });

/** For a day from the address, where anything may have been typed. */
export const dayOr = (day, otherwise) => (/^\d{4}-\d\d-\d\d$/.test(day) && Date.parse(day) >= 0 ? day : otherwise);

export const addDays = (day, days) => new Date(Date.parse(day) + days * 86_400_000).toISOString().split("T")[0];

/** The start of a day, with its offset from UTC, by which the depot names files. */
export function midnight(day) {
  const withOffsetAt = (time) => `${day}T00:00:00${formatted(time, { timeZoneName: "longOffset" }, "en").split("GMT")[1] || "Z"}`;
  // On a day when the clocks change, the offset at midnight UTC may not be the one at local midnight.
  return withOffsetAt(withOffsetAt(day));
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}
