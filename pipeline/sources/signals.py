"""MQTT messages, live or from a file, to readings of vehicle signals."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from paho.mqtt.client import topic_matches_sub
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from pipeline.cabin.signals import Reading, Signal, SignalState, Value
from pipeline.cabin.travel import FASTEST_MPS
from pipeline.config.base import first_problem
from pipeline.config.document import decode
from pipeline.config.signals import (
    RUTER_ADT,
    DoorSource,
    EachDoorSource,
    PositionSource,
    ServiceSource,
    SignalSettings,
    SpeedSource,
)
from pipeline.errors import InputError, reading_from
from pipeline.events.base import Location
from pipeline.sources import signal_values as values
from pipeline.sources.gpx import is_gpx, read_gpx
from pipeline.sources.trip import TripSignal

log = logging.getLogger(__name__)

MAX_MESSAGES_PER_S = 200
"""For each signal: twice the rate of the fastest CAN frames. More make it unknown until the second is up."""
COMPLAIN_EVERY_S = 600.0
"""A broken sensor repeats itself, and the log should not."""
LONGEST_DOOR_NAME = 64
LATEST_TIME_S = 7 * 24 * 3600
"""No recording is longer."""

Source = DoorSource | ServiceSource | SpeedSource | PositionSource


@dataclass
class _Feed:
    signal: Signal
    source: Source
    topic: str
    logged: bool
    problem: str | None = None
    second: int = -1
    messages_this_second: int = 0
    complained_s: float = -math.inf

    def read(self, topic: str, payload: bytes, retained: bool, now_s: float) -> Reading | None:
        self.messages_this_second = self.messages_this_second + 1 if int(now_s) == self.second else 1
        self.second = int(now_s)
        if self.messages_this_second > MAX_MESSAGES_PER_S + 1:
            return None
        sender = topic if self.signal in ("speed", "position") else None
        reading = Reading(
            now_s, self.signal, None, self.source.stale_after_s, retained=retained, sender=sender
        )
        try:
            if self.messages_this_second > MAX_MESSAGES_PER_S:
                raise ValueError(f"it comes more than {MAX_MESSAGES_PER_S} times a second")
            message = values.decode(payload)
            if isinstance(self.source, EachDoorSource):
                reading = replace(reading, door=self._door_name(self.source, topic, message))
            if values.is_valid(self.source, message):
                reading = replace(reading, value=self._value(message))
                if isinstance(self.source, SpeedSource):  # A speed with a bad time is timed by its arrival.
                    reading = replace(reading, measured_s=values.measured_s(self.source, message))
            self.problem = None
        except ValueError as error:
            self.problem = str(error)
            if self.logged and now_s - self.complained_s >= COMPLAIN_EVERY_S:
                self.complained_s = now_s
                log.warning("%s", self.warning)
        return reading

    @property
    def warning(self) -> str | None:
        return self.problem and f"A message for {self.signal} on {self.topic} is malformed: {self.problem}."

    def _value(self, message: object) -> Value:
        match self.source:
            case SpeedSource() as source:
                return values.speed_mps(source, message)
            case PositionSource() as source:
                return values.location(source, message)
            case source:
                return values.flag(source, message)

    def _door_name(self, source: EachDoorSource, topic: str, message: object) -> str:
        if source.name_field:
            name = values.pick(message, source.name_field)
        else:
            levels = zip(topic.split("/"), self.topic.split("/"), strict=False)
            name = [level for level, pattern in levels if pattern == "+"][-1]
        if not isinstance(name, str | int) or not 0 < len(str(name)) <= LONGEST_DOOR_NAME:
            raise ValueError("the message names no door")
        return str(name)


class SignalParser:
    def __init__(self, settings: SignalSettings, logged: bool = True) -> None:
        preset = RUTER_ADT if settings.preset else SignalSettings()
        sources: dict[Signal, Source | None] = {
            "any_door": settings.any_door or preset.any_door,
            "each_door": settings.each_door or preset.each_door,
            "position": settings.position or preset.position,  # First, so that the speed is checked by it.
            "speed": settings.speed or preset.speed,
            "in_service": settings.in_service,
        }
        prefix = f"{settings.topic_prefix.rstrip('/')}/" if settings.topic_prefix else ""
        self._feeds = [
            _Feed(signal, source, prefix + source.topic, logged)
            for signal, source in sources.items()
            if source and settings.origins[signal] == "mqtt"
        ]
        self.trip = TripSignal(settings.trip, prefix + settings.trip.topic) if settings.trip else None
        self.topics = sorted({feed.topic for feed in (*self._feeds, self.trip) if feed})

    @property
    def problems(self) -> dict[Signal, str]:
        """What was wrong with each signal's last message."""
        return {feed.signal: feed.problem for feed in self._feeds if feed.problem}

    def warnings(self) -> list[str]:
        warnings = [feed.warning for feed in self._feeds if feed.warning]
        if self.trip and self.trip.problem:
            warnings.append(f"The trip on {self.trip.topic} is unknown: {self.trip.problem}.")
        return warnings

    def topic_of(self, signal: Signal) -> str:
        return next(feed.topic for feed in self._feeds if feed.signal == signal)

    def parse(self, topic: str, payload: bytes, retained: bool, now_s: float) -> list[Reading]:
        """A reading for each signal on this topic. A malformed message gives readings of unknown."""
        if self.trip and topic_matches_sub(self.trip.topic, topic):
            self.trip.read(payload, now_s)
        feeds = (feed for feed in self._feeds if topic_matches_sub(feed.topic, topic))
        return [reading for feed in feeds if (reading := feed.read(topic, payload, retained, now_s))]


