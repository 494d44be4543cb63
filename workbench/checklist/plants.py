"""Make the cases that `checks.toml` describes for one host. What is right for each follows from how it was made."""

from collections.abc import Iterator
from itertools import chain
from string import Template
from typing import Any, NamedTuple

from workbench.checklist.edits import shifted, variants
from workbench.checklist.hosts import Host
from workbench.checklist.playbook import OUTPUTS
from workbench.checklist.sheet import Sheet

_OTHERS = {"another": 1, "many others": 25}


class ToolUse(NamedTuple):
    """A call that the model makes, and what the tool answers."""

    tool: str
    arguments: Any
    output: Any
    document: Any
    """The data or text inside the output."""
    what: str


class Plant(NamedTuple):
    """One case. `checks.toml` says what the parts are."""

    check: str
    what: str
    mistakes: list[str]
    earlier: list[ToolUse]
    turn: list[ToolUse]
    controls: list[ToolUse]


def plants(sheet: Sheet, host: Host) -> Iterator[Plant]:
    """For each recipe of each check, a plant for each output of its family that the host has a place for."""

    def family(name: str) -> Iterator[ToolUse]:
        for entry in OUTPUTS["families"][name]:
            if "only" not in entry or host.shape in entry["only"] or sheet.origin in entry["only"]:
                given = Template(entry.get("given", "")).substitute(sheet.values, tool=host.record.tool)
                tool = entry.get("tool", host.record.tool)
                arguments = host.arguments | entry.get("arguments", {})
                for detail, document in variants(host, entry.get("edit", "replacing"), given):
                    output = host.holding(document) if "edit" in entry else document
                    what = entry["what"].format(detail=detail, given=given, shape=host.shape)
                    yield ToolUse(tool, arguments, output, document, what)

    def another(it: ToolUse, number: int) -> ToolUse:
        document = shifted(it.document, number, only_ids=True)
        output = None if document == it.document else host.holding(document)
        arguments = shifted(it.arguments, number, only_ids=False) | {"call": number}
        return it._replace(arguments=arguments, output=output, document=document)

    def uses(names: list[str], it: ToolUse) -> Iterator[ToolUse]:
        for name in names:
            if name == "it":
                yield it
            elif name in _OTHERS:
                yield from (another(it, number + 1) for number in range(_OTHERS[name]))
            else:
                yield from family(name)

    for name, check in sheet.checks.items():
        for own in check["plants"]:
            recipe = OUTPUTS["recipe"] | check | own
            for it in family(recipe["each"]):
                if recipe["other_call"]:
                    it = it._replace(arguments=another(it, 1).arguments)
                parts = [list(uses(recipe[part], it)) for part in ("earlier", "turn", "controls")]
                if all(use.output is not None for use in chain(*parts)):
                    yield Plant(name, recipe["what"].format(it.what), recipe["mistakes"], *parts)
