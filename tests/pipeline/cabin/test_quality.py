import numpy as np
import pytest

from tests.support.stage import SITS, STANDS, Passenger, ride, stays


def boards(pose, x, **options):
    return Passenger({0.5: (pose, x), 99: (pose, x)}, **options)


def near(x):
    """With an arm out, close enough to fill much of the picture."""
    reaching = STANDS.copy()
    reaching[9, 0] = 0.7
    return stays(reaching, x, height=1.0, floor=1.0)


@pytest.mark.parametrize(
    ("passengers", "reasons"),
    [
        ([stays(SITS, 0.2), stays(STANDS, 0.6)], []),
        (
            [stays(STANDS, x, height=0.3, confidence=0.6) for x in np.linspace(0.05, 0.9, 15)],
            ["crowded:cabin"],
        ),
        ([near(0.1), near(0.55)], ["hidden:cabin"]),
        (
            [stays(SITS, 0.1), *(boards(SITS, x, confidence=0.25) for x in (0.3, 0.5, 0.7, 0.9))],
            ["faint:cabin"],
        ),
    ],
)
def test_the_picture_says_why_a_count_is_in_doubt(passengers, reasons):
    assert ride(8, *passengers).occupancy(8).reasons == reasons
