"""Recognising users by password, key or sign-on proxy, for the site's guard."""

import hmac
import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from argon2.profiles import RFC_9106_LOW_MEMORY
from fastapi import HTTPException, Request
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from fleet import clock
from fleet.store import people
from fleet.store.audit import Act
from fleet.store.database import Database
from fleet.store.people import TOKEN_HOLDER, Identity, Role
from pipeline.http.accounts import SIGNED_IN_S, Accounts

USER_NAME = r"[^()/\x00-\x1f]{1,100}"
PROXY_SECRET_HEADER = "X-Proxy-Secret"
MAX_FAILURES, FAILURES_COUNT_S = 10, 300.0  # For each name. Stops guessing, and allows for typing errors.
FAILURES_KEPT = 10_000  # More than can be hashed in that time.
MAX_HASHING_QUEUE = 8  # Sign-ins that may wait. More would take the threads that serve the alerts.
NO_DATABASE = "The database does not answer."

HASHER = PasswordHasher.from_parameters(RFC_9106_LOW_MEMORY)


@dataclass(frozen=True)
class Proxy:
    """A reverse proxy that has signed the user in. The secret shows that a request came through it."""

    secret: str = field(repr=False)
    user_header: str
    role: Role | None
    """For a name that is not among the users."""


def normal_name(name: str) -> str:
    return name.strip().lower()


class DepotAccounts(Accounts):
    """Sessions are in the database, so that every collector knows who has signed in."""

    def __init__(self, database: Database, proxy: Proxy | None) -> None:
        super().__init__()
        self._database, self._proxy = database, proxy
        self._failures: deque[tuple[str, float]] = deque(maxlen=FAILURES_KEPT)
        self._queue = threading.BoundedSemaphore(MAX_HASHING_QUEUE)
        self._hashing = threading.Lock()  # Each hash takes 64 MB, and a core that storing needs.

    def identify(self, request: Request, key: str, cookie: str) -> Identity | None:
        if name := self._proxied_name(request):
            return self._proxied_user(name)
        if not key and not cookie:
            return None
        with self._connection() as connection:
            holder = people.key_holder(connection, key) if key else None
            return holder or people.signed_in(connection, cookie, clock.now_s())

    def has_passwords(self) -> bool:
        with self._connection() as connection:
            return people.has_passwords(connection)

    def sign_in(self, name: str, password: str) -> str | None:
        name = normal_name(name)
        if not re.fullmatch(USER_NAME, name):
            return None
        with self._connection() as connection:
            user = people.find_user(connection, name)
        is_right = self._check(name, password, user and user.password_hash)
        with self._connection(writing=True) as connection:
            if is_right:
                return people.sign_in(connection, Act(name, clock.now_s()), SIGNED_IN_S)
            if user:  # An unknown name may be a password typed in the wrong field.
                Act(name, clock.now_s()).log(connection, "failed_sign_in")
        return None

    def change_password(self, user: Identity, old: str, new: str) -> None:
        with self._connection() as connection:
            found = people.find_user(connection, user.name)
        if not (found and found.password_hash):
            raise HTTPException(409, f"{user.name} has no password here.")
        if not self._check(user.name, old, found.password_hash):
            raise HTTPException(422, "The present password is wrong.")
        password_hash = HASHER.hash(new)
        with self._connection(writing=True) as connection:
            people.set_own_password(connection, Act(user.name, clock.now_s()), password_hash)

    def sign_out(self, cookie: str, digest: str) -> None:
        with self._connection(writing=True) as connection:
            people.sign_out(connection, cookie, digest, clock.now_s())

    def open(self, digest: str) -> None:
        with self._connection(writing=True) as connection:
            people.sign_in_by_token(connection, Act(TOKEN_HOLDER.name, clock.now_s()), digest, SIGNED_IN_S)

    def is_open(self, digest: str) -> bool:
        with self._connection() as connection:
            return people.is_signed_in_by_token(connection, digest, clock.now_s())

    def _check(self, name: str, password: str, password_hash: str | None) -> bool:
        if not self._queue.acquire(blocking=False):
            raise HTTPException(429, "Too many people are signing in. Try again in a moment.")
        try:
            with self._hashing:
                since_s = clock.now_s() - FAILURES_COUNT_S
                if sum(failed == name and at_s > since_s for failed, at_s in self._failures) >= MAX_FAILURES:
                    raise HTTPException(429, "Too many wrong passwords. Try again in five minutes.")
                if not (is_right := _verify(password, password_hash)):
                    self._failures.append((name, clock.now_s()))
                return is_right
        finally:
            self._queue.release()

    def _proxied_name(self, request: Request) -> str | None:
        offered = request.headers.get(PROXY_SECRET_HEADER, "")
        if self._proxy is None or not hmac.compare_digest(offered.encode(), self._proxy.secret.encode()):
            return None
        names = request.headers.getlist(self._proxy.user_header)
        if len(names) > 1:
            raise HTTPException(403, f"The proxy must replace {self._proxy.user_header}, not add to it.")
        # Starlette reads a header as Latin-1, and proxies write names in UTF-8.
        return normal_name(names[0].encode("latin-1").decode(errors="replace")) if names else None

    def _proxied_user(self, name: str) -> Identity:
        if self._proxy and re.fullmatch(USER_NAME, name):
            with self._connection() as connection:
                user = people.find_user(connection, name)
            if role := Role(user.role) if user else self._proxy.role:
                return Identity(name, role)
        raise HTTPException(403, f"{name} is not a user here. Ask an administrator to add that name.")

    @contextmanager
    def _connection(self, writing: bool = False) -> Iterator[Connection]:
        try:
            with self._database.writing() if writing else self._database.reading() as connection:
                yield connection
        except SQLAlchemyError:
            raise HTTPException(503, NO_DATABASE) from None


def _verify(password: str, password_hash: str | None) -> bool:
    if password_hash is None:
        HASHER.hash(password)  # Takes as long, so the wait does not tell which names exist.
        return False
    try:
        return HASHER.verify(password_hash, password)
    except VerificationError:
        return False
