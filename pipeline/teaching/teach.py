"""`teach` from end to end: read the data set, fit, compare with the untaught camera, and write."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from detectors.downloads import DownloadError
from detectors.taught import SOURCE_PX, pack
from detectors.types import DetectorError
from detectors.weights import find_person_model
from pipeline.config.cameras import Camera
from pipeline.config.root import Config
from pipeline.durable import write_durably
from pipeline.errors import InputError, writing_to
from pipeline.inference.opening import open_detector
from pipeline.sources.diagnostics import Diagnostics
from pipeline.sources.frame import Frame
from pipeline.sources.recording import read_recording
from pipeline.teaching import report
from pipeline.teaching.comparison import compare
from pipeline.teaching.dataset import Dataset, Picture, read_dataset
from pipeline.teaching.fitting import Sample, fit

log = logging.getLogger(__name__)


def teach_camera(folder: Path, output: Path, config: Config, steps: int, device: str) -> bool:
    """`config` has one camera. Returns whether a model was written."""
    [camera] = config.cameras
    if camera.role != "cabin":
        raise InputError(f"camera {camera.name} has `role: {camera.role}`; only a cabin camera can be taught")
    if output.is_dir() or not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
        raise InputError(f"--output {output} must name a file in a folder that you can write to")
    samples = _samples(read_dataset(folder), camera)
    detector = open_detector(config.detector, patient=True)
    console = Console(stderr=True)
    try:
        from detectors.torch_device import choose_torch_device

        stock, device = find_person_model(None, patient=True), choose_torch_device(device)
        log.info("Teaching with %d pictures on %s", len(samples), device)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("Teaching", total=steps)
            fitted = fit(samples, stock, device, steps, lambda: progress.advance(task))
    except ImportError as error:
        raise InputError(f"teaching needs torch and Ultralytics, which a bundle lacks ({error})") from None
    except (DetectorError, DownloadError) as error:
        raise InputError(str(error)) from None
    log.info("Comparing with the untaught camera")
    trials = [
        compare(sample, frame, fitted.card.calibration.detections(proposals, frame.aspect), config, detector)
        for sample, proposals in fitted.trials.items()
        for frame in [_frame(sample.picture, camera)]
    ]
    scores, page = report.score(trials), output.with_name(f"{output.name}.html")
    is_worse = any(each.gain < 0 for each in scores.values())
    summary = report.summary(scores, fitted.card.calibration.unseen_share)
    print(summary)
    with writing_to(output):
        write_durably(page, report.page(summary, trials).encode())
        if not is_worse:
            stored = {name: each.model_dump() for name, each in scores.items()}
            write_durably(output, pack(fitted.card.model_copy(update={"scores": stored}), *fitted.export()))
    print(f"The worst pictures are in {page}.")
    if is_worse:
        print("No model was written, because it counts worse than the untaught camera. Check the labels.")
    else:
        print(f"Wrote {output}. Give the camera `model: {output.absolute()}`.")
    return not is_worse


def _samples(dataset: Dataset, camera: Camera) -> Sequence[Sample]:
    unchecked = dataset.unchecked()
    advice = f"Accept them in `cabinsight label`, or delete {dataset.unchecked_file} to use them as they are"
    pictures = [each for each in dataset.pictures if each not in unchecked]
    for is_validation, split in ((False, "train"), (True, "val")):
        if not any(each.is_validation == is_validation for each in pictures):
            purpose = "validation" if is_validation else "training"
            if any(each.is_validation == is_validation for each in unchecked):
                raise InputError(f"{dataset.source}: nobody has checked the {purpose} pictures. {advice}")
            raise InputError(
                f"{dataset.source} has no {purpose} set. Name a folder of pictures under `{split}:`"
            )
    if unchecked:
        log.warning("%d pictures are left out, since nobody has checked them. %s", len(unchecked), advice)
    labels = {each: dataset.labels(each) for each in pictures}
    names = {label.name for each in pictures if not each.is_validation for label in labels[each]}
    if lacking := [name for name in ("sitting", "standing") if name not in names]:
        raise InputError(
            f"{dataset.source}: nobody is {' or '.join(lacking)} in the training pictures, and a model of "
            "one class only would give everyone that class. Add pictures with both sitting and standing"
        )
    frames = (_frame(each, camera) for each in pictures)
    return [
        Sample(each, frame.image(min(SOURCE_PX, max(frame.size))), labels[each])
        for each, frame in zip(pictures, frames, strict=True)
    ]


def _frame(picture: Picture, camera: Camera) -> Frame:
    """Boxes are drawn on the upright picture, so it is not turned again."""
    upright = Camera(masks=camera.masks, aspect=None if camera.rotate % 180 else camera.aspect)
    return next(read_recording(picture.path, upright, Diagnostics(picture.path.name, logged=False)))
