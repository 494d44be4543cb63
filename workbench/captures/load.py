"""Open a recording as a capture."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from workbench.captures.capture import Capture
from workbench.captures.contents import Contents
from workbench.captures.problem import Problem
from workbench.captures.readers.sources import nothing_read, read
from workbench.errors import CaptureError
from workbench.progress import progress
from workbench.rules.record import Event


def load(source: Any, *, columns: Mapping[str, str] | None = None, encoding: str | None = None) -> Capture:
    """The tool results of a file, folder, glob, list of paths, DataFrame, or list of records, messages or spans.

    The format is told by content. `columns` maps keys such as "tool" and "output" to your own column names, and
    `encoding` names that of text files other than UTF-8. What cannot be read is listed in `capture.problems`.
    Raises CaptureError when there is no result at all.
    """
    if isinstance(source, Capture):
        return source
    name = os.path.expanduser(source) if isinstance(source, str | os.PathLike) else ""
    path = Path(name) if os.path.exists(name) else None
    capture = capture_of(progress(read(source, columns=columns, encoding=encoding), "Reading", "records"), path)
    if not capture.turns:
        raise CaptureError(nothing_read(capture.contents.problems))
    return capture


def capture_of(events: Iterable[Event | Problem], path: Path | None = None) -> Capture:
    contents = Contents(events)
    return Capture(contents, contents.turns, path)
