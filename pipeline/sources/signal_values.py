"""The value of a signal within a message. Each function raises ValueError for a malformed one."""

import json
import math
import re
from contextlib import suppress
from datetime import UTC, datetime

from pipeline.cabin.travel import FASTEST_MPS
from pipeline.config.signals import FlagSource, PositionSource, SignalSource, SpeedSource
from pipeline.events.base import Location

MAX_MESSAGE_BYTES = 16_384
"""Forty times a Ruter position message."""
UNIX_TIMES_S = (1e8, 1e10)
"""From 1973 on. Seconds, milliseconds, microseconds and nanoseconds can be told apart within these."""
METRES_PER_SECOND = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}
FLAG_WORDS = dict.fromkeys(("true", "1", "on", "yes", "open"), True) | dict.fromkeys(
    ("false", "0", "off", "no", "closed"), False
)
VALIDITY_WORDS = {
    **dict.fromkeys(("true", "on", "yes", "ok", "good", "valid", "active", "fix", "fixed", "2d", "3d"), True),
    **dict.fromkeys(("gps", "gnss", "dgps", "dgnss", "rtk", "rtkfixed", "rtkfloat"), True),
    **dict.fromkeys(("false", "off", "no", "none", "null", "", "invalid", "void", "error", "unknown"), False),
    **{"a": True, "d": True, "v": False, "n": False},  # NMEA's status and mode letters.
}
"""Compared without spaces and the word "fix", so "3D fix" and "NO_FIX" are here."""
FIX_MODE_FIELD = re.compile(r"(mode|type)$", re.IGNORECASE)
"""gpsd's `mode` and a receiver's `fix_type` count dimensions, and 1 is no fix. As a quality, 1 is a fix."""


def decode(payload: bytes) -> object:
    """JSON, or else bare text such as `open`."""
    if len(payload) > MAX_MESSAGE_BYTES:
        raise ValueError(f"the message is longer than {MAX_MESSAGE_BYTES} bytes")
    text = payload.decode("utf-8-sig").strip("\0")
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        return text
    except RecursionError:
        raise ValueError("the message is nested too deeply") from None


def pick(message: object, field: str | None) -> object:
    """The field at a dotted path, in which a number picks from a list."""
    if field is None:
        return message
    if isinstance(message, dict) and field in message:
        return message[field]
    for key in field.split("."):
        if isinstance(message, dict) and key in message:
            message = message[key]
        elif isinstance(message, list) and key.isdecimal() and int(key) < len(message):
            message = message[int(key)]
        else:
            raise ValueError(f"the message has no JSON field {field}")
    return message


def is_valid(source: SignalSource, message: object) -> bool:
    if source.valid_field is None:
        return True
    word = _word(pick(message, source.valid_field))
    if source.valid_values is not None:
        return word in map(_word, source.valid_values)
    if re.fullmatch(r"-?[0-9]{1,9}(\.[0-9]+)?", word):
        return float(word) >= 2 if FIX_MODE_FIELD.search(source.valid_field) else float(word) > 0
    word = re.sub(r"[ _-]|fix(?!ed)", "", word) or word
    if word not in VALIDITY_WORDS:
        raise ValueError(f"it is not known whether {word[:40]!r} means valid; give `valid_values`")
    return VALIDITY_WORDS[word]


def flag(source: FlagSource, message: object) -> bool:
    word = _word(pick(message, source.field))
    meanings = {_word(key): value for key, value in source.values.items()} if source.values else FLAG_WORDS
    if word not in meanings:
        raise ValueError(f"{word[:40]!r} is none of {', '.join(meanings)}")
    return meanings[word]


def speed_mps(source: SpeedSource, message: object) -> float:
    speed = _number(pick(message, source.field)) * METRES_PER_SECOND[source.unit]
    if not 0 <= speed <= FASTEST_MPS:
        raise ValueError(f"{speed:g} m/s is not a vehicle's speed")
    return round(speed, 3)


def measured_s(source: SpeedSource, message: object) -> float | None:
    if source.time_field is None:
        return None
    text = str(pick(message, source.time_field)).strip()[:40]
    with suppress(ValueError):
        for unit in (1, 1e3, 1e6, 1e9):
            if UNIX_TIMES_S[0] <= float(text) / unit < UNIX_TIMES_S[1]:
                return float(text) / unit
    try:
        moment = datetime.fromisoformat(text.upper().replace(" UTC", "Z"))
    except ValueError:
        raise ValueError(f"{text!r} is neither an RFC 3339 time nor a Unix time") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def location(source: PositionSource, message: object) -> Location | None:
    lat, lon = _number(pick(message, source.lat_field)), _number(pick(message, source.lon_field))
    if abs(lat) > 90 or abs(lon) > 180:
        raise ValueError(f"{lat:g}, {lon:g} is not a position in degrees")
    return Location(lat=lat, lon=lon) if lat or lon else None  # Receivers without a fix send 0, 0.


def _word(value: object) -> str:
    return str(value).strip().lower().removesuffix(".0")


def _number(value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{str(value)[:40]!r} is not a number")
    return number
