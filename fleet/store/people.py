"""Users, their roles and sign-ins, and keys for feeds."""

import hashlib
import secrets
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, delete, exists, select, update

from fleet.store.audit import Act
from fleet.store.database import insert, upsert
from fleet.store.tables import feed_keys, sign_ins, token_sign_ins, users


class Role(StrEnum):
    """Each may do all that those before it may. The values are stored."""

    FEED = "feed"
    VIEWER = "viewer"
    DISPATCHER = "dispatcher"
    ADMINISTRATOR = "administrator"

    def includes(self, other: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(other)


@dataclass(frozen=True)
class Identity:
    name: str
    """In brackets unless it is a person's. No user's name has them, so the audit log can't be misread."""
    role: Role


TOKEN_HOLDER = Identity("(token)", Role.ADMINISTRATOR)
LOCAL_USER = Identity("(this computer)", Role.ADMINISTRATOR)


def find_user(connection: Connection, name: str) -> Any:
    return connection.execute(select(users).filter_by(name=name)).first()


def has_passwords(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(users.c.password_hash.is_not(None)))))


def set_user(connection: Connection, act: Act, name: str, role: Role, password_hash: str | None) -> None:
    """Without a new password the old one stays. With one, the user is signed out everywhere."""
    values = {"role": role.value} | ({"password_hash": password_hash} if password_hash else {})
    upsert(connection, users, [values | {"name": name}])
    if password_hash:
        connection.execute(delete(sign_ins).filter_by(name=name))
    act.log(connection, "set_user", f"{name}: {role}{', new password' * bool(password_hash)}")


def set_own_password(connection: Connection, act: Act, password_hash: str) -> None:
    connection.execute(update(users).filter_by(name=act.actor).values(password_hash=password_hash))
    connection.execute(delete(sign_ins).filter_by(name=act.actor))
    act.log(connection, "change_password")


def remove_user(connection: Connection, act: Act, name: str) -> bool:
    connection.execute(delete(sign_ins).filter_by(name=name))
    if found := connection.execute(delete(users).filter_by(name=name)).rowcount > 0:
        act.log(connection, "remove_user", name)
    return found


def sign_in(connection: Connection, act: Act, lasts_s: float) -> str:
    """Return the secret for the browser's cookie."""
    secret = secrets.token_urlsafe()
    row = {"digest": _digest(secret), "name": act.actor, "expires_s": act.at_s + lasts_s}
    connection.execute(insert(connection, sign_ins), row)
    act.log(connection, "sign_in")
    return secret


def sign_out(connection: Connection, secret: str, token_digest: str, now_s: float) -> None:
    """The cookie may be a user's or the token's."""
    if connection.execute(delete(token_sign_ins).filter_by(digest=token_digest)).rowcount:
        Act(TOKEN_HOLDER.name, now_s).log(connection, "sign_out")
    statement = delete(sign_ins).filter_by(digest=_digest(secret))
    if name := connection.scalar(statement.returning(sign_ins.c.name)):
        Act(name, now_s).log(connection, "sign_out")


def signed_in(connection: Connection, secret: str, now_s: float) -> Identity | None:
    is_current = (sign_ins.c.digest == _digest(secret)) & (sign_ins.c.expires_s > now_s)
    row = connection.execute(select(users).join(sign_ins).where(is_current)).first()
    return Identity(row.name, Role(row.role)) if row else None


def sign_in_by_token(connection: Connection, act: Act, digest: str, lasts_s: float) -> None:
    row = {"digest": digest, "expires_s": act.at_s + lasts_s}
    connection.execute(insert(connection, token_sign_ins), row)
    act.log(connection, "sign_in")


def is_signed_in_by_token(connection: Connection, digest: str, now_s: float) -> bool:
    return (connection.scalar(select(token_sign_ins.c.expires_s).filter_by(digest=digest)) or 0.0) > now_s


def add_key(connection: Connection, act: Act, name: str) -> str | None:
    """Return the key, which is not stored; or None if the name is taken."""
    key = secrets.token_urlsafe()
    statement = insert(connection, feed_keys).values(name=name, digest=_digest(key), created_s=act.at_s)
    if connection.scalar(statement.on_conflict_do_nothing().returning(feed_keys.c.name)) is None:
        return None
    act.log(connection, "add_key", name)
    return key


def remove_key(connection: Connection, act: Act, name: str) -> bool:
    if found := connection.execute(delete(feed_keys).filter_by(name=name)).rowcount > 0:
        act.log(connection, "remove_key", name)
    return found


def key_holder(connection: Connection, key: str) -> Identity | None:
    name = connection.scalar(select(feed_keys.c.name).filter_by(digest=_digest(key)))
    return Identity(f"(key {name})", Role.FEED) if name else None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
