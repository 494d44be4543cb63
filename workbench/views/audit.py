"""An audit log as a notebook sees it."""

from pathlib import Path
from typing import Any

import pandas as pd

from workbench.captures.load import load
from workbench.insights.reconcile import reconcile
from workbench.live.gate import Gate
from workbench.replaying.audit_log import audit_tables
from workbench.views.decided import Decided


class AuditLog(Decided):
    """Live decisions, with a candidate for each version of the gate."""

    def reconcile(self, recording: Any) -> pd.DataFrame:
        """The audit rows without a recorded turn, and the gated agents' recorded turns without an audit row."""
        return reconcile(self.decisions, load(recording))


def read_audit(source: str | Path | Gate) -> AuditLog:
    """The decisions in an audit log, or those that a gate without one has made in shadow mode."""
    return AuditLog(audit_tables(source))
