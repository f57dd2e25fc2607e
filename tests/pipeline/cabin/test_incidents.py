import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.cabin.incident_rules import RULES
from pipeline.cabin.incidents import MOST_HAPPENINGS_OF_A_KIND, Finding, Incidents
from pipeline.cabin.signals import Reading, SignalState
from pipeline.config.root import Config
from pipeline.events.cabin import Counts

SHUTTLE = Config(vehicle={"seats": 4, "standing_places": 1}, incidents={"standing_while_moving": True})
LEFT, RIGHT = (0.1, 0.6, 0.4, 0.9), (0.6, 0.6, 0.9, 0.9)
FALL, DOWN = Finding("fall", "front", 1, LEFT), Finding("person_down", "front", 1, LEFT)
IN_THE_DOOR = Finding("door_obstructed", "front", box=LEFT, door="rear")
BLOCKED = Finding("camera_blocked", "front")


def people(sitting=0, standing=0):
    return Counts(sitting=sitting, standing=standing, lying=0, unknown=0, total=sitting + standing)


class Ride:
    """Feeds one state twice a second for as long as it is held."""

    def __init__(self, config=SHUTTLE, restored=(), **signals):
        self.incidents = Incidents(config, 0.0, restored)
        self.signals = SignalState()
        self.now_s = 0.0
        self.events = []
        self.say(**signals)

    def say(self, retained=False, **signals):
        for signal, value in signals.items():
            self.signals.update(Reading(self.now_s, signal, value, retained=retained))
        return self

    def hold(self, duration_s, *findings, counts=None, blind=()):
        for _ in range(round(duration_s * 2)):
            self.events += self.incidents.update(
                self.now_s, findings, counts or people(), self.signals, blind
            )
            self.now_s += 0.5
        return self

    def drive(self, *speeds_mps, counts=None):
        for speed_mps in speeds_mps:
            self.say(speed=speed_mps).hold(1, counts=counts)
        return self

    @property
    def story(self):
        return [(event.kind, event.end_reason or event.phase) for event in self.events]


HAPPENINGS = {
    "fall": lambda ride: ride.hold(1, FALL),
    "person_down": lambda ride: ride.hold(5, DOWN),
    "camera_blocked": lambda ride: ride.hold(5, BLOCKED),
    "harsh_braking": lambda ride: ride.drive(12, 8, 4, 0),
    "door_obstructed": lambda ride: ride.hold(5, IN_THE_DOOR),
    "standing_while_moving": lambda ride: ride.drive(5, 5, 5, 5, 5, counts=people(standing=1)),
    "overcrowding": lambda ride: ride.hold(15, counts=people(4, 2)),
    "left_on_board": lambda ride: ride.hold(25, counts=people(1)),
}
ALWAYS = {"fall", "person_down", "camera_blocked", "harsh_braking"}
WITH_PASSENGERS = ALWAYS | {"door_obstructed", "standing_while_moving", "overcrowding"}
RAISED = {True: WITH_PASSENGERS, None: WITH_PASSENGERS, False: ALWAYS | {"left_on_board"}}


@pytest.mark.parametrize("in_service", RAISED)
@pytest.mark.parametrize("kind", RULES)
def test_each_kind_starts_and_ends_once_in_the_service_states_that_allow_it(kind, in_service):
    ride = HAPPENINGS[kind](Ride(in_service=in_service)).hold(35)

    assert ride.story == ([(kind, "start"), (kind, "cleared")] if kind in RAISED[in_service] else [])
    assert len({event.incident_id for event in ride.events}) <= 1


@pytest.mark.parametrize("kind", RULES)
def test_a_return_is_the_same_incident_within_the_hold_off_and_a_new_one_after_it(kind):
    ride = Ride(in_service=kind != "left_on_board")
    for pause_s in (2, 35, 0):
        HAPPENINGS[kind](ride).hold(pause_s)

    assert [phase for _, phase in ride.story] == ["start", "cleared", "start"]
    assert ride.events[0].incident_id != ride.events[2].incident_id


def test_a_fall_starts_with_its_first_finding_and_says_where():
    [event] = Ride(speed=7.0).hold(0.5, FALL, counts=people(2)).events

    assert (event.severity, event.camera, event.box) == ("critical", "front", LEFT)
    assert (event.counts.sitting, event.signals.speed_mps) == (2, 7.0)


@pytest.mark.parametrize(
    ("later", "after_s", "incidents"),
    [
        pytest.param(Finding("fall", "front", 2, (0.15, 0.6, 0.45, 0.95)), 4, 1, id="a broken track"),
        pytest.param(Finding("fall", "rear", 9, RIGHT), 1, 1, id="another camera at the same moment"),
        pytest.param(Finding("fall", "front", 2, RIGHT), 1, 2, id="another person"),
        pytest.param(Finding("fall", "rear", 9, RIGHT), 20, 2, id="another camera much later"),
    ],
)
def test_one_fall_is_one_incident_and_never_hides_another(later, after_s, incidents):
    assert Ride().hold(after_s, FALL).hold(3, later).story == [("fall", "start")] * incidents


