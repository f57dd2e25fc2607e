"""Which tiles of a camera's picture the detector is shown."""

from dataclasses import dataclass

from detectors.types import Stage
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.detection.requests import Tile
from pipeline.config.cameras import Camera

QUICK_SCALE, PERSON_SCALE = 0.75, 0.8
VIEW_SCALES = {"person": 0.6, "pose": 0.65}
OVERHEAD_SCALE, DOOR_SCALE = 0.67, 0.5
"""People are large from straight above and at a door, and a small picture finds them better."""


@dataclass(frozen=True)
class TilePlan:
    quick: tuple[Tile, ...]
    """Enough to follow someone who walks, falls or steps over a sill."""
    full: tuple[Tile, ...]
    """What it takes to count."""
    search: tuple[Tile, ...] = ()
    """Added now and then, to find someone who already lies on the floor, or is very small."""

    def for_a_crowd(self) -> "TilePlan":
        """Far heads need the models at their full size."""
        fine = tuple(tile for tile in self.search if not tile.turns)
        return TilePlan(self.quick, self.full + fine, self.search)


def plan_tiles(camera: Camera, model: CameraModel) -> TilePlan:
    """A taught model replaces the stock person model. The tiles that falls and bays are judged from stay."""
    plan = _stock_plan(camera, model)
    if not camera.model:
        return plan
    full = *(tile for tile in plan.full if tile.stage != "person"), Tile("person", model=camera.model)
    return TilePlan(plan.quick, full, tuple(tile for tile in plan.search if tile.stage == "pose"))


def _stock_plan(camera: Camera, model: CameraModel) -> TilePlan:
    if camera.role == "road":
        return TilePlan((Tile("road"),), (Tile("road"),))
    if camera.role == "door":
        door = tuple(Tile(scale=DOOR_SCALE, view=view) for view in model.views or [None])
        return TilePlan(door, door)
    stage: Stage = "things" if any(seat.kind == "bay" for seat in camera.seats) else "person"
    if model.views:
        poses = tuple(Tile("pose", VIEW_SCALES["pose"], view=view) for view in model.views)
        people = tuple(Tile(stage, VIEW_SCALES["person"], view=view) for view in model.views)
        return TilePlan(poses, poses + people)
    quick = (Tile(scale=QUICK_SCALE),)
    if model.is_overhead:
        return TilePlan(quick, (Tile(), *(Tile(stage, OVERHEAD_SCALE, turns=turns) for turns in range(4))))
    # The small picture finds near people, and the large one far people.
    search = Tile(), Tile(stage), *(Tile(scale=QUICK_SCALE, turns=turns) for turns in (1, 3))
    return TilePlan(quick, (*quick, Tile(stage, PERSON_SCALE)), search)
