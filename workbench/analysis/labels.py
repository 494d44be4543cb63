"""The right verdicts that a user has marked, kept in a file beside the capture."""

import json
from functools import cached_property
from pathlib import Path

import pandas as pd

from workbench import atomic
from workbench.captures.capture import Capture
from workbench.captures.sample import bundled
from workbench.errors import CaptureError
from workbench.rules.redaction import Secrets

VERSION = 1
CLEARED = ""


class Labels:
    """A result is known by its tool, its masked content and which such result it is, so a capture may grow or move."""

    def __init__(self, capture: Capture) -> None:
        self.capture, self.whole = capture, capture.whole
        source = (capture.path or Path("capture")).absolute()
        if source.parent == bundled("sample_results"):  # Nothing is written into the installed package.
            source = Path(source.name).absolute()
        self.path = source.with_name(f"{source.name}.labels.json")

    @cached_property
    def _keys(self) -> "pd.Series[str]":
        shown = self.whole.shown(Secrets())
        names = shown.places.tool + " " + shown.names([r.call_id or "-" for r in self.whole.items])
        names += " " + shown.places.result_hash
        keys = names + " " + names.groupby(names).cumcount().astype("str")
        if self.capture is self.whole:
            return keys
        rows = {result: row for row, result in enumerate(self.whole.items)}
        return keys.take([rows[result] for result in self.capture.items]).reset_index(drop=True)

    def _read(self) -> dict[str, str]:
        try:
            stored = json.loads(self.path.read_bytes())
            if stored["format"] == VERSION:
                return dict(stored["labels"])
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError, KeyError):
            raise CaptureError(f"{self.path.name} is not a labels file. Restore it, or move it away.") from None
        raise CaptureError(f"{self.path.name} is not in format version {VERSION}: upgrade callback-workbench.")

    def get(self, row: int) -> str:
        stored = self._read()
        recorded = self.capture.shown(Secrets()).results.label[row]
        return str(stored.get(self._keys[row], recorded if isinstance(recorded, str) else CLEARED)).strip().lower()

    def set(self, row: int, label: str | None) -> None:
        """Label a row of `capture.results`, or clear its label with None. It is saved at once."""
        labels = self._read() | {self._keys[row]: label or CLEARED}
        stored = {"workbench": "labels", "format": VERSION, "labels": labels}
        atomic.replace(self.path, [json.dumps(stored, ensure_ascii=False, indent=1).encode()])

    def column(self) -> "pd.Series[str]":
        """Each result's label: the marked one, else the capture's own, else missing."""
        labels = self.capture.shown(Secrets()).results.label
        if stored := self._read():
            marked = self._keys[self._keys.isin(list(stored))]
            labels = labels.copy()
            labels[marked.index] = [stored[key] for key in marked]
        labels = labels.str.strip().str.lower()
        return labels.mask(labels == CLEARED)