def test_harsh_braking_says_how_many_were_standing():
    [event] = Ride(Config()).drive(12, 12, 8, counts=people(1, 3)).events

    assert (event.kind, event.counts.standing) == ("harsh_braking", 3)


@pytest.mark.parametrize(
    "uneventful",
    [
        pytest.param(lambda: Ride().drive(9, 7.5, 6, 4.5, 3, 1.5, 0), id="an ordinary stop"),
        pytest.param(lambda: Ride().drive(15, 15, 0, 15), id="a lost fix"),
        pytest.param(lambda: Ride().say(retained=True, speed=9.0).hold(1).drive(0), id="a retained speed"),
        pytest.param(lambda: Ride(Config(), speed=9.0).hold(60, counts=people(0, 99)), id="not configured"),
        pytest.param(lambda: Ride().hold(60, counts=people(0, 1)), id="standing at an unknown speed"),
        pytest.param(lambda: Ride(speed=0.4).hold(60, counts=people(4, 1)), id="parked and just full"),
        pytest.param(lambda: Ride(speed=9.0).hold(2, counts=people(0, 1)).hold(9), id="changing seats"),
        pytest.param(lambda: Ride(any_door=False).hold(9, IN_THE_DOOR), id="leaning on a shut door"),
        pytest.param(lambda: Ride(speed=9.0).hold(9, IN_THE_DOOR), id="by the door while moving"),
        pytest.param(lambda: Ride(in_service=False).hold(60, counts=Counts()), id="nothing can be seen"),
        pytest.param(
            lambda: Ride().say(retained=True, in_service=False).hold(60, counts=people(1)),
            id="a retained end of service",
        ),
    ],
)
def test_raises_nothing(uneventful):
    assert uneventful().story == []


def test_a_sleeper_seen_only_now_and_then_is_left_on_board():
    ride = Ride(in_service=False)
    for _ in range(4):
        ride.hold(1, counts=people(1)).hold(7)

    assert ride.story == [("left_on_board", "start")]


@pytest.mark.parametrize("kind", ["person_down", "overcrowding", "left_on_board"])
def test_losing_the_cameras_does_not_end_an_incident(kind):
    ride = HAPPENINGS[kind](Ride(in_service=kind != "left_on_board"))

    assert ride.hold(300, counts=Counts(), blind=["front"]).story == [(kind, "start")]
    assert ride.hold(35).story == [(kind, "start"), (kind, "cleared")]


@pytest.mark.parametrize("kind", ["person_down", "camera_blocked", "overcrowding", "left_on_board"])
def test_a_state_that_outlasts_a_power_cut_keeps_its_incident(kind):
    [start] = HAPPENINGS[kind](Ride(in_service=kind != "left_on_board")).events
    ride = Ride(restored=[start], in_service=kind != "left_on_board").hold(10, counts=Counts())

    [end] = HAPPENINGS[kind](ride).hold(35).events

    assert (end.incident_id, end.end_reason) == (start.incident_id, "cleared")


@pytest.mark.parametrize("kind", RULES)
def test_what_is_not_seen_again_after_a_power_cut_is_ended_as_interrupted(kind):
    [start] = HAPPENINGS[kind](Ride(in_service=kind != "left_on_board")).events

    [end] = Ride(restored=[start]).hold(35).events

    assert (end.incident_id, end.end_reason, end.camera) == (start.incident_id, "interrupted", start.camera)


def test_a_fall_from_before_a_power_cut_does_not_swallow_a_new_one():
    ride = Ride(restored=Ride().hold(1, FALL).events).hold(1, FALL)

    assert ride.story == [("fall", "interrupted"), ("fall", "start")]


def test_open_incidents_are_bounded():
    crowd = [Finding("fall", "front", track) for track in range(500)]

    assert len(Ride().hold(1, *crowd).events) == MOST_HAPPENINGS_OF_A_KIND


@given(
    st.lists(
        st.tuples(st.sampled_from(list(RULES)), st.sampled_from(list(RAISED)), st.integers(0, 12)), max_size=8
    )
)
def test_every_incident_has_one_start_and_then_one_end(happenings):
    ride = Ride()
    for kind, in_service, pause_s in happenings:
        HAPPENINGS[kind](ride.say(in_service=in_service)).hold(pause_s)

    phases = {}
    for event in ride.events + ride.incidents.finish(ride.now_s, people(), ride.signals):
        phases.setdefault(event.incident_id, []).append(event.phase)

    assert all(sequence == ["start", "end"] for sequence in phases.values())
