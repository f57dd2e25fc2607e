"""The value types that configuration sections share."""

from collections.abc import Iterable, Mapping
from itertools import combinations, groupby, pairwise
from typing import Annotated, Protocol, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import PydanticCustomError

MAX_CORNERS = 128
"""Far more than anyone draws, and few enough to test every pair of edges."""
_FLAT = 1e-9
"""Three points that span less area than this are on one line, but for rounding."""


class Section(BaseModel):
    """A part of the configuration. The docstring under a key is its entry in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,  # The input may be a password.
    )


def dotted(keys: Iterable[str | int]) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")


def first_problem(
    error: ValidationError, wording: Mapping[str, str] = {}, within: tuple[str, ...] = ()
) -> str:
    """Such as `seats[0].name: Field required`. `wording` replaces pydantic's, by the error's type."""
    problem = error.errors()[0]
    message = wording.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    where = dotted((*within, *problem["loc"]))
    return f"{where}: {message}" if where else message


def _printable(text: str) -> str:
    if not text.isprintable() or text != text.strip():
        raise ValueError("remove the invisible character, or the space at its start or end")
    return text


def _one_level(text: str) -> str:
    if set(text) & set("/+#") or text in (".", ".."):
        raise ValueError("this goes into MQTT topics and addresses, so it can't hold / + # or be only dots")
    return text


Label = Annotated[str, Field(min_length=1, max_length=64), AfterValidator(_printable)]
Name = Annotated[Label, AfterValidator(_one_level)]
"""Safe as one level of a topic or a path."""


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_Items = TypeVar("_Items", bound=Iterable[_Named])


def unique_names(items: _Items) -> _Items:
    seen: set[str] = set()
    for index, item in enumerate(items):
        if item.name in seen:
            context = {"name": item.name, "index": index}
            raise PydanticCustomError("duplicate_name", "the name `{name}` is used twice", context)
        seen.add(item.name)
    return items


def _in_picture(value: float) -> float:
    if value > 2:
        raise ValueError(
            f"{value:g} looks like pixels; points are fractions from 0 to 1, "
            "so divide x by the picture's width and y by its height"
        )
    if not 0 <= value <= 1:
        raise ValueError(f"{value:g} is outside the picture; points are fractions from 0 to 1")
    return value


Fraction = Annotated[float, Field(ge=0, le=1)]
_Coordinate = Annotated[float, AfterValidator(_in_picture)]
Point = tuple[_Coordinate, _Coordinate]


def side(start: Point, end: Point, point: Point) -> int:
    """1 or -1 for the two sides of the line from `start` to `end`, and 0 on it."""
    area = (end[0] - start[0]) * (point[1] - start[1]) - (end[1] - start[1]) * (point[0] - start[0])
    return (area > _FLAT) - (area < -_FLAT)


def _simple(points: tuple[Point, ...]) -> tuple[Point, ...]:
    """A double click repeats a corner, and many tools repeat the first one at the end."""
    ring = [corner for corner, _ in groupby((*points, points[0]))]
    if not any(side(ring[0], ring[1], corner) for corner in ring[2:]):
        raise ValueError("the polygon has no area: its corners are on one line")
    for (a, b), (c, d) in combinations(pairwise(ring), 2):
        if side(a, b, c) * side(a, b, d) < 0 and side(c, d, a) * side(c, d, b) < 0:
            raise ValueError(
                f"the polygon crosses itself, where the edge from {list(a)} meets the edge from {list(c)}; "
                "list the corners in order round the outline"
            )
    return tuple(ring[:-1])


Polygon = Annotated[tuple[Point, ...], Field(min_length=3, max_length=MAX_CORNERS), AfterValidator(_simple)]
