from uuid import uuid4

import numpy as np
import pytest

from detectors.types import Person
from pipeline.analysis.steps import Gap
from pipeline.evaluation.bias import Tally, door_bias
from pipeline.evaluation.runner import score_steps
from pipeline.evaluation.scores import FileScore, Share, score_file
from pipeline.evaluation.summary import Rate, summarise
from pipeline.evaluation.truth import Truth
from pipeline.events.cabin import Counts, Door, Incident, Occupancy, Signals
from pipeline.events.surroundings import Surroundings


def occupancy(sitting, standing):
    rest = {"quality": "good", "reasons": [], "status": "EMPTY", "cameras": {}, "seats_taken": []}
    return Occupancy(sitting=sitting, standing=standing, **rest)


def incident(kind, phase="start"):
    rest = {"severity": "critical", "camera": None, "counts": Counts(), "signals": Signals()}
    return Incident(incident_id=uuid4(), kind=kind, phase=phase, **rest)


def door(boardings, alightings):
    return Door(
        door="rear", boardings=boardings, alightings=alightings, total_boardings=9, total_alightings=9
    )


def span(from_s, to_s, sitting, standing):
    return {"from_s": from_s, "to_s": to_s, "sitting": sitting, "standing": standing}


SITS_DOWN_AT_5 = Truth(counts=[span(0, 5, [1, 2], [1, 1]), span(5, 12, [2, 3], [0, 0])])


@pytest.mark.parametrize(
    ("published", "right"),
    [
        pytest.param({0: (1, 1), 5: (3, 0)}, 100, id="on time"),
        pytest.param({2: (1, 1), 6.5: (2, 0)}, 100, id="as late as allowed"),
        pytest.param({0: (1, 1), 7: (2, 0)}, 95, id="half a second later"),
        pytest.param({0: (1, 1), 4: (2, 0)}, 90, id="early"),
        pytest.param({0: (2, 2)}, 0, id="only one count right"),
        pytest.param({0: (None, None), 11: (2, 0)}, 10, id="unknown"),
        pytest.param({}, 0, id="silent"),
    ],
)
def test_counts_are_judged_ten_times_a_second_from_two_seconds_on(published, right):
    events = [(time_s, occupancy(*counts)) for time_s, counts in published.items()]

    assert score_file(SITS_DOWN_AT_5, events).counts == Share(right, 100)


def counted(total, sitting=0, lying=0, quality="good"):
    changes = {"total": total, "lying": lying, "quality": quality}
    return occupancy(sitting, total - sitting - lying).model_copy(update=changes)


def test_each_measure_takes_the_moments_that_are_labelled_for_it():
    truth = Truth(counts=[{"from_s": 0, "to_s": 4, "total": [3, 3]}, span(4, 6, [1, 1], [2, 2])])

    score = score_file(truth, [(0, counted(2, quality="degraded")), (3, counted(3)), (5, counted(3, 1))])

    assert (score.total, score.counts, score.good) == (Share(10, 20), Share(10, 20), Share(30, 40))
    assert (score.last.counts_right, score.last.total_right) == (True, None)


@pytest.mark.parametrize(
    ("count", "total_right", "none_lying", "far_short_yet_good"),
    [
        (counted(8), True, True, False),
        (counted(8, lying=1), True, False, False),
        (counted(6), False, False, False),
        (counted(5), False, False, True),
        (counted(5, quality="degraded"), False, False, False),
    ],
)
def test_a_picture_is_judged_by_its_count(count, total_right, none_lying, far_short_yet_good):
    summary = summarise({"a.jpg": score_file(Truth(total=[8, 9]), [(0, count)])})

    assert summary.last.total_right == Share(total_right, 1)
    assert summary.last.total_right_none_lying == Share(none_lying, 1)
    assert summary.last.far_short_yet_good == Share(far_short_yet_good, 1)
    assert summary.last.counts_right is summary.counts_right is None


@pytest.mark.parametrize(
    ("vehicles", "right"), [([0, 3], True), ([3, 5], False), ([None], False), ([], False)]
)
def test_the_road_is_judged_by_the_last_surroundings(vehicles, right):
    truth = Truth(road={"people": [0, 1], "cyclists": [0, 0], "vehicles": [2, 4]})
    events = [(1, Surroundings(camera="road", people=1, cyclists=0, vehicles=count)) for count in vehicles]

    assert summarise({"a.mp4": score_file(truth, events)}).road_right == Share(right, 1)


def test_false_alarms_are_given_for_each_hour_without_a_fall():
    clips = {
        "calm": score_file(Truth(fall="no"), [], footage_s=1200),
        "wrong": score_file(Truth(fall="no"), [(5, incident("fall"))], footage_s=600),
        "fall": score_file(Truth(fall="yes", fall_starts_s=4), [(5, incident("fall"))], footage_s=600),
    }

    assert summarise(clips).false_alarm_rate == Rate(alarms=1, hours=0.5, per_hour=2)


