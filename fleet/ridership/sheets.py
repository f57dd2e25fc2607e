"""A table that someone made in a spreadsheet, and saved as CSV or as text."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import charset_normalizer
from dateutil import parser as dates

MAX_ROWS = 50_000  # A year of daily ride checks.
MAX_COLUMNS = 500  # Those further right are ignored.
TITLE_LINES = 30
END = "\ue000"  # A line that is added to the text. It stands alone unless a quotation mark was left open.
# Words that add nothing to a heading, as in "No. of passengers on".
FILLERS = re.compile(
    "passengers?|pax|people|persons|riders|number|num|no|nr|of|count(ed)?|total|manual|observed"
)
SERIAL_DAY_ZERO = date(1899, 12, 30)

Item = TypeVar("Item")
DateOrder = Literal["day-first", "month-first"]


class SheetError(Exception):
    """A sentence for whoever made the sheet."""


class Line(NamedTuple):
    number: int
    cells: dict[str, str]
    """By column, for those that the sheet has."""


class Layout(NamedTuple):
    headings: Mapping[str, str]
    """For each column, what it may be headed: in lower case, without spaces or `FILLERS`."""
    needed: Sequence[Sequence[str]]
    """A sheet needs a column of each of these groups. The group's first is named if it has none."""
    usage: str


def read_sheet(content: bytes, layout: Layout) -> list[Line]:
    """Empty rows, and a title above the header, are left out."""
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise SheetError("This is a workbook. Save the sheet as CSV.")
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    text = str(decoded or "").lstrip("\ufeff") + f"\n{END}"
    most, complaint = 0, "No header row was found."
    try:
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            for row in islice(reader, TITLE_LINES):
                header = _header(row, layout)
                lacking = [group for group in layout.needed if set(group).isdisjoint(header)]
                if not lacking:
                    return list(_lines(reader, row, header))
                if (found := len(layout.needed) - len(lacking)) > most:
                    most, names = found, ", ".join(group[0] for group in lacking)
                    complaint = (
                        f"Line {reader.line_num} seems to be the header, but has no column for {names}."
                    )
    except csv.Error as error:
        raise SheetError(f"Line {reader.line_num} is not CSV: {error}.") from None
    raise SheetError(f"{complaint} {layout.usage}")


def _header(row: list[str], layout: Layout) -> list[str | None]:
    """The column that each cell names. "Total on" stands for "On" only in a sheet that has no "On"."""
    columns = {heading: name for name, headings in layout.headings.items() for heading in headings.split()}

    def column(cell: str) -> str | None:
        for text in (cell, re.sub(r"\(.*\)", "", cell)):
            words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
            for heading in ("".join(words), "".join(word for word in words if not FILLERS.fullmatch(word))):
                if heading in columns:
                    return columns[heading]
        return None

    named = [(column(cell[:100]), "total" in cell.casefold()) for cell in row[:MAX_COLUMNS]]
    return [None if has_total and (name, False) in named else name for name, has_total in named]


def _lines(reader: Any, headings: list[str], header: list[str | None]) -> Iterator[Line]:
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        same = " and ".join(repr(headings[place]) for place, name in enumerate(header) if name == twice)
        raise SheetError(f"Line {reader.line_num}: the columns {same} mean the same. Rename one.")
    places = {name: place for place, name in enumerate(header) if name}
    count, number = 0, reader.line_num + 1
    for row in reader:
        if row and row[-1].endswith(END):
            if row != [END]:
                raise SheetError(f"Line {number} opens a quotation mark that is never closed.")
            return
        cells = {name: _text(row[place]) if place < len(row) else "" for name, place in places.items()}
        if any(cells.values()) and row != headings:
            if (count := count + 1) > MAX_ROWS:
                raise SheetError(f"The sheet has more than {MAX_ROWS:,} rows. Split it.")
            yield Line(number, cells)
        number = reader.line_num + 1


