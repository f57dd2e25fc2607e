"""Frames and reports in, captions out, through a real worker and a scripted server."""

import json
import re
import subprocess
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from uuid import uuid4

import av
import numpy as np
import pytest

from detectors.types import Person
from pipeline.captions import service
from pipeline.captions.jobs import QUEUE_LENGTH
from pipeline.captions.questions import QUESTIONS_PER_MINUTE
from pipeline.captions.service import Captions
from pipeline.config.root import Config
from pipeline.events.cabin import Counts, Incident, Signals
from pipeline.events.surroundings import Surroundings
from pipeline.sources.frame import Frame
from tests.support.captioner import ChatServer, faulty_python
from tests.support.parts import wait_for

pytestmark = pytest.mark.usefixtures("captioner_at_normal_priority")

EPOCH = datetime(2030, 1, 1, tzinfo=UTC)
COUNTS, SIGNALS = Counts(sitting=2, standing=0, lying=1, unknown=0, total=3), Signals(speed_mps=7)
CAMERAS = [{"name": "cabin"}, {"name": "dead", "role": "door"}, {"name": "ahead", "role": "road"}]
OWN_PROMPTS = dict.fromkeys(["fall", "person_down", "overcrowding", "timer", "road"], "{measured}\nWell?")
"""Each is one request, which suits tests of the queue."""
BOX = (0.4, 0.4, 0.5, 0.7)
LYING, UNCONFIRMED = (
    "The person is lying on the floor.",
    "Can't tell from the picture whether the person is still down.",
)


class Ride:
    """Each frame's grey level is four times its time."""

    def __init__(self, open_incidents=(), **settings):
        self.events, self.now_s, self.people = [], 0.0, []
        self.vehicle = SimpleNamespace(counts=COUNTS, signals=SIGNALS, people=lambda _: self.people)
        config = Config.model_validate(
            {"cameras": CAMERAS, "captioner": {"interval_s": 0, "prompts": OWN_PROMPTS} | settings}
        )
        self.captions = Captions(
            config, self.events.append, lambda time_s: EPOCH + timedelta(seconds=time_s), open_incidents
        )
        self.captions.start()

    def go(self, seconds, *reports):
        for step in range(round(seconds * 4)):
            pixels = np.full((90, 160, 3), int(4 * self.now_s) % 256, np.uint8)
            for camera in ("cabin", "ahead"):
                self.captions.keep(camera, Frame(av.VideoFrame.from_ndarray(pixels), self.now_s))
            self.captions.update(self.now_s, () if step else reports, self.vehicle)
            self.now_s += 0.25

    def ask(self, retained=False, **question):
        self.captions.on_ask_message(json.dumps(question).encode(), retained, self.now_s)

    def answers(self, final=False):
        self.captions.drain(self.now_s, final)
        return self.events


def incident(kind="fall", camera="cabin", severity="critical", box=None):
    return Incident(
        incident_id=uuid4(),
        kind=kind,
        phase="start",
        severity=severity,
        camera=camera,
        box=box,
        counts=COUNTS,
        signals=SIGNALS,
    )


def ended(start, reason="cleared"):
    return start.model_copy(update={"phase": "end", "end_reason": reason})


def person(posture, track=1, box=BOX):
    return Person(track, box, np.zeros((17, 3)), 0.9, posture)


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running


@pytest.fixture
def begin(server):
    with ExitStack() as stack:

        def ride(**settings):
            begun = Ride(
                **settings if "backend" in settings else settings | {"backend": "openai", "url": server.url}
            )
            stack.callback(begun.captions.stop)
            return begun

        yield ride


def test_an_own_prompt_gets_the_frames_from_before_to_after_a_fall_and_is_unchecked(begin, server):
    ride, fall = begin(), incident(box=(0.4, 0.4, 0.5, 0.7))
    ride.go(20)
    ride.go(1, fall)
    assert not ride.answers()
    ride.go(1)
    (caption,) = ride.answers()
    assert (caption.incident_id, caption.trigger, caption.camera) == (fall.incident_id, "fall", "cabin")
    assert (caption.text, caption.checked, caption.model) == (server.USUAL, False, "served-model")
    assert (caption.counts, caption.signals) == (COUNTS, SIGNALS)
    assert [(moment - EPOCH).total_seconds() for moment in (caption.window.start, caption.window.end)] == [
        16,
        21.5,
    ]
    assert caption.latency_s >= 1.5
    pictures = server.pictures(0)
    assert [picture.getpixel((5, 5))[0] / 4 for picture in pictures] == [16, 17.75, 19.75, 21.5]
    assert {picture.size for picture in pictures} == {(56, 56)}
    assert "moving" in server.prompts()[0]
    health = ride.captions.health()
    assert (health.state, health.latency_s) == ("ready", caption.latency_s)


