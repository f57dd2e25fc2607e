"""Whether each camera gives a picture that can be counted from."""

import threading
from collections.abc import Iterator, Sequence

from detectors.types import Detector
from pipeline.cabin.camera.visibility import VisibilityMonitor
from pipeline.cabin.detection.requests import THUMBNAIL_SIZE_PX
from pipeline.checks.result import Result
from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.inference.orientation import OrientationCheck
from pipeline.sources.decoding import SourceError
from pipeline.sources.diagnostics import Diagnostics
from pipeline.sources.frame import Frame
from pipeline.sources.live import read_live, source_of

WATCH_S = 2.0
SAMPLE_EVERY_S = 0.5
SLOWEST_FPS = 8
"""Someone steps over a sill, or falls, in about half a second."""
LARGEST_USEFUL_PIXELS = 1920 * 1088
"""More only costs decoding time."""

_REMEDIES = {
    ("401", "403"): "Check `username` and `password`.",
    ("404",): "Check the path in `source` against the camera's manual.",
    ("refused",): "Check the port in `source`, and that the stream is switched on in the camera.",
    ("permission",): "Let this user read it; for /dev/video*, add the user to the group video.",
    ("no such file",): "Check the cable. `ls /dev/v4l/by-id` lists the cameras under names that last.",
    ("offers no such",): "Set them to a mode that it lists.",
    ("stopped sending",): "Plug it in again. If cameras share a USB port, set `format: mjpeg`.",
    ("busy",): "Another program has the device open. If it is the daemon, stop it for this check.",
    ("can't be read", "invalid data", "no video", "no picture"): "Point `source` at a video stream or file.",
}
_OTHERWISE = "Check the address in `source`, and the camera's power and cable."
_BAD_PICTURES = {
    "blank": ("the picture shows nothing", "Take off the lens cap or film, and check `masks`."),
    "dark": ("the picture is dark", "Switch on the cabin lights or the camera's infrared."),
    "glare": (
        "the picture is burnt out",
        "Turn the camera from the sun, or switch on its wide dynamic range.",
    ),
}


def check_camera(camera: Camera, samples: list[Frame]) -> Iterator[Result]:
    """It adds a few of the camera's frames to `samples`."""
    subject = f"camera {camera.name}"
    diagnostics = Diagnostics(subject, logged=False)
    try:
        source_of(camera)
        (width, height), fps, condition = _watch(camera, diagnostics, samples)
    except InputError as error:
        remedy = "Set `source` to an rtsp:// or http:// address, a device such as /dev/video0, or a file."
        yield Result(subject, "failed", str(error).removeprefix(subject).lstrip(": "), remedy)
        return
    except SourceError as error:
        remedies = (text for signs, text in _REMEDIES.items() if any(s in str(error).lower() for s in signs))
        yield Result(subject, "failed", str(error), next(remedies, _OTHERWISE))
        return
    decoder = f", decoded by {camera.decoder}" if diagnostics.gpu == "working" else ""
    yield Result(subject, "ok", f"{width}x{height} at {fps:.0f} frames a second{decoder}")
    yield from (Result(subject, "warning", warning) for warning in diagnostics.warnings)
    if condition in _BAD_PICTURES:
        yield Result(subject, "warning", *_BAD_PICTURES[condition])
    if width * height > LARGEST_USEFUL_PIXELS:
        yield Result(subject, "warning", "larger than the detector can use", "Use the camera's sub-stream.")
    if camera.role != "road" and fps < SLOWEST_FPS:
        found = f"too slow to {'count a door' if camera.doors else 'see a fall'} well"
        yield Result(
            subject, "warning", found, "Set it, or `fps` for a snapshot, to 10 frames a second or more."
        )
    if camera.role == "door" and not camera.doors:
        yield Result(subject, "warning", "it has no door, so it counts nothing", "Draw the sill on the page.")
    if camera.role == "cabin" and not camera.seats:
        yield Result(
            subject, "warning", "it has no seats, so counts are less accurate", "Draw them on the page."
        )


def check_orientation(camera: Camera, samples: Sequence[Frame], detector: Detector) -> Iterator[Result]:
    orientation = OrientationCheck(camera, detector)
    for frame in samples:
        orientation.update(frame)
    if warning := orientation.warning(final=True):
        yield Result(f"camera {camera.name}", "warning", warning)


def check_overlap(cameras: Sequence[Camera]) -> Iterator[Result]:
    cabin = [camera for camera in cameras if camera.role == "cabin"]
    unbounded = [camera.name for camera in cabin if not (camera.floor or camera.area)]
    if len(cabin) > 1 and unbounded:
        found = (
            f"whoever two of them see is counted twice: no `floor` marks or `area` on {', '.join(unbounded)}"
        )
        remedy = "On the page, place floor marks in every cabin camera, or give each an area of its own."
        yield Result("cabin cameras", "warning", found, remedy)


def _watch(
    camera: Camera, diagnostics: Diagnostics, samples: list[Frame]
) -> tuple[tuple[int, int], float, str]:
    """The picture's size, rate and condition."""
    picture, stop = VisibilityMonitor(camera), threading.Event()
    times_s: list[float] = []
    for frame in read_live(camera, stop, diagnostics):
        picture.update(frame.time_s, frame.grey(THUMBNAIL_SIZE_PX))
        times_s.append(frame.time_s)
        if not samples or frame.time_s - samples[-1].time_s >= SAMPLE_EVERY_S:
            samples.append(frame)
        if frame.time_s - times_s[0] >= WATCH_S:
            stop.set()
    if len(times_s) < 2:
        raise SourceError("it gave no video: one picture at most")
    return frame.size, (len(times_s) - 1) / (times_s[-1] - times_s[0]), picture.condition(times_s[-1])
