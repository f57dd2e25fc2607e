"""A question that any working model gets right. A GPU can give nonsense with no error."""

import io
import re

from PIL import Image

from vlm import wire
from vlm.process import WorkerLostError, WorkerProcess
from vlm.types import Clip, Shot

COLOUR = "green"
QUESTION = "What colour is this? Answer with one word."


def clip() -> Clip:
    """Two shots, so that a video model's video path is the one that is tried."""
    jpeg = io.BytesIO()
    Image.new("RGB", (224, 224), COLOUR).save(jpeg, "JPEG")
    return Clip([Shot(time_s, jpeg.getvalue()) for time_s in (0, 1)])


def is_right(answer: str) -> bool:
    return bool(re.search(rf"\b{COLOUR}\b", answer, re.IGNORECASE))


def require(worker: WorkerProcess, timeout_s: float) -> str:
    """The worker's answer, or WorkerLostError if it is wrong."""
    worker.send(wire.encode_job(clip(), prompt=QUESTION))
    while (reply := worker.receive(timeout_s))["kind"] == "piece":
        pass
    if not is_right(answer := str(reply["answer"])):
        raise WorkerLostError(f"the model gives wrong answers: it called a {COLOUR} picture {answer[:60]!r}")
    return answer