def test_incidents_of_one_person_share_a_caption_that_says_how_they_are(begin, server):
    ride, first, second = begin(prompts={}), incident(box=BOX), incident("person_down", box=BOX)
    server.sees, ride.people = {"floor"}, [person("lying"), person("standing", 2, (0.52, 0.2, 0.6, 0.7))]
    ride.go(1, first)
    ride.go(3, second)
    text = f"{LYING} No movement is seen. Someone is close to them."
    assert {(each.incident_id, each.text, each.checked) for each in ride.answers()} == {
        (first.incident_id, text, True),
        (second.incident_id, text, True),
    }
    assert len(server.requests) == 2 * 7  # Each question once, and once about a blank picture.


@pytest.mark.parametrize("is_resumed", [False, True], ids=["new", "from before a restart"])
def test_follow_ups_come_while_someone_is_down_and_a_last_one_when_they_are_up(begin, server, is_resumed):
    down = incident("person_down", box=BOX)
    ride = begin(prompts={}, open_incidents=[down] * is_resumed)
    server.sees, ride.people = {"floor"}, [person("lying")]
    ride.go(50, *[down] * (not is_resumed))
    ride.answers()
    server.sees, ride.people = set(), [person("standing", box=(0.4, 0.1, 0.5, 0.7))]
    ride.go(100, ended(down))
    told = [
        ((each.window.end - EPOCH).total_seconds(), each.text.split(" No ")[0]) for each in ride.answers()
    ]
    assert (
        told == [(1.5, LYING), (16.5, LYING), (46.5, LYING), (51.5, "The person is up again.")][is_resumed:]
    )
    assert {each.incident_id for each in ride.events} == {down.incident_id}


def test_a_lost_track_or_a_part_of_the_person_is_no_company(begin):
    ride, lost = begin(prompts={}), replace(person("standing", 2, (0.52, 0.2, 0.6, 0.7)), is_found=False)
    ride.people = [person("lying"), lost, person("sitting", 3, (0.4, 0.4, 0.5, 0.5))]
    ride.go(3, incident(box=BOX))
    assert ride.answers()[0].text.endswith("Nobody is seen close to them.")


def test_losing_sight_of_someone_is_not_their_getting_up(begin):
    ride, down = begin(prompts={}), incident("person_down", box=BOX)
    ride.go(10, down)
    ride.go(30, ended(down, "interrupted"))
    assert [each.text for each in ride.answers()] == [
        f"{UNCONFIRMED} Can't tell whether they move, or whether anyone is with them."
    ]


def test_that_one_person_is_up_is_not_said_of_another(begin):
    ride, one, other = begin(prompts={}), incident(box=BOX), incident(box=(0.7, 0.4, 0.9, 0.7))
    ride.go(10, one)
    ride.answers()
    ride.go(3, ended(one), other)
    assert [each.incident_id for each in ride.answers() if "up again" in each.text] == [one.incident_id]


def test_a_routine_caption_is_sent_only_when_it_has_news(begin, server):
    ride = begin(prompts={}, interval_s=10)
    ride.go(1)
    for server.sees in (set(), {"pram", "floor"}, {"pram"}, set(), {"pram", "snow"}):
        ride.go(10)
        ride.answers()
    assert [((each.window.end - EPOCH).total_seconds(), each.text) for each in ride.events] == [
        (20, "There is a pram."),
        (50, "There is a pram."),
        (50, "There is snow or rain."),
    ]


def test_a_caption_names_nothing_that_was_counted_as_absent(begin, server):
    ride, server.sees = begin(prompts={}), {"floor", "pedestrian", "cyclist"}
    ride.vehicle.counts = COUNTS.model_copy(update={"lying": 0})
    ride.go(1, Surroundings(camera="ahead", people=0, cyclists=1, vehicles=2))
    ride.go(2, incident("harsh_braking", None, "warning"))
    assert [each.text for each in ride.answers()] == [
        "There is a cyclist.",
        "Nothing unusual could be made out.",
    ]


