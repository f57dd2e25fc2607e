"""A detector that was taught for one camera: its file, and running it on OpenVINO.

The file is a zip archive of an OpenVINO graph, its weights and `card.json`. It holds no code and no picture.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from detectors.boxes import as_array, overlaps
from detectors.types import KEYPOINT_COUNT, Box, Detections, DetectorError, Floats, Image, require_finite
from detectors.weights import models_folder

FORMAT = 1
POSTURES = ("sitting", "standing", "lying")
OBJECTS = ("wheelchair", "pram", "bicycle", "luggage")
CLASSES = POSTURES + OBJECTS
KINDS = ("person", *OBJECTS)
"""For each grid cell the network gives the distances to a box's sides, then logits of these and postures."""
SOURCE_PX = 960
"""The longer side of a picture that has enough detail for the parts that are stretched."""
STRIDES_PX = (8, 16, 32)
LEAST_SCORE = 0.03
LEAST_CONFIDENCE = 0.05
NMS_IOU = 0.5
MAX_PROPOSALS = 100
"""Of each kind. The faintest go."""
MAX_BYTES = 100_000_000
"""Unpacked. A model takes 6 MB."""
_CARD, _GRAPH, _WEIGHTS = "card.json", "model.xml", "model.bin"


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Warp(_Stored):
    """Stretches the columns and rows of a picture in which people are small, and squeezes the others."""

    width_px: int = Field(gt=0, le=2048, multiple_of=32)
    height_px: int = Field(gt=0, le=2048, multiple_of=32)
    columns: tuple[float, ...] = Field(min_length=2)
    rows: tuple[float, ...] = Field(min_length=2)
    """Where evenly spaced lines of the picture lie in the network's input, from 0 to 1."""

    def image(self, picture: Image) -> Image:
        height, width = picture.shape[:2]
        across = self._to_picture((np.arange(self.width_px) + 0.5) / self.width_px, 0) * width - 0.5
        down = self._to_picture((np.arange(self.height_px) + 0.5) / self.height_px, 1) * height - 0.5
        x, y = np.meshgrid(across, down)
        return np.asarray(cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    def to_input(self, boxes: Floats) -> Floats:
        """From fractions of the picture to pixels of the input."""
        sides = [np.interp(boxes[:, side], *self._lines(side)) for side in range(4)]
        return np.asarray(np.column_stack(sides) * ((self.width_px, self.height_px) * 2), np.float32)

    def to_picture(self, boxes: Floats) -> Floats:
        fractions = boxes / ((self.width_px, self.height_px) * 2)
        return np.column_stack([self._to_picture(fractions[:, side], side) for side in range(4)])

    def _to_picture(self, fractions: NDArray[Any], side: int) -> Floats:
        return np.asarray(np.interp(fractions, *self._lines(side)[::-1]), np.float32)

    def _lines(self, side: int) -> tuple[NDArray[np.float64], tuple[float, ...]]:
        lines = self.rows if side % 2 else self.columns
        return np.linspace(0, 1, len(lines)), lines


@dataclass(frozen=True)
class Proposals:
    """The network's boxes after suppression, with what `Calibration` weighs."""

    boxes: Floats
    kinds: NDArray[np.str_]
    existence: Floats
    """N x 4: one, the network's logit, the overlap with a better box, and how usual a box is there."""
    posture: Floats
    """N x postures x 2: the network's log-probability, and how usual that posture is at this place."""


class Calibration(_Stored):
    """Two logistic regressions on `Proposals`. The defaults are the priors that `teach` starts from."""

    existence: tuple[float, float, float, float] = (1.5, 1.4, -3.0, 0.3)
    posture: tuple[float, float] = (0.8, 0.6)
    unseen_share: float = Field(0.0, ge=0, lt=1)
    """Of the people, those who get no box."""

    def detections(self, proposals: Proposals, aspect: float) -> Detections:
        confidence = _sigmoid(proposals.existence @ self.existence)
        kept = confidence >= LEAST_CONFIDENCE
        postures = np.exp(_log_softmax(proposals.posture[kept] @ self.posture))
        keypoints = np.zeros((kept.sum(), KEYPOINT_COUNT, 3), np.float32)
        found = Detections(proposals.boxes[kept], confidence[kept], keypoints, aspect, proposals.kinds[kept])
        return replace(found, postures=postures, unseen_share=self.unseen_share)


class Card(_Stored):
    format: Literal[1] = 1
    warp: Warp
    places: Mapping[str, tuple[Box, ...]]
    """By class, the boxes that it was taught with."""
    calibration: Calibration = Calibration()
    view: tuple[float, ...] = ()
    """The direction of the edges in each part of the picture, by which `check` knows the camera."""
    scores: Mapping[str, Any] = {}
    """What `teach` measured."""

    @model_validator(mode="after")
    def _has_people(self) -> Self:
        if not set(self.places) & set(POSTURES):
            raise ValueError("it was taught with no people")
        return self


def propose(output: Floats, warp: Warp, places: Mapping[str, tuple[Box, ...]]) -> Proposals:
    """From the network's output for one picture, which has a column for each grid cell."""
    cells = np.vstack(
        [
            np.column_stack([x.ravel() + 0.5, y.ravel() + 0.5, np.ones(x.size)]) * stride
            for stride in STRIDES_PX
            for y, x in [np.mgrid[: warp.height_px // stride, : warp.width_px // stride]]
        ]
    )
    parts = []
    for row, kind in enumerate(KINDS, 4):
        known = as_array(
            [box for name in (POSTURES if kind == "person" else [kind]) for box in places.get(name, ())]
        )
        if not len(known):
            continue
        found = np.flatnonzero(_sigmoid(output[row]) >= LEAST_SCORE)
        centres, reach = cells[found, :2], output[:4, found].T * cells[found, 2:]
        boxes = warp.to_picture(np.hstack([centres - reach[:, :2], centres + reach[:, 2:]]))
        scores = _sigmoid(output[row, found])
        sized = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
        kept = [
            each for each in cv2.dnn.NMSBoxes(sized, scores.tolist(), 0, NMS_IOU) if min(sized[each][2:]) > 0
        ]
        kept = kept[:MAX_PROPOSALS]
        best = boxes[kept]
        rival = np.tril(overlaps(best, best), -1).max(axis=1, initial=0)
        existence = np.column_stack(
            [np.ones(len(best)), output[row, found[kept]], rival, _usual(best, known, 0.2)]
        )
        # The suppressed boxes of a person vote on their posture.
        votes = (
            (overlaps(best, boxes) >= NMS_IOU)
            * scores
            @ np.exp(_log_softmax(output[-len(POSTURES) :, found].T))
        )
        usual = np.column_stack([_usual(best, as_array(places.get(name, ())), 0.05) for name in POSTURES])
        posture = np.dstack([_log_softmax(np.log(votes + 1e-6)), usual])
        parts.append((best, np.full(len(best), kind), existence, posture))
    return Proposals(*map(np.concatenate, zip(*parts, strict=True)))


def _usual(boxes: Floats, known: Floats, floor: float) -> Floats:
    """The log of how many known boxes each resembles. `floor` bounds what a new place counts against it."""
    return np.asarray(np.log((overlaps(boxes, known) ** 3).sum(axis=1) + floor))


def _sigmoid(logits: NDArray[Any]) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits), np.float32)


def _log_softmax(logits: NDArray[Any]) -> Floats:
    return np.asarray(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True), np.float32)


