"""Everything that `cabinsight check` tries. It publishes nothing, and can run beside the daemon."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from detectors import known_answer
from detectors.types import Detector, DetectorError
from pipeline.checks.cameras import check_camera, check_orientation, check_overlap
from pipeline.checks.captioner import check_captioner, detection_s
from pipeline.checks.gpu import check_gpu, intel_gpus
from pipeline.checks.report import memory_of
from pipeline.checks.result import Result
from pipeline.checks.signals import check_signals
from pipeline.checks.taught import check_taught
from pipeline.config.root import Config
from pipeline.config.saved_zones import SavedZones
from pipeline.config.web import TOKEN_SETTING, WebSettings
from pipeline.errors import InputError
from pipeline.http.site import Site
from pipeline.inference.opening import open_detector
from pipeline.outputs.brokers.probe import probe
from pipeline.outputs.stamps import EARLIEST_PLAUSIBLE, kernel_clock_is_synced
from pipeline.sources.frame import Frame


def run_trials(config: Config) -> Iterator[Result]:
    """The quick ones come first."""
    yield _configuration(config)
    yield _state_folder(config)
    try:
        saved = SavedZones(config)
        config = saved.config
        for warning in saved.warnings:
            yield Result(
                "saved zones", "failed" if warning in saved.withheld.values() else "warning", warning
            )
    except InputError as error:
        yield Result("saved zones", "failed", str(error))
    yield _clock()
    if config.web:
        yield _page(config.web)
    samples: dict[str, list[Frame]] = {camera.name: [] for camera in config.cameras}
    with ThreadPoolExecutor(len(config.cameras) or 1) as pool:
        for results in pool.map(
            lambda camera: list(check_camera(camera, samples[camera.name])), config.cameras
        ):
            yield from results
    yield from check_overlap(config.cameras)
    yield from _brokers(config)
    yield from check_signals(config)
    yield from check_gpu()
    try:
        detector = open_detector(config.detector, proves=True)
        yield from _detector(config, detector, samples)
    except (InputError, DetectorError) as error:
        detector = None
        yield Result("detector", "failed", str(error))
    yield from check_captioner(config, detector)


def _configuration(config: Config) -> Result:
    vehicle = config.vehicle
    if not config.cameras:
        return Result("configuration", "failed", "it names no `cameras`", "Add one, with its `source`.")
    if "id" not in vehicle.model_fields_set:
        remedy = "Set `vehicle.id`: vehicles that share one would take each other's place at the broker."
        return Result("configuration", "warning", "the vehicle has no id", remedy)
    return Result("configuration", "ok", f"vehicle {vehicle.id} of fleet {vehicle.fleet}")


def _state_folder(config: Config) -> Result:
    """It creates nothing, since a folder made by the wrong user would lock the daemon out."""
    folder = config.state_dir.absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        remedy = "Run this as the daemon's user, or set `state_dir` to a folder that it can write to."
        return Result("state_dir", "failed", f"{nearest} is not a folder that this user can write to", remedy)
    if nearest == folder and folder.stat().st_mode & 0o077:
        remedy = "The daemon closes it to them when it starts, or refuses it if it is shared."
        return Result("state_dir", "warning", f"other users can open {folder}", remedy)
    free_megabytes = shutil.disk_usage(nearest).free / 1e6
    wanted_megabytes = config.outbox.max_megabytes + config.clips.max_megabytes * config.clips.keep
    found = f"{folder} has {free_megabytes:,.0f} MB free"
    if free_megabytes < wanted_megabytes:
        return Result(
            "state_dir", "warning", found, f"The outbox and clips may take {wanted_megabytes:,.0f} MB."
        )
    return Result("state_dir", "ok", found)


def _clock() -> Result:
    if kernel_clock_is_synced() and datetime.now(UTC) >= EARLIEST_PLAUSIBLE:
        return Result("clock", "ok", "synchronised")
    remedy = "Run chrony or systemd-timesyncd. Until then events have `clock_synced: false`."
    return Result("clock", "warning", "not synchronised", remedy)


def _page(web: WebSettings) -> Result:
    site = Site(web.listen, web.plain_token, token_setting=TOKEN_SETTING, title="check")
    try:
        site.start()
    except InputError as error:
        return Result("page", "warning", str(error), "Unless the daemon itself has it, change `web.listen`.")
    site.stop()
    return Result("page", "ok", f"{web.listen} is free")


def _brokers(config: Config) -> Iterator[Result]:
    waltti = config.transit.waltti
    brokers = {
        "broker": config.mqtt,
        "local broker": config.local_mqtt,
        "Waltti broker": waltti and waltti.mqtt,
    }
    for subject, settings in brokers.items():
        try:
            if settings:
                yield Result(subject, "ok", probe(settings))
        except InputError as error:
            yield Result(subject, "failed", str(error))


def _detector(config: Config, detector: Detector, samples: Mapping[str, Sequence[Frame]]) -> Iterator[Result]:
    confidences = {
        f"{stage}_confidence": round(known_answer.figure_confidence(detector, stage), 3)
        for stage in known_answer.STAGES
    }
    found = "its models give the test figure " + " and ".join(f"{each:.2f}" for each in confidences.values())
    if all(confidences.values()):
        yield Result("detector known answer", "ok", found, measured=confidences)
    else:
        remedy = "That is no fault only in a model that was trained for one view."
        yield Result("detector known answer", "warning", found, remedy, confidences)
    measured = {"detection_s": round(detection_s(detector), 4), **memory_of(os.getpid())}
    found = f"{detector.model} takes {measured['detection_s'] * 1000:.0f} ms a picture on {detector.device}"
    if config.detector.device == "auto" and detector.device.lower() == "cpu" and intel_gpus():
        yield Result(
            "detector", "warning", found, "The Intel GPU is unused; mend what is listed above.", measured
        )
    else:
        yield Result("detector", "ok", found, measured=measured)
    yield from (Result("detector", "warning", warning) for warning in detector.warnings)
    for camera in config.cameras:
        yield from check_orientation(camera, samples[camera.name], detector)
        yield from check_taught(camera, samples[camera.name], detector.device)
