"""A server with OpenAI's chat API: llama.cpp's, vLLM, TensorRT-LLM's or OpenVINO Model Server."""

import asyncio
import base64
import contextlib
import io
import json
import re
from collections.abc import Iterator
from typing import Any

import httpx

from vlm.backends.openai_reply import Reply
from vlm.profiles import PROFILES
from vlm.sampling import evenly
from vlm.types import (
    LIKELIEST_TOKENS,
    MAX_NEW_TOKENS,
    CaptionerError,
    Generate,
    Listener,
    Locate,
    Pictures,
    Plan,
    Setup,
)

_RETRY_PAUSES_S = (1.0, 3.0)
"""Long enough for a busy server's queue to move; short enough for an alert."""
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_CONNECT_TIMEOUT_S = 10.0
_POLL_S = 0.2
_MAX_ERROR_CHARACTERS = 200
_TOO_LARGE = re.compile(r"image|token|context|length|too (?:long|large)", re.IGNORECASE)
"""In a 400's text. vLLM limits the images in a prompt, and every server its tokens, each in its own words."""


class _TransientError(CaptionerError):
    """Worth another try."""


class _TooLargeError(CaptionerError):
    """Worth another try with fewer frames."""


class _NoProbabilitiesError(CaptionerError):
    """Worth another try without asking for them. OpenVINO Model Server gives none in a stream."""


def plan(setup: Setup, locate: Locate) -> Plan:
    if setup.api_key and not (setup.api_key.isascii() and setup.api_key.isprintable()):
        raise CaptionerError("captioner.api_key may hold only printable ASCII characters")
    model = setup.model
    with contextlib.suppress(CaptionerError):  # The server may well start after the daemon.
        model = asyncio.run(_model_name(setup, model))
    counts = PROFILES["server"].frame_counts
    frames, host = (
        counts[min(setup.failed_workers, len(counts) - 1)],
        httpx.URL(setup.url or "").netloc.decode(),
    )
    return Plan(model, host, "as served", frames, "memory is the server's", "server")


def load(setup: Setup, plan: Plan, locate: Locate) -> Generate:
    most_frames = plan.frames
    """That the server has been seen to take."""
    extras = {"logprobs": True, "top_logprobs": LIKELIEST_TOKENS}

    def generate(pictures: Pictures, prompt: str, listener: Listener) -> None:
        nonlocal most_frames
        counts = [
            count for count in plan.profile.frame_counts if count <= min(most_frames, len(pictures.images))
        ]
        for count in counts:
            # Several JPEG parts are the one form of a clip that all four servers take.
            urls = [_data_url(pictures.images[index]) for index in evenly(range(len(pictures.images)), count)]
            parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            turn = {"role": "user", "content": [*parts, {"type": "text", "text": prompt}]}
            try:
                asyncio.run(_ask_while_wanted(setup, plan.model, {"messages": [turn]} | extras, listener))
            except _NoProbabilitiesError:
                if not extras:
                    raise
                extras.clear()
                return generate(pictures, prompt, listener)
            except _TooLargeError:
                if count == counts[-1]:
                    raise
            else:
                most_frames = most_frames if count == counts[0] else count
                break
        return None

    return generate


async def _ask_while_wanted(setup: Setup, model: str, asked: dict[str, Any], listener: Listener) -> None:
    asking = asyncio.create_task(_ask(setup, model, asked, listener))
    while listener.wants_more():
        if (await asyncio.wait([asking], timeout=_POLL_S))[0]:
            return asking.result()
        listener.hear("")  # A slow server is for `_ask` to time out. This worker has not hung.
    asking.cancel()
    return None


async def _ask(setup: Setup, model: str, asked: dict[str, Any], listener: Listener) -> None:
    for pause_s in (*_RETRY_PAUSES_S, None):
        try:
            name = await _model_name(setup, model)
            request = asked | {"model": name, "max_tokens": MAX_NEW_TOKENS, "temperature": 0}
            return await _stream(setup, request | {"stream": True}, listener)
        except _TransientError:
            if pause_s is None:
                raise
            await asyncio.sleep(pause_s)
    return None


