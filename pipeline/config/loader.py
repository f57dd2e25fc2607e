"""Configuration files to a `Config`, or to one message that names the file, the line and the fix."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pipeline.config.base import dotted
from pipeline.config.cameras import Camera
from pipeline.config.document import Node, read_document
from pipeline.config.root import Config
from pipeline.config.values import Keys, Reader
from pipeline.errors import InputError

_ONLY_LIVE = {
    *("cameras.source", "cameras.username", "cameras.password", "vehicle.id", "vehicle.fleet"),
    *("state_dir", "mqtt", "local_mqtt", "transit", "web"),
}
_SHORTEST_SECRET = 4
"""Anything shorter turns up in a message by chance, and hiding it there would give it away."""
_PLAIN_WORDS = {
    "missing": "this is required",
    "model_type": "expected keys and values, such as `{{key: value}}` or indented `key: value` lines",
    "tuple_type": "expected a list, such as `[a, b]` or indented lines that start with `- `",
    "string_type": "expected text; put it in quotes if it starts with a bracket",
    "too_long": "too many items: the limit is {max_length}",
    "too_short": "too few items: it needs at least {min_length}",
    "float_parsing": "expected a number such as 0.5, with no unit",
    "int_parsing": "expected a whole number, with no unit",
    "bool_parsing": "expected true or false",
}


def load_config(paths: Sequence[Path], *, live: bool = True, captions: bool = True) -> Config:
    """Later files override earlier ones. No files give the defaults.

    A command that is not `live` (it opens no camera, broker or page), or makes no `captions`, runs
    without the secrets of those parts.
    """
    if not paths:
        return Config()
    document = reduce(_merge, map(read_document, paths))
    reader = Reader((set() if live else _ONLY_LIVE) | (set() if captions else {"captioner"}))
    try:
        return Config.model_validate(reader.read(document, Config))
    except ValidationError as error:
        raise _explain(error.errors()[0], document, reader.secrets) from None


def _merge(earlier: Node, later: Node) -> Node:
    """Mappings merge by key and cameras by name. Any other list is replaced whole."""
    if later.blank:
        return earlier
    if not (isinstance(earlier.value, dict) and isinstance(later.value, dict)):
        return later
    merged = dict(earlier.value)
    for key, node in later.value.items():
        combine = _merge_cameras if key == "cameras" else _merge
        merged[key] = combine(merged[key], node) if key in merged else node
    return replace(later, value=merged)


def _merge_cameras(earlier: Node, later: Node) -> Node:
    if not (isinstance(earlier.value, list) and isinstance(later.value, list) and later.value):
        return _merge(earlier, later)
    cameras = list(earlier.value)
    unmatched = {_camera_name(camera): index for index, camera in enumerate(cameras)}
    for camera in later.value:
        if (index := unmatched.pop(_camera_name(camera), None)) is None:
            cameras.append(camera)
        else:
            cameras[index] = _merge(cameras[index], camera)
    return replace(later, value=cameras)


def _camera_name(camera: Node) -> str:
    name = camera.value.get("name") if isinstance(camera.value, dict) else None
    return name.value if name and isinstance(name.value, str) else Camera().name


def _explain(error: ErrorDetails, document: Node, secrets: set[str]) -> InputError:
    context = error.get("ctx", {})
    keys = (*error["loc"], context["index"]) if "index" in context else error["loc"]
    node, found = _locate(document, keys)
    if error["type"] in _PLAIN_WORDS:
        problem = _PLAIN_WORDS[error["type"]].format_map(context)
    else:
        problem = error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    if error["type"] == "value_error":
        for secret in sorted(secrets, key=len, reverse=True):
            problem = problem.replace(secret, "***") if len(secret) >= _SHORTEST_SECRET else problem
    where = dotted(keys if error["type"] == "missing" else found)
    return node.error(f"{where}: {problem}" if where else problem)


def _locate(node: Node, keys: Keys) -> tuple[Node, Keys]:
    """The deepest node on the way. Pydantic's path also names missing keys and members of unions."""
    found: Keys = ()
    for key in keys:
        if isinstance(node.value, dict) and key in node.value:
            node = node.value[str(key)]
        elif isinstance(node.value, list) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
        else:
            continue
        found = (*found, key)
    return node, found