def pack(card: Card, graph: bytes, weights: bytes) -> bytes:
    """The content of a model's file."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in {_CARD: card.model_dump_json().encode(), _GRAPH: graph, _WEIGHTS: weights}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def find_taught(name: str) -> Path:
    """A bundle puts the file with the other models, wherever the workstation had it."""
    for path in (Path(name), models_folder() / Path(name).name):
        if path.is_file():
            return path
    raise DetectorError(f"the taught model {name} was not found, here or in {models_folder()}")


class TaughtModel:
    def __init__(self, path: Path, device: str) -> None:
        """`device` is one of OpenVINO's."""
        from detectors.openvino_yolo import open_graph

        try:
            with zipfile.ZipFile(path) as archive:
                if sum(each.file_size for each in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"it is over {MAX_BYTES // 1_000_000} MB")
                card, graph, weights = map(archive.read, (_CARD, _GRAPH, _WEIGHTS))
            if json.loads(card)["format"] > FORMAT:
                raise ValueError("a later release wrote it")
            self.card = Card.model_validate_json(card)
            self._runner = open_graph(graph, weights, device)
        except Exception as error:  # A damaged archive can fail anywhere in unpacking.
            reason = str(error).strip().partition("\n")[0]
            raise DetectorError(
                f"{path} can't be read as a model from `cabinsight teach`: {reason}"
            ) from None
        self.name = f"{path.stem}-{hashlib.sha256(card + weights).hexdigest()[:12]}"

    def detect(self, picture: Image) -> Detections:
        """In a whole picture of at most `SOURCE_PX`."""
        card = self.card
        with self._runner.outputs(card.warp.image(picture)) as [[output]]:
            require_finite(output)
            proposals = propose(output, card.warp, card.places)
        return card.calibration.detections(proposals, picture.shape[1] / picture.shape[0])
