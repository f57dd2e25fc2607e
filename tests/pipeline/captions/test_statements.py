from itertools import product

import pytest

from pipeline.captions.statements import Tracked, answer, is_on_the_floor, still_down


@pytest.mark.parametrize(
    ("question", "score", "said"),
    [
        ("Is there a dog?", 1.2, "Yes."),
        ("Is there a dog?", 0.6, "Can't tell."),
        ("Is there a dog?", None, "Can't tell."),
        ("Is there a dog?", 0.1, "No."),
        ("Is anyone on the floor?", 1.2, "Can't tell."),
        ("Is anyone on the floor?", 1.6, "Yes."),
        ("Is anyone standing?", 0.1, "Can't tell."),
    ],
)
def test_an_answer_must_pass_its_level(question, score, said):
    assert answer(question, score) == said


@pytest.mark.parametrize(
    ("score", "things", "verdict"),
    [(1.6, [-1.2, -1.4, 3.0], True), (2.0, [0.4, 0.5, 0.8], False), (2.0, [None], None), (-0.9, [-4], None)],
    ids=["a plain room", "a dim bus", "no measure of the picture", "everything is denied"],
)
def test_the_floor_is_judged_against_the_pictures_own_lean(score, things, verdict):
    assert is_on_the_floor(score, things) is verdict


def test_whatever_the_model_sees_the_caption_never_contradicts_the_tracker():
    postures = None, "unknown", "lying", "sitting", "standing"
    for posture, is_up, on_the_floor in product(postures, (False, True), (None, False, True)):
        said = still_down(Tracked((0, 0, 1, 1), posture, is_up), on_the_floor)
        assert ("up again" in said) == (is_up and on_the_floor is False and posture != "lying")
        assert ("on the floor" in said) == (bool(on_the_floor) and not is_up and posture != "standing")
        assert "lying" not in said or posture not in ("sitting", "standing")
