"""Write a capture in our own format."""

import dataclasses
import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench import atomic
from workbench.live.logs import result_line
from workbench.rules import tagged
from workbench.rules.diagnose import digest
from workbench.rules.jsontext import to_json
from workbench.rules.redaction import MARKER, Secrets
from workbench.rules.result import Result

if TYPE_CHECKING:
    from workbench.captures.capture import Capture

_NAMES = ["conversation", "run", "call_id", "agent", "tool", "namespace", "label"]


def save(capture: "Capture", path: Path, masked: bool, secrets: Secrets) -> Path:
    if masked and capture.path and path.exists() and path.samefile(capture.path):
        raise ValueError(f"Saving to {path.name} would replace the recording with a masked copy: choose another name.")
    pairs = masked_results(capture, secrets) if masked else ((result, result.value()) for result in capture.items)
    lines = (result_line(result, output) for result, output in pairs)
    atomic.replace(path, [gzip.compress(b"".join(lines))] if path.suffix == ".gz" else lines)
    return path


def masked_results(capture: "Capture", secrets: Secrets) -> Iterator[tuple[Result, Any]]:
    """Each result with its output, as their tables show them but in their own types."""
    shown = capture.shown(secrets)
    names = shown.results.assign(namespace=shown.names([result.namespace for result in capture.items]))[_NAMES]
    variants: dict[str, dict[str, int]] = {}
    for row, (original, values) in enumerate(zip(capture.items, names.itertuples(index=False), strict=True)):
        given = {name: value for name, value in zip(_NAMES, values, strict=True) if getattr(original, name) is not None}
        result = dataclasses.replace(original, **given)
        if isinstance(result.turn, str):
            result.turn = str(shown.places.turn[row])
        if result.arguments is not None:
            # Calls that differed only in a secret must not come back as duplicates.
            keys = variants.setdefault(digest(f"{result.tool}\0{shown.arguments[row]}"), {})
            variant = keys.setdefault(result.key, len(keys))
            result.arguments = shown.arguments[row].replace(MARKER, f"[REDACTED {variant + 1}]", bool(variant))
        output = result.value()
        if isinstance(output, str | bytes):
            if shown.outputs[row] != result.text:
                output = shown.outputs[row] if isinstance(output, str) else shown.outputs[row].encode()
        elif not result.packed or shown.outputs[row] != result.text:
            # The tagged form holds every field, also those that an object's JSON leaves out.
            text = to_json(tagged.encode(output))
            if (safe := shown.mask([text], [shown.turn_of[row]])[0]) != text:
                output = _decoded(safe) or shown.outputs[row]
        yield result, output


def _decoded(text: str) -> Any:
    try:
        return tagged.decode(json.loads(text), [])
    except (ValueError, TypeError, LookupError, ArithmeticError):  # The marker stands where a typed value was.
        return None
