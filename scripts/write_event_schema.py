"""Write config/event.schema.json from the types in doppeld.events."""

import json
from pathlib import Path
from typing import get_args

import msgspec

from doppeld.events import Event

PATH = Path(__file__).parents[1] / "config/event.schema.json"


def schema():
    events, definitions = msgspec.json.schema_components(get_args(Event))
    for name, definition in definitions.items():
        if name.endswith("Data") and "person" not in definition["properties"]:
            definition["not"] = {"required": ["person"]}  # other fields may be added, but only a match has this one
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": "urn:doppeld:event:1",
        "title": "A doppeld event, version 1",
        "description": "CloudEvents 1.0 in JSON. New fields and reasons may appear within a version.",
        "oneOf": list(events),
        "$defs": definitions,
    }


if __name__ == "__main__":
    PATH.write_text(json.dumps(schema(), indent=2) + "\n")
