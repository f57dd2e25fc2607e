"""Where vehicle signals come from."""

from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from pipeline.config.base import Name, Section

FMS_DOORS = 10

Origin = Literal["mqtt", "fms", "gpsd"]
FmsInterface = Literal["socketcan", "slcan", "seeedstudio", "pcan", "kvaser", "virtual"]
SignalName = Literal["any_door", "each_door", "speed", "position", "in_service"]


def _topic_filter(topic: str) -> str:
    levels = topic.split("/")
    if "#" in levels[:-1] or any(level not in ("+", "#") and set(level) & set("+#\0") for level in levels):
        raise ValueError("in a topic, + stands alone between slashes, and # alone at the end")
    return topic


Topic = Annotated[str, Field(min_length=1, max_length=1024), AfterValidator(_topic_filter)]
StaleAfter = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class SignalSource(Section):
    topic: Topic
    """The MQTT topic that carries the signal."""
    valid_field: str | None = None
    """A JSON field that says whether the sensor has a value, such as a fix's status, mode or quality."""
    valid_values: tuple[str, ...] | None = None
    """The only values of `valid_field` that mean valid, in place of the [usual ones](signals.md#validity)."""

    @model_validator(mode="after")
    def _values_have_a_field(self) -> Self:
        if self.valid_values is not None and self.valid_field is None:
            raise ValueError("valid_values needs valid_field")
        return self


class FlagSource(SignalSource):
    field: str | None = None
    """The JSON field, with dots for nesting. Without it, the whole message is the value."""
    values: dict[str, bool] | None = None
    """What each value means, if not true and false, 1 and 0, on and off, yes and no, or open and closed."""


class DoorSource(FlagSource):
    stale_after_s: StaleAfter = 900
    """Unknown after this long without a message. Doors often report only when they move."""


class EachDoorSource(DoorSource):
    name_field: str | None = None
    """The JSON field that holds the door's `name`. Without it, the name is the topic's last `+` level."""

    @model_validator(mode="after")
    def _names_the_door(self) -> Self:
        if self.name_field is None and "+" not in self.topic:
            raise ValueError("say which door a message is about: give name_field, or a + in the topic")
        return self


class ServiceSource(FlagSource):
    stale_after_s: StaleAfter = 86_400
    """Unknown after this long without a message."""


class SpeedSource(SignalSource):
    field: str | None = None
    """The JSON field, with dots for nesting. Without it, the whole message is the value."""
    unit: Literal["m/s", "km/h", "mph", "knots"] = "m/s"
    """The unit in the message. Events always carry m/s."""
    time_field: str | None = None
    """A JSON field with the RFC 3339 or Unix time of measurement, so that a late message is not braking."""
    stale_after_s: StaleAfter = 5
    """Unknown after this long without a message."""


class PositionSource(SignalSource):
    lat_field: str = "lat"
    """The JSON field with the latitude in degrees."""
    lon_field: str = "lon"
    """The JSON field with the longitude in degrees."""
    stale_after_s: StaleAfter = 30
    """Unknown after this long without a message."""


class TripSource(SignalSource):
    field: str | None = None
    """The JSON field, with dots for nesting. Without it, the whole message is the value."""
    stale_after_s: StaleAfter = 14_400
    """Unknown after this long without a message. It is often sent once a trip."""


class GpsdSettings(Section):
    host: str = "127.0.0.1"
    """Where gpsd runs."""
    port: int = Field(default=2947, ge=1, le=65535)
    """Its port."""
    device: str | None = None
    """Which receiver to follow, if gpsd has several, such as `/dev/ttyACM0`."""


class FmsSettings(Section):
    interface: FmsInterface = "socketcan"
    """The kind of adapter, as python-can names it. Each of these can be set to listen only."""
    channel: str = "can0"
    """The adapter's name or device."""
    bitrate: int = Field(default=250_000, ge=10_000, le=1_000_000)
    """For an adapter that takes it from the program. SocketCAN takes it from the link."""
    doors: tuple[Name, ...] = Field(default=(), max_length=FMS_DOORS)
    """The names in `cameras` of the FMS's doors, from door 1 on. The rest go by their numbers."""

    @property
    def door_names(self) -> tuple[str, ...]:
        return (*self.doors, *map(str, range(len(self.doors) + 1, FMS_DOORS + 1)))

    @model_validator(mode="after")
    def _names_each_door_once(self) -> Self:
        if len(set(self.doors)) < len(self.doors):
            raise ValueError("`doors` has a name twice")
        return self


class SignalSettings(Section):
    fms: FmsSettings | None = None
    """Reads doors and speed from the CAN bus, unless they have a topic here. `fms: {}` switches it on."""
    gpsd: GpsdSettings | None = None
    """Reads the position from gpsd, and without `fms` the speed, unless they have a topic here.
    `gpsd: {}` switches it on."""
    preset: Literal["ruter-adt"] | None = None
    """Fills in whichever of `any_door`, `each_door`, `speed` and `position` have no other source."""
    topic_prefix: Topic | None = None
    """Goes before every topic here, such as `ruter/OPERATOR/VEHICLE/adt/v3` on a central broker."""
    any_door: DoorSource | None = None
    """True while any door is open."""
    each_door: EachDoorSource | None = None
    """True while the named door is open."""
    speed: SpeedSource | None = None
    """Needed for `harsh_braking` and `standing_while_moving`."""
    position: PositionSource | None = None
    """Gives events their `location`."""
    in_service: ServiceSource | None = None
    """True while passengers are carried. Needed for `left_on_board`."""
    trip: TripSource | None = None
    """The GTFS `trip_id` being run. Without it, the depot matches trips from positions."""

    @property
    def origins(self) -> dict[SignalName, Origin]:
        """Each configured signal has one source, since two would disagree."""
        offers: list[tuple[object, Origin, tuple[SignalName, ...]]] = [
            (self.preset, "mqtt", ("any_door", "each_door", "speed", "position")),
            (self.gpsd, "gpsd", ("speed", "position")),
            (self.fms, "fms", ("any_door", "each_door", "speed")),
            *((getattr(self, signal), "mqtt", (signal,)) for signal in get_args(SignalName)),
        ]
        return {signal: origin for given, origin, signals in offers if given for signal in signals}

    @model_validator(mode="after")
    def _names_one_vehicle(self) -> Self:
        if set(self.topic_prefix or "") & set("+#"):
            raise ValueError("a wildcard in topic_prefix would mix in other vehicles' signals")
        return self


RUTER_ADT = SignalSettings(
    any_door=DoorSource(topic="sensors/door", field="doorOpen"),
    each_door=EachDoorSource(topic="pe/doors_individually", field="isOpen", name_field="doorRef"),
    speed=SpeedSource(
        topic="sensors/location",
        field="speedOverGround",
        time_field="eventTimestamp",
        valid_field="signalQuality",
    ),
    position=PositionSource(
        topic="sensors/location",
        lat_field="latitudeDegree",
        lon_field="longitudeDegree",
        valid_field="signalQuality",
    ),
)
