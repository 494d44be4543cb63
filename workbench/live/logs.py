"""What a live run writes: captures, which hold outputs, and audit logs and the logger's lines, which never do."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from workbench.errors import RuleError, origin

VERSIONS = {"capture": 2, "audit": 1}
"""The format that is written. Every earlier one is read too."""
_OTHER_KIND = {
    "capture": "this is not a row of a capture: read an audit log with wb.read_audit",
    "audit": "this is not a row of an audit log: read a capture with wb.load",
}
logger = logging.getLogger("workbench")


@contextmanager
def logged(what: str) -> Iterator[None]:
    """Turn an exception into a line in the log, which quotes no result."""
    try:
        yield
    except Exception as error:
        logger.error("%s: %s", what, error if isinstance(error, RuleError) else origin(error))


def iso(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()


def stamped(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {"workbench": kind, "format": VERSIONS[kind], **fields}


def line(kind: str, fields: dict[str, Any]) -> bytes:
    return json.dumps(stamped(kind, fields), ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def append(path: Path, data: bytes) -> None:
    """Add whole lines to a file that only its owner may read.

    One unbuffered write keeps writers from mixing, so there is no lock for a forked child to wait on.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        status = os.fstat(file.fileno())
        with suppress(PermissionError):  # A file that another user owns is left as it is.
            if status.st_mode & 0o077 and path.is_file():
                path.chmod(0o600)
        if status.st_size:
            with suppress(OSError), path.open("rb") as written:
                written.seek(status.st_size - 1)
                if written.read(1) != b"\n":  # A killed writer's half line must not take this one with it.
                    data = b"\n" + data
        while data:
            data = data[file.write(data) :]


def check_kind(row: dict[str, Any], kind: str) -> None:
    """Raise ValueError unless `row` is of this kind, in a version that we read."""
    if row.get("workbench") != kind:
        raise ValueError(_OTHER_KIND[kind])
    if row.get("format") not in range(1, VERSIONS[kind] + 1):
        raise ValueError("its format version is unknown: upgrade the workbench to read it")
