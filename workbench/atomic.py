"""Replace a file all at once, so that a crash leaves either the old one or the new one."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path


def replace(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a file that only its owner may read."""
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(handle, "wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(handle)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
