"""A call's arguments as its tool gets them, worked out from the tool's JSON schema."""

import json
from contextlib import suppress
from typing import Any

Schema = dict[str, Any]
_MORE_FIELDS = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "then")


def as_taken(value: Any, schema: Schema, definitions: Schema) -> Any:
    """A value with its defaults, with numbers and flags of their own type, and without the ignored fields."""
    choices = [choice for choice in schema.get("anyOf", [schema]) if choice != {"type": "null"}]
    # The tool takes "2.50" for a number. A `Decimal` is declared as a number or a string.
    kinds = [choice.get("type") for choice in choices]
    if isinstance(value, str) and ("number" in kinds or kinds in (["integer"], ["boolean"])):
        with suppress(ValueError):
            return json.loads(value.lower())
    if len(choices) == 1:
        schema = choices[0]
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    if isinstance(value, list):
        return [as_taken(item, schema.get("items", {}), definitions) for item in value]
    fields = schema.get("properties")
    if not (fields and isinstance(value, dict)):
        return value
    given = {name: field["default"] for name, field in fields.items() if "default" in field} | value
    # Where a required field is missing, another is probably its alias.
    if not any(map(schema.get, _MORE_FIELDS)) and given.keys() >= set(schema.get("required", ())):
        given = {name: item for name, item in given.items() if name in fields}
    return {name: as_taken(item, fields.get(name, {}), definitions) for name, item in given.items()}
