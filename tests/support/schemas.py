"""Rewrites docs/schemas from the event models: `python -m tests.support.schemas`."""

import json
from typing import get_args

from pipeline.events import Event
from tests.support.parts import ROOT

FOLDER = ROOT / "docs" / "schemas"


def schemas():
    """By event type."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        model.model_fields["type"].default: dialect | model.model_json_schema(mode="serialization")
        for model in get_args(Event)
    }


def published(event_type):
    return json.loads((FOLDER / f"{event_type}.json").read_text())


if __name__ == "__main__":
    for event_type, schema in schemas().items():
        (FOLDER / f"{event_type}.json").write_text(json.dumps(schema, indent=2) + "\n")
