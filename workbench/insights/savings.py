"""The model calls that a candidate would have spared."""

import pandas as pd

from workbench.captures.capture import Capture
from workbench.markup import say
from workbench.replaying.tables import Tables
from workbench.rules.reasons import FINALISED, PASSED, REJECTED
from workbench.rules.record import UNNAMED_RUN

_COSTS = ["model_calls", "tokens", "seconds"]
_KEYS = ["candidate", "tool"]
_DATA = r"\s*[{\[]|(\w+\()?\w+=\S"
"""How JSON begins, and the repr of a container, a dataclass or a pydantic model."""


def spared(tables: Tables) -> pd.DataFrame:
    """The decisions that end a run in place of its last model call, each with that call's cost."""
    calls = tables.model_calls.query("last").drop_duplicates("turn_id")
    stops = tables.decisions[[*_KEYS, "turn_id", "final_output", "model_reply"]][tables.courses.isin(FINALISED)]
    table = stops.merge(calls, on="turn_id")
    is_raw = table.final_output.str.match(_DATA, na=False) & ~table.model_reply.str.match(_DATA, na=True)
    # A sum that lacks some of its calls' tokens is no exact figure either.
    return table.assign(model_calls=1, raw_replies=is_raw, estimated=table.estimated | table.tokens.isna())


def savings(tables: Tables) -> pd.DataFrame:
    """One row per candidate and tool. What the capture cannot tell is missing."""
    decisions = tables.decisions
    calls = tables.model_calls
    ends = tables.courses.isin(FINALISED)
    # Where the recorded run ended on a result, going on takes a model call that was not made.
    ended = ~decisions.duplicated(["candidate", "run_id"], keep="last") & ~decisions.turn_id.isin(calls.turn_id)
    flags = decisions[_KEYS].assign(
        runs_ended=ends,
        harmful=ends & (decisions.findings != ""),
        told=decisions.run_id.isin(calls.run_id),
        extra_calls=lambda flags: flags.told & ended & tables.courses.isin([REJECTED, PASSED]),
    )
    table = flags.groupby(_KEYS, sort=False).sum()
    saved = spared(tables).groupby(_KEYS)[["raw_replies", *_COSTS, "estimated"]].sum(min_count=1)
    table = table.join(saved.reindex(table.index, fill_value=0))
    told = table.pop("told") > 0
    # In the whole, a call whose cost is not known counts as an average one.
    for cost, whole in (calls.assign(model_calls=1)[_COSTS].mean() * len(calls)).items():
        table[cost] = table[cost].where(told & pd.notna(whole))
        table[f"{cost}_share"] = table[cost] / whole
    table["extra_calls"] = table.pop("extra_calls").astype("Int64").where(told)
    table["estimated"] = (table.estimated > 0) & table.tokens.notna()
    table = table.astype({"model_calls": "Int64", "tokens": "Int64"})
    table = table.sort_values(["model_calls", "runs_ended"], ascending=False, kind="stable")
    return table.reindex(tables.names, level="candidate").reset_index()


def unseen_stops(tables: Tables, capture: Capture) -> list[str]:
    """A sentence for each candidate that ends runs where the capture cannot tell whether that is too early."""
    stops = tables.decisions[tables.courses.isin(FINALISED) & tables.decisions.result.map(capture.loose_ends)]
    return [say("unseen_stops", name, rows, UNNAMED_RUN) for name, rows in stops.groupby("candidate", sort=False)]
