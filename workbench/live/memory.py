"""Which calls each conversation has already made."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Protocol

from workbench.rules.diagnose import digest

LIMIT = 200_000


class Seen(Protocol):
    """The number of the first result for each call key of one conversation. A dict will do."""

    def get(self, key: str, /) -> int | None: ...
    def setdefault(self, key: str, number: int, /) -> int: ...
    def pop(self, key: str, default: None, /) -> int | None: ...


class Memory:
    """The `LIMIT` most recently used keys of all conversations, safe across threads. A copy starts empty."""

    def __init__(self) -> None:
        self.entries: OrderedDict[tuple[Hashable, str], int] = OrderedDict()
        self.lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memory, ()


@dataclass(slots=True)
class Recall:
    """One conversation's part of a `Memory`. It keeps hashes, so no arguments linger."""

    memory: Memory
    conversation: Hashable

    def get(self, key: str) -> int | None:
        return self.memory.entries.get((self.conversation, digest(key, 32)))

    def setdefault(self, key: str, number: int) -> int:
        entry, entries = (self.conversation, digest(key, 32)), self.memory.entries
        with self.memory.lock:
            first = entries.setdefault(entry, number)
            entries.move_to_end(entry)
            if len(entries) > LIMIT:
                entries.popitem(last=False)
        return first

    def pop(self, key: str, default: None) -> int | None:
        with self.memory.lock:
            return self.memory.entries.pop((self.conversation, digest(key, 32)), default)
