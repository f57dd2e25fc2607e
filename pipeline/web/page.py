"""The page on the vehicle: what the daemon hands it, and its routes.

The routes under /page serve the page's own scripts, and may change with them.
"""

import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Response
from fastapi.responses import FileResponse, JSONResponse, StreamingResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel
from pydantic_core import to_json

from detectors.types import Person
from pipeline.cabin.passengers.suggestions import SeatFinder
from pipeline.config.cameras import Seat
from pipeline.config.root import Config
from pipeline.config.saved_zones import SavedZones, Zones, as_yaml
from pipeline.config.web import TOKEN_SETTING, WebSettings
from pipeline.events import CaptionEvent, DepartureEvent, Event, HealthEvent, IncidentEvent, OccupancyEvent
from pipeline.events.cabin import Incident
from pipeline.http.metrics import render
from pipeline.http.site import Site
from pipeline.privacy.heads import HeadTracker
from pipeline.sources.frame import Frame
from pipeline.web.cabin import Cabin, described
from pipeline.web.editor import Editor, Rezone
from pipeline.web.history import History
from pipeline.web.metrics import metrics
from pipeline.web.questions import Ask, Questions
from pipeline.web.state import State
from pipeline.web.views import View

STATIC = Path(__file__).with_name("static")
STALLED_S = 30
"""`health` comes every few seconds. After this long without it, the daemon's loop is stuck."""


class Latest(BaseModel):
    """Each is null until the first event of its type."""

    occupancy: OccupancyEvent | None
    health: HealthEvent | None


