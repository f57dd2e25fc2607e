import re

import pytest

from pipeline.checks.captioner import check_captioner
from pipeline.config.root import Config
from tests.support.captioner import ChatServer, faulty_python


def results(**sections):
    return list(check_captioner(Config.model_validate(sections)))


@pytest.mark.usefixtures("weights")
def test_the_plan_is_printed_and_a_caption_is_timed_beside_the_detector(tmp_path):
    plan, caption = results(captioner={"python": faulty_python(tmp_path)})
    assert plan.verdict == "ok"
    assert "on xpu, 16bit, 8 frames: needs 16.8 GiB" in plan.found
    assert caption.verdict != "failed"
    assert re.fullmatch(
        r'[\d.]+ s for "Pictures: 8.*"; a detection took \d+ ms beside it and \d+ ms alone', caption.found
    )


def test_failures_are_told_apart_even_without_a_detector():
    detector = {"device": "NPU.9"}
    (plan,) = results(detector=detector, captioner={"python": "/no/such/python"})
    assert (plan.subject, plan.verdict) == ("captioner plan", "failed")
    with ChatServer() as server:
        server.replies.append((401, ""))
        _, caption = results(detector=detector, captioner={"backend": "openai", "url": server.url})
    assert (caption.subject, caption.verdict) == ("caption", "failed")
    assert "api_key" in caption.found
