// Whether the vehicle may move off, and why not.

import { html, useLayoutEffect, useState } from "/look/ui.js";
import { explain } from "./reasons.js";

const STATES = { ready: ["Ready to move off", "good"], wait: ["Wait", "critical"], unknown: ["Unknown", "warning"] };
const EXPIRED = { state: "unknown", reasons: ["expired"] };

/** It expires by its own timer, counted from when it was asked for, so that no slow or lost answer leaves `ready` standing. */
export function Departure({ overview: { departure, departure_left_s: leftS, askedMs } }) {
  const [, setExpiredMs] = useState(0);
  const leftMs = departure ? askedMs + 1000 * leftS - performance.now() : 0;
  useLayoutEffect(() => {
    const timer = leftMs > 0 && setTimeout(setExpiredMs, leftMs + 1, performance.now());
    return () => clearTimeout(timer);
  });
  const { state, reasons, standees } = leftMs > 0 ? departure : EXPIRED;
  const [text, tone] = STATES[state];
  const why = [...reasons.map(explain), ...(standees && state === "ready" ? ["People are standing: drive gently"] : [])];
  return html`
    <section id="departure" class="card departure ${tone}" aria-label="Departure">
      <span>Departure</span><strong>${text}</strong><p>${why.join(" · ") || "Everyone sits, and the aisle is clear"}</p>
    </section>`;
}
