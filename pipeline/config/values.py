"""A document's text to Python values, each read as the type that its key is declared with."""

import difflib
import logging
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin
from unicodedata import normalize

from pydantic import BaseModel, SecretStr

from pipeline.config.base import dotted
from pipeline.config.document import QUOTE_COMMAS, Node
from pipeline.config.references import UnresolvedError, expand
from pipeline.errors import InputError

log = logging.getLogger(__name__)

Keys = tuple[str | int, ...]

_TEXT_TYPES = {str, SecretStr, Path, NoneType}
_NULLS = ("null", "Null", "NULL", "~")
_MAY_NAME_A_FILE = ("source", "model")
"""Keys that also take addresses and hub names, so only a file that exists makes them a path."""


class _MissingReferenceError(InputError):
    pass


def alternatives(annotation: Any) -> Iterator[Any]:
    """The plain types that an annotation allows."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from alternatives(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from alternatives(member)
    elif origin is Literal:
        yield from map(type, get_args(annotation))
    else:
        yield annotation


def _keywords(annotation: Any) -> dict[str, str]:
    """The fixed words that an annotation allows, by their plain forms."""
    if get_origin(annotation) is Literal:
        return {_plain(word): word for word in get_args(annotation) if isinstance(word, str)}
    is_choice = get_origin(annotation) in (Annotated, Union, UnionType)
    members = get_args(annotation) if is_choice else ()
    return {plain: word for member in members for plain, word in _keywords(member).items()}


def _plain(word: str) -> str:
    """Whatever its letter case, its width, or a full stop that a phone put after it."""
    return normalize("NFKC", word).casefold().strip().removesuffix(".")


def is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


class Reader:
    """Keys named in `unneeded` are left out when something that they refer to is not there."""

    def __init__(self, unneeded: Collection[str]) -> None:
        self._unneeded = unneeded
        self.secrets: set[str] = set()

    def read(self, node: Node, annotation: Any, keys: Keys = ()) -> object:
        kinds = list(alternatives(annotation))
        if isinstance(node.value, dict):
            return dict(self._entries(node.value, kinds, keys))
        if isinstance(node.value, list):
            return [
                self.read(item, _item_type(kinds, index), (*keys, index))
                for index, item in enumerate(node.value)
            ]
        if node.bare and node.value in _NULLS and (NoneType in kinds or Any in kinds):
            return None
        try:
            text = expand(node.value, node.path.parent)
        except UnresolvedError as error:
            raise _MissingReferenceError(node.error(f"{dotted(keys)}: {error}")) from None
        text = _keywords(annotation).get(_plain(text), text)
        if not _TEXT_TYPES.issuperset(kinds):
            return _typed(text, kinds) if node.bare or not {str, Any} & set(kinds) else text
        if SecretStr in kinds:
            self.secrets.add(text)
        beside = node.path.absolute().parent / os.path.expanduser(text)  # noqa: PTH111 - Path's raises.
        if text and (Path in kinds or (keys[-1] in _MAY_NAME_A_FILE and os.path.lexists(beside))):
            return str(beside)
        return text

    def _entries(self, nodes: dict[str, Node], kinds: list[Any], keys: Keys) -> Iterator[tuple[str, object]]:
        sections = list(filter(is_section, kinds))
        fields = {
            field.alias or name: field.annotation
            for section in sections
            for name, field in section.model_fields.items()
        }
        values = [get_args(kind)[1] for kind in kinds if get_origin(kind) in (dict, Mapping)]
        for key, node in nodes.items():
            if sections and key not in fields:
                raise node.error(_unknown_key(key, node, fields, keys))
            annotation = fields.get(key, values[0] if values else Any)
            if _asks_for_default(node, list(alternatives(annotation)), (*keys, key)):
                continue
            try:
                yield key, self.read(node, annotation, (*keys, key))
            except _MissingReferenceError:
                if re.sub(r"\[\d+]", "", dotted((*keys, key))) not in self._unneeded:
                    raise


def _asks_for_default(node: Node, kinds: list[Any], keys: Keys) -> bool:
    if node.blank and SecretStr in kinds:
        raise node.error(f"{dotted(keys)} has no value; put it in quotes if it starts with # or &")
    if node.blank and {str, int, float, bool, Path} & set(kinds):
        log.warning("%s", node.error(f"{dotted(keys)} has no value, so its default is used"))
    return node.blank or (node.bare and node.value in _NULLS and not {*_TEXT_TYPES, Any} & set(kinds))


def _item_type(kinds: list[Any], index: int) -> Any:
    for kind in kinds:
        if members := [member for member in get_args(kind) if member is not Ellipsis]:
            return members[min(index, len(members) - 1)]
    return Any


def _typed(text: str, kinds: list[Any]) -> object:
    """Decimal numbers and true or false. Pydantic reads the rest, such as `yes` for a flag."""
    if not {str, Any} & set(kinds):
        text = _plain(text)
    if re.fullmatch(r"[-+]?[0-9]{1,30}", text):
        return int(text)
    if re.fullmatch(r"[-+]?[0-9]*\.[0-9]+", text):
        return float(text)
    if text.lower() in ("true", "false") and {bool, Any} & set(kinds):
        return text.lower() == "true"
    return text


def _unknown_key(key: str, node: Node, valid: Collection[str], keys: Keys) -> str:
    where = f" in {dotted(keys)}" if keys else ""
    nearest = difflib.get_close_matches(key.lower(), valid, n=1, cutoff=0.5)
    if node.may_be_secret:
        return f"an unknown key{where}; {QUOTE_COMMAS}"
    if ":" in key:
        return f"put a space after the colon of `{key.partition(':')[0]}`{where}"
    if node.blank and not nearest and keys:  # It may be a password that has slipped to a line of its own.
        return f"an unknown key with no value{where}; the keys here are {', '.join(valid)}"
    if nearest:
        return f"unknown key `{key}`{where}; did you mean `{nearest[0]}`?"
    return f"unknown key `{key}`{where}; the keys here are {', '.join(valid)}"
