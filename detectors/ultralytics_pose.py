"""YOLO pose on torch, through Ultralytics."""

import threading
from pathlib import Path
from typing import Any

import PIL.Image

from detectors import yolo
from detectors.torch_device import choose_torch_device
from detectors.types import KEYPOINT_COUNT, MIN_CONFIDENCE, Detections, DetectorError, Image
from detectors.weights import find_checkpoint, fingerprint

# Ultralytics swaps Pillow's opener for one that, given a video, fails for want of a HEIF plug-in.
_open_picture = PIL.Image.open
from ultralytics import YOLO  # noqa: E402

PIL.Image.open = _open_picture


def load_checkpoint(path: Path, name: str) -> Any:
    try:
        network = YOLO(path)
    except Exception as error:  # A damaged file can fail anywhere in unpickling.
        reason = str(error).strip().partition("\n")[0]
        raise DetectorError(f"{name} is not an Ultralytics checkpoint, or is damaged ({reason})") from None
    if network.task != "pose" or list(network.model.model[-1].kpt_shape) != [KEYPOINT_COUNT, 3]:
        raise DetectorError(f"{name} is not a pose model with the {KEYPOINT_COUNT} COCO keypoints")
    return network


class UltralyticsPose:
    parallelism = 1

    def __init__(self, model: str | None, device: str) -> None:
        self.device = choose_torch_device(device)
        checkpoint = find_checkpoint(model)
        self.model = fingerprint(checkpoint)
        self._network = load_checkpoint(checkpoint, str(checkpoint))
        self._running = threading.Lock()

    def detect(self, image: Image) -> Detections:
        padded = yolo.pad(image, int(self._network.model.stride.max()))
        with self._running:
            [result] = self._network.predict(
                padded,
                imgsz=padded.shape[:2],
                device=self.device,
                classes=[0],
                conf=MIN_CONFIDENCE,
                iou=yolo.SAME_PERSON_IOU,
                max_det=yolo.MAX_PEOPLE,
                verbose=False,
            )
        result = result.cpu().numpy()
        keypoints = result.keypoints.data.reshape(-1, KEYPOINT_COUNT, 3)
        return Detections.from_pixels(result.boxes.xyxy, result.boxes.conf, keypoints, *image.shape[1::-1])
