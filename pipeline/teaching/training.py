"""Fine-tuning YOLO11n on one camera's pictures.

The whole network is trained, since the head alone finds far fewer people. It is shown small crops
around the people, which cost a quarter of a whole picture. Nothing is mirrored: a place tells a posture.
"""

import math
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
import openvino as ov
import torch

from detectors.boxes import areas, as_array
from detectors.taught import KINDS, POSTURES, Warp
from detectors.torch_yolo import load_checkpoint
from detectors.types import DetectorError, Floats, Image
from pipeline.teaching.dataset import Labelled

INPUT_PIXELS = 295_000
"""About 704 x 416. An untaught camera's person model is shown 768 x 432 or more."""
WARP_SHARE = 0.3
"""Of the input's width and height, what is given out according to where people are small."""
WARP_CELLS = 32
CROP_PX = 256
BATCH = 4
RATE = 0.003
"""Adam's step, as a share of the size of a layer's weights. The fused layers differ much in size."""
OUTPUT_RATE = 0.003
WARM_UP = 0.05
"""Of the steps."""
ZOOM, TURN_DEG = 0.15, 4
"""With the crop's own place, more than the difference between two buses' cameras."""
LEAST_SHOWN = 0.2
"""Of a box. Someone of whom a crop shows less is not labelled in it."""


@dataclass(frozen=True)
class Example:
    image: Image
    """Warped."""
    boxes: Floats
    """In its pixels."""
    names: Sequence[str]

    @classmethod
    def of(cls, picture: Image, labels: Sequence[Labelled], warp: Warp) -> "Example":
        boxes = warp.to_input(as_array([each.box for each in labels]))
        return cls(warp.image(picture), boxes, [each.name for each in labels])


def fit_warp(boxes: Floats, aspect: float) -> Warp:
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    spreads = np.hypot(sizes / 3, 0.06)
    middles = (np.arange(WARP_CELLS)[:, None, None] + 0.5) / WARP_CELLS
    need = (
        np.exp(-0.5 * ((middles - centres) / spreads) ** 2) / spreads / np.sqrt(areas(boxes))[:, None]
    ).sum(1)
    shares = WARP_SHARE * need / need.sum(axis=0) + (1 - WARP_SHARE) / WARP_CELLS
    columns, rows = np.vstack([[0, 0], shares.cumsum(axis=0)]).T.round(5).tolist()
    width_px, height_px = (round(math.sqrt(INPUT_PIXELS * each) / 32) * 32 for each in (aspect, 1 / aspect))
    return Warp(width_px=width_px, height_px=height_px, columns=columns, rows=rows)


class Trainer:
    def __init__(self, stock: Path, device: str) -> None:
        from ultralytics.utils.loss import v8DetectionLoss

        self._device = torch.device(device)
        self._random = np.random.default_rng(0)
        # Half precision is twice as fast on a processor that has it, and many times slower on others.
        self._is_bf16 = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        self._network = network = _stock_network(stock).requires_grad_(True)
        head = network.model[-1]
        for branch in head.cv3:
            branch[-1] = _output_layer(branch[-1])
        network.to(self._device, memory_format=torch.channels_last)
        head.dfl.requires_grad_(False)
        network.args, head.nc = SimpleNamespace(box=4.0, cls=1.0, dfl=1.0), len(KINDS)
        self._loss = v8DetectionLoss(network)
        head.nc += len(POSTURES)
        outputs = {each for branch in head.cv3 for each in branch[-1].parameters()}
        groups = [
            {"params": [each], "peak": OUTPUT_RATE if each in outputs else RATE * _size(each)}
            for each in network.parameters()
            if each.requires_grad
        ]
        self._optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
        network.train()  # It has no batch normalisation left, so this only makes the head's output raw.

    def step(self, examples: Sequence[Example], done: float) -> None:
        """`done` is the share of this round's steps that is done. The rate falls to zero in each round."""
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * min(done / WARM_UP, 1) * (1 - done)
        crops = [
            _crop(examples[each], self._random) for each in self._random.integers(len(examples), size=BATCH)
        ]
        with torch.autocast("cpu", torch.bfloat16, enabled=self._is_bf16):
            output = self._network(self._tensor([each.image for each in crops]))
        self._optimiser.zero_grad()
        self._loss_of(output, crops).backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 10, foreach=True)
        self._optimiser.step()

    def output(self, image: Image) -> Floats:
        """What the exported model would give now."""
        with torch.no_grad():
            return np.asarray(_Exported(self._network)(self._tensor([image]))[0].cpu())

    def export(self, warp: Warp) -> tuple[bytes, bytes]:
        """OpenVINO's graph and weights."""
        shape = [1, 3, warp.height_px, warp.width_px]
        with torch.no_grad(), warnings.catch_warnings(action="ignore", category=FutureWarning):
            traced = torch.jit.trace(_Exported(self._network.cpu()), torch.zeros(shape), check_trace=False)
        with tempfile.TemporaryDirectory() as folder:
            ov.save_model(ov.convert_model(traced, input=shape), graph := Path(folder, "model.xml"))
            return graph.read_bytes(), graph.with_suffix(".bin").read_bytes()

    def _tensor(self, images: Sequence[Image]) -> Any:
        return torch.from_numpy(np.stack(images)).to(self._device).flip(3).permute(0, 3, 1, 2) / 255

    def _loss_of(self, output: dict[str, Any], crops: Sequence[Example]) -> Any:
        """Ultralytics' loss with all people as one class, plus their posture at the cells that find them."""
        boxes = torch.from_numpy(np.vstack([each.boxes for each in crops]) / CROP_PX)
        names = [name for each in crops for name in each.names]
        counts = torch.tensor([len(each.names) for each in crops])
        labels = {
            "batch_idx": torch.repeat_interleave(counts).float(),
            "cls": torch.tensor([0.0 if name in POSTURES else KINDS.index(name) for name in names]),
            "bboxes": torch.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]),
        }
        kinds, postures = output["scores"].float().split([len(KINDS), len(POSTURES)], 1)
        found = {"boxes": output["boxes"].float(), "scores": kinds, "feats": output["feats"]}
        (answers, label_at, *_), losses, _ = self._loss.get_assigned_targets_and_loss(found, labels)
        crop, cell = answers.nonzero(as_tuple=True)
        by_label = torch.tensor([POSTURES.index(name) if name in POSTURES else -1 for name in names]).long()
        wanted = by_label.to(self._device)[
            (counts.cumsum(0) - counts).to(self._device)[crop] + label_at[crop, cell].long()
        ]
        if not (wanted >= 0).any():
            return losses.sum()
        posture = torch.nn.functional.cross_entropy(
            postures[crop, :, cell], wanted, ignore_index=-1, label_smoothing=0.03
        )
        return losses.sum() + 0.5 * posture


