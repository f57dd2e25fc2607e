"""Rewrites the list of keys in docs/configuration.md from the models: `python -m tests.support.reference`."""

import json
from types import NoneType
from typing import Annotated, Literal, get_args, get_origin

from pydantic import SecretStr

from pipeline.config.root import Config
from pipeline.config.values import alternatives, is_section
from tests.support.parts import ROOT

PAGE = ROOT / "docs" / "configuration.md"
MARK = "<!-- The rest is written by `python -m tests.support.reference`. -->\n"


def section_in(annotation):
    """The section that a key holds, and `[]` if it holds a list of them."""
    for kind in alternatives(annotation):
        if is_section(kind):
            return kind, ""
        if get_origin(kind) is tuple and is_section(get_args(kind)[0]):
            return get_args(kind)[0], "[]"
    return None, ""


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    members = get_args(annotation)[:1] if get_origin(annotation) is Annotated else get_args(annotation)
    return [choice for member in members if member is not NoneType for choice in choices(member)]


def default_of(field):
    if field.is_required():
        return " (required)"
    value = None if field.default_factory else field.default
    value = value.get_secret_value() if isinstance(value, SecretStr) else value
    if value in (None, (), {}) or is_section(type(value)):
        return ""
    return f" (`{value if isinstance(value, str) else json.dumps(value)}`)"


def items(section, prefix, described, spelt):
    """Sections inside come as dotted keys. A key that several of them share is spelt out once."""
    shared = {}
    for name, field in section.model_fields.items():
        first = spelt.setdefault((name, field.description, default_of(field)), prefix)
        if first != prefix:
            shared.setdefault(first.rstrip("."), []).append(f"`{name}`")
            continue
        assert field.description, f"{section.__name__}.{name} needs a docstring"
        meaning = " ".join(field.description.split())
        allowed = choices(field.annotation)
        if any(f"`{choice}`" not in meaning for choice in allowed):
            meaning += f" Takes {', '.join(f'`{choice}`' for choice in allowed)}."
        yield f"- `{prefix}{name}`{default_of(field)}: {meaning}"
        inner, brackets = section_in(field.annotation)
        if inner and not issubclass(inner, tuple(described)):
            yield from items(inner, f"{prefix}{name}{brackets}.", described, spelt)
    for first, names in shared.items():
        yield f"- `{prefix[:-1]}` also takes {', '.join(names)}, as `{first}` does."


def page():
    described = {}
    parts = []
    for name, field in Config.model_fields.items():
        body = ""
        if section := section_in(field.annotation)[0]:
            keys = "\n".join(items(section, "", described, {}))
            body = f"The keys of `{described[section]}`." if section in described else keys
            described.setdefault(section, name)
        parts.append(f"### {name}\n\n{' '.join(field.description.split())}\n\n{body}".rstrip())
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n" + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
