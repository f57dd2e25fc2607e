// The alarm's sound. Browsers stay mute until the page has been touched, and the button says so until then.

import { html, useLayoutEffect, useListener, useRef, useState } from "/look/ui.js";

const REPEAT_MS = 5000;
const MUTE_MS = 5 * 60_000; // Muting always ends by itself, so that the next shift does not inherit it.
const CUT_OFF_MS = 60_000; // A lost connection sounds the alarm too, once it has lasted longer than a restart.
const TONES_HZ = [880, 660, 880];
const TONE_S = 0.22;

const audio = new AudioContext();
for (const touch of ["click", "keyup"]) addEventListener(touch, () => audio.resume());

/** Rendered every second. It sounds at once, and again every few seconds for as long as anything is due. */
export function Sound({ summary: { waiting_alerts: waiting = 0, last_alarm_s: lastS }, trouble }) {
  const [isBlocked, setBlocked] = useState(audio.state !== "running");
  const [mutedUntilMs, setMutedUntilMs] = useState(0);
  const nowMs = performance.now();
  const known = useRef({ liveMs: nowMs, quietUntilMs: 0 }).current;
  const isSilent = isBlocked || nowMs < mutedUntilMs;
  useListener("statechange", () => setBlocked(audio.state !== "running"), audio);
  useLayoutEffect(() => {
    if (!trouble) known.liveMs = nowMs;
    const cutOff = nowMs - known.liveMs > CUT_OFF_MS;
    const [isDue, isNew] = [waiting > 0 || cutOff, waiting > known.waiting || lastS > known.lastS || cutOff > known.cutOff];
    Object.assign(known, { waiting, lastS, cutOff }, (isNew || !isDue) && { quietUntilMs: 0 });
    if (isNew) setMutedUntilMs(0); // A mute covers only what had already arrived.
    if (!isDue || isSilent || nowMs < known.quietUntilMs) return;
    known.quietUntilMs = nowMs + REPEAT_MS;
    TONES_HZ.forEach(playTone);
  });
  return html`
    <button id="sound" class=${isSilent && "silent"} onClick=${() => setMutedUntilMs(isSilent ? 0 : performance.now() + MUTE_MS)}>
      ${isBlocked ? "Sound is off. Turn it on" : isSilent ? "Muted. Turn sound on" : "Mute for 5 minutes"}
    </button>`;
}

function playTone(frequency, place) {
  const startS = audio.currentTime + place * TONE_S;
  const [tone, volume] = [new OscillatorNode(audio, { frequency, type: "triangle" }), new GainNode(audio)];
  volume.gain.setValueAtTime(0.4, startS).exponentialRampToValueAtTime(0.01, startS + TONE_S);
  tone.connect(volume).connect(audio.destination);
  tone.start(startS);
  tone.stop(startS + TONE_S);
}
