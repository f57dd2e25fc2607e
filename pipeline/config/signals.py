"""Where vehicle signals come from."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pipeline.config.base import Section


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
    """A JSON field that is 0 or false while the sensor has no value, such as a fix quality."""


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
    """A JSON field with the RFC 3339 time of measurement. With it, late messages can't look like braking."""
    stale_after_s: StaleAfter = 5
    """Unknown after this long without a message."""


class PositionSource(SignalSource):
    lat_field: str = "lat"
    """The JSON field with the latitude in degrees."""
    lon_field: str = "lon"
    """The JSON field with the longitude in degrees."""
    stale_after_s: StaleAfter = 30
    """Unknown after this long without a message."""


class SignalSettings(Section):
    preset: Literal["ruter-adt"] | None = None
    """Fills in whichever of `any_door`, `each_door`, `speed` and `position` are not given."""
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
