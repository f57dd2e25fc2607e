"""The messages between the daemon and its worker: one JSON object a line, each with a `kind`.

To the worker:   setup, then any number of job; cancel ends the latest job early.
From the worker: downloading and planned, then ready; for each job, pieces and then answered or refused.
                 After failed or unsuited, or refused before ready, it ends.

The worker may run under another Python with other packages, so nothing is pickled.
"""

import base64
import json
from typing import Any

from vlm.types import Clip, Shot

Message = dict[str, Any]


def encode(kind: str, **fields: Any) -> bytes:
    return json.dumps({"kind": kind, **fields}).encode() + b"\n"


def decode(line: bytes) -> Message:
    message: Message = json.loads(line)
    return message


def encode_job(clip: Clip, **asked: Any) -> bytes:
    """With either a `prompt` or `questions`."""
    shots = [(shot.time_s, base64.b64encode(shot.jpeg).decode()) for shot in clip.shots]
    return encode("job", shots=shots, box=clip.box, **asked)


def clip_of(job: Message) -> Clip:
    shots = [Shot(time_s, base64.b64decode(jpeg)) for time_s, jpeg in job["shots"]]
    return Clip(shots, job["box"] and tuple(job["box"]))
