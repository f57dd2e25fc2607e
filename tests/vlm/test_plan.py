import pytest
from hypothesis import given
from hypothesis import strategies as st

from vlm.checkpoints import VIDEO_LLAVA_PARAMETERS, cache_bytes_per_token
from vlm.plan import GIB, Device, Size, make_plan
from vlm.types import CaptionerError, Setup


def plan_for(free_gib, device="xpu", family="video_llava", shares_memory=False, **settings):
    device = Device(device, int(free_gib * GIB), shares_memory)
    size = Size(VIDEO_LLAVA_PARAMETERS.weight_bytes(device), cache_bytes_per_token({}), family)
    return make_plan("Video-LLaVA", size, device, Setup(**settings))


@pytest.mark.parametrize(
    ("free_gib", "settings", "precision", "frames"),
    [
        (24, {}, "16bit", 8),
        (24, {"precision": "4bit"}, "4bit", 8),
        (24, {"precision": "full", "failed_workers": 1}, "16bit", 8),
        (16, {}, "4bit", 8),
        (16, {"failed_workers": 1}, "4bit", 8),
        (16, {"failed_workers": 1, "family": "other"}, "4bit", 4),
        (11.6, {"shares_memory": True}, "4bit", 8),
        (12, {}, "4bit", 8),
        (7.8, {"family": "other"}, "4bit", 4),
        (7.5, {"failed_workers": 9, "family": "other"}, "4bit", 2),
        (64, {"device": "cpu", "failed_workers": 1}, "32bit", 8),
        (20, {"device": "cpu"}, "4bit", 8),
    ],
)
def test_the_best_plan_that_fits_is_chosen(free_gib, settings, precision, frames):
    plan = plan_for(free_gib, **settings)
    assert (plan.precision, plan.frames) == (precision, frames)


def test_16_bit_video_llava_is_refused_on_an_empty_16_gb_card_with_the_numbers():
    numbers = (
        r"needs 16.8 GiB \(weights 13.7, KV cache 1.1, working space 1.0, detector 1.0\) of 16.0 GiB free"
    )
    with pytest.raises(CaptionerError, match=f"{numbers}. Set captioner.precision to auto"):
        plan_for(16, precision="full")


def test_a_card_too_small_for_eight_frames_is_refused():
    with pytest.raises(CaptionerError, match=r"at 4bit with 8 frames it needs 8\.2 GiB"):
        plan_for(8)


def test_an_integrated_gpu_must_also_hold_what_the_worker_takes_of_the_host():
    with pytest.raises(CaptionerError, match=r"needs 11\.5 GiB .*host 3\.3"):
        plan_for(11, shares_memory=True)


@given(st.floats(7.5, 80), st.integers(0, 5))
def test_a_plan_fits_and_a_setback_never_makes_it_larger(free_gib, failed_workers):
    before, after = (
        float(plan_for(free_gib, family="other", failed_workers=n).memory.split()[1])
        for n in (failed_workers, failed_workers + 1)
    )
    assert after <= before <= round(free_gib, 1)
