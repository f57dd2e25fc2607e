import pytest

from pipeline.cabin.doors.passage import Crossing
from pipeline.cabin.doors.trial import LONGEST_TRIAL_S, Trial, TrialState

BOARDS = [Crossing("rear", True, 0, False)]


@pytest.mark.parametrize(
    ("now_s", "is_moving", "reason"), [(LONGEST_TRIAL_S, False, "timeout"), (9, True, "moving")]
)
def test_a_trial_that_ends_by_itself_says_why_and_takes_no_more_crossings(now_s, is_moving, reason):
    trial = Trial(0)
    assert trial.take(1, BOARDS, is_moving=False)
    assert trial.state(1, ["rear"]) == TrialState({"rear": (1, 0)}, LONGEST_TRIAL_S - 1)
    assert not trial.take(now_s, BOARDS, is_moving)
    assert not trial.take(2 * LONGEST_TRIAL_S, BOARDS, is_moving=False)
    assert trial.state(2 * LONGEST_TRIAL_S, ["rear"]) == TrialState({"rear": (1, 0)}, 0, reason)
