"""What the gate replays: each labelled file with its group, its source and its altered copies."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.accuracy.alterations import mirrored
from pipeline.evaluation.runner import Case, load_settings, prepare_cases
from pipeline.evaluation.truth import LabelledPerson, read_truth

COUNT_COPIES = "mirrored", "grey", "dim", "noisy", "smaller", "3 fps"
FALL_COPIES = "5 fps", "dim", "behind seats", "shaken"
PART_ONE_IN, STILLS_PER_SOURCE = 16, 120
GROUPS = {
    "footage/cabin": ("rides", (*COUNT_COPIES, "sub-stream")),
    "footage/doors": ("side doors", ()),
    "footage/falls": ("falls at eye level", FALL_COPIES),
    "footage/stills": ("stills", ()),
    "field/above": ("above", COUNT_COPIES[:5]),
    "field/bus": ("bus", (*COUNT_COPIES, "shaken")),
    "field/crowd": ("crowds", COUNT_COPIES[:5]),
    "field/doors": ("doors from above", ()),
    "field/falls": ("falls from high up", FALL_COPIES),
    "field/le2i": ("le2i", (*FALL_COPIES, "held")),
    "field/ordinary": ("ordinary", ("shaken",)),
    "field/road": ("road", ()),
    "field/together": ("several cameras", ()),
    "cabins/rides": ("cabins", COUNT_COPIES),
}
"""By folder: the group's name, and its alterations."""


@dataclass(frozen=True)
class Clip:
    group: str
    source: str
    """The clips of one source or scene are left out of a fit together."""
    case: Case
    alteration: str = ""
    people: tuple[LabelledPerson, ...] = ()
    """Everyone in the last frame, where that is labelled."""

    @property
    def name(self) -> str:
        return "/".join(filter(None, [self.group, self.alteration, self.case.name.rpartition("/")[2]]))


def find_clips(shared: Path, every_copy: bool = False) -> Iterator[Clip]:
    for folder in ("footage", "field", "cabins/rides"):
        for case in prepare_cases(shared / folder, read_truth(shared / folder)):
            group, alterations = GROUPS.get(folder) or GROUPS[f"{folder}/{case.name.partition('/')[0]}"]
            for clip in _with_and_without_zones(Clip(group, _source(group, case), case), shared):
                yield clip
                yield from (_altered(clip, each) for each in _chosen(alterations, clip, every_copy))


def _source(group: str, case: Case) -> str:
    if group == "cabins":
        return case.truth.note
    stem = case.name.rpartition("/")[2]
    if group == "stills":  # They are unrelated pictures, and the only ones in which `lying` is labelled.
        return f"stills {int(stem[:3]) // STILLS_PER_SOURCE}"
    if group in ("bus", "ordinary"):
        return f"bus {stem.partition('-')[0]}"
    if "fall" in group or group in ("le2i", "crowds"):
        return re.match(r"le2i|[a-z]+", stem)[0].replace("le2i", "coffee")
    return group


def _with_and_without_zones(clip: Clip, shared: Path) -> Iterator[Clip]:
    case = clip.case
    if clip.group == "cabins":
        split, stem = Path(case.name).parent, Path(case.name).stem
        camera = stem.partition("-")[0]
        rows = np.loadtxt(shared / "cabins" / camera / "labels" / split / f"{stem}.txt", ndmin=2)
        boxes = np.hstack([rows[:, 1:3] - rows[:, 3:] / 2, rows[:, 1:3] + rows[:, 3:] / 2]).clip(0, 1)
        postures = [("sitting", "standing")[int(kind)] for kind in rows[:, 0]]
        people = tuple(
            LabelledPerson(box=box, posture=each) for box, each in zip(boxes.tolist(), postures, strict=True)
        )
        clip = _with_cameras(
            replace(clip, people=people), load_settings([shared / f"field/bus/{camera}.yaml"]).cameras
        )
    yield clip
    cameras = clip.case.config.cameras
    if clip.group in ("rides", "cabins"):
        plain = [camera.model_copy(update={"seats": (), "area": None}) for camera in cameras]
        yield _with_cameras(replace(clip, group=f"{clip.group}, no map"), plain)
    for pair in combinations(case.recordings, 2) if len(cameras) > 2 else ():
        name = "+".join(recording.camera.name for recording in pair)
        two = replace(clip, group="any two cameras", case=replace(case, name=name, recordings=pair))
        yield _with_cameras(two, [recording.camera for recording in pair])


def _with_cameras(clip: Clip, cameras) -> Clip:
    case = clip.case
    recordings = tuple(replace(old, camera=new) for old, new in zip(case.recordings, cameras, strict=True))
    config = case.config.model_copy(update={"cameras": tuple(cameras)})
    return replace(clip, case=replace(case, config=config, recordings=recordings))


def _chosen(alterations: tuple[str, ...], clip: Clip, every_copy: bool) -> list[str]:
    """Unless `every_copy`, the alterations are dealt out among a large group's clips."""
    truth, dealt = clip.case.truth, zlib.crc32(clip.case.name.encode()) // PART_ONE_IN
    if clip.source != "rides" and not every_copy:
        hands = max(len(alterations), 4)
        alterations = alterations[dealt % hands :][:1]
    if clip.group == "cabins, no map":
        return []
    # Copies of the rooms measure falls, so only the shaken one is made of clips without a fall.
    return [each for each in alterations if truth.fall in (None, "yes") or truth.counts or each == "shaken"]


def _altered(clip: Clip, alteration: str) -> Clip:
    if alteration == "mirrored":
        people = [
            each.model_copy(update={"box": (1 - each.box[2], each.box[1], 1 - each.box[0], each.box[3])})
            for each in clip.people
        ]
        clip = _with_cameras(replace(clip, people=tuple(people)), [*map(mirrored, clip.case.config.cameras)])
    return replace(clip, alteration=alteration)


def is_in_part(clip: Clip) -> bool:
    """Whether CI replays it: the rides, a mirrored one, the bus doors from above, and some of the rest."""
    if clip.source == "rides":
        return not clip.alteration or clip.name == "rides/mirrored/quiet.mp4"
    if clip.source in ("several cameras", "doors from above"):
        return clip.name.startswith("doors from above/bus")
    one_in = 3 if clip.group == "side doors" else 9 if clip.case.truth.fall == "yes" else PART_ONE_IN
    return not clip.alteration and zlib.crc32(clip.case.name.encode()) % one_in == 0
