"""The routes for users, keys and the audit log."""

import re
from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter, Depends, HTTPException, Path, Request
from pydantic import AfterValidator, Field
from sqlalchemy import select

from fleet.clock import moment
from fleet.store import audit, people, views
from fleet.store.history import Scope
from fleet.store.people import Role
from fleet.store.tables import feed_keys, users
from fleet.web.accounts import HASHER, USER_NAME, DepotAccounts, normal_name
from fleet.web.common import Acting, Caller, Input, NameInQuery, Paged, Since, Store, Until, needs, seconds
from pipeline.events.base import Model, Timestamp

MIN_PASSWORD_CHARACTERS = 12


def _checked_name(name: str) -> str:
    if not re.fullmatch(USER_NAME, name := normal_name(name)):
        raise ValueError("a name has up to 100 characters, and no brackets or slashes")
    return name


Name = Annotated[str, Path(description="In any case. No brackets or slashes."), AfterValidator(_checked_name)]
UserRole = Literal["viewer", "dispatcher", "administrator"]
Password = Annotated[str, Field(min_length=MIN_PASSWORD_CHARACTERS, max_length=1_000)]

router = APIRouter(prefix="/api", dependencies=needs(Role.ADMINISTRATOR))
own_router = APIRouter(prefix="/api", dependencies=needs(Role.VIEWER))


class User(Model):
    name: str
    role: UserRole
    has_password: bool


class UserChange(Input):
    role: UserRole | None = None
    """Leave it out to keep the old one."""
    password: Password | None = None
    """Leave it out to keep the old one, or for someone who comes through the proxy."""


class PasswordChange(Input):
    old: str
    new: Password


class Key(Model):
    name: str
    created: Timestamp


class NewKey(Key):
    key: str
    """Shown this once. Send it as `Authorization: Bearer KEY`."""


async def _needs_a_token(request: Request) -> None:
    if not request.state.has_token:
        raise HTTPException(
            409, "Set CABINSIGHT_FLEET_TOKEN first. Without it, anyone at this computer is an administrator."
        )


@router.get("/users")
def list_users(database: Store) -> list[User]:
    with database.reading() as connection:
        rows = connection.execute(select(users).order_by(users.c.name))
        return [User(name=row.name, role=row.role, has_password=bool(row.password_hash)) for row in rows]


@router.put("/users/{name}", dependencies=[Depends(_needs_a_token)], status_code=204)
def set_user(database: Store, act: Acting, name: Name, change: UserChange) -> None:
    """Add or change a user. A new password signs them out everywhere."""
    password_hash = change.password and HASHER.hash(change.password)
    with database.writing() as connection:
        user = people.find_user(connection, name)
        if not (role := change.role or (user and user.role)):
            raise HTTPException(422, f"There is no user {name} yet, so choose a role.")
        people.set_user(connection, act, name, Role(role), password_hash)


@router.delete("/users/{name}", status_code=204)
def remove_user(database: Store, act: Acting, name: Name) -> None:
    if not database.write(people.remove_user, act, name):
        raise HTTPException(404, f"There is no user {name}.")


@own_router.put("/password", status_code=204)
def change_password(request: Request, caller: Caller, change: PasswordChange) -> None:
    """Change your own password. It signs you out everywhere."""
    accounts: DepotAccounts = request.app.state.accounts
    accounts.change_password(caller, change.old, change.new)


@router.get("/keys")
def list_keys(database: Store) -> list[Key]:
    with database.reading() as connection:
        rows = connection.execute(select(feed_keys).order_by(feed_keys.c.name))
        return [Key(name=row.name, created=moment(row.created_s)) for row in rows]


@router.post("/keys/{name}", dependencies=[Depends(_needs_a_token)], status_code=201)
def add_key(database: Store, act: Acting, name: Name) -> NewKey:
    """Make a read-only key for a feed."""
    if key := database.write(people.add_key, act, name):
        return NewKey(name=name, created=moment(act.at_s), key=key)
    raise HTTPException(409, f"There is a key named {name} already.")


@router.delete("/keys/{name}", status_code=204)
def remove_key(database: Store, act: Acting, name: Name) -> None:
    if not database.write(people.remove_key, act, name):
        raise HTTPException(404, f"There is no key {name}.")


@router.get("/audit")
def audit_log(
    pager: Paged,
    since: Since = None,
    until: Until = None,
    actor: NameInQuery = None,
    case_id: UUID | None = None,
) -> list[views.AuditEntry]:
    """Each sign-in, acknowledgement, viewing, export and change, newest first. Paged by `Link` header."""
    period = Scope(since_s=seconds(since), until_s=seconds(until))
    return pager.read(audit.list_entries, period, actor, case_id)
