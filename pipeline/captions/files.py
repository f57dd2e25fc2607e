"""Shots for `cabinsight caption`, from a path, an http(s) address or a data URL."""

import base64
import binascii
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote_to_bytes

import httpx

from pipeline.captions.buffer import at_rate, shoot
from pipeline.config.cameras import Camera
from pipeline.errors import InputError
from pipeline.sources.recording import read_recording
from vlm.profiles import DEFAULT
from vlm.types import Shot

_MAX_DOWNLOAD_BYTES = 2**30
_DOWNLOAD_TIMEOUT_S = 30.0


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://", "data:"))


def name_of(source: str) -> str:
    """Fit for a message: without a password, a signed query or megabytes of data."""
    if source.lower().startswith("data:"):
        return "the data URL"
    if not is_url(source):
        return source
    scheme, rest = source.split("://", 1)
    return f"{scheme}://{rest.rpartition('@')[2].split('?')[0]}"


def read_shots(source: str) -> Iterator[Shot]:
    if not is_url(source):
        yield from _shots_in(Path(source))
        return
    with tempfile.NamedTemporaryFile(prefix="cabinsight-") as copy:  # MP4 can't be read without seeking.
        copy.writelines([_decode(source)] if source.lower().startswith("data:") else _download(source))
        copy.flush()
        try:
            yield from _shots_in(Path(copy.name))
        except InputError as error:
            raise InputError(str(error).replace(copy.name, name_of(source))) from None


def _shots_in(path: Path) -> Iterator[Shot]:
    return map(shoot, at_rate(read_recording(path, Camera()), DEFAULT.rate_hz))


def _decode(url: str) -> bytes:
    header, comma, body = url.partition(",")
    if not comma:
        raise InputError("the data URL has no comma; it should look like data:video/mp4;base64,AAAA")
    data = unquote_to_bytes(body)
    try:
        return base64.b64decode(data + b"==") if header.lower().endswith(";base64") else data
    except binascii.Error:
        raise InputError("the data URL does not hold valid base64") from None


def _download(url: str) -> Iterator[bytes]:
    received_bytes = 0
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=_DOWNLOAD_TIMEOUT_S) as response:
            if not response.is_success:
                raise InputError(f"{name_of(url)} answered {response.status_code} {response.reason_phrase}")
            if "multipart/x-mixed-replace" in response.headers.get("content-type", ""):
                raise InputError(f"{name_of(url)} is a live stream. Give it to `cabinsight run` as a camera")
            for chunk in response.iter_bytes():
                received_bytes += len(chunk)
                if received_bytes > _MAX_DOWNLOAD_BYTES:
                    raise InputError(f"{name_of(url)} is larger than 1 GiB. Download it and give its path")
                yield chunk
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        reason = "it is not a valid address" if isinstance(error, httpx.InvalidURL) else error
        raise InputError(f"{name_of(url)} can't be fetched: {reason}") from None
