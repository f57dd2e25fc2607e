"""What a camera has learnt, in the form in which it outlasts a restart. None of it is a picture."""

from typing import Annotated

from pydantic import BaseModel, Field


class CameraMemory(BaseModel):
    zones: str = ""
    """A digest of the zones that were drawn on this view. Whoever changes them has seen the view as it is."""
    signature: list[Annotated[int, Field(ge=0, lt=2**32)] | None] = []
    moved: bool = False
    heights: list[tuple[float, float, float, bool]] = []
    door_areas: dict[str, list[Annotated[float, Field(gt=0, allow_inf_nan=False)]]] = {}
    """By overhead door: the areas of the latest people who crossed it alone."""


UNKNOWN_VIEW = CameraMemory(signature=[None], moved=True)
"""In place of a memory that was lost. No view has this signature."""
