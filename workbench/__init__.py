"""Replay recorded tool results through `tool_use_behavior` callbacks, then run the same rule on a live agent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.captures.load import load as load
    from workbench.errors import CaptureError as CaptureError
    from workbench.rules.redaction import Secrets as Secrets
    from workbench.rules.redaction import redact as redact

# Each name is imported on first use, so a live agent never pays for pandas, Altair or Jupyter.
_HOMES = {
    "CaptureError": "errors",
    "Secrets": "rules.redaction",
    "load": "captures.load",
    "redact": "rules.redaction",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'workbench' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"workbench.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
