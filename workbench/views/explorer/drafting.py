"""Change the draft, and replay it.

A `path` leads through the form as data, such as ["tools", "charge_card", "rules", 0, "reason"].
"""

from functools import reduce
from operator import getitem
from typing import Any

from workbench.insights.paths_seen import fields_of
from workbench.insights.suggest import suggest
from workbench.replaying.trial import Trial
from workbench.views.explorer.editor import DRAFT
from workbench.views.explorer.form import GateForm, form_of
from workbench.views.explorer.state import LARGE, State

_SAMPLE = 1_000


def edit(state: State, path: list[Any], value: Any) -> None:
    data = state.editor.form.model_dump()
    reduce(getitem, path[:-1], data)[path[-1]] = value
    state.editor.change(GateForm.model_validate(data))
    _follow(state)


def edit_condition(state: State, path: list[Any], name: str, value: str) -> None:
    """The field's type is stored with it, so that the rule means the same on any capture."""
    condition = _at(state, path) | {name: value}
    types = state.kept(fields_of, state.trial, path[1])
    edit(state, path, condition | {"type": types.get(condition["field"], condition["type"])})


def add(state: State, path: list[Any], item: Any) -> None:
    edit(state, path, [*_at(state, path), item])


def remove(state: State, path: list[Any], place: int) -> None:
    items = _at(state, path)
    del items[place]
    edit(state, path, items)


def _at(state: State, path: list[Any]) -> Any:
    return reduce(getitem, path, state.editor.form.model_dump())


def add_suggestion(state: State, only: list[str] | None = None) -> str:
    """Add what `suggest` drafts, for some tools or for all. What the user wrote stays."""
    draft = suggest(state.trial.capture, only)
    tools = state.editor.form.model_copy(deep=True).tools
    for tool, new in form_of(draft, only or list(tools)).tools.items():
        old = tools[tool]
        old.ends = new.ends or (old.ends and bool(old.rules or old.reply or old.expect))
        old.restricted |= new.restricted
        old.expect = list(dict.fromkeys(old.expect + new.expect))
        old.reply = old.reply or new.reply
    edit(state, ["tools"], tools)
    return " ".join(draft.notes)


def undo(state: State) -> None:
    state.editor.undo()
    _follow(state)


def discard(state: State) -> None:
    state.editor.change(state.editor.start)
    _follow(state)


def restore(state: State) -> str | None:
    if not state.editor.path.exists():
        return None
    state.editor.restore(state.trial)
    _follow(state)
    return "Your draft is back from last time. The Rules tab can discard it."


def _follow(state: State) -> None:
    """Save the draft, and replay it if it has changed. On a large capture, the page first hears of a sample."""
    trial = state.trial
    gate = state.editor.gate
    state.editor.save()
    state.chosen.pop("rule", None)
    if gate != trial.candidates[state.drafted]:
        if len(trial.capture) > LARGE:
            sample = state.public(Trial(trial.capture.take(range(_SAMPLE)), {DRAFT: gate}, trial.options))
            state.send({"note": f"Replaying. In the first {_SAMPLE:,} results, the {sample.sentences[DRAFT]}"})
        state.show(trial.including({DRAFT: gate}))


ACTIONS = (edit, edit_condition, add, remove, add_suggestion, undo, discard, restore)
