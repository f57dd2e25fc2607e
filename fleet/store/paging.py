"""Paging by sort key, so that rows added meanwhile never repeat or hide others."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar
from uuid import UUID

from pydantic import Field, FiniteFloat, TypeAdapter
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, Select, literal, tuple_

Item = TypeVar("Item")
_Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_KEY_TYPES = {str: _Text, int: Annotated[int, Field(ge=0, lt=2**31)], float: FiniteFloat, UUID: UUID}


class CursorError(Exception):
    """The cursor is not one that this list gave out. The message is for the caller."""


@dataclass(frozen=True)
class Span:
    limit: int
    cursor: str | None = None


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    cursor: str | None
    """Of the next page, if there is one."""


def fetch(
    connection: Connection,
    query: Select[Any],
    keys: Sequence[ColumnElement[Any]],
    span: Span,
    build: Callable[[Any], Item],
    *,
    descending: bool = False,
) -> Page[Item]:
    """Sort by `keys`, which together must be unique."""
    if span.cursor:
        own, last = tuple_(*keys), tuple_(*_decode(span.cursor, keys))
        query = query.where(own < last if descending else own > last)
    order = [key.desc() for key in keys] if descending else keys
    labelled = [key.label(f"key_{place}") for place, key in enumerate(keys)]
    rows = connection.execute(query.add_columns(*labelled).order_by(*order).limit(span.limit + 1)).all()
    last_keys = rows[span.limit - 1][-len(keys) :] if len(rows) > span.limit else None
    cursor = urlsafe_b64encode(to_json(last_keys)).decode() if last_keys else None
    return Page([build(row) for row in rows[: span.limit]], cursor)


def _decode(cursor: str, keys: Sequence[ColumnElement[Any]]) -> list[ColumnElement[Any]]:
    types = tuple(_KEY_TYPES[key.type.python_type] for key in keys)
    try:
        values: tuple[Any, ...] = TypeAdapter(tuple[types]).validate_json(urlsafe_b64decode(cursor))  # type: ignore[valid-type]
    except ValueError:
        raise CursorError("That cursor is not from this list's Link header.") from None
    return [literal(value, key.type) for key, value in zip(keys, values, strict=True)]