async def _model_name(setup: Setup, model: str) -> str:
    if model != "auto":
        return model
    with _explained(setup):
        async with _client(setup) as client:
            response = await client.get("models", timeout=min(setup.timeout_s, _CONNECT_TIMEOUT_S))
        if response.status_code == httpx.codes.NOT_FOUND:
            raise CaptionerError(
                "the server lists no models there; check captioner.url, or set captioner.model"
            )
        await _check(response, setup)
        return str(response.json()["data"][0]["id"])


async def _stream(setup: Setup, request: dict[str, Any], listener: Listener) -> None:
    reply = Reply(listener)
    try:
        with _explained(setup):
            async with (
                asyncio.timeout(setup.timeout_s),
                _client(setup) as client,
                client.stream("POST", "chat/completions", json=request) as response,
            ):
                await _check(response, setup)
                if "event-stream" not in response.headers.get("content-type", ""):
                    reply.take(_choices(await response.aread(), setup))
                    return reply.end()
                async for line in response.aiter_lines():
                    field, _, data = line.partition(":")
                    if data.strip() == "[DONE]" or reply.is_full:
                        return reply.end()
                    if field == "data" and data.strip():
                        reply.take(_choices(data, setup))
        if not (reply.is_finished or reply.is_full):
            raise _TransientError("the server closed the stream without finishing")
        return reply.end()
    except _TransientError as error:
        if reply.has_spoken:  # A second answer would be joined to the start of the first.
            raise CaptionerError(f"the server's stream ended early, in mid-answer ({error})") from None
        raise


def _choices(body: str | bytes, setup: Setup) -> list[dict[str, Any]]:
    chunk = json.loads(body)
    if "error" in chunk:
        raise CaptionerError(f"the server failed: {_quoted(str(chunk['error']), setup)}")
    return list(chunk["choices"])


def _client(setup: Setup) -> httpx.AsyncClient:
    """It follows no redirect and uses no proxy, so pictures go only where the configuration says."""
    return httpx.AsyncClient(
        base_url=setup.url or "",
        headers={"Authorization": f"Bearer {setup.api_key.strip()}"} if setup.api_key else {},
        timeout=httpx.Timeout(None, connect=_CONNECT_TIMEOUT_S),
        transport=httpx.AsyncHTTPTransport(),
    )


async def _check(response: httpx.Response, setup: Setup) -> None:
    if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        raise CaptionerError(f"the server answered {response.status_code}; check captioner.api_key")
    if not response.is_success:
        await response.aread()
        kind: type[CaptionerError] = (
            _TransientError if response.status_code in _TRANSIENT_STATUSES else CaptionerError
        )
        if response.status_code == 413 or (response.status_code == 400 and _TOO_LARGE.search(response.text)):
            kind = _TooLargeError
        if response.is_client_error and "logprobs" in response.text:
            kind = _NoProbabilitiesError
        raise kind(f"the server answered {response.status_code} {_quoted(response.text, setup)}".strip())


@contextlib.contextmanager
def _explained(setup: Setup) -> Iterator[None]:
    try:
        yield
    except (TimeoutError, httpx.ReadTimeout):  # Not tried again: that would add to the server's load.
        raise CaptionerError(
            f"the server did not answer in time (timeout_s is {setup.timeout_s:g})"
        ) from None
    except httpx.HTTPError as error:
        raise _TransientError(f"no answer from {setup.url}: {str(error) or type(error).__name__}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CaptionerError(f"{setup.url} does not answer like an OpenAI-style server") from None


def _quoted(text: str, setup: Setup) -> str:
    without_key = text.replace(setup.api_key, "***") if setup.api_key else text
    return " ".join(without_key.split())[:_MAX_ERROR_CHARACTERS]


def _data_url(image: Any) -> str:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
