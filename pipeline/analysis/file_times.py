"""When a recorder's files began, by their names and folders."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

log = logging.getLogger(__name__)

SECOND_PRECISION_S, MINUTE_PRECISION_S = 1.5, 58.5
DATE_ORDERS = ("ymd", "dmy", "mdy")
LONGEST_FILE_S = 3605
"""Recorders close a file at least every hour."""
STEADY_S = 1800
"""Names and modification times that keep their distance to within this are from clocks that did not jump."""

_DATE = (
    r"(?<!\d)(?P<date>20\d\d\D?\d\d\D?\d\d|20\d\d\D\d\d?\D\d\d?|\d\d?[-_.]\d\d?[-_.]20\d\d"
    r"|\d{4}20\d\d(?!\d)|\d\d[-_.]\d\d[-_.]\d\d(?!\d)|\d{6}(?!\d))"
)
_HOUR = r"(?P<hour>\d\d|(?<!\d)\d(?=\D))"
_SUFFIX = r"(?:\.\d{1,6})?(?:\s?(?P<half>[AP]M)(?![A-Z]))?(?P<zone>Z(?![A-Z])|[+]\d\d[:_]?\d\d(?!\d))?"
_TIME = rf"{_HOUR}[^\d/]?(?P<minute>\d\d)[^\d/]?(?P<second>\d\d){_SUFFIX}"
_BETWEEN = r"(?:[^\d/]{0,4})"
_LAYOUTS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_DATE}{_BETWEEN}{_TIME}[^/]*$",  # ch1_20260302_085900
        r"(?<!\d)(?P<unix>1\d{9})(?P<milliseconds>\d{3})?(?!\d)[^/]*$",
        rf"{_DATE}{_BETWEEN}{_HOUR}[^\d/]?(?P<minute>\d\d)\s?(?P<half>[AP]M)?$",  # 20260302_0859
        rf"{_DATE}(?:.*/)(?:[^/]*[^\d/])??{_TIME}(?!\d)[^/]*$",  # 2026-03-02/001/dav/08/08.59.00-08.59.02
        rf"{_DATE}\D?(?P<hour>\d\d)H?(?:/[^/]*)?/(?P<minute>\d\d)[.M_-](?P<second>\d\d)(?:S.*)?$",  # 08/59.00
        rf"{_DATE}/(?P<hour>\d\d)/(?P<minute>\d\d)(?:/(?P<second>\d\d))?$",  # 20260302/08/59
        rf"{_DATE}{_BETWEEN}{_TIME}",  # 20260302_085900/001
        r"(?:^|/)(?P<hour>\d\d)[.:-](?P<minute>\d\d)[.:-](?P<second>\d\d)(?!\d)[^/]*$",  # 08.59.00
    )
)
_NO_DATE = date(2001, 1, 1)


@dataclass(frozen=True)
class Start:
    time: datetime
    """Marked as UTC if the name gives no zone."""
    has_zone: bool
    precision_s: float


def file_starts(names: Mapping[Path, str]) -> dict[Path, Start]:
    """`names` are paths below a camera's folder, without suffixes. Files that name no time are left out.

    Of the ways to read a date such as 03-02-26, the one that makes the shortest ride is taken.
    """
    readings = (
        {path: start for path, name in names.items() if (start := _start(name, order))}
        for order in DATE_ORDERS
    )
    starts = min(readings, key=lambda starts: (-len(starts), _span(starts)))
    dated = {path: start for path, start in starts.items() if start.time.date() != _NO_DATE}
    if not dated and _span(starts) > timedelta(hours=12):
        log.warning("The names hold no date, so files from after midnight are put first. Use a folder a day")
    if len({start.has_zone for start in dated.values()}) > 1:
        log.warning("Only some of the names say their time zone. The others are taken to be in UTC")
    local = {path: start for path, start in dated.items() if not start.has_zone}
    return dated | _across_clock_change(local) if dated else starts


def _span(starts: Mapping[Path, Start]) -> timedelta:
    times = [start.time for start in starts.values()]
    return max(times) - min(times) if times else timedelta()


def _start(name: str, order: str) -> Start | None:
    for layout in _LAYOUTS:
        matches = (layout.match(name, index) for index in range(len(name)))
        for match in filter(None, matches):
            with suppress(ValueError):  # A serial number can look like a date.
                return _parsed({key: text for key, text in match.groupdict().items() if text}, order)
    return None


def _parsed(found: Mapping[str, str], order: str) -> Start:
    if "unix" in found:
        unix_s = float(f"{found['unix']}.{found.get('milliseconds', 0)}")
        return Start(datetime.fromtimestamp(unix_s, UTC), True, SECOND_PRECISION_S)
    hour = int(found["hour"])
    if "half" in found:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    zone = datetime.strptime(found.get("zone", "Z").upper().replace("_", ""), "%z").tzinfo
    clock = time(hour, int(found["minute"]), int(found.get("second", 0)), tzinfo=zone)
    day = _date(found["date"], order) if "date" in found else _NO_DATE
    precision_s = SECOND_PRECISION_S if "second" in found else MINUTE_PRECISION_S
    return Start(datetime.combine(day, clock), "zone" in found, precision_s)


def _date(text: str, order: str) -> date:
    numbers = re.findall(r"\d+", text)
    digits = "".join(number.zfill(2) for number in numbers)
    if len(digits) == 8 and len(numbers[0]) >= 4 and digits.startswith("20") and int(digits[4:6]) <= 12:
        order = "ymd"
    elif len(digits) == 8 and order == "ymd":
        raise ValueError("the year comes last")
    pattern = "".join(f"%{letter}" for letter in order).replace("y", "Y" if len(digits) == 8 else "y")
    return datetime.strptime(f"{digits}Z", f"{pattern}%z").date()


def _across_clock_change(starts: Mapping[Path, Start]) -> dict[Path, Start]:
    """Local times repeat or skip an hour twice a year. When each file was closed tells which was meant."""
    closed_s = {path: path.stat().st_mtime for path in starts if path.exists()}
    lags_s = [time_s - starts[path].time.timestamp() for path, time_s in closed_s.items()]
    if not lags_s or max(lags_s) - min(lags_s) < STEADY_S:
        return {}
    first, last = (pick(start.time for start in starts.values()) for pick in (min, max))
    zones = [
        zone
        for zone in map(ZoneInfo, sorted(available_timezones()))
        if first.replace(tzinfo=zone).utcoffset() != last.replace(tzinfo=zone, fold=1).utcoffset()
    ]
    best_lag_s, best = float(LONGEST_FILE_S), {}
    for zone in zones:
        times = {path: _in_zone(starts[path].time, zone, time_s) for path, time_s in closed_s.items()}
        lags_s = [closed_s[path] - moment.timestamp() for path, moment in times.items()]
        if min(lags_s) >= -MINUTE_PRECISION_S and max(lags_s) < best_lag_s:
            best_lag_s, best = max(lags_s), times
    if best:
        log.info("The clocks changed during the ride, so files are placed by their modification times too")
    elif zones:
        log.warning(
            "Clocks changed for daylight saving between %s and %s. If the recorder's did, files are an hour "
            "out. Copy them with their modification times, or name them in UTC",
            *(f"{moment:%Y-%m-%d %H:%M}" for moment in (first, last)),
        )
    return {path: replace(starts[path], time=moment) for path, moment in best.items()}


def _in_zone(named: datetime, zone: ZoneInfo, closed_s: float) -> datetime:
    """Of a local time that comes twice, the later, if the file was not yet closed then."""
    earlier, later = (named.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    return later if later.timestamp() <= closed_s else earlier
