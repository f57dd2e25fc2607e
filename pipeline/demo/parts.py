"""Getting the demo's clips and models, and standing in for those that are out of reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image, ImageOps

from detectors.downloads import DownloadError, Published
from detectors.types import Detector
from detectors.weights import DEFAULT_CHECKPOINT, models_folder
from pipeline.captions.fetch import fetch_captioner
from pipeline.config.cameras import MAX_CAMERAS, Camera
from pipeline.config.captioner import CaptionerSettings
from pipeline.config.detector import DetectorSettings
from pipeline.detection import open_detector
from pipeline.errors import InputError
from pipeline.outputs.video import VideoWriter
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

_WARM_UP_PX = 640
_PHOTOGRAPHS = ("bus.jpg", "zidane.jpg")
_SLIDE_SIZE_PX = (640, 480)
_SLIDE_FRAMES, _SLIDE_FPS = 20, 5
"""The view slides by one pixel a frame, or the camera would be reported as frozen."""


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


def gather(own_videos: Sequence[Path], scratch: Path) -> Parts:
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
        videos = {"cabin": _slide_show(scratch / "photographs.mp4")}
        stand_ins["the demo clips"] = "a clip of two photographs (no fall)"
        files.append("the three clips that docs/install.md lists")
    real_time = not stand_ins
    for video in videos.values() if real_time else ():
        # The first picture of each shape has the model compiled, which could outlast the fall.
        detector.detect(next(read_recording(video, Camera())).image(_WARM_UP_PX))
    # In real time the timer would only keep the model from the fall.
    captioner = CaptionerSettings(ask=True, interval_s=0) if real_time else CaptionerSettings(ask=True)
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


def _slide_show(path: Path) -> Path:
    """From the photographs in the Ultralytics package, which is not imported: that would load torch."""
    folder = Path(str(distribution("ultralytics-opencv-headless").locate_file("ultralytics/assets")))
    width, height = _SLIDE_SIZE_PX
    with VideoWriter(path) as video:
        for number, name in enumerate(_PHOTOGRAPHS):
            with Image.open(folder / name) as photograph:
                fitted = ImageOps.fit(photograph, (width + _SLIDE_FRAMES, height), centering=(0.7, 0.7))
            for shift in range(_SLIDE_FRAMES):
                image = np.asarray(fitted)[:, shift : shift + width, ::-1].copy()
                video.write(image, (number * _SLIDE_FRAMES + shift) / _SLIDE_FPS)
    return path
