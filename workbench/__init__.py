"""Replay recorded tool results through `tool_use_behavior` callbacks, then run the same rule on a live agent."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, so a live agent never pays for pandas or Jupyter.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
