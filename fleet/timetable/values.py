"""Single values of a GTFS feed. Each reader raises a ValueError that names the column."""

import math
import re
from collections.abc import Mapping
from datetime import date
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

NO_TIME = -1
_TIME = re.compile(r"([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9]))?")


def seconds(text: str, column: str) -> int:
    if not text.strip():
        return NO_TIME
    if not (found := _TIME.fullmatch(text.strip())):
        raise _refusal(column, text, "a time such as 08:15:00")
    return int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3] or 0)


def gtfs_time(seconds: float) -> str:
    """Of the service day, so it can pass 24:00:00."""
    minutes, second = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def whole(text: str, column: str) -> int:
    digits = text.strip().removesuffix(".0")  # As a table library writes a column that has an empty cell.
    if not (digits.isdecimal() and len(digits) <= 10 and (number := int(digits)) < 2**31):
        raise _refusal(column, text, "a whole number")
    return number


def choice(text: str, column: str, *choices: int) -> int:
    if (digit := text.strip().removesuffix(".0")) not in map(str, choices):
        raise _refusal(column, text, " or ".join(map(str, choices)))
    return int(digit)


def degrees(text: str, column: str) -> float:
    most = 90 if column.endswith("lat") else 180
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not abs(value) <= most:
        raise _refusal(column, text, f"degrees from -{most} to {most}")
    return value


def day(text: str, column: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise _refusal(column, text, "a date such as 20260301") from None


def zone(text: str) -> str:
    try:
        return ZoneInfo(text.strip()).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise _refusal("agency_timezone", text, "a time zone such as Europe/Oslo") from None


def name(text: str, column: str) -> str:
    if not text.strip():
        raise ValueError(f"{column} is empty")
    return text.strip()


def reference(text: str, column: str, known: Mapping[str, int], file: str) -> int:
    if (number := known.get(text.strip())) is None:
        raise ValueError(f"{column} {text[:60]!r} is not in {file}")
    return number


def _refusal(column: str, text: str, wanted: str) -> ValueError:
    return ValueError(f"{column} is {text[:60]!r}, but should be {wanted}")
