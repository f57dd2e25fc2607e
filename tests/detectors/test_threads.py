import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from detectors.openvino_yolo import OpenVinoYolo, Runner
from detectors.types import DetectorError
from tests.support.parts import ROOT

FIRST_INFERENCES_AT_ONCE = """
import sys, threading
from contextlib import suppress
from pathlib import Path
import numpy as np, openvino
from detectors.openvino_yolo import OpenVinoYolo

together, infer = threading.Barrier(2), openvino.InferRequest.infer

def infer_together(*arguments, **options):
    with suppress(threading.BrokenBarrierError):
        together.wait(2)
    sum(range(5_000_000))  # Meanwhile the other thread comes to wait for the GIL.
    return infer(*arguments, **options)

openvino.InferRequest.infer = infer_together
model = OpenVinoYolo(Path(sys.argv[1]), "CPU", trusted=True)
sys.setswitchinterval(10)
for side_px in (64, 96):
    threading.Thread(target=model.propose, args=(np.zeros((side_px, 64, 3), np.uint8), [0], 0.5)).start()
"""


def test_two_cameras_may_ask_for_the_very_first_detection_at_once(weights):
    command = [sys.executable, "-c", FIRST_INFERENCES_AT_ONCE, weights]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=90)
    assert (ended.returncode, ended.stderr) == (0, "")


@pytest.mark.parametrize(("calls", "copies"), [(4, 1), (200, 2)])
def test_only_a_size_that_is_often_waited_for_is_compiled_twice(weights, monkeypatch, calls, copies):
    compiled, compile_model = [], Runner._compile
    monkeypatch.setattr(Runner, "_compile", lambda *given: compiled.append(given) or compile_model(*given))
    model, image = OpenVinoYolo(weights, "CPU", trusted=True), np.zeros((128, 128, 3), np.uint8)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: model.propose(image, [0], 0.5), range(calls)))
    assert len(compiled) == copies


def test_a_detection_that_fails_does_not_keep_the_only_copy(weights):
    runner, image = OpenVinoYolo(weights, "CPU", trusted=True)._runner, np.zeros((64, 64, 3), np.uint8)
    with pytest.raises(DetectorError), runner.outputs(image):
        raise DetectorError
    assert not runner._shape(64, 64).idle.empty()


def test_a_cpu_works_in_32_bits_even_if_it_has_bf16(weights):
    compiled = OpenVinoYolo(weights, "CPU", trusted=True)._runner._compile(64, 64)
    assert compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name() == "f32"
