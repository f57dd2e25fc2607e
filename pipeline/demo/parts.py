"""Getting the demo's clips and models, and standing in for those that are out of reach."""

import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image

from detectors.downloads import DownloadError, Published
from detectors.types import WHOLE_PICTURE, Detector
from detectors.weights import DEFAULT_CHECKPOINT, models_folder
from pipeline.cabin.camera.model import CameraModel
from pipeline.cabin.detection import close_ups
from pipeline.cabin.detection.requests import THUMBNAIL_SIZE_PX, Tile
from pipeline.cabin.detection.schedule import STEP_S
from pipeline.cabin.detection.tiles import plan_tiles
from pipeline.captions.fetch import fetch_captioner
from pipeline.config.cameras import MAX_CAMERAS, Camera
from pipeline.config.captioner import CaptionerSettings
from pipeline.config.detector import DetectorSettings
from pipeline.errors import InputError
from pipeline.inference.opening import open_detector
from pipeline.inference.tiles import detect_tiles
from pipeline.outputs.video import VideoWriter
from pipeline.sources.frame import Frame
from pipeline.sources.recording import is_picture, read_recording

CREDIT = "Clips: GMDCSA-24 (Alam, Sufian, Dutta, Leo and Hameed, 2024; MIT licence)."
_DATASET = (
    "https://raw.githubusercontent.com/ekramalam/GMDCSA24-A-Dataset-for-Human-Fall-Detection-in-Videos/"
    "5abac7693229900cf80f722e878fbb119211fc1c/"
)
CLIPS = {
    "front": Published(
        "gm-s1-fall-15.mp4",
        _DATASET + quote("Subject 1/Fall/15.mp4"),
        "c428eb70c50a1ba819ee074add3b5389f6494273eec8228c697a807fc48445bb",
    ),
    "middle": Published(
        "gm-s3-adl-18.mp4",
        _DATASET + quote("Subject 3/ADL/18.mp4"),
        "43870e1530924496c1156de1dcc8d84b6f6bf589cd92f765779721cf58e6a6c5",
    ),
    "rear": Published(
        "gm-s4-adl-19.mp4",
        _DATASET + quote("Subject 4/ADL/19.mp4"),
        "7b222f738d94bcf9ee3692baf89a9e44e4890d8a195e76a22719cc21504b50e3",
    ),
}
"""By the camera that each one plays."""

_TIMED_ROUNDS = 2
_SLOWEST_ROUND_S = 1.0
"""For the detections of one second in which someone falls, while people walk in view of every camera."""
_PHOTOGRAPH = "ultralytics/assets/bus.jpg"
_PAVEMENT_PX = (0, 340, 795, 940)
"""The part of it that shows four people from head to foot."""
_STILL_SIZE_PX = (640, 480)
_STILL_FRAMES, _STILL_FPS = 15, 5
"""Long enough for a settled count, and too short to be reported as a frozen camera."""


@dataclass(frozen=True)
class Parts:
    videos: dict[str, Path]
    """By camera."""
    detector: Detector
    detector_settings: DetectorSettings
    captioner: CaptionerSettings
    real_time: bool
    swaps: str | None
    """One line on what stands in for what, and how to get the real thing."""


def gather(own_videos: Sequence[Path], scratch: Path, caption_model: str) -> Parts:
    videos = _checked(own_videos) or _published_clips()
    stand_ins: dict[str, str] = {}
    files = []
    try:
        DEFAULT_CHECKPOINT.fetch(models_folder())
        settings = DetectorSettings()
        detector = open_detector(settings)
    except DownloadError as error:
        settings = DetectorSettings(backend="transformers")
        try:
            detector = open_detector(settings)
        except InputError:
            raise InputError(f"{error}. The detector that could stand in is out of reach too") from None
        stand_ins["the YOLO weights"] = f"{detector.model} (boxes only; slower than real time)"
        files.append(DEFAULT_CHECKPOINT.url)
    if not videos:
        videos = {"cabin": _photograph_as_clip(scratch / "photograph.mp4")}
        stand_ins["the demo clips"] = "a clip made from a photograph (no fall)"
        files.append("the three clips that docs/install.md lists")
    real_time = not stand_ins and (
        _warm_up(detector, videos.values()) <= _SLOWEST_ROUND_S or bool(own_videos)
    )
    captioner = CaptionerSettings(model=caption_model, ask=True, interval_s=0)
    remedies = [f"put {' and '.join(files)} in {models_folder()}"] if files else []
    try:
        fetch_captioner(captioner)
    except InputError:
        captioner = CaptionerSettings(backend="none")
        stand_ins["the captioner"] = "nothing"
        remedies.append("see why `cabinsight models` fails")
    swapped = ", ".join(f"{stand_in} for {real}" for real, stand_in in stand_ins.items())
    swaps = f"Downloads failed, so this swaps in {swapped}; for the real thing, {' and '.join(remedies)}"
    return Parts(videos, detector, settings, captioner, real_time, swaps if stand_ins else None)


def _warm_up(detector: Detector, videos: Iterable[Path]) -> float:
    """Compiles the models for each shape of tile, which could outlast the fall. Returns a round's time."""
    walking: list[tuple[Frame, tuple[Tile, ...]]] = []
    for video in videos:
        frame = next(read_recording(video, Camera()))
        plan = plan_tiles(Camera(), CameraModel(Camera(), frame.grey(THUMBNAIL_SIZE_PX)))
        square = 0, 0, min(1, 1 / frame.aspect), min(1, frame.aspect)
        near, wide = (
            tuple(Tile("pose", close_ups.SCALE, box, turns) for turns in range(1, 4))
            for box in (square, WHOLE_PICTURE)
        )
        detect_tiles(detector, frame, plan.full + plan.search + near + wide)
        walking += (frame, plan.full), (frame, plan.quick)
    falling = [(frame, plan.quick + near)] * round(1 / STEP_S)
    started_s = time.monotonic()
    with ThreadPoolExecutor(detector.parallelism) as pool:
        list(pool.map(lambda request: detect_tiles(detector, *request), (walking + falling) * _TIMED_ROUNDS))
    return (time.monotonic() - started_s) / _TIMED_ROUNDS


def _checked(videos: Sequence[Path]) -> dict[str, Path]:
    """A bad file is refused before any model is downloaded."""
    if len(videos) > MAX_CAMERAS:
        raise InputError(f"each video is a camera, and the limit is {MAX_CAMERAS}")
    for video in videos:
        if is_picture(video):
            raise InputError(f"{video} is a picture; `cabinsight analyze` takes those")
        next(read_recording(video, Camera()))
    return {f"camera-{number}": video.absolute() for number, video in enumerate(videos, 1)}


def _published_clips() -> dict[str, Path]:
    try:
        return {camera: clip.fetch(models_folder()) for camera, clip in CLIPS.items()}
    except DownloadError:
        return {}


def _photograph_as_clip(path: Path) -> Path:
    """The Ultralytics package ships the photograph. It is not imported, since that would load torch."""
    with Image.open(str(distribution("ultralytics-opencv-headless").locate_file(_PHOTOGRAPH))) as photograph:
        image = np.asarray(photograph.crop(_PAVEMENT_PX).resize(_STILL_SIZE_PX))[..., ::-1].copy()
    with VideoWriter(path) as video:
        for number in range(_STILL_FRAMES):
            video.write(image, number / _STILL_FPS)
    return path
