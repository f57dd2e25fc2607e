from uuid import uuid4

import pytest

from pipeline.captions.triggers import Triggers
from pipeline.config.cameras import Camera
from pipeline.config.captioner import CaptionerSettings
from pipeline.events.cabin import Counts, Incident, Occupancy, Signals

CAMERAS = [
    Camera(name="front"),
    Camera(name="rear"),
    Camera(name="step", role="door"),
    Camera(name="ahead", role="road"),
]


def triggers(**settings):
    return Triggers(CaptionerSettings(**settings), CAMERAS)


def occupancy(front, rear=0):
    seen = [total for total in (front, rear) if total is not None]
    cameras = {"front": Counts(total=front), "rear": Counts(total=rear)}
    return Occupancy(
        total=sum(seen) if seen else None,
        quality="good",
        reasons=[],
        status="FULL",
        cameras=cameras,
        seats_taken=[],
    )


@pytest.mark.parametrize(
    ("kind", "phase", "camera", "looked_at"),
    [
        ("fall", "start", "front", ["front"]),
        ("fall", "end", "front", []),
        ("overcrowding", "start", None, ["rear"]),
        ("harsh_braking", "start", None, ["ahead", "rear"]),
        ("camera_blocked", "start", "front", []),
    ],
)
def test_an_incident_is_described_from_the_cameras_that_show_it(kind, phase, camera, looked_at):
    incident = Incident(
        incident_id=uuid4(),
        kind=kind,
        phase=phase,
        severity="warning",
        camera=camera,
        counts=Counts(),
        signals=Signals(),
    )
    causes = triggers().update(0, [occupancy(1, 3), incident])
    assert [(cause.camera, cause.incident_id) for cause in causes] == [
        (name, incident.incident_id) for name in looked_at
    ]


@pytest.mark.parametrize(
    ("totals", "fired_s"),
    [
        ({0: (2,), 10: (4,), 20: (7,), 30: (8,)}, [20]),
        ({0: (9,), 10: (9,), 20: (4,)}, [20]),
        ({0: (0,), 50: (3,), 100: (6,), 150: (9,)}, []),
        ({0: (0,), 1: (8,), 10: (8,)}, []),
        ({0: (1, 6), 10: (1, 6), 20: (1, None), 30: (1, 0), 31: (1, 6), 40: (1, 6)}, []),
        ({0: (8, None), 10: (None, None), 20: (0, None)}, []),
    ],
    ids=["boarding", "alighting", "slow", "start-up", "camera lost and back", "unknown is not zero"],
)
def test_only_a_large_quick_change_of_occupancy_triggers(totals, fired_s):
    watching = triggers()
    assert [
        time_s for time_s, each in totals.items() if watching.update(time_s, [occupancy(*each)])
    ] == fired_s


def test_the_timer_describes_cabin_and_road_cameras():
    watching = triggers(interval_s=30)
    causes = [cause for time_s in range(1000, 1070) for cause in watching.update(time_s, [])]
    assert [(cause.time_s, cause.camera) for cause in causes] == [
        (time_s, camera) for time_s in (1030, 1060) for camera in ("front", "rear", "ahead")
    ]
    assert not watching.finish(1070)


def test_zero_turns_the_timer_and_the_occupancy_trigger_off():
    watching = triggers(interval_s=0, occupancy_change=0)
    assert not any(watching.update(10 * step, [occupancy(9 * step)]) for step in range(9))
    assert not watching.finish(90)
