"""The vehicle's page on its own, fed by the test."""

from contextlib import contextmanager

import httpx
import numpy as np

from detectors.types import Person
from pipeline.cabin.doors.trial import TrialState
from pipeline.config.cameras import Camera
from pipeline.sources.recording import read_recording
from pipeline.web.page import Page
from tests.support.events import configured
from tests.support.media import STREET

SEAT = {"name": "1A", "polygon": [[0.1, 0.5], [0.3, 0.5], [0.3, 0.9], [0.1, 0.9]]}
DOOR = {"name": "rear", "sill": [[0.4, 0.6], [0.7, 0.6]], "inside": [0.5, 0.8]}
MARKUP = "<img src=x onerror=alert(1)>"
CAMERAS = [{"name": "cabin", "seats": [SEAT]}, {"name": "road", "role": "road"}]


def street_frame():
    return next(read_recording(STREET, Camera()))


def passenger(x, y, posture="sitting", trunk=0.15, trunks_tall=2.5):
    """Face, shoulders and hips, with the base of the neck at x, y."""
    keypoints = np.zeros((17, 3), np.float32)
    keypoints[:5] = [(x + trunk * across, y - trunk * 0.3, 0.9) for across in (0, -0.1, 0.1, -0.2, 0.2)]
    for left, down in ((5, 0), (11, trunk)):
        keypoints[left : left + 2] = [(x + trunk * across, y + down, 0.9) for across in (-0.2, 0.2)]
    top = y - trunk * 0.6
    return Person(1, (x - trunk / 2, top, x + trunk / 2, top + trunk * trunks_tall), keypoints, 0.9, posture)


class ScriptedCabin:
    """Stands where the running logic does, with whatever view, places and crossings a test gives it."""

    def __init__(self, moved=(), places=()):
        self.moved, self.placed, self.crossings = set(moved), list(places), None
        self.end_reason = None

    def visibility(self, camera):
        return "moved" if camera in self.moved else "clear"

    def accept_view(self, camera):
        self.moved.discard(camera)

    def places(self):
        return self.placed

    def start_trial(self):
        self.crossings, self.end_reason = {}, None

    def end_trial(self):
        self.crossings = None

    def trial(self):
        return None if self.crossings is None else TrialState(self.crossings, 600, self.end_reason)


@contextmanager
def serving(state_dir, rezone=lambda cameras: None, ask=None, open_incidents=(), cabin=None, **sections):
    """The page and a client for it."""
    defaults = {"cameras": CAMERAS, "web": {"listen": "127.0.0.1:0"}, "captioner": {"ask": ask is not None}}
    config = configured(state_dir, **defaults | sections)
    page = Page(config, rezone, ask, {"rear": (7, 5)}, open_incidents, cabin)
    page.start()
    try:
        with httpx.Client(base_url=page.url, trust_env=False, timeout=60) as client:
            yield page, client
    finally:
        page.stop()
