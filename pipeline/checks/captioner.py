"""The captioner's memory plan, and one real caption with the detector working beside it."""

import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from pathlib import Path

from detectors.types import Detector, Image
from pipeline.captions.buffer import shoot
from pipeline.captions.fetch import setup_of
from pipeline.checks.result import Result
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.detection import open_detector
from pipeline.errors import InputError
from pipeline.sources.frame import Frame
from pipeline.sources.recording import read_recording
from vlm.prompts import prompt_for
from vlm.supervisor import Captioner
from vlm.types import CaptionerError, Clip, Shot

_DETECTION_SIZE_PX = 640
_REST_S = 0.2
"""Between detections: about the pace of two cameras with people moving."""
_DETECTIONS_ALONE = 3
_SLOW_CAPTION_S = 60.0
_SLOWED_DETECTOR = 3.0
"""Times its usual latency, at which a fall's fast looks would be missed."""


def check_captioner(config: Config) -> Iterator[Result]:
    if config.captioner.backend == "none":
        yield Result("captioner", "ok", "turned off")
        return
    frame = _photograph()
    image = frame.image(_DETECTION_SIZE_PX)
    try:
        detector = open_detector(config.detector)
        detector.detect(image)  # The plan must see the memory that the detector has taken.
    except InputError:  # The detector's own trial says why.
        detector = None
    with Captioner(setup_of(config.captioner)) as captioner:
        try:
            yield Result("captioner plan", "ok", str(captioner.start()))
            jpeg = shoot(frame).jpeg
            yield _time_caption(captioner, Clip([Shot(0.0, jpeg), Shot(4.0, jpeg)]), detector, image)
        except CaptionerError as error:
            remedy = "Mend that, or set captioner.backend to none. Counts and alerts work without captions."
            yield Result(
                "caption" if captioner.has_been_ready else "captioner plan", "failed", str(error), remedy
            )


def _time_caption(captioner: Captioner, clip: Clip, detector: Detector | None, image: Image) -> Result:
    alone_s = detector and statistics.median(_detection_s(detector, image) for _ in range(_DETECTIONS_ALONE))
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        beside = detector and pool.submit(_detect_until, done, detector, image)
        started_s = time.monotonic()
        try:
            text = captioner.caption(clip, prompt_for("timer", {}, ""))
            caption_s = time.monotonic() - started_s
        finally:
            done.set()
    found = f'{caption_s:.1f} s for "{text}"'
    if not (beside and alone_s):
        return Result(
            "caption",
            "warning",
            f"{found}, with no detector beside it",
            "Mend the detector, and check again.",
        )
    apart = "Put the captioner on another device than the detector, or name a smaller model."
    if error := beside.exception():
        return Result("caption", "failed", f"{found}, but the detector failed beside it: {error}", apart)
    found += f"; a detection took {beside.result() * 1000:.0f} ms beside it and {alone_s * 1000:.0f} ms alone"
    if caption_s > _SLOW_CAPTION_S or beside.result() > _SLOWED_DETECTOR * alone_s:
        return Result("caption", "warning", found, apart)
    return Result("caption", "ok", found)


def _detect_until(done: threading.Event, detector: Detector, image: Image) -> float:
    latencies_s = [_detection_s(detector, image)]
    while not done.wait(_REST_S):
        latencies_s.append(_detection_s(detector, image))
    return statistics.median(latencies_s)


def _detection_s(detector: Detector, image: Image) -> float:
    started_s = time.monotonic()
    detector.detect(image)
    return time.monotonic() - started_s


def _photograph() -> Frame:
    """People beside a bus, from the Ultralytics package. That is not imported, since it would load torch."""
    path = distribution("ultralytics-opencv-headless").locate_file("ultralytics/assets/bus.jpg")
    return next(read_recording(Path(str(path)), Camera()))
