"""The depot's wall clock. Times named `*_s` in this package are seconds since 1970, UTC."""

from datetime import UTC, datetime

DAY_S = 86_400


def now_s() -> float:
    return datetime.now(UTC).timestamp()


def moment(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)
