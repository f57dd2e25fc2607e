// How each part of the daemon is doing.

import { duration, words } from "/look/format.js";
import { Card, empty, html } from "/look/ui.js";
import { detail, stateBadge } from "./parts.js";

export function healthCard({ health }) {
  if (!health) return html`<${Card} title="Health">${empty("No report.")}<//>`;
  const { cameras, detector, captioner, broker, outbox } = health;
  const uptime = html`<span class="push muted small">v${health.versions.software} · up ${duration(health.uptime_s)}</span>`;
  const detectorState = detector.error ? "failed" : detector.overloaded ? "overloaded" : "running";
  const backlog = [outbox.depth > 0 && `${outbox.depth} waiting`, outbox.dropped > 0 && `${outbox.dropped} dropped`];
  return html`
    <${Card} title="Health" controls=${uptime}>
      <ul id="health" class="list">
        ${Object.entries(cameras).map(cameraRow)}
        ${row("Detector", detectorState, [detector.device, latency(detector.latency_s)], detector.error)}
        ${row("Captioner", captioner.state, [captioner.device, latency(captioner.latency_s)], captioner.error)}
        ${row("Broker", broker.connected ? "connected" : "disconnected", backlog, broker.error)}
        ${outbox.error && row("Outbox", "failed", [], outbox.error)}
      </ul>
    <//>`;
}

const row = (name, state, facts, error) => html`
  <li>
    <div class="row"><span>${name}</span>${detail(...facts)}<span class="push">${stateBadge(state)}</span></div>
    ${error && detail(error)}
  </li>`;

function cameraRow([name, { state, visibility, fps, analysed_fps: analysedFps, error }]) {
  const view = state === "online" && visibility && visibility !== "clear" && words(visibility);
  return row(name, state, [view, `${fps.toFixed(0)} fps`, `${analysedFps.toFixed(1)} analysed`], error);
}

const latency = (seconds) => seconds && (seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`);