def test_braking_is_described_inside_and_on_the_road_with_their_own_prompts(begin, server):
    ride = begin(prompts={"road": "Road? {measured}", "harsh_braking": "Cabin?"})
    ride.go(2, incident("harsh_braking", None, "warning"))
    assert [each.camera for each in ride.answers()] == ["ahead", "cabin"]
    assert server.prompts() == ["Road? The vehicle is moving.", "Cabin?"]


def test_a_road_caption_carries_the_counts_of_a_camera_that_can_see(begin, server):
    ride = begin(prompts={"road": "{measured}", "harsh_braking": "Cabin?"})
    ride.go(1, Surroundings(camera="ahead", people=0, cyclists=1, vehicles=2))
    ride.go(10, incident("harsh_braking", None, "warning"))
    road, cabin = ride.answers()
    assert road.surroundings.model_dump() == {"people": 0, "cyclists": 1, "vehicles": 2}
    assert server.prompts()[0] == "Cyclists counted: 1. Vehicles counted: 2. The vehicle is moving."
    assert cabin.surroundings is None
    ride.go(2, incident("camera_blocked", "ahead", "warning"), incident("harsh_braking", None, "warning"))
    assert ride.answers()[2].surroundings is None


def test_a_fallback_is_told_in_health(begin, tmp_path):
    captions = begin(backend="transformers", python=faulty_python(tmp_path, "no Video-LLaVA")).captions
    wait_for(lambda: captions.warnings())
    assert "SmolVLM2" in captions.health().model
    assert re.search(
        "fell back to .*SmolVLM2.*Video-LLaVA.*no kernel for this device", captions.warnings()[0]
    )


def test_a_fall_cuts_a_timed_description_short_and_goes_ahead_of_the_next(begin, server):
    server.replies.append(threading.Event())
    ride = begin(interval_s=30)
    ride.go(31)
    wait_for(lambda: server.requests)
    assert (ride.captions.health().state, ride.captions.health().queued) == ("busy", 1)
    ride.go(2, incident())
    assert [(each.trigger, each.error) for each in ride.answers()] == [
        ("fall", None),
        ("timer", None),
    ]
    assert (ride.captions.health().dropped, ride.captions.health().restarts) == (1, 0)


def test_a_lesser_incident_that_is_cut_short_is_captioned_afterwards(begin, server):
    server.replies.append(threading.Event())
    ride = begin()
    ride.go(10, incident("overcrowding", severity="warning"))
    wait_for(lambda: server.requests)
    ride.go(2, incident())
    assert [(each.trigger, each.error) for each in ride.answers()] == [("fall", None), ("overcrowding", None)]


def test_a_new_mask_covers_a_job_that_is_already_queued(begin, server):
    server.replies.append(held := threading.Event())
    ride = begin()
    ride.go(20)
    for _ in range(2):
        ride.go(10, incident())
        wait_for(lambda: server.requests)
    assert ride.captions.health().queued == 1
    ride.captions.buffers["cabin"].masks = (((0, 0), (0.5, 0), (0.5, 1), (0, 1)),)
    held.set()
    assert [each.error for each in ride.answers()] == [None, None]
    images = np.array(server.pictures(-1))
    assert images[:, :, :70].max() < 20 < 90 < images[:, :, 90:].min()


def test_overflow_and_shutdown_report_every_incident_exactly_once(begin, server):
    server.replies.append(threading.Event())
    ride, falls = begin(), [incident() for _ in range(QUEUE_LENGTH + 4)]
    for fall in falls[:-1]:
        ride.go(6, fall)
        wait_for(lambda: server.requests)
    assert [each.error for each in ride.events] == ["dropped: the queue was full"] * 2
    ride.go(1, falls[-1])
    ride.captions.stop()
    wait_for(lambda: len(ride.events) >= len(falls))
    assert sorted(each.incident_id for each in ride.events) == sorted(fall.incident_id for fall in falls)
    assert all("stopped" in each.error for each in ride.events[2:])


def test_a_camera_without_pictures_gives_an_error(begin):
    ride = begin()
    ride.go(2, incident(camera="dead"))
    assert [each.error for each in ride.answers()] == ["the camera gave no pictures in this window"]


