"""The samples and notebooks that come with the package."""

import os
from pathlib import Path

from workbench.captures.capture import Capture
from workbench.captures.load import load

SAMPLES = ("billing", "week")


def bundled(folder: str) -> Path:
    """Where `notebooks` or `sample_results` is: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def sample_path(name: str) -> Path:
    return bundled("sample_results") / f"{name}.jsonl"


def path_or_sample(name: str) -> str | Path:
    """What a typed name stands for. A file of that name comes before a sample."""
    return sample_path(name) if name in SAMPLES and not os.path.exists(name) else name


def sample(name: str = "billing") -> Capture:
    """A synthetic capture: `billing`, a dozen results to read in a minute, or `week`, a few thousand."""
    if name not in SAMPLES:
        raise ValueError(f"There is no sample {name!r}. The samples are {' and '.join(map(repr, SAMPLES))}.")
    return load(sample_path(name))
