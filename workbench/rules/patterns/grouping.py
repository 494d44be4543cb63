"""From the outlines of one tool's results to a few patterns."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from workbench.rules.patterns.outline import Outline, Path
from workbench.rules.patterns.texts import opening
from workbench.rules.patterns.words import RECURRING, USUAL

Parts = dict[Path, Any]
_HANDFUL = 8
_MOST_KINDS = 24
_COMMON = 0.01
_SHOWN_FIELDS = 3
_FURTHEST, _ALIKE = 6, 5
"""How many telling words a pattern takes from several lines, and how many texts must agree in them."""


def kinds_of(sides: dict[str, dict[Outline, list[int]]]) -> Iterator[tuple[str, Any, list[int]]]:
    """Each kind of one tool: its diagnosis, its pattern and its results. They are given by diagnosis and outline."""
    kinds: defaultdict[tuple[str, Outline], list[Outline]] = defaultdict(list)
    for side, results in sides.items():
        for statuses, outlines in _by_statuses(results).items():
            shapes = _by_fields(outlines, dict(statuses))
            uses = Counter(chain(*shapes))
            for fields, members in shapes.items():
                shown = sorted(fields, key=uses.__getitem__)[: max(_SHOWN_FIELDS - len(statuses), 1)]
                kinds[side, (*statuses, *((path, ...) for path in shown))] += members
    for (side, kind), members in kinds.items():
        parts = dict(kind)
        present = dict(chain(*members))
        for _, other in kinds:
            parts |= _ruled_out(parts, present, dict(other))
        yield side, _nested(parts), [number for member in members for number in sides[side][member]]


def _by_statuses(results: dict[Outline, list[int]]) -> dict[Outline, list[Outline]]:
    """The outlines by what they say. The first fields that say something are used, for as long as kinds stay few."""
    columns: defaultdict[Path, Counter[Any]] = defaultdict(Counter)
    for outline, numbers in results.items():
        for path, part in outline:
            if part is not ...:
                columns[path][part] += len(numbers)
    groups: dict[Outline, list[Outline]] = {(): sorted(results, key=lambda outline: -len(results[outline]))}
    for path in sorted(columns, key=len)[:_HANDFUL]:
        cuts = _cuts(columns[path])
        finer = defaultdict(list)
        for said, outlines in groups.items():
            for outline in outlines:
                part = dict(outline).get(path, ...)
                finer[said if part is ... else (*said, (path, cuts.get(part, part)))].append(outline)
        if len(finer) <= _MOST_KINDS or len(groups) == 1:
            groups = finer
    return groups


def _cuts(column: Counter[Any]) -> dict[str, str]:
    """What stands for each text. If there are many, the rare ones are cut shorter until they meet."""
    short = {part: opening(part, 2) for part in column if isinstance(part, str)}
    cuts = {text: opening(text, _FURTHEST) if "\n" in text else text for text in short}
    openings = _totals(column, short)
    wordings = _totals(column, cuts)
    for text, start in short.items():
        # Later lines count only if most texts that open alike go on alike.
        if "\n" in text and wordings[cuts[text]] < max(_ALIKE, USUAL * openings[start]):
            cuts[text] = start
    common = max(RECURRING, _COMMON * column.total())
    for length in (2, 1, 0):
        totals = _totals(column, cuts)
        if len(totals) > _HANDFUL:
            cuts |= {text: opening(text, length) for text, cut in cuts.items() if totals[cut] < common}
    return cuts


def _totals(column: Counter[Any], cuts: dict[str, str]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for text, cut in cuts.items():
        totals[cut] += column[text]
    return totals


def _by_fields(outlines: list[Outline], pinned: Parts) -> dict[tuple[Path, ...], list[Outline]]:
    """The outlines by the fields that they share. One that has most of a shape's fields makes the rest optional."""
    shapes: list[list[Path]] = []
    for outline in outlines:
        own = {path: ... for path, _ in outline if len(path) == 1 and path not in pinned}
        for fields in shapes:
            shared = [path for path in fields if path in own]
            # With other fields in their place, the missing ones are less likely to be optional.
            needed = 1 / 3 if len(shared) == len(own) else 1 / 2
            if len(shared) > needed * len(fields):
                fields[:] = shared
                break
        else:
            if own and len(shapes) < _HANDFUL:
                shapes.append(list(own))
    members = defaultdict(list)
    for outline in outlines:
        fitting = (tuple(fields) for fields in shapes if dict(outline).keys() >= set(fields))
        members[next(fitting, ())].append(outline)
    return members


def _ruled_out(parts: Parts, present: Parts, other: Parts) -> Parts:
    """A pattern also matches an object with more fields, so it must rule out the one that sets another kind apart."""
    if () not in parts and all(part in (..., other.get(path)) for path, part in parts.items()):
        for path, part in other.items():
            if path not in present and part is not ... and (len(path) == 1 or parts.get(path[:-1]) == b"{}"):
                return {path: None}
    return {}


def _nested(parts: Parts) -> Any:
    fields: defaultdict[str, Parts] = defaultdict(dict)
    for path, part in parts.items():
        if path:
            fields[path[0]][path[1:]] = part
    if () not in parts or fields:
        return {key: _nested(inner) for key, inner in fields.items()}
    return json.loads(parts[()]) if isinstance(parts[()], bytes) else parts[()]
