"""The videos that the camera benchmarks play, encoded as a bus camera would send them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from tests.support.media import STREET, ffmpeg
from tests.support.parts import CACHE, ROOT

FOOTAGE = ROOT.parent / "shared" / "footage"
FIELD = FOOTAGE.with_name("field")
SENSOR_NOISE = "noise=alls=4:allf=t"


@dataclass(frozen=True)
class Cabin:
    video: Path
    zones: Path | None = None
    label: str | None = None
    """Its name in the footage's truth.json."""


def cabin_recording(video: Path | None) -> Cabin:
    """The given video; else the labelled ride; else, without the footage, a slow pan over a photograph."""
    if video:
        return Cabin(video)
    if FOOTAGE.is_dir():
        return Cabin(FOOTAGE / "cabin/busy.mp4", FOOTAGE / "cabin/busy.yaml", "cabin/busy.mp4")
    pan = "loop=299:1,crop=760:428:25+25*sin(t):430"
    CACHE.mkdir(exist_ok=True)
    return Cabin(ffmpeg("-framerate", 10, "-i", STREET, "-vf", pan, CACHE / "pan.mp4"))


def moving_cabins() -> list[Cabin]:
    """Clips of a moving bus, with movement in every frame. Without that footage there are none."""
    return [Cabin(video, FIELD / "bus/mid.yaml") for video in sorted(FIELD.glob("bus/mid-*.mp4"))[::2]]


def still_cabin() -> Cabin:
    """The quiet ride while one passenger sits, played to and fro for a minute."""
    path = CACHE / "benchmarks" / "still.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        turn = (
            "trim=19.5:34.5,setpts=PTS-STARTPTS,split[to][copy];[copy]reverse[fro];[to][fro]concat,loop=1:90"
        )
        ffmpeg("-i", FOOTAGE / "cabin/quiet.mp4", "-vf", turn, "-preset", "veryfast", "-crf", 18, path)
    return Cabin(path, FOOTAGE / "cabin/quiet.yaml")


def as_camera(video: Path, height: int, fps: int, megabits: int, *, blend: bool = False) -> Path:
    """H.264 with no B-frames and a key frame every 2 s. A slower video's frames are repeated, or blended."""
    digest = hashlib.sha256(video.read_bytes()).hexdigest()[:8]
    path = CACHE / "benchmarks" / f"{video.stem}-{digest}-{height}p{fps}{'-blended' * blend}.mp4"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        rate = f"framerate={fps}:scene=100" if blend else f"fps={fps}"
        picture = f"scale=-2:{height},format=yuv420p,{rate},{SENSOR_NOISE}"
        bits = "-b:v", f"{megabits}M", "-maxrate", f"{megabits}M", "-bufsize", f"{2 * megabits}M"
        codec = "-c:v", "libx264", "-preset", "veryfast", "-bf", 0, "-g", 2 * fps
        ffmpeg("-i", video, "-an", "-vf", picture, *codec, *bits, path.with_suffix(".partial.mp4")).rename(
            path
        )
    return path
