"""A converted SmolVLM2, compiled for one device."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from openvino import Core
from PIL import Image
from tokenizers import Tokenizer

from vlm import checkpoints, prompts
from vlm.smolvlm.graphs import rotary_rates
from vlm.smolvlm.layers import Floats
from vlm.types import LIKELIEST_TOKENS, NotFiniteError

VISION_TOWER, DECODER = "vision_tower.xml", "decoder.xml"
_HIDDEN = -1e4
"""Added to the attention paid to later or hidden tokens. It still fits 16 bits."""
_LONGEST_CACHE = 512
"""In tokens. Past this, a picture that is asked about again is read afresh."""


class SmolVlm:
    def __init__(self, folder: Path, device: str, properties: dict[str, Any]) -> None:
        config, core = checkpoints.read_config(folder), Core()
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._picture_token: int = config["image_token_id"]
        self._end_token = self._tokenizer.token_to_id("<end_of_utterance>")
        self._side_px: int = config["vision_config"]["image_size"]
        self._patch_px: int = config["vision_config"]["patch_size"]
        self._picture_tokens: int = (self._side_px // self._patch_px // config["scale_factor"]) ** 2
        self._width: int = config["text_config"]["hidden_size"]
        self._rates = rotary_rates(config)
        self._vision_tower, self._decoder = (
            core.compile_model(folder / name, device, properties).create_infer_request()
            for name in (VISION_TOWER, DECODER)
        )
        self._length = 0
        """Of the KV cache."""
        self._shown: tuple[int, list[int]] | None = None
        """A hash of the picture at its start, and the tokens up to that picture's end."""
        self._hidden = range(0)
        """The part of it that holds earlier questions about that picture."""
        self._encoded: dict[bool, tuple[int, Floats]] = {}
        """The hash and features of the latest plain picture and of the latest other one. A new question is
        asked about both."""

    def answer(self, image: Image.Image, prompt: str) -> Iterator[tuple[str, dict[str, float] | None]]:
        """Each token's text and the likeliest in its place, greedily.

        Asked again about the same picture, it reads only the new question.
        """
        tokens = self.tokens_for(prompt)
        picture_end = len(tokens) - tokens[::-1].index(self._picture_token)
        pixels, opening = hash(image.tobytes()), tokens[:picture_end]
        if self._shown == (pixels, opening) and self._length < _LONGEST_CACHE:
            self._hidden = range(picture_end, self._length)
            scores = self.step(tokens[picture_end:])
        else:
            is_plain = image.getcolors(1) is not None
            if is_plain not in self._encoded or self._encoded[is_plain][0] != pixels:
                self._encoded[is_plain] = pixels, self.features(image)
            yield "", None
            scores = self.begin(tokens, self._encoded[is_plain][1])
            self._shown = pixels, opening
        spoken: list[int] = []
        told = 0
        while (token := int(scores.argmax())) != self._end_token:
            spoken.append(token)
            whole_characters = self._tokenizer.decode(spoken).rstrip("\ufffd")
            yield whole_characters[told:], self._likeliest(scores)
            told = max(told, len(whole_characters))
            scores = self.step([token])

    def features(self, image: Image.Image) -> Floats:
        """A row for each of the picture's tokens. It is stretched to a square, as in the model's training."""
        patch, count = self._patch_px, self._side_px // self._patch_px
        pixels = np.asarray(image.resize((self._side_px,) * 2, Image.Resampling.LANCZOS), np.float32)
        patches = (pixels / 127.5 - 1).reshape(count, patch, count, patch, 3).transpose(0, 2, 4, 1, 3)
        return np.asarray(self._vision_tower.infer([patches.reshape(1, count**2, -1)])[0][0])

    def tokens_for(self, prompt: str) -> list[int]:
        """One turn of its chat format."""
        background, question = prompts.around_picture(prompt)
        places = "<image>" * self._picture_tokens
        picture = f"<fake_token_around_image><global-img>{places}<fake_token_around_image>"
        opening = f"<|im_start|>User: {background}" if background else "<|im_start|>User:"
        turn = f"{opening}{picture}{question}<end_of_utterance>\nAssistant:"
        return list(self._tokenizer.encode(turn, add_special_tokens=False).ids)

    def begin(self, tokens: Sequence[int], features: Floats) -> Floats:
        """Like `step`, with the KV cache emptied first, and with a picture among the tokens."""
        self._decoder.reset_state()
        self._length, self._shown, self._hidden = 0, None, range(0)
        return self.step(tokens, features)

    def step(self, tokens: Sequence[int], features: Floats | None = None) -> Floats:
        """Read these tokens, and give each word's score as the next."""
        past, self._length = self._length, self._length + len(tokens)
        placed = np.zeros((1, len(tokens), self._width), np.float32)
        if features is not None:
            placed[0, np.equal(tokens, self._picture_token)] = features
        angles = np.outer(np.arange(past, self._length) - len(self._hidden), self._rates)[None, None]
        mask = np.triu(np.full((1, 1, len(tokens), self._length), _HIDDEN, np.float32), past + 1)
        mask[..., self._hidden] = _HIDDEN
        inputs = {
            "tokens": np.array([tokens], np.int64),
            "features": placed,
            "cos": np.cos(angles).astype(np.float32),
            "sin": np.sin(angles).astype(np.float32),
            "mask": mask,
            "beam_idx": np.zeros(1, np.int32),
        }
        scores = np.asarray(self._decoder.infer(inputs)[0][0, 0])
        if not np.isfinite(scores).all():
            raise NotFiniteError
        return scores

    def _likeliest(self, scores: Floats) -> dict[str, float]:
        weights = np.exp(scores - scores.max())
        best = np.argpartition(weights, -LIKELIEST_TOKENS)[-LIKELIEST_TOKENS:].tolist()
        return {self._tokenizer.decode([token]): float(weights[token] / weights.sum()) for token in best}
