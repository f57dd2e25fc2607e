"""A seated passenger has keeled over and stays so. Sleepers look alike, so it is off unless asked for."""

import math
from collections.abc import Iterator
from statistics import median

import numpy as np

from detectors.posture.body import SEEN
from detectors.posture.features import HIPS, SHOULDERS
from pipeline.cabin.incidents.rule import Answer, Cabin, Kind, Verdict
from pipeline.cabin.passengers.sample import Sample
from pipeline.cabin.passengers.track import Track

SLUMPED_DEG = 50.0
"""From upright. Leaning on a window or over a phone stays under this."""
UPRIGHT_DEG = 35.0
SQUARE_ON_TRUNKS = 0.5
"""Shoulders that look narrower than this are seen from the side, and their slope says nothing."""


def rule(cabin: Cabin) -> Iterator[Answer]:
    for camera, track in cabin.tracks() if cabin.config.incidents.slumped else ():
        yield Answer(_verdict(track), camera, track, "A seated passenger has slumped")


def _verdict(track: Track) -> Verdict:
    leans = [lean for sample in track.history if (lean := _lean_deg(sample)) is not None]
    if track.down or track.missed or not leans:
        return Verdict.UNKNOWN
    if median(leans) >= SLUMPED_DEG and track.posture == "sitting":
        return Verdict.HOLDS
    return Verdict.CLEAR if median(leans) <= UPRIGHT_DEG else Verdict.UNKNOWN


def _lean_deg(sample: Sample) -> float | None:
    """Of the trunk, or of the shoulders where a seat hides the hips."""
    joints, is_seen = sample.keypoints[:, :2] * (sample.aspect, 1), sample.keypoints[:, 2] >= SEEN
    if sample.postures is None or not is_seen[SHOULDERS].any():
        return None
    if is_seen[HIPS].any():
        trunk = joints[SHOULDERS].mean(axis=0) - joints[HIPS].mean(axis=0)
        return math.degrees(math.atan2(abs(trunk @ sample.right), trunk @ sample.up))
    across = np.subtract(*joints[SHOULDERS])
    if not is_seen[SHOULDERS].all() or np.linalg.norm(across) < SQUARE_ON_TRUNKS * sample.body.trunk:
        return None
    return math.degrees(math.atan2(abs(across @ sample.up), abs(across @ sample.right)))


# Tying a shoe or searching a bag takes less, and a standee can hide a seat for a while.
KIND = Kind("warning", rule, after_s=20, hold_off_s=10, gap_s=5)