def test_a_lost_device_costs_one_caption(begin, tmp_path):
    ride = begin(
        backend="transformers", python=faulty_python(tmp_path), prompts=OWN_PROMPTS | {"fall": "device lost"}
    )
    ride.go(10, incident())
    ride.go(2, incident("person_down"))
    lost, made = ride.answers()
    assert (lost.text, lost.error[:19]) == (None, "the device was lost")
    assert made.text.startswith("Pictures: 8.")
    assert ride.captions.health().restarts == 1


def test_a_captioner_that_cannot_start_says_why_in_health_and_in_each_caption(begin):
    ride = begin(python="/no/such/python")
    ride.go(2, incident())
    assert "can't run /no/such/python" in ride.answers()[0].error
    wait_for(lambda: ride.captions.health().state == "failed")
    assert "can't run" in ride.captions.health().error


def test_each_recording_without_a_trigger_gets_one_description_from_the_same_worker(begin, server):
    ride = begin(interval_s=300)
    for seconds in (9, 0.25):
        ride.captions.reset()
        ride.now_s = 0.0
        ride.go(seconds)
        ride.answers(final=True)
    assert [(each.trigger, each.error) for each in ride.events] == [("timer", None)] * 4
    assert [len(server.pictures(index)) for index in (0, 2)] == [4, 1]


def test_a_question_is_answered_once_and_streams(begin, server):
    ride, pieces = begin(ask=True), []
    ride.go(5)
    ride.ask(request_id="old", camera="cabin", text="Retained?", retained=True)
    for _ in range(2):
        ride.ask(request_id="r1", camera="ahead", text="Is the stop clear?")
    assert ride.captions.ask("r2", None, "Where are the bags?", ride.now_s, pieces.append) is None
    assert [(each.request_id, each.trigger, each.camera, each.text) for each in ride.answers()] == [
        ("r1", "ask", "ahead", "No."),
        ("r2", "ask", "cabin", server.USUAL),
    ]
    assert [each.checked for each in ride.events] == [True, False]
    assert server.prompts()[0].startswith("Is the stop clear?")
    assert "".join(pieces) == server.USUAL


def test_bad_questions_are_refused_or_ignored(begin, server):
    ride = begin(ask=True)
    ride.go(1)
    for payload in (b"", b"\xff", b"[]", b'{"text": "Who?"}', b'{"request_id": 1}', b"[" * 100_000):
        ride.captions.on_ask_message(payload, False, ride.now_s)
    ride.ask(request_id="a", camera="roof", text="Well?")
    ride.ask(request_id="b", camera="cabin", text="Why? " * 61)
    ride.ask(request_id="c", camera="cabin", text=" ")
    assert [(each.request_id, each.error[:16]) for each in ride.answers()] == [
        ("a", "there is no such"),
        ("b", "text must have 1"),
        ("c", "text must have 1"),
    ]
    assert not server.requests


def test_a_flood_of_questions_makes_few_events_and_the_limit_lifts(begin):
    ride = begin(ask=True)
    ride.go(1)
    for number in range(500):
        ride.ask(request_id=str(number), camera="cabin", text="Well?")
    assert (
        sorted(bool(each.text) for each in ride.answers())
        == [False] * QUESTIONS_PER_MINUTE + [True] * QUESTIONS_PER_MINUTE
    )
    ride.go(61)
    assert ride.captions.ask("later", "cabin", "Well?", ride.now_s) is None


@pytest.mark.parametrize("settings", [{}, {"backend": "none", "ask": True}])
def test_questions_are_off_by_default_and_without_a_captioner(begin, settings):
    ride = begin(**settings)
    ride.go(1)
    ride.ask(request_id="r", camera="cabin", text="Well?")
    assert "off" in ride.captions.ask("r", "cabin", "Well?", ride.now_s)
    assert not ride.answers(final=True)


def test_an_unused_intel_gpu_is_a_warning(begin, monkeypatch):
    monkeypatch.setattr(service, "intel_gpus", lambda: ["a card"])
    captions = begin(backend="none").captions
    assert (captions.health().state, captions.warnings()) == ("off", [])
    monkeypatch.setattr(captions, "health", lambda: service.CaptionerHealth(state="ready", device="cpu"))
    assert "Intel GPU is present" in captions.warnings()[0]


def test_the_daemons_side_imports_no_model_runtime():
    script = "import sys, pipeline.captions.service\n"
    script += "print({'torch', 'transformers', 'huggingface_hub'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
