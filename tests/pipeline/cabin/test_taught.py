"""The cabin logic of a camera that has a taught model."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from tests.support.stage import SITS, STANDS, Ride, View, detections, falls_at, ride, seat, stays

SITTING, STANDING = (0.98, 0.02, 0), (0.02, 0.98, 0)


@dataclass
class TaughtView(View):
    """The taught model finds only `known`, whatever they do, and always gives one posture."""

    known: tuple = ()
    posture: tuple = SITTING
    probability: float = 0.97
    unseen_share: float = 0.0

    def found(self, time_s, tile):
        if not tile.model:
            assert tile.stage == "pose"
            return super().found(time_s, tile)
        boxes = [(one.at(time_s)[0], np.zeros((17, 3))) for one in self.known]
        postures = np.tile(np.float32(self.posture), (len(boxes), 1))
        found = detections(*boxes, confidence=self.probability)
        return replace(found, postures=postures, unseen_share=self.unseen_share)


def taught_ride(duration_s, *passengers, seats=(), **model):
    return Ride(
        duration_s,
        [{"name": "cabin", "model": "any", "seats": seats}],
        [TaughtView(list(passengers), **model)],
    )


@pytest.mark.parametrize("is_known", [True, False], ids=["called sitting", "overlooked"])
def test_a_fall_is_raised_as_it_is_untaught(is_known):
    passenger = falls_at(4)
    [(kind, untaught_s), *_] = ride(9, passenger).incidents()
    [(taught_kind, taught_s), *_] = taught_ride(9, passenger, known=(passenger,) * is_known).incidents()
    assert kind == taught_kind == "fall"
    assert taught_s <= untaught_s + 0.2


def test_it_counts_whom_only_the_taught_model_finds_and_whom_only_the_pose_model_finds():
    hidden = stays(SITS, 0.2, unfound=(0, 99))
    counts = taught_ride(8, hidden, stays(STANDS, 0.7), known=(hidden,)).occupancies(2)
    assert {(each.sitting, each.standing) for each in counts} == {(1, 1)}


def test_someone_sits_in_a_mapped_seat_where_the_model_knew_only_standees():
    sitter = stays(SITS, 0.5)
    counts = taught_ride(3, sitter, seats=[seat("1A", 0.5)], known=(sitter,), posture=STANDING).occupancy(3)
    assert (counts.sitting, counts.standing) == (1, 0)


def test_probabilities_are_averaged_and_the_unseen_widen_the_range():
    hidden = [stays(SITS, x, unfound=(0, 99)) for x in (0.15, 0.4, 0.65, 0.9)]
    sure, half, partial = (
        taught_ride(6, *hidden, known=hidden, **model).occupancy(6)
        for model in ({"probability": 0.999}, {"probability": 0.5}, {"unseen_share": 0.3})
    )
    assert (sure.total, sure.ranges.total, sure.quality) == (4, (4, 4), "good")
    assert half.total == 2
    assert partial.ranges.total[1] >= 7
    assert partial.quality == "degraded"
