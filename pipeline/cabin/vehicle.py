"""One vehicle: thumbnails, detections and signals go in; occupancy, door cycles and incidents come out."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from detectors.types import Image, Person
from pipeline.cabin.braking import Braking
from pipeline.cabin.camera.visibility import OFFLINE_AFTER_S, Visibility
from pipeline.cabin.departure import DepartureSignal
from pipeline.cabin.detection.requests import THUMBNAIL_INTERVAL_S, DetectionRequest, DetectionResult, Tile
from pipeline.cabin.doors.balance import DoorBalance
from pipeline.cabin.doors.cycles import Doors, DoorView
from pipeline.cabin.doors.passage import Crossing
from pipeline.cabin.doors.trial import Trial, TrialState
from pipeline.cabin.incidents.lifecycle import Incidents
from pipeline.cabin.incidents.rule import Cabin
from pipeline.cabin.memory import CameraMemory
from pipeline.cabin.monitor import CameraMonitor
from pipeline.cabin.occupancy.announcer import Announcer
from pipeline.cabin.occupancy.bays import combine
from pipeline.cabin.occupancy.counts import Census, count, take_census
from pipeline.cabin.occupancy.fusion import Place
from pipeline.cabin.passengers.parameters import FITTED, Parameters
from pipeline.cabin.road.monitor import ROAD_THUMBNAIL_INTERVAL_S, RoadMonitor
from pipeline.cabin.signals import Reading, SignalState
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.events.base import Location
from pipeline.events.cabin import Counts, Departure, Door, Incident, Occupancy, Signals
from pipeline.events.surroundings import Surroundings

Report = Occupancy | Departure | Door | Incident | Surroundings

FIRST_COUNT_WITHIN_S = 0.8
"""After the first frame, the other cameras get this long to join the first count."""


class Vehicle:
    """The caller makes one call at a time, and calls `tick` about ten times a second.

    `utc` turns the caller's seconds into a date. `totals`, `open_incidents` and `memories` are what an
    earlier run left.
    """

    def __init__(
        self,
        config: Config,
        now_s: float,
        utc: Callable[[float], datetime],
        *,
        totals: Mapping[str, tuple[int, int]] | None = None,
        open_incidents: Sequence[Incident] = (),
        memories: Mapping[str, CameraMemory] | None = None,
        parameters: Parameters = FITTED,
    ) -> None:
        self.is_overloaded = False
        """Set by the caller while its detector can't keep up."""
        self._config, self._parameters = config, parameters
        self._now_s = now_s
        self._monitors = {
            camera.name: CameraMonitor(camera, (memories or {}).get(camera.name, CameraMemory()), parameters)
            for camera in config.cameras
        }
        self._roads = {
            camera.name: RoadMonitor(camera.name) for camera in config.cameras if camera.role == "road"
        }
        self._signals = SignalState()
        self._braking = Braking()
        self._doors = Doors(totals or {}, utc)
        self._trial: Trial | None = None
        self._balance = DoorBalance(now_s)
        self._incidents = Incidents(now_s, open_incidents)
        self._announcer = Announcer()
        self._departure = DepartureSignal()
        self._first_count_s = now_s + OFFLINE_AFTER_S
        self._census: Census | None = None
        self._census_of: dict[str, tuple[float, Visibility]] = {}
        self._cabin = self._snapshot()

    # What is known now.

    @property
    def counts(self) -> Counts:
        return Counts.model_validate(dict(self._cabin.occupancy))

    @property
    def departure(self) -> Departure | None:
        return self._departure.latest

    @property
    def monitors(self) -> Mapping[str, CameraMonitor]:
        return self._monitors

    @property
    def signals(self) -> Signals:
        return self._signals.reported(self._now_s)

    @property
    def location(self) -> Location | None:
        return self._signals.location(self._now_s)

    def people(self, camera: str) -> tuple[Person, ...]:
        return self._monitors[camera].people

    def visibility(self, camera: str) -> Visibility:
        return self._monitors[camera].visibility

    def places(self) -> list[Place]:
        return [place for passenger in self._cabin.passengers if (place := passenger.place)]

    def memories(self) -> dict[str, CameraMemory]:
        return {name: monitor.memory() for name, monitor in self._monitors.items() if name not in self._roads}

    def warnings(self) -> list[str]:
        """Sentences for `health`."""
        return [
            f"Door {door.name} is {'not counted' if monitor.visibility.is_blind else 'counted doubtfully'}, "
            f"because the view of camera {name} is {monitor.visibility.reason.replace('_', ' ')}."
            for name, monitor in self._monitors.items()
            for door in monitor.camera.doors
            if monitor.visibility.reason
        ] + self._signals.warnings()

    def thumbnail_interval_s(self, camera: str) -> float:
        return ROAD_THUMBNAIL_INTERVAL_S if camera in self._roads else THUMBNAIL_INTERVAL_S

    def next_request(self, camera: str) -> DetectionRequest | None:
        """What the detector should do next for this camera, if anything is due."""
        monitor = self._monitors[camera]
        if road := self._roads.get(camera):
            is_due = monitor.frame_s >= max(road.due_s, monitor.schedule.analysed_s + 1e-6)
            return DetectionRequest(monitor.frame_s, road.due_s, (Tile("road"),)) if is_due else None
        return monitor.next_request()

    def kept_frames(self, camera: str) -> set[float]:
        """The times of the frames that a request may yet name. The caller keeps those."""
        return self._monitors[camera].schedule.kept

    # What happens.

    def add_thumbnail(self, camera: str, time_s: float, thumbnail: Image) -> None:
        """Take in a small grey copy of a frame. A camera that sends none for a few seconds is offline."""
        self._first_count_s = min(self._first_count_s, time_s + FIRST_COUNT_WITHIN_S)
        shut, is_driving = self._are_doors_shut(camera), self._signals.is_moving(self._now_s)
        self._monitors[camera].add_thumbnail(time_s, thumbnail, shut, is_driving, self._braking.time_s)

    def note_lost_frames(self, camera: str) -> list[Report]:
        """The frames before the latest thumbnail were dropped under load, so a fall may have gone unseen."""
        monitor = self._monitors[camera]
        if monitor.camera.role == "cabin":
            monitor.schedule.overflowed_s = monitor.frame_s
        return self._step(monitor.frame_s)

    def add_detections(self, camera: str, result: DetectionResult) -> list[Report]:
        monitor = self._monitors[camera]
        reports = self._step(result.time_s, monitor.add_detections(result))
        if road := self._roads.get(camera):
            [found] = result.found.values()
            reports += road.update(result.time_s, found if monitor.visibility.has_picture else None)
        return reports

    def signal(self, reading: Reading) -> list[Report]:
        self._signals.update(reading)
        return self._step(reading.time_s)

    def tick(self, now_s: float) -> list[Report]:
        return self._step(now_s)

    def finish(self, now_s: float) -> list[Report]:
        """Report what is still open, because nothing more will be seen."""
        reports = self._step(
            now_s, [last for monitor in self._monitors.values() for last in monitor.finish()]
        )
        return [
            *reports,
            *self._announcer.update(self._now_s, self._cabin.occupancy, at_once=True),
            *self._doors.finish(),
            *self._incidents.finish(self._cabin),
            *(latest for road in self._roads.values() for latest in road.latest(self._now_s)),
        ]

    # What the installer does.

    def rezone(self, cameras: Sequence[Camera]) -> None:
        """Take new zones. A camera whose zones are the same is left alone."""
        for camera in cameras:
            monitor = self._monitors.get(camera.name)
            if monitor and monitor.camera != camera:
                monitor.rezone(camera)
                self._census_of = {}
                self._balance.forget()
        zoned = tuple(monitor.camera for monitor in self._monitors.values())
        self._config = self._config.model_copy(update={"cameras": zoned})

    def accept_view(self, camera: str) -> None:
        self._monitors[camera].accept_view()

    def start_trial(self) -> None:
        self._trial = Trial(self._now_s)

    def end_trial(self) -> None:
        self._trial = None

    def trial(self) -> TrialState | None:
        return self._trial.state(self._now_s, self._door_views()) if self._trial else None

    def _step(self, time_s: float, crossings: Sequence[Crossing] = ()) -> list[Report]:
        now_s = self._now_s = max(self._now_s, time_s)
        harsh_mps2 = self._config.incidents.harsh_braking_mps2
        self._braking = self._braking.updated(now_s, self._signals.braking_mps2(now_s), harsh_mps2)
        cabin = self._cabin = self._snapshot()
        incidents = self._incidents.update(cabin)
        started = [incident.incident_id for incident in incidents if incident.phase == "start"]
        nearby = [
            each for start in started for road in self._roads.values() for each in road.latest(now_s, start)
        ]
        if cabin.occupancy.cameras and all(
            counts.total is not None for counts in cabin.occupancy.cameras.values()
        ):
            self._first_count_s = -math.inf
        announced = self._announcer.update(now_s, cabin.occupancy) if now_s >= self._first_count_s else []
        estimate = self._census.estimate if self._census else None
        departures = (
            self._departure.update(cabin, estimate, self._incidents.open_critical)
            if cabin.occupancy.cameras and now_s >= self._first_count_s
            else []
        )
        return [*incidents, *departures, *announced, *self._count_doors(crossings), *nearby]

    def _snapshot(self) -> Cabin:
        now_s = self._now_s
        pictures = [monitor.picture for monitor in self._monitors.values()]
        live = [picture for picture in pictures if picture.condition(now_s) is not Visibility.OFFLINE]
        is_all_dark = len(live) > 1 and all(picture.is_dark for picture in live)
        for monitor in self._monitors.values():
            monitor.assess(now_s, is_all_dark, is_moving=bool(self._signals.is_moving(now_s)))

        cabins = {name: monitor for name, monitor in self._monitors.items() if monitor.camera.role == "cabin"}
        state = {name: (monitor.schedule.analysed_s, monitor.visibility) for name, monitor in cabins.items()}
        changed = {name for name in state if state[name] != self._census_of.get(name)}
        if self._census is None or changed:
            self._census, self._census_of = (
                take_census(cabins, self._parameters, self._census, changed),
                state,
            )
        passengers = self._census.passengers
        doubts = [f"{doubt}:{name}" for name, monitor in cabins.items() for doubt in monitor.doubts]
        late_s = max((monitor.schedule.late_s for monitor in cabins.values() if monitor.is_late), default=0)
        doubts += ["overloaded"] if self.is_overloaded or late_s else []
        doubts += ["incident_open"] if not passengers and self._incidents.is_anyone_down else []
        doubts += ["doors_disagree"] if self._balance.disagrees else []
        is_partly_blind = any(counts.total is None for counts in self._census.cameras.values())
        occupancy = count(
            self._config,
            self._census,
            doubts,
            math.inf if is_partly_blind else late_s,
            bays=combine(monitor.bays for monitor in cabins.values()),
            doors={door: view.quality for door, view in self._door_views().items()},
            signals=self.signals,
        )
        return Cabin(now_s, self._config, self._monitors, passengers, occupancy, self._signals, self._braking)

    def _are_doors_shut(self, camera: str) -> bool:
        doors = self._monitors[camera].camera.doors
        return all(self._signals.door_open(door.name, self._now_s) is False for door in doors)

    def _door_views(self) -> dict[str, DoorView]:
        return {
            door.name: DoorView(
                is_seen=monitor.visibility.has_picture and not monitor.visibility.is_blind,
                doubts=[f"{doubt}:{name}" for doubt in monitor.door_doubts(door.name)],
            )
            for name, monitor in self._monitors.items()
            for door in monitor.camera.doors
        }

    def _count_doors(self, crossings: Sequence[Crossing]) -> list[Door]:
        now_s, views = self._now_s, self._door_views()
        if self._trial and self._trial.take(now_s, crossings, bool(self._signals.is_moving(now_s))):
            crossings, views = (), {}
        cycles = self._doors.update(now_s, crossings, self._signals, views)
        if not views or not all(view.is_seen for view in views.values()):
            self._balance.forget()
        else:
            occupancy = self._cabin.occupancy
            busy = bool(crossings) or self._signals.live(now_s).doors_open is True
            is_trusted = occupancy.reasons in ([], ["doors_disagree"])
            self._balance.update(now_s, cycles, busy, occupancy.total if is_trusted else None)
        return cycles
