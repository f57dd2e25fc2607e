import math
from types import SimpleNamespace

import pytest

from tests.support.captioner import clip_of
from vlm.answers import Answerer
from vlm.types import Plan

SMALL, VIDEO = Plan("any", "CPU", "", 1, "", "smolvlm"), Plan("any", "xpu", "", 8, "", "video_llava")
CLIP = clip_of("black", "white", size=(768, 432))


def answerer_of(about_the_clip, about_a_blank=None, plan=SMALL):
    """Its model says a word, or the likeliest of several. With it, the pictures of each call."""
    calls = []

    def generate(pictures, _, listener):
        calls.append(pictures.images)
        said = about_a_blank if pictures.images[-1].getpixel((0, 0)) == (128,) * 3 else about_the_clip
        listener.hear("")
        if isinstance(said, dict):
            listener.hear(max(said, key=said.get), said)
        else:
            listener.hear(said)
        listener.hear(" Then more.")

    return Answerer(generate, plan), calls


def listener(wants_more=lambda: True):
    return SimpleNamespace(hear=len, wants_more=wants_more)


@pytest.mark.parametrize(
    ("clip", "blank", "score"),
    [
        ({" Yes": 0.6, "yes": 0.2, " No": 0.2}, {"Yes": 0.5, "No": 0.5}, math.log(4)),
        ({"Yes": 0.8, "No": 0.2}, {"Yes": 0.8, "No": 0.2}, math.log(2)),
        ({"Yes": 0.5, "No": 0.5}, {"Yes": 0.2, "No": 0.8}, math.log(2)),
        ({"The": 0.6, "Yes": 0.3, "Nobody": 0.1}, "No", None),
        ("Yes, one.", "No.", 2.7),
        ("Yes", "Yes", 0.9),
        ("Perhaps", "No", None),
    ],
)
def test_a_score_is_the_log_odds_of_yes_less_half_those_for_a_blank_picture(clip, blank, score):
    assert answerer_of(clip, blank)[0].weigh(CLIP, ["Is it?"], listener()) == [pytest.approx(score)]


def test_a_blank_picture_is_asked_each_question_once():
    answerer, calls = answerer_of("Yes", "No")
    for _ in range(3):
        answerer.weigh(CLIP, ["Is it?", "Was it?"], listener())
    assert len(calls) == 2 + 3 * 2


def test_a_job_that_is_cut_short_asks_no_more_and_spoils_no_later_score():
    answerer, calls = answerer_of("Yes", "No")
    answerer.weigh(CLIP, ["Is it?"], listener(lambda: len(calls) < 2))
    assert len(calls) == 2
    assert answerer.weigh(CLIP, ["Is it?"], listener()) == [2.7]


@pytest.mark.parametrize(("plan", "sizes"), [(SMALL, [(512, 288)]), (VIDEO, [(224, 126)] * 8)])
def test_each_model_is_shown_its_own_count_and_size_of_frames_ending_on_the_last(plan, sizes):
    answerer, calls = answerer_of("One. Two.", plan=plan)
    assert answerer.describe(CLIP, "Well?", listener()) == "One. Two."
    assert ([image.size for image in calls[0]], calls[0][-1].getpixel((0, 0))) == (sizes, (255,) * 3)
