"""A sound result to plant faults in, and the way to put other content into its form."""

import json
from typing import Any

from workbench.captures.masked import Masked, parsed_or_text
from workbench.rules.diagnosis import arguments_text
from workbench.rules.jsontext import attributes, is_json, with_attributes
from workbench.rules.result import Result


class Host:
    """A sound result and its call. Its body is masked first, so that no cut can expose a secret."""

    def __init__(self, result: Result, masked: Masked) -> None:
        self.result = result
        self.record = result.record
        self.shape = result.diagnosis.shape
        block = self.shape == "mcp" and _text_block(parsed_or_text(result.diagnosis.text))
        self._original: str = block["text"] if block else result.diagnosis.body
        [self.body] = masked.masker.mask([self._original], {0: masked.known_in([result])})
        # With `json`, equal texts are different objects, by which an edit tells one from the others.
        self.document: Any = json.loads(self.body) if is_json(self.body) else self.body
        arguments = parsed_or_text(arguments_text(self.record))
        self.arguments = arguments if isinstance(arguments, dict) else {}
        self.usual = ""
        """The candidate's final output for the result as it is, once that has been tried."""

    def _text(self, document: Any) -> str:
        """A document as this tool would write it."""
        if document is self.document:
            return self.body
        if isinstance(document, str):
            return document
        return json.dumps(document, ensure_ascii=False, separators=None if '": ' in self.body else (",", ":"))

    def holding(self, document: Any) -> Any:
        """An output in this one's form, with that text or data inside. None if its class has no room for it."""
        body = self._text(document)
        value = self.result.value()
        if body == self._original:
            return value
        match self.shape:
            case "mcp":
                return _in_block(value, body)
            case "json in json":
                return json.dumps(body)
            case "bytes":
                return body.encode()
        if isinstance(document, str) or isinstance(value, str):
            return str(document) if self.shape == "repr" else body
        if not isinstance(document, dict) or not isinstance(self.document, dict):
            return document
        # Fields that are unchanged stay the objects that they were, such as dates.
        old = json.loads(self._original)
        changed = {key: item for key, item in document.items() if (key, item) not in old.items()}
        if isinstance(value, dict):
            return {key: value.get(key, item) for key, item in document.items()} | changed
        fits = document.keys() == old.keys() and not any(isinstance(item, dict | list) for item in changed.values())
        return _with(value, changed) if fits else None


def _with(value: Any, fields: dict[str, Any]) -> Any:
    """A copy of a pydantic model or a dataclass instance with other values. None if it lacks one of the fields."""
    return None if fields.keys() - (attributes(value) or {}) else with_attributes(value, fields)


def _in_block(value: Any, body: str) -> Any:
    blocks = parsed_or_text(value) if isinstance(value, str) else value
    block = _text_block(blocks)
    if not block:  # It may be the SDK's ToolOutputText.
        return _with(value, {"text": body})
    block["text"] = body
    return json.dumps(blocks) if isinstance(value, str) else blocks


def _text_block(value: Any) -> Any:
    """The first text block of an MCP result, or None."""
    blocks = value.get("content", [value]) if isinstance(value, dict) else value
    return next((block for block in blocks if isinstance(block, dict) and "text" in block), None)
