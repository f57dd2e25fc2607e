"""What the routes share: the store, the caller and their role, paging, and periods."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Concatenate, TypeVar
from urllib.parse import quote

from fastapi import Depends, HTTPException, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict
from sqlalchemy import Connection

from fleet import clock
from fleet.store.audit import Act
from fleet.store.database import Database, P
from fleet.store.history import Scope
from fleet.store.paging import Page, Span
from fleet.store.people import LOCAL_USER, TOKEN_HOLDER, Identity, Role

PAGE_SIZE, MAX_PAGE_SIZE = 100, 1_000
NO_NUL = r"^[^\x00]*$"  # PostgreSQL takes none.

Item = TypeVar("Item")
PagedQuery = Callable[Concatenate[Connection, Span, P], Page[Item]]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)]
NameInPath = Annotated[str, Path(pattern=NO_NUL)]
NameInQuery = Annotated[str | None, Query(pattern=NO_NUL)]
Search = Annotated[str, Query(pattern=NO_NUL, max_length=200, description="Words, in any order and case.")]
Since = Annotated[
    datetime | None, Query(description="A date or time, included. UTC unless it has an offset.")
]
Until = Annotated[datetime | None, Query(description="The same, but left out.")]
OnlyOpen = Annotated[bool, Query(alias="open", description="Only open ones, most urgent first.")]


class Input(BaseModel):
    """A request's body. A misspelt field is refused, so that it can't pass for one left out."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


def seconds(time: datetime | None) -> float | None:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else None


def file_name(*parts: str | None) -> str:
    """Safe on any system, whatever a vehicle or a camera is called."""
    return "_".join(re.sub(r"[^\w-]+", "-", part)[:60] for part in parts if part)


def attachment(name: str) -> dict[str, str]:
    spelled = f'filename="{name}"' if name.isascii() else f"filename*=UTF-8''{quote(name)}"
    return {"Content-Disposition": f"attachment; {spelled}"}


async def _scope(
    fleet: NameInQuery = None, vehicle: NameInQuery = None, since: Since = None, until: Until = None
) -> Scope:
    return Scope(fleet, vehicle, seconds(since), seconds(until))


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _caller(request: Request) -> Identity:
    """The guard sets no `user` for the holder of the token, or on a site that has no token."""
    user: Identity | None = request.state.user
    return user or (TOKEN_HOLDER if request.state.has_token else LOCAL_USER)


Scoped = Annotated[Scope, Depends(_scope)]
Store = Annotated[Database, Depends(_database)]
Caller = Annotated[Identity, Depends(_caller)]


class Pager:
    """Lists are bare arrays. While more follows, the `Link` header has the address of the `next` page."""

    def __init__(
        self,
        database: Store,
        request: Request,
        response: Response,
        limit: Limit = PAGE_SIZE,
        cursor: Annotated[str | None, Query(description="From the `Link` header of the page before.")] = None,
    ) -> None:
        self._database, self._span = database, Span(limit, cursor)
        self._request, self._response = request, response

    def read(self, query: PagedQuery[P, Item], *args: P.args, **kwargs: P.kwargs) -> list[Item]:
        with self._database.reading() as connection:
            page = query(connection, self._span, *args, **kwargs)
        if page.cursor:
            following = self._request.url.include_query_params(cursor=page.cursor)
            self._response.headers["Link"] = f'<{following}>; rel="next"'
        return page.items


async def _act(caller: Caller) -> Act:
    return Act(caller.name, clock.now_s())


Acting = Annotated[Act, Depends(_act)]
Paged = Annotated[Pager, Depends()]


def or_404(item: Item | None, complaint: str) -> Item:
    if item is None:
        raise HTTPException(404, complaint)
    return item


def require(caller: Identity, role: Role) -> None:
    if not caller.role.includes(role):
        raise HTTPException(403, f"That needs the role {role}, and {caller.name} has the role {caller.role}.")


def needs(role: Role) -> list[Any]:
    """The `dependencies` of a route that is not for everyone who is let in."""

    async def check(caller: Caller) -> None:
        require(caller, role)

    return [Depends(check)]
