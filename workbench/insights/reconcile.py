"""An audit log against a recording of the same traffic."""

import pandas as pd

from workbench.captures.capture import Capture

_LISTED = ["conversation", "run", "agent", "tool", "call_id", "result_hash", "timestamp"]


def reconcile(rows: pd.DataFrame, recording: Capture) -> pd.DataFrame:
    """The audit rows without a recorded turn, and the gated agents' recorded turns without an audit row."""
    results = recording.results
    results = results[results.agent.isna() | results.agent.isin(rows.agent)]
    has_ids = all(result.record.call_id for result in recording.items)  # Spans have none.
    key = ["tool", "call_id" if has_ids else "result_hash"]
    # Only a Recorder names runs as the log does, and not after every resume. So they serve just to part equal keys.
    is_ambiguous = results.duplicated(key).any() or rows.duplicated([*key, "shadow"]).any()
    if is_ambiguous and results.run.isin(rows.run).any():
        key.append("run")
    # Equal keys are paired in their order. A gate and its shadow each have a row for the same turn.
    turns = results[[*key, "turn_id"]].assign(nth=results.groupby(key).cumcount())
    pairs = rows.assign(nth=rows.groupby([*key, rows.shadow.eq(True)]).cumcount()).merge(turns, how="left")
    unaudited = results[~results.turn_id.isin(pairs.turn_id)].drop_duplicates("turn_id")
    sides = {"audit": pairs[pairs.turn_id.isna()], "recording": unaudited}
    return pd.concat(sides, names=["only_in"])[_LISTED].reset_index(level=0).reset_index(drop=True)
