"""The draft: its form, the earlier ones to go back to, and the file that keeps it over a restart."""

import os
from itertools import product
from pathlib import Path

from workbench import atomic
from workbench.insights.spelling import without_secrets
from workbench.live.gate import Gate
from workbench.replaying.trial import Trial
from workbench.views.explorer.form import GateForm, ToolForm, form_of

DRAFT = "draft"


class Editor:
    """It starts from the trial's last gate."""

    def __init__(self, trial: Trial) -> None:
        gates = {name: gate for name, gate in trial.candidates.items() if isinstance(gate, Gate)}
        self.baseline = next((name for name in reversed(gates) if name != DRAFT), trial.tables.names[0])
        """The candidate that the draft is compared with."""
        self.base = self.gate = next(reversed(gates.values()), Gate())
        self.form = self.start = form_of(self.base, trial.tables.results.tool.value_counts().index)
        self.earlier: list[GateForm] = []
        self.known: set[str] = set()
        # Jupyter names the notebook here. Each has its own draft.
        self.path = Path(f".{Path(os.environ.get('JPY_SESSION_NAME', 'workbench')).stem}.draft.json").absolute()
        self.meet(trial)

    def meet(self, trial: Trial) -> None:
        """Learn of a capture's secrets, and give each of its tools a place in the forms."""
        self.known |= trial.masked.found
        for form, tool in product([self.start, self.form, *self.earlier], trial.tables.results.tool.unique()):
            form.tools.setdefault(tool, ToolForm())
        self._use(self.form)

    def restore(self, trial: Trial) -> None:
        """Undo does not take this back: one click too many must not delete the draft of an earlier day."""
        try:
            self.form = GateForm.model_validate_json(self.path.read_bytes())
        except ValueError:
            raise ValueError(f"{self.path.name} is damaged, so the draft starts anew. A change replaces it.") from None
        self.meet(trial)

    def change(self, form: GateForm) -> None:
        if form != self.form:
            self.earlier.append(self.form)
            self._use(form)

    def undo(self) -> None:
        if self.earlier:
            self._use(self.earlier.pop())

    def save(self) -> None:
        if self.form == self.start:
            self.path.unlink(missing_ok=True)
        else:
            atomic.replace(self.path, [self.shown.model_dump_json(indent=1, exclude_defaults=True).encode()])

    def without_secrets(self, code: str) -> str:
        return without_secrets(code, self.gate.secrets, self.known)

    def _use(self, form: GateForm) -> None:
        self.form = form
        self.problem = ""
        try:
            self.gate = self.base if form == self.start else form.gate(self.base)
        except (ValueError, TypeError) as error:  # The last good gate stays.
            self.problem = str(error)
        self.shown = GateForm.model_validate_json(self.without_secrets(form.model_dump_json(exclude_defaults=True)))
        """The form without any text that spells a secret. Only this is drawn or saved."""
