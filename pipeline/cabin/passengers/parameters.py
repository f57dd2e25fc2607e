"""The estimator's parameters. `make fit` writes the weights into `parameters.json`.

Each kind of evidence is a tuple of measures that run from about 0 to 1. The same tuple holds their weights,
in log-odds for each unit of the measure.
"""

import json
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import NamedTuple, get_type_hints

import numpy as np

from detectors.types import Floats


class PersonEvidence(NamedTuple):
    """That a figure is a passenger, and not a coat, a seat or a second box round someone else."""

    base: float = 1
    best_score: float = 0
    other_score: float = 0
    """The two models mistake different things for people."""
    surest_score: float = 0
    """The highest since their place last looked different. A sitter's score comes and goes."""
    part: float = 0
    blend: float = 0
    """The share of the box that lies in a surer one, and of a surer one that lies in it."""
    seat_fit: float = 0
    near_seat_fit: float = 0
    """Both models find a near passenger, so what only one finds in a near seat is often the seat itself."""
    faint_and_near: float = 0
    """A large person is easy to find, so a large, faint box is something else."""
    crowd: float = 0
    """People hide each other, so faint boxes in a crowd are mostly people."""
    from_above: float = 0
    only_turned: float = 0
    """Furniture looks human in a turned picture."""
    missed: float = 0
    """The share of their recent chances in which they were not found."""
    faint_and_motionless: float = 0
    """A sleeper is motionless too, so it counts only against a faint box."""
    faint_and_unchanged: float = 0
    """The same since they were first found, unless they were once sure or both models find them."""
    faint_and_unwatched: float = 0
    """Neither can be told in a picture or a first frame. Outside a crowd, most such boxes are furniture."""


class StandingEvidence(NamedTuple):
    """That someone upright stands."""

    base: float = 1
    skeleton: float = 0
    sure_skeleton: float = 0
    """The same where both models are sure of them, so that the legs are seen and not guessed."""
    straight_legs: float = 0
    """A sitter's legs look fairly straight when they point at the camera, so only plain ones count."""
    skeleton_without_feet: float = 0
    """The pose model invents the legs that seats hide."""
    feet_seen: float = 0
    tall_box: float = 0
    tall_box_alone: float = 0
    """A sure box with no skeleton that is taller than anyone sits."""
    seat_fit: float = 0
    off_the_seats: float = 0
    head_height: float = 0
    head_height_without_feet: float = 0
    restless: float = 0
    at_rest: float = 0
    shorter: float = 0
    """Than they were on the same spot."""
    score: float = 0
    """Seats hide sitters, so a faint box is more often one."""
    travel: float = 0
    """1 once they walked or rose, and -1 once they sank. It fades over `travel_memory_s`."""


class LyingEvidence(NamedTuple):
    """That someone lies on the floor, whether or not they were seen to go down."""

    base: float = 1
    skeleton: float = 0
    plain_skeleton: float = 0
    """It lies, its hips show, and the detector is sure of it."""
    level: float = 0
    wide_box: float = 0
    hips_seen: float = 0
    turned: float = 0
    """How much surer the pose model is of them in a turned picture."""
    score: float = 0
    seat_fit: float = 0
    part: float = 0
    cut_off: float = 0


class FallEvidence(NamedTuple):
    """That someone who was upright at the start of a look-back has gone to the floor by its end."""

    base: float = 1
    on_floor: float = 0
    propped: float = 0
    upright: float = 0
    """These three by the network of levels, at the end."""
    score: float = 0
    hips_seen: float = 0
    drop: float = 0
    hip_drop: float = 0
    shrinking: float = 0
    flattened: float = 0
    """How much lower their box has become, and how much wider for its height."""
    speed: float = 0
    duration: float = 0
    rebound: float = 0
    """Of the neck's way down: at its fastest, how long it took, and how far it has come up again."""
    motionless: float = 0
    """They have dropped and come to rest. Someone who stoops keeps moving."""
    descent: float = 0
    """The drop by optical flow, which needs no detection."""
    vanished: float = 0
    heap: float = 0
    """They are not found since they descended, and something new lies on the floor there."""
    was_there: float = 0
    """Furniture can look like a body in a close-up, but it has not just arrived."""
    part: float = 0
    twin: float = 0
    """Someone upright is where they were, so the track may have jumped."""
    at_an_exit: float = 0
    seat_fit: float = 0


class MissEvidence(NamedTuple):
    """That the detector misses someone at a place."""

    base: float = 1
    faint: float = 0
    small: float = 0
    coarse: float = 0
    """The whole picture has few pixels."""
    hidden: float = 0
    crowd: float = 0
    hides: float = 0
    """A standee near the camera hides whoever is behind them."""
    unmapped: float = 0
    """With no seat map, the people who are found also stand for those in seats that are not known."""
    stirs: float = 0
    """Something moves in a seat in which nobody was found."""


@dataclass(frozen=True)
class Parameters:
    person: PersonEvidence
    standing: StandingEvidence
    lying: LyingEvidence
    down: FallEvidence
    fell: FallEvidence
    """`down` is for any way to the floor, and `fell` leaves out lying down on purpose."""
    miss: MissEvidence
    empty_seat: MissEvidence
    """That a mapped seat in which nobody was found holds someone all the same."""

    changed_memory_s: float = 1.5
    unchanged_memory_s: float = 8.0
    """Evidence fades over these times. A place that looks the same gives the same score, which is no news."""
    posture_memory_s: float = 0.6
    travel_memory_s: float = 30.0
    """A track that is older than this has probably been swapped with a neighbour's."""
    miss_interval_s: float = 0.5
    """Misses closer together than this have one cause, and count as one."""
    seated_leaving_hz: float = 0.4
    afoot_leaving_hz: float = 1.5
    """How soon someone whom the detector misses has gone, once their place looks different."""
    hidden_seated_leaving_hz: float = 1 / 180
    """A standee can hide a seat from one stop to the next."""
    down_leaving_hz: float = 1 / 900
    """Seats hide the floor, so someone who went down is taken to be there for about ten minutes."""
    unaccounted_memory_s: float = 3600.0
    """Someone who vanished without walking away may still be on board for this long."""
    unseen_standing_share: float = 0.15
    """Standees are large and in the aisle, so most of the people who are never found sit."""

    def with_weights(self, weights: dict[str, dict[str, float]]) -> "Parameters":
        return replace(self, **{name: _KINDS[name](**values) for name, values in weights.items()})


def chance(weights: tuple[float, ...], evidence: tuple[float, ...] | Floats) -> float:
    return float(1 / (1 + np.exp(-np.dot(weights, evidence))))


_KINDS = get_type_hints(Parameters)
_WEIGHTS = json.loads(files(__package__).joinpath("parameters.json").read_text())
FITTED = Parameters(**{name: _KINDS[name](**values) for name, values in _WEIGHTS.items()})
