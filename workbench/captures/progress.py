"""A progress bar that appears only once the work has proved long."""

import time
from collections.abc import Generator, Iterable, Sized
from typing import TypeVar

T = TypeVar("T")
PATIENCE = 2.0


def progress(items: Iterable[T], label: str, unit: str) -> Generator[T, None, None]:
    rest, clock = iter(items), time.monotonic
    deadline = clock() + PATIENCE
    for done, item in enumerate(rest, 1):
        yield item
        if clock() > deadline:
            from tqdm.auto import tqdm

            total = len(items) if isinstance(items, Sized) else None
            with tqdm(rest, label, total, leave=False, initial=done, unit=f" {unit}", disable=None) as bar:
                yield from bar
            return
