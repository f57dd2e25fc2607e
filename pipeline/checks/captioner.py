"""The captioner's memory plan, its known answer, and its speed with the detector working beside it."""

import fcntl
import os
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from av import VideoFrame

from detectors import known_answer as test_figure
from detectors.types import Detector
from pipeline.captions.buffer import shoot
from pipeline.captions.composing import Composer
from pipeline.captions.fetch import setup_of
from pipeline.checks.report import memory_of
from pipeline.checks.result import Result
from pipeline.config.root import Config
from pipeline.sources.frame import Frame
from vlm import known_answer
from vlm.supervisor import Captioner
from vlm.types import CaptionerError

_REST_S = 0.2
"""Between detections: about the pace of two cameras with people moving."""
_DETECTIONS_ALONE = 3
_SLOW_CAPTION_S = 60.0
_SLOWED_DETECTOR = 3.0
"""A detector that takes this many times its usual latency makes falls late."""


def check_captioner(config: Config, detector: Detector | None) -> Iterator[Result]:
    """The detector is open already, so the plan sees the memory that it has taken."""
    settings = config.captioner
    if settings.backend == "none":
        yield Result("captioner", "ok", "turned off")
        return
    if settings.backend != "openai" and settings.device.lower() != "cpu" and _is_locked(config.state_dir):
        found = "not tried: the daemon is running, and a second copy could overfill the GPU"
        yield Result("captioner", "warning", found, "Read its `health`, or stop it and check again.")
        return
    with Captioner(setup_of(settings)) as captioner:
        try:
            yield _load(captioner)
            yield _known_answer(captioner)
            yield _time_caption(captioner, detector)
        except CaptionerError as error:
            remedy = "Mend that, or set captioner.backend to none. Counts and alerts work without captions."
            yield Result(
                "caption" if captioner.has_been_ready else "captioner plan", "failed", str(error), remedy
            )


def _is_locked(state_dir: Path) -> bool:
    """The daemon holds a lock on its folder. One that is closed to this user is taken to be in use."""
    try:
        descriptor = os.open(state_dir, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        finally:
            os.close(descriptor)
    except OSError as error:
        return isinstance(error, BlockingIOError | PermissionError)
    return False


def _load(captioner: Captioner) -> Result:
    started_s = time.monotonic()
    plan = captioner.start()
    measured = {"loading_s": round(time.monotonic() - started_s, 1)}
    if captioner.fallback:
        remedy = "Mend that, or name this model and device in the configuration to save the try."
        return Result("captioner plan", "warning", f"{plan}, since {captioner.fallback}", remedy, measured)
    return Result("captioner plan", "ok", str(plan), measured=measured)


def _known_answer(captioner: Captioner) -> Result:
    """A local model answered while it loaded. A server is asked now."""
    answer = captioner.known_answer or captioner.describe(known_answer.clip(), known_answer.QUESTION)
    found = f'it calls a {known_answer.COLOUR} picture "{answer}"'
    if known_answer.is_right(answer):
        return Result("captioner known answer", "ok", found)
    return Result("captioner known answer", "failed", found, "Serve a model that sees pictures.")


def _time_caption(captioner: Captioner, detector: Detector | None) -> Result:
    shots = [
        shoot(Frame(VideoFrame.from_ndarray(test_figure.picture(), format="bgr24"), at_s)) for at_s in (0, 1)
    ]
    alone_s = detector and statistics.median(detection_s(detector) for _ in range(_DETECTIONS_ALONE))
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        beside = detector and pool.submit(_detect_until, done, detector)
        started_s = time.monotonic()
        try:
            text = Composer(captioner).of_file(shots).text
            caption_s = time.monotonic() - started_s
        finally:
            done.set()
    found = f'{caption_s:.1f} s for "{text}"'
    measured = {"caption_s": round(caption_s, 2), **memory_of(captioner.pid or 0)}
    if not (beside and alone_s):
        remedy = "Mend the detector, and check again."
        return Result("caption", "warning", f"{found}, with no detector beside it", remedy, measured)
    apart = "Put the captioner on another device than the detector, or name a smaller model."
    if error := beside.exception():
        return Result(
            "caption", "failed", f"{found}, but the detector failed beside it: {error}", apart, measured
        )
    found += f"; a detection took {beside.result() * 1000:.0f} ms beside it and {alone_s * 1000:.0f} ms alone"
    measured["detection_beside_s"] = round(beside.result(), 4)
    if caption_s > _SLOW_CAPTION_S or beside.result() > _SLOWED_DETECTOR * alone_s:
        return Result("caption", "warning", found, apart, measured)
    return Result("caption", "ok", found, measured=measured)


def _detect_until(done: threading.Event, detector: Detector) -> float:
    latencies_s = [detection_s(detector)]
    while not done.wait(_REST_S):
        latencies_s.append(detection_s(detector))
    return statistics.median(latencies_s)


def detection_s(detector: Detector) -> float:
    image, started_s = test_figure.picture(), time.monotonic()
    detector.detect(image)
    return time.monotonic() - started_s
