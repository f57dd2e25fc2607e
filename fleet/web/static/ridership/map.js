// Routes and vehicles, drawn by Leaflet from the timetable's own shapes. There are no tiles, so nothing is loaded from elsewhere.

import { joined, plural } from "/look/format.js";
import { Card, Select, html, render, useLayoutEffect, useRef } from "/look/ui.js";
import { address, get, setParameters, usePoll } from "../depot.js";
import { legend, loaded, pathOf } from "../parts.js";
import { problems, routeLabels } from "./parts.js";

const REFRESH_MS = 4_000;
const MOST_LABELS = 80; // With more vehicles in view, each is a small dot.
const KEYS = { good: "Seats free", warning: "Standing", critical: "Nearly full", unknown: "Not known" };

export function RouteMap({ timetable, parameters: { route = "" } }) {
  const digest = timetable?.in_force?.digest;
  const shapes = usePoll(async () => digest && get(`/page/map/routes/${digest}`), [digest], { everyMs: Infinity });
  const positions = usePoll(() => get("/page/map/vehicles"), "vehicles", { everyMs: REFRESH_MS });
  const features = shapes.data?.features ?? [];
  // After an error there are none, since old positions must not pass for present ones.
  const vehicles = ((!positions.error && positions.data) || []).filter(({ trip }) => !route || trip?.route_id === route);

  const [frame, drawing] = [useRef(), useRef()];
  useLayoutEffect(() => {
    drawing.current = new Drawing(frame.current);
    return () => drawing.current.map.off("moveend").remove(); // After a resize, that event comes late.
  }, []);
  useLayoutEffect(() => drawing.current.showVehicles(vehicles), [positions.data, positions.error, route]);
  const shown = features.filter(({ properties }) => !route || properties.id === route);
  useLayoutEffect(() => drawing.current.showRoutes(shown), [shapes.data, route]);

  const labels = routeLabels(features.map(({ properties: { id, name } }) => [id, name]));
  const controls = html`
    <${Select} class="push" aria-label="Route" labels=${labels} value=${route} choose=${(route) => setParameters({ route })} />
    <button onClick=${() => drawing.current.fit()}>Fit</button>`;
  const unmatched = vehicles.filter(({ trip }) => !trip).length;
  return html`
    <div class="stack">${problems(timetable)}${[shapes, positions].map((answer) => answer.error && loaded(answer))}</div>
    <${Card} title="Map" controls=${controls}>
      <div class="map" ref=${frame} role="group" aria-label="Routes and vehicles" />
      <div class="row legend">
        ${legend(KEYS)}<output class="push">${plural(vehicles.length, "vehicle")} with a position, ${unmatched} on no matched trip</output>
      </div>
      <p class="muted small">Choose a vehicle to open its trip or, if it is on none, its own page.</p>
    <//>`;
}

class Drawing {
  #routes = L.geoJSON(null, {
    style: ({ properties: { colour } }) => ({ className: "route", color: colour ? `#${colour}` : "currentColor", weight: 4, opacity: 0.7 }),
    // Leaflet would take a string for markup.
    onEachFeature: ({ properties }, line) => line.bindTooltip(new Text(`${properties.name} ${properties.long_name}`), { sticky: true }),
  });
  #markers = new Map();
  #isFitted = false;

  constructor(frame) {
    this.map = L.map(frame, { attributionControl: false, zoomAnimation: false, zoomSnap: 0.25, maxZoom: 18 }).setView([0, 0], 2);
    this.map.addLayer(this.#routes).addControl(L.control.scale({ imperial: false })).on("moveend", () => this.#sizeDots());
  }

  fit() {
    const bounds = this.#routes.getLayers().length ? this.#routes.getBounds() : L.featureGroup([...this.#markers.values()]).getBounds();
    this.#isFitted = bounds.isValid();
    if (this.#isFitted) this.map.fitBounds(bounds, { padding: [24, 24], maxZoom: 16, animate: false });
  }

  showRoutes(features) {
    this.#routes.clearLayers().addData(features);
    this.fit();
  }

  showVehicles(vehicles) {
    const earlier = this.#markers;
    this.#markers = new Map();
    for (const vehicle of vehicles) {
      const [path, position] = [pathOf(vehicle), [vehicle.lat, vehicle.lon]];
      const marker = earlier.get(path) ?? L.marker(position, { icon: L.divIcon({ className: "", iconSize: 0 }), keyboard: false });
      this.#markers.set(path, marker.setLatLng(position).addTo(this.map));
      render(dot(vehicle), marker.getElement());
    }
    for (const [path, marker] of earlier) if (!this.#markers.has(path)) marker.remove();
    if (!this.#isFitted) this.fit();
    this.#sizeDots();
  }

  #sizeDots() {
    const inView = [...this.#markers.values()].filter((marker) => this.map.getBounds().contains(marker.getLatLng()));
    this.map.getContainer().classList.toggle("crowded", inView.length > MOST_LABELS || this.map.getSize().x < 500);
  }
}

function dot(vehicle) {
  const { load, about, seats, places, trip } = vehicle;
  const tone = load == null || seats == null ? "unknown" : load < seats ? "good" : places && load >= 0.85 * places ? "critical" : "warning";
  const where = trip ? `${trip.route} to ${trip.headsign}` : "unmatched";
  const text = joined(vehicle.vehicle, where, load == null ? "load not known" : `${about ? "about " : ""}${load} on board`);
  const run = trip && { fleet: vehicle.fleet, vehicle: vehicle.vehicle, day: trip.service_date, trip: trip.trip_id };
  const href = run ? address("#trip", run) : `#${pathOf(vehicle)}`;
  return html`<a class="vehicle ${tone}" href=${href} title=${text} aria-label=${text}>${trip?.route.slice(0, 3) ?? "?"}</a>`;
}