def _text(cell: str) -> str:
    """People write '007 or ="007" to keep a spreadsheet from dropping the zeros."""
    cell = cell.replace("\0", "").strip().lstrip("'")
    # A number in the scientific format is written out, unless the format has cut digits off.
    if (number := _SCIENTIFIC.fullmatch(cell)) and len(number[1] or "") >= int(number[2]):
        return f"{Decimal(cell.replace(',', '.')).normalize():f}"
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def is_total(line: Line) -> bool:
    return any(_TOTAL.fullmatch(cell) for cell in line.cells.values())


@lru_cache(maxsize=1_000)
def possible_days(text: str) -> dict[DateOrder, date]:
    """What a date means in each order in which it is one. Dots are written only day first."""
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", text):
        day = SERIAL_DAY_ZERO + timedelta(days=int(text[:5]))
        return {"day-first": day, "month-first": day}
    found: dict[DateOrder, date] = {}
    numbers = re.match(r"(\d\d?)([/.-]) ?(\d\d?)\2", text)
    for order in ("day-first", "month-first"):
        day_first = bool(numbers) and (order == "day-first" or "." in text[:3])
        try:
            # Two defaults that differ in every part show whether the text leaves one out.
            one, other = (
                dates.parse(text, default=default, dayfirst=day_first).date() for default in _DEFAULTS
            )
        except (ValueError, OverflowError):
            continue
        has_its_day = not numbers or int(numbers[1 if day_first else 3]) == one.day
        if one == other and 1970 < one.year < 3000 and has_its_day:
            found[order] = one
    return found


def seconds_of_day(text: str) -> int | None:
    """Of 8:15, 08.15, 8:15:30 PM, 25:10, or a spreadsheet's fraction of a day. A date may stand before it."""
    if re.fullmatch(r"0?[.,]\d{3,}", text):
        return round(float(text.replace(",", ".")) * 86_400)
    pattern = r"(?:.*[\sT])?(\d\d?)[:.h]?([0-5]\d)(?:[:.]([0-5]\d)(?:\.\d+)?)?\s*(?:([ap])\.?m\.?)?"
    if not (found := re.fullmatch(pattern, text[:60], re.IGNORECASE)):
        return None
    hour = int(found[1]) % 12 + 12 * (found[4].lower() == "p") if found[4] else int(found[1])
    return hour * 3_600 + int(found[2]) * 60 + int(found[3] or 0)


class Names(Generic[Item]):
    """Finds things by a name as a sheet has it: perhaps in another letter case, or without leading zeros."""

    def __init__(self, named: Iterable[tuple[str | None, Item]]) -> None:
        self._exact: defaultdict[str, list[Item]] = defaultdict(list)
        self._loose: defaultdict[str, list[Item]] = defaultdict(list)
        for name, item in named:
            for index, key in ((self._exact, name), (self._loose, loose_name(name))) if name else ():
                if item not in index[key][-1:]:
                    index[key].append(item)

    def exactly(self, written: str) -> list[Item]:
        return self._exact.get(written, [])

    def find(self, written: str) -> list[Item]:
        """Those with just this name or, if there are none, those that it may stand for."""
        return self.exactly(written) or self._loose.get(loose_name(written), [])


@lru_cache(maxsize=MAX_ROWS)
def loose_name(text: str) -> str:
    """The same for the spellings that people and spreadsheets give one name."""
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_TYPOGRAPHY)
    return re.sub(r"^0+(?=\d)|(?<=\d)[.,]0{1,2}$|\.$", "", " ".join(plain.split()))


_SCIENTIFIC = re.compile(r"[0-9](?:[.,]([0-9]+))?[Ee]\+([0-9]{2})")
_TOTAL = re.compile(r"((sub ?|grand )?totals?|sum):?", re.IGNORECASE)
_TYPOGRAPHY = str.maketrans("\u2010\u2013\u2014\u2212\u2018\u2019", "----''")
_DEFAULTS = (dates.parse("2001-01-01"), dates.parse("2002-03-02"))
