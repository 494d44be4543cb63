"""Our hooks in front of the user's own."""

from collections.abc import Awaitable, Callable
from typing import Any

Hook = Callable[..., Awaitable[None]]


def chain(ours: object, theirs: object) -> None:
    """Make each `on_...` method of `ours` go on to call the same method of `theirs`, if there are any."""

    def both(first: Hook, second: Hook) -> Hook:
        async def hook(*args: Any, **kwargs: Any) -> None:
            await first(*args, **kwargs)
            await second(*args, **kwargs)

        return hook

    for name in dir(ours):
        if name.startswith("on_") and hasattr(theirs, name):
            setattr(ours, name, both(getattr(ours, name), getattr(theirs, name)))