class _Exported(torch.nn.Module):  # type: ignore[misc]
    """Distances and logits, which half precision holds better than it holds pixels and probabilities."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Any) -> Any:
        output = self.network(images)
        return torch.cat([self.network.model[-1].dfl(output["boxes"]), output["scores"]], 1)


def _stock_network(path: Path) -> Any:
    if path.suffix != ".onnx":
        return load_checkpoint(path, path.name)[0].model.float().fuse(verbose=False)
    from ultralytics.nn.tasks import DetectionModel

    network = DetectionModel("yolo11n.yaml", verbose=False).fuse(verbose=False)
    try:  # An export keeps the names of the weights.
        graph = ov.Core().read_model(path)
        constants = {
            name: node for node in graph.get_ops() for output in node.outputs() for name in output.names
        }
        network.load_state_dict({name: torch.tensor(constants[name].data) for name in network.state_dict()})
    except (KeyError, RuntimeError):
        raise DetectorError(f"{path} is no export of YOLO11n. Put yolo11n.pt beside it") from None
    return network


def _output_layer(stock: Any) -> Any:
    """Each kind starts from the COCO class that is most like it, and the postures from nothing."""
    person, bicycle, suitcase, chair = 0, 1, 28, 56
    like = {"person": person, "wheelchair": chair, "pram": suitcase, "bicycle": bicycle, "luggage": suitcase}
    layer = torch.nn.Conv2d(stock.in_channels, len(KINDS) + len(POSTURES), 1)
    for new, old in zip(layer.parameters(), stock.parameters(), strict=True):
        new.data.zero_()[: len(KINDS)] = old.data[[like[kind] for kind in KINDS]]
    return layer


def _size(parameter: Any) -> float:
    return float(parameter.detach().square().mean().sqrt()) if parameter.ndim > 1 else 0.5


def _crop(example: Example, random: np.random.Generator) -> Example:
    """Mostly near someone, and at a slightly other size and angle."""
    size, boxes = np.array(example.image.shape[1::-1]), example.boxes
    centres, sides = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    if len(boxes) and random.random() < 0.85:
        middle = random.choice(centres) + random.uniform(-0.35, 0.35, 2) * CROP_PX
    else:
        middle = random.random(2) * size
    zoom = math.exp(random.uniform(-ZOOM, ZOOM))
    margin = np.minimum(CROP_PX / 2 / zoom, size / 2)
    middle = np.clip(middle, margin, size - margin) + random.uniform(-16, 16, 2)
    matrix = cv2.getRotationMatrix2D((0, 0), random.uniform(-TURN_DEG, TURN_DEG), zoom)
    matrix[:, 2] = CROP_PX / 2 - matrix[:, :2] @ middle
    image = cv2.warpAffine(example.image, matrix, (CROP_PX, CROP_PX), borderValue=(114, 114, 114))
    centres = centres @ matrix[:, :2].T + matrix[:, 2]
    whole = np.hstack([centres - sides * zoom / 2, centres + sides * zoom / 2]).astype(np.float32)
    shown = whole.clip(0, CROP_PX)
    kept = np.flatnonzero(areas(shown) > LEAST_SHOWN * areas(whole)).tolist()
    return Example(_relit(np.asarray(image), random), shown[kept], [example.names[each] for each in kept])


def _relit(image: Image, random: np.random.Generator) -> Image:
    """As at night, in infrared, in other clothes, or through a dirty lens."""
    if random.random() < 0.25:
        image = np.asarray(cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR))
    elif random.random() < 0.3:
        image = np.ascontiguousarray(image[..., random.permutation(3)])
    gamma, gains = (
        math.exp(random.uniform(-0.4, 0.4)),
        np.exp(random.uniform(-0.6, 0.3) + random.uniform(-0.08, 0.08, 3)),
    )
    levels = (np.linspace(0, 1, 256)[:, None] ** gamma * gains * 255).clip(0, 255).astype(np.uint8)
    image = np.asarray(cv2.LUT(image, levels[None]))
    return (
        np.asarray(cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 1.3)))
        if random.random() < 0.25
        else image
    )
