"""Reading a ride check, which is what someone on the bus counted by hand, and judging the counters by it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from fleet.ridership import sheets
from fleet.ridership.sheets import DateOrder, Layout, Line, SheetError, possible_days, seconds_of_day
from fleet.store.ridership.views import Accuracy, Result, UnusedRow, Verdict
from pipeline.evaluation.bias import Tally, door_bias, samples_needed

LAYOUT = Layout(
    {
        "date": "date servicedate serviceday surveydate ridedate tripdate operatingday datetime timestamp",
        "day": "day",
        "time": "time stoptime timeofday actualtime",
        "arrival": "arrival arrivaltime arrive arrived arr",
        "departure": "departure departuretime depart departed dep",
        "fleet": "fleet",
        "vehicle": "vehicle vehicleid veh bus busid coach fleetno fleetnumber",
        "trip": "trip tripid journey journeyid",
        "stop_id": "stopid",
        "stop": "stop busstop station",
        "stop_name": "stopname busstopname stationname",
        "sequence": "stopsequence sequence stopseq seq stoporder",
        "door": "door doorid doorname",
        "boardings": "boardings boarding boarded boards board boarders on ons in ins gettingon goton "
        "entries entering embarking",
        "alightings": "alightings alighting alighted alights alight alighters off offs out outs "
        "gettingoff gotoff exits exiting disembarking deboardings",
    },
    [
        ("date", "day"),
        ("vehicle", "trip"),
        ("stop", "stop_id", "stop_name", "sequence"),
        ["boardings"],
        ["alightings"],
    ],
    "A ride check needs the columns date, vehicle or trip_id, stop or stop_sequence, "
    "boardings and alightings.",
)
REPEATED = ("date", "fleet", "vehicle", "trip")  # People write these once, and leave the rows below empty.
_TIME_AFTER_DATE = re.compile(r"(?<=\d)(?:T|,? +)(\d\d?:\d\d.*)")


class CheckedRow(NamedTuple):
    line: int
    day: date
    time_s: int | None
    fleet: str
    vehicle: str
    trip_id: str
    stop: str
    """Its id or its name."""
    sequence: str
    door: str
    boardings: int
    alightings: int


def read_ride_check(content: bytes, order: DateOrder | None) -> tuple[list[CheckedRow], list[UnusedRow]]:
    """A bad row is returned with its fault. Raises SheetError if no row is good."""
    lines = list(_filled_down(sheets.read_sheet(content, LAYOUT)))
    order = order or _date_order([line for line in lines if _names_a_stop(line)])
    rows, unused = [], []
    for line in lines:
        try:
            rows.append(_row(line, order))
        except ValueError as error:
            unused.append(UnusedRow(line=line.number, reason=str(error)))
    if not rows:
        raise SheetError(f"Line {unused[0].line}: {unused[0].reason}" if unused else "The sheet has no rows.")
    return rows, unused


def judge(stops: Sequence[Any], margin: float) -> Accuracy:
    """Takes rows of `checked_stops`."""
    on, off = (
        _verdict([Tally(stop[column], stop[f"true_{column}"]) for stop in stops], margin)
        for column in ("boardings", "alightings")
    )
    result = min(on.result, off.result, key=["fails", "too_few_stops", "passes"].index)
    return Accuracy(stops=len(stops), margin=margin, boardings=on, alightings=off, result=result)


def _verdict(samples: Sequence[Tally], margin: float) -> Verdict:
    """It fails if the interval lies outside the margin, or is so narrow that a sound counter would pass."""
    bias = door_bias(samples)
    result: Result = "passes" if bias.is_within(margin) else "too_few_stops"
    if result != "passes" and bias.interval_95:
        low, high = bias.interval_95
        if low >= margin or high <= -margin or high - low <= margin:
            result = "fails"
    return Verdict(bias=bias, result=result, more_stops=samples_needed(samples, margin))


def _row(line: Line, order: DateOrder | None) -> CheckedRow:
    """Raises ValueError."""
    cells = defaultdict(str, line.cells)
    if not _names_a_stop(line):
        raise ValueError("It names no stop.")
    if not (cells["boardings"] or cells["alightings"]):
        raise ValueError("Both counts are empty. Write 0 where nobody passed.")
    if not cells["date"] or not (cells["vehicle"] or cells["trip"]):
        raise ValueError("It needs a date, and a vehicle or a trip_id.")
    text, time_in_date = _split_date(cells["date"])
    days = possible_days(text)
    if not (day := days.get(order) if order else next(iter(days.values()), None)):
        raise ValueError(f"{text!r} is not a date like the others. Write it as 2026-03-01.")
    noted = _noted_time(line)
    if (time_s := seconds_of_day(noted or time_in_date)) is None and noted:
        raise ValueError(f"{noted[:40]!r} is not a time such as 08:15.")
    return CheckedRow(
        line.number,
        day,
        time_s,
        cells["fleet"],
        cells["vehicle"],
        cells["trip"],
        cells["stop_id"] or cells["stop"] or cells["stop_name"],
        cells["sequence"],
        cells["door"],
        _people(cells, "boardings"),
        _people(cells, "alightings"),
    )


def _names_a_stop(line: Line) -> bool:
    return any(map(line.cells.get, LAYOUT.needed[2]))


def _noted_time(line: Line) -> str:
    return line.cells.get("time") or line.cells.get("arrival") or line.cells.get("departure", "")


def _filled_down(lines: Sequence[Line]) -> Iterator[Line]:
    """Totals, and notes or units without a digit, are no counts and are left out."""
    above: dict[str, str] = {}
    for line in lines:
        is_note = not re.search(r"\d", "".join(line.cells.values())) and not (above and _names_a_stop(line))
        # A stop may be named "Total", but a total has no time.
        if is_note or (sheets.is_total(line) and seconds_of_day(_noted_time(line)) is None):
            continue
        if _names_a_stop(line):
            cells = {"date": line.cells.get("day", "")} | line.cells
            written = {column: cells[column] for column in REPEATED if cells.get(column)}
            if any(above.get(column, cell) != cell for column, cell in written.items()):
                above.pop("trip", None)  # Another day or vehicle is another trip.
            above |= written
            yield Line(line.number, cells | above)
        else:
            yield line


def _split_date(cell: str) -> tuple[str, str]:
    """The date, and the time if one follows it."""
    text, time, *_ = *_TIME_AFTER_DATE.split(cell[:60]), ""
    return text, time


def _date_order(lines: Sequence[Line]) -> DateOrder | None:
    """The dates that can be read only one way settle it for the others. None if no date depends on it."""
    texts = {_split_date(cells["date"])[0]: number for number, cells in reversed(lines)}
    readings = sorted((number, text, possible_days(text)) for text, number in texts.items())
    orders = {order for _, _, days in readings if len(days) == 1 for order in days}
    if len(orders) == 1:
        return orders.pop()
    for number, text, days in readings:
        if len(set(days.values())) > 1:
            choices = " or ".join(f"{day:%B} {day.day}" for day in days.values())
            raise SheetError(
                f"Line {number}: {text!r} may be {choices}. Set dates to day-first or month-first."
            )
    return None


def _people(cells: dict[str, str], column: str) -> int:
    """An empty cell, or a dash, beside a count means zero."""
    text = cells[column].strip("-\u2013\u2014") and cells[column]
    if not (found := re.fullmatch(r"(?:\+?(\d{1,3})([.,]0{1,2})?)?", text)):
        raise ValueError(f"The {column} are {text[:40]!r}, which is not a number of people.")
    return int(found[1] or 0)
