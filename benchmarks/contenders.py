"""One way of analysing videos, measured in a process of its own. `benchmarks.cameras` starts it."""

import contextlib
import json
import shutil
import signal
import sys
import time
import traceback
from collections import Counter
from itertools import islice
from pathlib import Path

import av

from benchmarks.footage import FOOTAGE
from benchmarks.memory import peak_megabytes
from benchmarks.precision import use_32_bits
from detectors.weights import find_checkpoint
from tests.support.parts import CACHE

TUNED_FPS = 5
WARM_UP_FRAMES = 75
"""Start-up is not counted, and it includes compiling each input shape at its first use."""
SAMPLE_S = 0.002
STAGES = {
    "scaling": "sources/frame.py",
    "decoding": "sources/recording.py",
    "detector": "inference/tiles.py",
    "estimator": "passengers/estimator.py",
    "other logic": "cabin/vehicle.py",
}
"""A sample belongs to the first whose file is in its stack."""


def cabinsight(clips):
    from pipeline.analysis import analyse
    from pipeline.config.detector import DetectorSettings
    from pipeline.inference.opening import open_detector
    from pipeline.sources.recording import read_recording

    detector = open_detector(DetectorSettings(device="CPU"))
    video, config = clips[0]
    for _ in islice(analyse(read_recording(video, config.cameras[0]), config, detector), WARM_UP_FRAMES):
        pass

    def play(video, config):
        steps = analyse(read_recording(video, config.cameras[0]), config, detector)
        return [(step.frame.time_s, report) for step in steps for report in step.reports]

    return play


def stock(_clips):
    return _ultralytics(find_checkpoint(None), max_fps=None)


def tuned(clips):
    """As Ultralytics' manual advises: an OpenVINO export of the picture's shape, and `vid_stride`."""
    return _ultralytics(*export_for(clips[0][0]), max_fps=TUNED_FPS)


def decoding(_clips):
    def play(video, _config):
        with av.open(video) as container:
            container.streams.video[0].codec_context.thread_count = 1
            for _ in container.decode(video=0):
                pass

    return play


def export_for(video):
    """Exported beforehand, so that the conversion is in no contender's memory."""
    with av.open(video) as container:
        stream = container.streams.video[0]
        scale = 640 / max(stream.width, stream.height)
        size = [-(-round(side * scale) // 32) * 32 for side in (stream.height, stream.width)]
    checkpoint = CACHE / "benchmarks" / f"tuned-{size[0]}x{size[1]}.pt"
    exported = checkpoint.with_name(f"{checkpoint.stem}_openvino_model")
    if not exported.exists():
        from ultralytics import YOLO

        YOLO(shutil.copyfile(find_checkpoint(None), checkpoint)).export(format="openvino", imgsz=size)
    return exported, size


def _ultralytics(weights, size=640, *, max_fps):
    import numpy as np
    from ultralytics import YOLO

    from benchmarks.stock_recipe import StockRecipe

    model = YOLO(weights, task="pose")
    options = {"tracker": "bytetrack.yaml", "imgsz": size, "device": "cpu", "verbose": False}
    model.track(np.zeros((360, 640, 3), np.uint8), **options)

    def play(video, config):
        with av.open(video) as container:
            fps = float(container.streams.video[0].average_rate)
        stride = max(1, round(fps / max_fps)) if max_fps else 1
        recipe = StockRecipe(config.cameras[0])
        for number, result in enumerate(model.track(video, stream=True, vid_stride=stride, **options)):
            recipe.update(((number + 1) * stride - 1) / fps, result)
        return recipe.events

    return play


CONTENDERS = {contender.__name__: contender for contender in (cabinsight, stock, tuned, decoding)}


@contextlib.contextmanager
def profiled():
    """Yields the CPU-seconds of each of `STAGES`, by sampling the stack."""
    seconds, sampled_s = Counter(), time.process_time()

    def sample(_signal, frame):
        nonlocal sampled_s
        files = [each.f_code.co_filename for each, _ in traceback.walk_stack(frame)]
        stages = (stage for stage, part in STAGES.items() if any(part in file for file in files))
        now_s = time.process_time()
        seconds[next(stages, "other")] += now_s - sampled_s
        sampled_s = now_s

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, SAMPLE_S, SAMPLE_S)
    try:
        yield seconds
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def measure(name, clips):
    """`clips` are (video, zones or None, name in truth.json or None)."""
    from pipeline.analysis.job import for_camera
    from pipeline.config.loader import load_config
    from pipeline.evaluation.scores import score_file
    from pipeline.evaluation.truth import read_truth

    configs = [load_config([Path(zones)] if zones else [], live=False) for _, zones, _ in clips]
    zoned = [(Path(clip[0]), for_camera(config, None)) for clip, config in zip(clips, configs, strict=True)]
    play = CONTENDERS[name](zoned)
    cpu_s = media_s = 0.0
    scores, profile = [], Counter()
    for (video, config), (_, _, label) in zip(zoned, clips, strict=True):
        started_s = time.process_time()
        with profiled() if name == "cabinsight" else contextlib.nullcontext(Counter()) as seconds:
            events = play(video, config)
        profile += seconds
        cpu_s += time.process_time() - started_s
        with av.open(video) as container:
            media_s += container.duration / av.time_base
        if label and events is not None:
            scores.append(score_file(read_truth(FOOTAGE, [label])[label], events))
    return {
        "cores": cpu_s / media_s,
        "megabytes": peak_megabytes(),
        "accuracy": _accuracy(scores),
        "profile": {stage: stage_s / media_s for stage, stage_s in profile.most_common()},
    }


def _accuracy(scores):
    if not scores:
        return ""
    if counts := scores[0].counts:
        return f"{counts.hits / counts.of:.0%} right"
    tallies = [tally for score in scores for tally in (score.boardings, score.alightings)]
    return f"{sum(abs(t.error) for t in tallies)} of {sum(t.true for t in tallies)} miscounted"


if __name__ == "__main__":
    use_32_bits()
    print(json.dumps(measure(sys.argv[1], json.loads(sys.argv[2]))))
