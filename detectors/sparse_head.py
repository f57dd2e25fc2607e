"""A YOLO's boxes and keypoints, worked out only where it has found something.

The network works them out for each of thousands of grid cells, which takes a quarter of its time, and all but
a few are thrown away. So it is cut short once it has the scores, and the last layers run here on those few.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray
from openvino import opset13

from detectors.stages import Candidates
from detectors.types import KEYPOINT_COUNT, Floats, require_finite
from detectors.yolo import Layout

BOXES, SCORES, KEYPOINTS = 2, 3, 4
"""The head's branches, as Ultralytics numbers them."""
LAYERS = 3
"""In a branch: two convolutions with SiLU, and one without."""
BINS = 16
"""Each side of a box is a distribution over this many distances from its cell."""
_NAME = re.compile(r"[./]cv(?P<branch>\d)\.(?P<level>\d)\.(?P<layer>\d)(\.conv)?/")
_SILU = {"Swish"}, {"Sigmoid", "Multiply"}
Cells = NDArray[np.intp]
"""Places in a grid, counted row by row."""


class _OtherHeadError(Exception):
    """It is not the head of YOLOv8 and YOLO11."""


@dataclass(frozen=True)
class _Convolution:
    weights: Floats
    """By row and column of the kernel, input channel and output channel."""
    bias: Floats


@dataclass(frozen=True)
class _Level:
    """The branches for one of the grids."""

    boxes: Sequence[_Convolution]
    keypoints: Sequence[_Convolution]


class SparseHead:
    def __init__(self, model: Any, layout: Layout) -> None:
        nodes = {
            (int(name["branch"]), int(name["level"]), int(name["layer"])): node
            for node in model.get_ordered_ops()
            if node.get_type_name() == "Convolution" and (name := _NAME.search(node.friendly_name))
        }
        levels = sorted({level for _, level, _ in nodes})
        if not levels or any(node.get_type_name() == "NonMaxSuppression" for node in model.get_ops()):
            raise _OtherHeadError
        self._levels, outputs = [], []
        for level in levels:
            boxes = _branch(nodes, BOXES, level, 4 * BINS)
            keypoints = _branch(nodes, KEYPOINTS, level, 3 * KEYPOINT_COUNT) if layout.has_skeletons else []
            self._levels.append(_Level(boxes, keypoints))
            logits = _biased(nodes.get((SCORES, level, LAYERS - 1)))
            if logits.get_output_partial_shape(0)[1] != len(layout.class_names):
                raise _OtherHeadError
            outputs += [logits.output(0), nodes[BOXES, level, 0].input_value(0)]
        channels_last = np.array([0, 2, 3, 1])
        self.trunk = ov.Model(
            [opset13.transpose(output, channels_last) for output in outputs], model.get_parameters()
        )
        """What is left of the network. For each grid it gives the scores' logits, and the features."""

    @classmethod
    def of(cls, model: Any, layout: Layout) -> "SparseHead | None":
        """None for a network that has to run whole."""
        try:
            return cls(model, layout)
        except _OtherHeadError:
            return None

    def decode(
        self, outputs: Sequence[Floats], height: float, classes: Sequence[int], least_score: float
    ) -> Candidates:
        """The candidates in the trunk's outputs, for an input that is `height` pixels of the picture high."""
        require_finite(*outputs[::2])  # The scores, which any fault in the trunk reaches.
        boxes, scores, numbers, keypoints = [], [], [], []
        for level, [logits], [features] in zip(self._levels, outputs[::2], outputs[1::2], strict=True):
            rows, columns, _ = features.shape
            chances = _sigmoid(logits.reshape(rows * columns, -1)[:, classes])
            cells = np.flatnonzero(chances.max(axis=1) >= least_score)
            centres = np.column_stack([cells % columns, cells // columns]).astype(np.float32) + 0.5
            scores.append(chances[cells].max(axis=1))
            numbers += np.array(classes)[chances[cells].argmax(axis=1)].tolist()
            boxes.append(_boxes(_run(level.boxes, features, cells), centres) * (height / rows))
            if level.keypoints:
                keypoints.append(_keypoints(_run(level.keypoints, features, cells), centres, height / rows))
        skeletons = np.concatenate(keypoints) if keypoints else None
        return Candidates(np.concatenate(boxes), np.concatenate(scores), numbers, skeletons)


def _run(layers: Sequence[_Convolution], features: Floats, cells: Cells) -> Floats:
    """The last layer's output at these cells. Each layer before it runs only where the next one looks."""
    *earlier, last = layers
    rows, columns, _ = features.shape
    side, _, depth, channels = last.weights.shape
    down, across = np.mgrid[:side, :side].reshape(2, -1) - side // 2
    y, x = cells[:, None] // columns + down, cells[:, None] % columns + across
    inside = (y >= 0) & (y < rows) & (x >= 0) & (x < columns)
    needed, order = np.unique((y * columns + x)[inside], return_inverse=True)
    if earlier:
        inputs = _run(earlier, features, needed)
        inputs *= _sigmoid(inputs)
    else:
        inputs = features.reshape(-1, depth)[needed]
    patches = np.zeros((*inside.shape, depth), np.float32)
    patches[inside] = inputs[order]
    return patches.reshape(-1, side * side * depth) @ last.weights.reshape(-1, channels) + last.bias


def _boxes(outputs: Floats, centres: Floats) -> Floats:
    logits = outputs.reshape(-1, 4, BINS)
    odds = np.exp(logits - logits.max(axis=2, keepdims=True))
    reach = odds @ np.arange(BINS, dtype=np.float32) / odds.sum(axis=2)
    return np.hstack([centres - reach[:, :2], centres + reach[:, 2:]])


def _keypoints(outputs: Floats, centres: Floats, stride: float) -> Floats:
    points = outputs.reshape(-1, KEYPOINT_COUNT, 3)
    return np.dstack([(2 * points[..., :2] + centres[:, None] - 0.5) * stride, _sigmoid(points[..., 2])])


def _sigmoid(logits: Floats) -> Floats:
    """By way of tanh, which can't overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits), np.float32)


def _branch(
    nodes: dict[tuple[int, int, int], Any], branch: int, level: int, channels: int
) -> list[_Convolution]:
    layers = []
    for layer in range(LAYERS):
        biased = _biased(node := nodes.get((branch, level, layer)))
        if layer < LAYERS - 1 and {each.get_type_name() for each in _users(biased)} not in _SILU:
            raise _OtherHeadError
        weights = np.ascontiguousarray(_parameters(node).transpose(2, 3, 1, 0))
        layers.append(_Convolution(weights, _parameters(biased).ravel()))
    if len(layers[-1].bias) != channels:
        raise _OtherHeadError
    return layers


def _biased(convolution: Any) -> Any:
    """The node that adds its bias."""
    users = _users(convolution) if convolution else []
    if [each.get_type_name() for each in users] != ["Add"]:
        raise _OtherHeadError
    return users[0]


def _users(node: Any) -> list[Any]:
    """The nodes that read its values."""
    users = [each.get_node() for each in node.output(0).get_target_inputs()]
    return [user for user in users if user.get_type_name() != "ShapeOf"]


def _parameters(node: Any) -> Floats:
    """Its second input, which an export may store in half precision or in another shape."""
    source = node.input_value(1).get_node()
    while source.get_type_name() in ("Convert", "Reshape"):
        source = source.input_value(0).get_node()
    if source.get_type_name() != "Constant":
        raise _OtherHeadError
    return np.array(source.data, np.float32)