def test_time_without_labels_is_not_judged():
    truth = Truth(counts=[span(3, 4, [1, 1], [0, 0]), span(60, 61, [1, 1], [0, 0])])

    assert score_file(truth, [(0, occupancy(1, 0))]).counts == Share(20, 20)


@pytest.mark.parametrize(
    ("label", "time_s", "event", "right"),
    [
        ("yes", 1.5, incident("fall"), True),
        ("yes", 5.0, incident("fall"), True),
        ("yes", 1.4, incident("fall"), False),
        ("yes", 5.1, incident("fall"), False),
        ("yes", 3.0, incident("fall", "end"), False),
        ("yes", 3.0, incident("person_down"), False),
        ("no", 3.0, incident("person_down"), False),
        ("no", 3.0, incident("camera_blocked"), True),
        ("lies_down", 3.0, incident("person_down"), True),
        ("lies_down", 3.0, incident("fall"), False),
    ],
)
def test_alarms(label, time_s, event, right):
    truth = Truth(fall=label, fall_starts_s=2 if label == "yes" else None)

    assert score_file(truth, [(time_s, event)]).fall.right is right


@pytest.mark.parametrize(
    ("found", "right"),
    [
        pytest.param({(0, 0, 0.4, 1): "sitting", (0.1, 0, 0.5, 1): "sitting"}, 2, id="both"),
        pytest.param({(0, 0, 0.45, 1): "sitting"}, 1, id="one is used once"),
        pytest.param({(0, 0, 0.4, 1): "standing", (0, 0, 0.2, 1): "sitting"}, 0, id="overlap, not posture"),
        pytest.param({(0, 0, 0.1, 1): "sitting"}, 0, id="too little overlap"),
    ],
)
def test_each_labelled_person_takes_the_unused_one_who_overlaps_most(found, right):
    truth = Truth(people=[{"box": [left, 0, left + 0.4, 1], "posture": "sitting"} for left in (0, 0.1)])
    people = [Person(1, box, np.zeros((17, 3)), 0.9, posture) for box, posture in found.items()]

    assert score_file(truth, [], people).people == Share(right, 2)


def test_door_errors_do_not_cancel_and_the_worst_file_comes_first():
    truth = Truth(boardings=3, alightings=1)
    clips = {"good": [door(1, 1), door(2, 0)], "short": [door(2, 1)], "confused": [door(4, 0)]}

    summary = summarise({name: score_file(truth, [(9, d) for d in doors]) for name, doors in clips.items()})

    assert summary.crossings_miscounted == Share(3, 12)
    assert summary.boardings.bias == 0
    assert [failure.file for failure in summary.worst] == ["confused", "short"]
    assert summary.falls_raised is None


@pytest.mark.parametrize("clips", [10, 100])
def test_the_interval_holds_the_true_bias_about_95_times_in_100(clips):
    random = np.random.default_rng(1)
    held = 0
    for _ in range(400):
        true = random.poisson(4, clips)
        counted = random.binomial(true, 0.85) + random.binomial(true, 0.05)
        low, high = door_bias(list(map(Tally, counted.tolist(), true.tolist()))).interval_95
        held += low <= -0.1 <= high

    assert 0.93 <= held / 400 < 1


def test_small_samples_claim_no_certainty():
    assert door_bias([Tally(2, 2)] * 5).interval_95[1] > 0.3
    assert door_bias([Tally(2, 2)]).interval_95 is None
    assert door_bias([Tally(1, 0), Tally(0, 0)]).bias is None


@pytest.mark.parametrize(("to_s", "moments", "warns"), [(5, 30, False), (6, 40, False), (60, 30, True)])
def test_labels_long_past_the_last_frame_are_not_scored(caplog, to_s, moments, warns):
    truth = Truth(counts=[{"from_s": 0, "to_s": to_s, "sitting": [1, 1], "standing": [0, 0]}])
    steps = [Gap(0, [occupancy(1, 0)], None), Gap(5, [], None)]
    assert score_steps(truth, steps, "a.mp4").counts == Share(moments, moments)
    assert ("a.mp4 ends at 5.0 s" in caplog.text) is warns


def test_a_span_or_a_fall_that_was_never_recorded_is_no_miss(caplog):
    truth = Truth(counts=[{"from_s": 30, "to_s": 60, "total": [1, 1]}], fall="yes", fall_starts_s=6)
    assert score_steps(truth, [Gap(5, [], None)]) == FileScore()
    assert "not scored" in caplog.text
