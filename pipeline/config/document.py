"""A YAML file as a tree of text that remembers its lines.

No value is given a type here, because YAML's guesses are wrong for `0042`, `no` and `1E2`.
No message quotes the file, because the line at fault may hold a password.
"""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from pipeline.errors import InputError, reading_from

log = logging.getLogger(__name__)

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 16
MAX_VALUES = 50_000
"""With aliases expanded. Sixteen cameras of sixty seats each need 25,000."""

_UNDECODABLE = "\N{REPLACEMENT CHARACTER}"
_CURLY_QUOTES = ("\u201c", "\u201e", "\u2018")
_BEFORE_VALUE = re.compile(r"^[\s-]*(\w+\s*:\s*)?")
QUOTE_COMMAS = "put a space after each colon, and a value that holds a comma in quotes"
_QUOTE_IT = "put a value in 'single quotes' if it starts with a symbol or holds a backslash, `: ` or ` #`"


@dataclass(frozen=True)
class Node:
    value: "str | list[Node] | dict[str, Node]"
    path: Path
    line: int
    """For a value in a mapping, the line of its key."""
    bare: bool = False
    """Whether it is text without quotes."""
    may_be_secret: bool = False
    """Whether its key may be the rest of a password, which YAML has cut at a comma."""

    @property
    def blank(self) -> bool:
        return self.bare and not self.value

    def error(self, problem: str) -> InputError:
        return _error(self.path, self.line, problem)


def read_document(path: Path) -> Node:
    """The file's top mapping, which is empty for an empty file."""
    text = _read_text(path)
    try:
        documents = [node for node in _Builder(path, text).documents() if not node.blank]
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _error(path, line, "this is not text, or holds a control character") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    if len(documents) > 1:
        raise documents[1].error("a second document starts here; remove the `---` or use a second --config")
    if documents and not isinstance(documents[0].value, dict):
        raise documents[0].error("expected `key: value` lines, such as `cameras:`")
    if not documents:
        log.warning("%s holds no settings", path)
    return documents[0] if documents else Node({}, path, 1)


def decode(data: bytes, errors: str = "replace") -> str:
    """UTF-8, 16 or 32, with or without a BOM: YAML tells them apart in the same way as JSON."""
    return data.decode(json.detect_encoding(data), errors)


def _error(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")


def _read_text(path: Path) -> str:
    with reading_from(path), path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is too large for a configuration: the limit is {MAX_BYTES // 1024} KiB")
    lines = decode(data).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    lines = [_as_typed(line) for line in lines]
    for number, line in enumerate(lines, 1):
        if line.lstrip(" ").startswith("\t"):
            raise _error(path, number, "indented with a tab; YAML needs plain spaces")
    return "\n".join(lines)


def _as_typed(line: str) -> str:
    """Without what copying from a page adds: code fences, and no-break spaces before a value."""
    if line.startswith("```"):
        return ""
    if line.lstrip()[:1] in ("", "#"):
        return line.strip()
    return _BEFORE_VALUE.sub(lambda found: found[0].replace("\N{NO-BREAK SPACE}", " "), line).rstrip()


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> InputError:
    mark, context = error.problem_mark, error.context or ""
    if mark and text[mark.index : mark.index + 1] == "\t":
        return _error(path, mark.line + 1, "a tab; YAML needs plain spaces")
    if "flow" in context or "quoted" in context:
        mark, hint = error.context_mark, "a bracket or quote that opens here is not closed, or lacks a comma"
    elif "simple key" in context:
        mark, hint = error.context_mark, "expected `key: value`, with a space after the colon"
    else:
        hint = "check the indentation and the colons"
    return _error(path, mark.line + 1 if mark else 1, f"not valid YAML: {hint}; {_QUOTE_IT}")


class _Builder:
    """Builds from the parser's events, so that a limit is met before the work is done."""

    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text = path, text
        self._events: Iterator[yaml.Event] = yaml.parse(text, yaml.BaseLoader)
        self._anchors: dict[str | None, tuple[Node, int]] = {}
        self._values = 0

    def documents(self) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                yield self._node(event, 0)

    def _node(self, event: yaml.NodeEvent, depth: int) -> Node:
        line, index = (event.start_mark.line + 1, event.start_mark.index) if event.start_mark else (1, 0)
        node = Node("", self._path, line, may_be_secret=self._text.endswith(",", 0, index))
        values_before = self._values
        if depth > MAX_DEPTH:
            raise node.error(f"nested too deeply: the limit is {MAX_DEPTH} levels")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise node.error(f"`*` refers to an anchor that is not defined above; {_QUOTE_IT}")
            anchored, values = self._anchors[event.anchor]
            self._count(values, node)
            return anchored
        self._count(1, node)
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise node.error(f"`!` starts a YAML tag, and none is supported; {_QUOTE_IT}")
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(replace(node, value=event.value, bare=not event.style and not event.tag))
        elif isinstance(event, yaml.SequenceStartEvent):
            node = replace(node, value=list(self._children(depth)))
        else:
            node = replace(node, value=self._mapping(self._children(depth)))
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - values_before
        return node

    def _count(self, values: int, node: Node) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise node.error(f"too many values: the limit is {MAX_VALUES:,}, with aliases expanded")

    def _children(self, depth: int) -> Iterator[Node]:
        while isinstance(event := next(self._events), yaml.NodeEvent):
            yield self._node(event, depth + 1)

    @staticmethod
    def _scalar(node: Node) -> Node:
        if _UNDECODABLE in node.value:
            raise node.error("a character here is in an unknown encoding; save the file as UTF-8")
        if node.bare and str(node.value).startswith(_CURLY_QUOTES):
            raise node.error("curly quotes from a word processor; type straight ones")
        return node

    @staticmethod
    def _mapping(children: Iterator[Node]) -> dict[str, Node]:
        inherited: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for key, child in zip(children, children, strict=True):
            if not isinstance(key.value, str):
                raise key.error(f"a key must be a word; {_QUOTE_IT}")
            is_stray = child.blank and any(other.line == key.line for other in own.values())
            may_be_secret = key.may_be_secret or is_stray
            if key.value in own and may_be_secret:
                raise key.error(f"a duplicate key; {QUOTE_COMMAS}")
            if key.value in own:
                raise key.error(f"duplicate key `{key.value}`: it is already on line {own[key.value].line}")
            if key.value != "<<":
                own[key.value] = replace(child, line=key.line, may_be_secret=may_be_secret)
                continue
            for parent in child.value if isinstance(child.value, list) else [child]:
                if not isinstance(parent.value, dict):
                    raise key.error("`<<` takes the alias of a mapping")
                inherited = parent.value | inherited
        return inherited | own
