"""The computer is so far behind that frames in which someone may have fallen were never analysed."""

from collections.abc import Iterator

from pipeline.cabin.incidents.rule import Answer, Cabin, Kind, Verdict


def rule(cabin: Cabin) -> Iterator[Answer]:
    for name, monitor in cabin.cameras.items():
        verdict = Verdict.HOLDS if monitor.has_lost_frames else Verdict.CLEAR
        yield Answer(verdict, name, what="The computer is too busy to check every frame for a fall")


KIND = Kind("critical", rule, hold_off_s=30, resumes=False)
