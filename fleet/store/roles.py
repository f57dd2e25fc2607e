"""Who someone is, and how much they may do."""

from dataclasses import dataclass
from enum import StrEnum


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
