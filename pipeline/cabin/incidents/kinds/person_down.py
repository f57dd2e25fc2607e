"""Someone who is counted as `lying` stays so, whether they fell, lay down or were found there."""

from collections.abc import Iterator

from pipeline.cabin.incidents.rule import Answer, Cabin, Kind, decide

DOWN_S = 3.0
"""Reaching for something on the floor takes less."""


def rule(cabin: Cabin) -> Iterator[Answer]:
    for camera, track in cabin.tracks():
        stays_down = track.down is not None and cabin.now_s - track.down.since_s >= DOWN_S
        verdict = decide(stays_down, is_known=track.down is None)
        yield Answer(verdict, camera, track, "A passenger is on the floor")


KIND = Kind("critical", rule, hold_off_s=10)
