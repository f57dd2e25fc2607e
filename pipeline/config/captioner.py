"""The captioner and its triggers."""

from typing import Literal

from pipeline.config.base import Section


class CaptionerSettings(Section):
    backend: Literal["transformers", "ipex-llm", "openvino", "openai", "none"] = "transformers"
    model: str = "auto"
    device: str = "auto"
