import pytest
from scipy.special import stdtrit

from pipeline.evaluation.bias import Tally, door_bias, samples_needed, student_975


def doors(over, under, size=6_200):
    return [Tally(3, 2)] * over + [Tally(1, 2)] * under + [Tally(2, 2)] * (size - over - under)


@pytest.mark.parametrize(
    ("over", "under", "percents", "passes"),
    [(100, 110, [-0.08, -0.31, 0.15], True), (50, 160, [-0.89, -1.12, -0.66], False)],
)
def test_a_counter_passes_only_if_its_whole_interval_is_inside_the_margin(over, under, percents, passes):
    found = door_bias(doors(over, under))
    assert [round(100 * share, 2) for share in (found.bias, *found.interval_95)] == percents
    assert found.is_within(0.01) == passes


def test_the_samples_that_are_said_to_be_needed_are_just_enough():
    few = doors(2, 2, size=50)
    copies = (50 + samples_needed(few, 0.01)) // 50
    assert [door_bias(few * times).is_within(0.01) for times in (copies - 1, copies + 1)] == [False, True]
    assert samples_needed(doors(100, 110), 0.01) == 0
    assert samples_needed(doors(0, 200), 0.01) is None


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 10, 100, 10_000])
def test_students_quantile_agrees_with_scipy(freedom):
    assert student_975(freedom) == pytest.approx(stdtrit(freedom, 0.975), rel=0.002)
