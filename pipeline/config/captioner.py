"""The captioner and its triggers."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeInt, SecretStr, field_validator, model_validator

from pipeline.config.base import Section
from pipeline.events.caption import Trigger

PromptSubject = Literal[Trigger, "road"]
MAX_PROMPT_CHARACTERS = 600
"""The memory plan allows for about this much text."""


class CaptionerSettings(Section):
    backend: Literal["auto", "transformers", "ipex-llm", "openvino", "openai", "none"] = "auto"
    """The runtime. `auto` is `openvino` for SmolVLM2, and `transformers` for other models or with `python`,
    `precision` or a torch GPU named. `openai` is any server with that API; `none` turns captions off."""
    model: Annotated[str, Field(min_length=1)] = "auto"
    """A hub id, folder or server's model. `auto` is Video-LLaVA on a GPU that runs it, else SmolVLM2-500M."""
    device: str = "auto"
    """`auto` prefers a GPU. A name (`xpu`, `cuda:1`, `cpu`; for `openvino`, `GPU.1`) is used or refused."""
    precision: Literal["auto", "full", "4bit"] = "auto"
    """Of the language model, for `transformers`. `auto` takes `full` (16 bits on a GPU) where it fits."""
    python: Path | None = None
    """The interpreter of the back end's own environment. `ipex-llm` needs one."""
    url: str | None = None
    """For `openai`: the server's address up to `/chat/completions`, such as `http://127.0.0.1:8081/v1`."""
    api_key: SecretStr | None = None
    """For `openai`: sent as a bearer token."""
    allow_remote: bool = False
    """Let `url` name another computer, so that pictures leave this one."""
    timeout_s: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 120
    """A model silent for this long has hung (five times as long while loading). Also a server's limit."""
    interval_s: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 300
    """Look at each `cabin` and `road` camera this often. 0 turns the timer off."""
    occupancy_change: NonNegativeInt = 5
    """Look at the cabin when the total changes by this many people within a minute. 0 turns that off."""
    prompts: dict[PromptSubject, Annotated[str, Field(min_length=1, max_length=MAX_PROMPT_CHARACTERS)]] = {}  # noqa: RUF012
    """Your own prompts, by trigger or for `road` cameras. Free answers are unchecked. `{measured}` stands for
    the counts and signals, and `{question}` for a request to describe the picture."""
    ask: bool = False
    """Answer questions from the `cmd/ask` topic and the page."""

    @field_validator("url")
    @classmethod
    def _is_a_web_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if "@" in url or "?" in url:  # First, since the parser's errors quote the text.
            raise ValueError("must hold no password or query; a key goes in api_key")
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError("must look like http://127.0.0.1:8081/v1")
        return url

    @model_validator(mode="after")
    def _suits_the_back_end(self) -> Self:
        if self.backend == "openai":
            if not self.url:
                raise ValueError("the openai back end needs url")
            if not self.allow_remote and not _is_this_computer(urlsplit(self.url).hostname or ""):
                raise ValueError("url names another computer; set allow_remote to send pictures there")
        elif self.url and self.backend != "none":
            raise ValueError("url is for a server; set backend to openai")
        if self.backend == "ipex-llm" and not self.python:
            raise ValueError("the ipex-llm back end needs python: the interpreter of its own environment")
        if self.precision != "auto" and self.backend not in ("auto", "transformers", "none"):
            raise ValueError("precision is for the transformers back end only")
        return self


def _is_this_computer(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