class Page:
    """`config` is as the files give it, without saved zones. Any thread may call `show` and `publish`."""

    def __init__(
        self,
        config: Config,
        rezone: Rezone,
        ask: Ask,
        totals: Mapping[str, tuple[int, int]] | None = None,
        open_incidents: Sequence[Incident] = (),
        cabin: Cabin | None = None,
        saved: SavedZones | None = None,
    ) -> None:
        web = config.web or WebSettings()
        self._site = Site(
            web.listen,
            web.plain_token,
            token_setting=TOKEN_SETTING,
            title="cabinsight vehicle",
            sessions_file=config.state_dir / "sessions.json",
        )
        self._facts = {"vehicle": config.vehicle, "can_ask": config.captioner.ask}
        self._editor = Editor(saved or SavedZones(config), rezone)
        self._questions = Questions(ask, self._site.stopping)
        self._views: dict[str, View] = {}
        self._roles = {camera.name: camera.role for camera in config.cameras}
        self._finders = {name: SeatFinder() for name, role in self._roles.items() if role == "cabin"}
        self._heads = {name: HeadTracker() for name, role in self._roles.items() if role != "road"}
        self._cabin = cabin
        self._history = History(config)
        self._retention_s = config.clips.retention_h * 3600
        restored = {record.incident_id: record for record in self._history.restored(open_incidents)}
        # Stored zeros may come from stops that no camera saw.
        counted = {door: both for door, both in (totals or {}).items() if any(both)}
        self._state = State(door_totals=counted, incidents=restored)
        self._state_lock = threading.Lock()
        self._health_at_s = time.monotonic()
        self._departure: tuple[DepartureEvent | None, float] = None, 0
        """The latest, and when it expires by the monotonic clock."""
        self._add_routes()

    @property
    def url(self) -> str:
        return self._site.url

    def start(self) -> None:
        self._site.start()
        self._history.start()

    def stop(self) -> None:
        self._history.stop()
        self._site.stop()

    def show(self, camera: str, frame: Frame, people: Sequence[Person]) -> None:
        """Keeps a reference to the frame, which is encoded only when a viewer asks."""
        cover = self._heads[camera].update(frame, people) if camera in self._heads else None
        last = self._views.get(camera) or View(frame, (), None)
        self._views[camera] = last.followed_by(frame, people, cover)
        if finder := self._finders.get(camera):
            finder.update(people, frame.time_s, frame.aspect)

    def publish(self, event: Event) -> None:
        with self._state_lock:
            self._state.update(event)
            has_expired = self._state.expire(event.time, time.monotonic(), self._retention_s)
            if has_expired or (isinstance(event, IncidentEvent | CaptionEvent) and event.incident_id):
                self._history.keep(self._state.incidents.values())
        if isinstance(event, HealthEvent):
            self._health_at_s = time.monotonic()
        if isinstance(event, DepartureEvent):
            self._departure = event, time.monotonic() + event.valid_for_s
        if isinstance(event, CaptionEvent):
            self._questions.hear(event)

    def _add_routes(self) -> None:
        app = self._site.app
        app.get("/api/state", name="state")(self._latest)
        app.get("/healthz", name="healthz")(self._healthz)
        app.get("/metrics", name="metrics")(self._metrics)
        own = APIRouter(include_in_schema=False)
        own.get("/")(lambda: FileResponse(STATIC / "index.html"))
        own.get("/page/overview")(self._overview)
        own.get("/page/view")(self._view)
        own.post("/page/ask")(self._ask)
        own.get("/page/cameras")(self._editor.described)
        own.put("/page/zones")(self._editor.save)
        own.post("/page/confirmed-masks")(self._editor.confirm_masks)
        own.get("/page/zones.yaml")(self._export_zones)
        own.post("/page/suggestions")(self._suggest_seats)
        own.post("/page/accepted-view", status_code=204)(self._accept_view)
        own.put("/page/trial", status_code=204)(self._switch_trial)
        app.include_router(own)
        app.mount("/page", StaticFiles(directory=STATIC))

    @property
    def _silence_s(self) -> float:
        return time.monotonic() - self._health_at_s

    def _latest(self) -> Latest:
        """The latest `occupancy` and `health` events."""
        return Latest(occupancy=self._state.occupancy, health=self._state.health)

    def _healthz(self) -> Response:
        """200 while the daemon's loop runs, whatever its cameras and broker do; otherwise 503."""
        stalled = self._silence_s > STALLED_S
        return JSONResponse({"status": "stalled" if stalled else "ok"}, 503 if stalled else 200)

    def _metrics(self) -> Response:
        """Prometheus metrics."""
        with self._state_lock:
            text = render(metrics(self._state, self._silence_s))
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def _overview(self) -> Response:
        with self._state_lock:
            overview = {
                "occupancy": self._state.occupancy,
                "health": self._state.health,
                "doors": self._state.door_totals,
                "door_cycles": self._state.door_cycles,
                "surroundings": list(self._state.surroundings.values()),
                "incidents": list(reversed(self._state.incidents.values())),
                "captions": list(reversed(self._state.captions)),
            }
        stalled = self._silence_s > STALLED_S
        departure, expires_s = self._departure
        extras = {
            "departure": departure,
            "departure_left_s": expires_s - time.monotonic(),
            "revisions": [(one.name, one.role, Zones.of(one).revision) for one in self._editor.cameras],
            "stalled": stalled,
            # Not under the state's lock, which the logic takes while it holds its own.
            "cabin": described(self._cabin, self._roles) if self._cabin and not stalled else None,
        }
        return Response(to_json(overview | extras | self._facts), media_type="application/json")

    def _view(self, camera: str, picture: bool, seen: str = "") -> Response:
        """204 if the viewer has seen the latest, and null if there is none yet."""
        withheld = self._editor.withheld(camera)  # First, since the save that ends it may add a mask.
        masks = self._editor.camera(camera).masks
        view = self._views[camera].under(masks) if camera in self._views else None
        if view is None:
            return JSONResponse(None)
        if (stamp := f"{view.stamp}-{bool(withheld)}") == seen:
            return Response(status_code=204)
        shown = view.described(with_picture=picture and not withheld)
        return JSONResponse(shown | {"stamp": stamp, "withheld": withheld})

    def _ask(self, camera: Annotated[str, Body()], text: Annotated[str, Body()]) -> Response:
        lines = self._questions.stream(self._editor.camera(camera).name, text)
        return StreamingResponse(lines, media_type="application/jsonl")

    def _export_zones(self) -> Response:
        headers = {"Content-Disposition": 'attachment; filename="zones.yaml"'}
        return Response(as_yaml(self._editor.cameras), headers=headers, media_type="application/yaml")

    def _suggest_seats(self, camera: Annotated[str, Body()], seats: list[Seat]) -> list[Seat]:
        """Beside the `seats` that the editor holds, which may not be saved yet."""
        drafted = self._editor.camera(camera).model_copy(update={"seats": seats})
        return self._finders[camera].seats(drafted) if camera in self._finders else []

    def _accept_view(self, camera: Annotated[str, Body(embed=True)]) -> None:
        self._running_cabin().accept_view(self._editor.camera(camera).name)

    def _switch_trial(self, on: Annotated[bool, Body(embed=True)]) -> None:
        cabin = self._running_cabin()
        if on:
            cabin.start_trial()
        else:
            cabin.end_trial()

    def _running_cabin(self) -> Cabin:
        if self._cabin is None:
            raise HTTPException(409, "This needs cameras that run in real time.")
        return self._cabin
