"""Long lists as CSV files, sent a page at a time."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from fastapi.responses import StreamingResponse

from fleet.ridership.exports import Row
from fleet.store.database import Database, P
from fleet.store.paging import Span
from fleet.web.common import MAX_PAGE_SIZE, Item, PagedQuery, attachment

# A spreadsheet runs a cell that starts with one of these, also in quotes. The last four are their wide forms.
FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def all_of(
    database: Database, query: PagedQuery[P, Item], *args: P.args, **kwargs: P.kwargs
) -> Iterator[Item]:
    """No connection is held between pages, since the download may be slow."""
    span: Span | None = Span(MAX_PAGE_SIZE)
    while span:
        with database.reading() as connection:
            page = query(connection, span, *args, **kwargs)
        yield from page.items
        span = Span(MAX_PAGE_SIZE, page.cursor) if page.cursor else None


def csv_file(
    name: str, columns: Sequence[str], rows: Iterator[Row], quote_text: bool = False
) -> StreamingResponse:
    """The first rows are read before the answer begins, so that a database's failure is still a 503."""

    def next_chunk() -> str:
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC if quote_text else csv.QUOTE_MINIMAL)
        writer.writerows(
            [_safe(row.get(column)) for column in columns] for row in islice(rows, MAX_PAGE_SIZE)
        )
        return text.getvalue()

    chunks = chain([",".join(columns) + "\r\n", next_chunk()], iter(next_chunk, ""))
    return StreamingResponse(chunks, media_type="text/csv", headers=attachment(name))


def _safe(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    is_formula = cell.lstrip().startswith(FORMULA_STARTS) or cell.startswith(("\t", "\r", "\n"))
    return "'" * is_formula + cell.replace("\0", "\ufffd")
