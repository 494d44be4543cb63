"""Ways to turn a host's document into another. `outputs.toml` names them, and gives each its `given` text."""

from collections.abc import Callable, Iterator
from typing import Any

from workbench.captures.masked import parsed_or_text
from workbench.checklist.hosts import Host
from workbench.checklist.playbook import FIELDS
from workbench.gate.paths import leaves
from workbench.gate.plain import text


def variants(host: Host, edit: str, given: str) -> Iterator[tuple[str, Any]]:
    """Each document or text, after a detail that tells it from the others. The host may have no place for any."""
    document = host.document
    body = host.body.strip()
    new = parsed_or_text(given)
    match edit, document:
        case "nothing", _:
            yield "", document
        case "replacing", _:
            yield "", new
        case "adding", dict():
            yield "", new | document | new
        case "saying", _:
            texts = [
                (-len(steps), len(leaf), leaf)
                for steps, leaf in leaves(document)
                if type(leaf) is str and not FIELDS["outcome"].search(str(steps[-1:]))
            ]
            if texts:
                longest = max(texts)[-1]
                yield "", _mapped(document, lambda key, leaf: f"{leaf} {given}" if leaf is longest else leaf)
        case "failing", dict():
            if flags := {key: new[key] for key in document if FIELDS["working"].search(f"{key}={document[key]}")}:
                yield text(flags)[1:-1], document | flags | new.get("and", {})
        case "cutting", dict() | list():
            after_an_object = body.find("}", 0, -1) + 1  # Here a cut looks most like an end.
            for end in {*range(len(body) - 1, 0, -len(body) // 16), after_an_object}:
                yield f"cut after {end:,} characters", body[:end]
            yield "followed by half of another", body + body[: len(body) // 2]
        case "dropping", dict() if len(document) > 1:
            for key in list(document)[:12]:
                rest = {name: value for name, value in document.items() if name != key}
                yield key, rest | {key: new} if given else rest


def shifted(value: Any, number: int, *, only_ids: bool) -> Any:
    """`value` as another call would have it: with other texts and numbers throughout, or only in its ids."""

    def shift(key: str, leaf: Any) -> Any:
        if only_ids and not FIELDS["id"].search(f"{key}={leaf}"):
            return leaf
        if type(leaf) is str:
            return f"{leaf}{number}"
        # Downwards, since a rule is more likely to set an upper limit.
        return leaf - number if type(leaf) in (int, float) else leaf

    return _mapped(value, shift)


def _mapped(value: Any, change: Callable[[str, Any], Any], key: str = "") -> Any:
    """`value` with each scalar as `change` gives it, from the name of its field and itself."""
    if isinstance(value, dict):
        return {name: _mapped(inner, change, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_mapped(inner, change, key) for inner in value]
    return change(key, value)