class _Line(BaseModel):
    """A line of a signal file: values, which hold until they are given again, or a recorded message."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    time_s: float
    doors_open: bool | None = None
    door: str | None = None
    speed_mps: float | None = Field(default=None, ge=0, le=FASTEST_MPS)
    location: Location | None = None
    in_service: bool | None = None
    topic: str | None = None
    payload: Any = None
    retained: bool = False

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.time_s > LATEST_TIME_S:
            raise ValueError("time_s should be seconds from the recording's first frame, not a clock time")
        if (self.topic is None) == ("payload" in self.model_fields_set):
            raise ValueError("topic and payload go together")
        if self.door is not None and "doors_open" not in self.model_fields_set:
            raise ValueError("door goes with doors_open")
        return self

    def readings(self, parser: SignalParser) -> list[Reading]:
        signals: dict[str, Signal] = {
            "doors_open": "each_door" if self.door else "any_door",
            "location": "position",
            "speed_mps": "speed",
            "in_service": "in_service",
        }
        readings = [
            Reading(self.time_s, signal, getattr(self, key), door=self.door, retained=self.retained)
            for key, signal in signals.items()
            if key in self.model_fields_set
        ]
        if self.topic is not None:
            payload = self.payload if isinstance(self.payload, str) else json.dumps(self.payload)
            readings += parser.parse(self.topic, payload.encode(errors="replace"), self.retained, self.time_s)
        return readings


def read_signal_files(
    paths: Sequence[Path], settings: SignalSettings, start: datetime | None
) -> list[Reading]:
    """The readings in GPX and JSON Lines files, in order of time. What the logic will pass over is logged."""
    readings = [
        replace(reading, sender=reading.sender or str(path))
        if reading.signal in ("speed", "position")
        else reading
        for path in paths
        for reading in (read_gpx(path, start) if is_gpx(path) else read_signal_file(path, settings))
    ]
    readings.sort(key=lambda reading: reading.time_s)
    state = SignalState()
    for reading in readings:
        state.update(reading)
    for warning in state.warnings():
        log.warning("%s", warning)
    return readings


def read_signal_file(path: Path, settings: SignalSettings) -> list[Reading]:
    """The readings in a JSON Lines file, in order of time."""
    with reading_from(path):
        text = decode(path.read_bytes(), errors="strict")
    numbered = enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), start=1)
    lines = [_parse_line(f"{path}, line {number}", line) for number, line in numbered if line.strip()]
    parser = SignalParser(settings)
    in_order = sorted(lines, key=lambda line: line.time_s)
    readings = [reading for line in in_order for reading in line.readings(parser)]
    if not readings:
        raise InputError(
            f'{path} holds no signal. Give values, as in {{"time_s": 0, "doors_open": true}}, '
            "or messages on topics that the configuration's `signals` section names"
        )
    return readings


def _parse_line(place: str, line: str) -> _Line:
    try:
        return _Line.model_validate_json(line)
    except ValidationError as error:
        not_a_line = 'each line should be one JSON object, such as {"time_s": 0, "doors_open": true}'
        plainer = {
            "extra_forbidden": f"unknown key; the keys are {', '.join(_Line.model_fields)}",
            "json_invalid": not_a_line,
            "model_type": not_a_line,
        }
        raise InputError(f"{place}: {first_problem(error, plainer)}") from None
