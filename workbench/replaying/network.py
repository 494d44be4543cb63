"""Notice and stop a callback's network calls. This catches mistakes; it is not a sandbox.

The guard follows the callback into the threads, tasks and pool jobs that it starts. All other code is left alone.
"""

import socket
import ssl
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import Context, ContextVar, copy_context
from threading import Condition, Thread
from typing import Any
from unittest.mock import patch

_LOOKUPS = {"getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr", "getnameinfo"}
_METHODS = {"connect", "connect_ex", "send", "sendall", "sendto", "sendmsg"}
# On Windows, an event loop wakes itself through a pair of TCP sockets.
_PLUMBING = ("socketpair", "_fallback_socketpair", "_write_to_self")

stopped_calls: ContextVar[list[str] | None] = ContextVar("stopped_calls", default=None)
"""Where the calls of guarded code are noted. It is None in all other code."""


class _Traps:
    """The patches, which stay for as long as any guarded work is under way."""

    def __init__(self) -> None:
        self.work: set[object] = set()
        self.changed = Condition()
        self._undo = ExitStack()

    def hold(self, work: object) -> None:
        with self.changed:
            if not self.work:
                for owner, name, trap in _patches():
                    self._undo.enter_context(patch.object(owner, name, trap))
            self.work.add(work)

    def release(self, work: object) -> None:
        with self.changed:
            self.work.remove(work)
            if not self.work:
                self._undo.close()
            self.changed.notify_all()


_TRAPS = _Traps()


@contextmanager
def no_network() -> Iterator[list[str]]:
    """The calls stopped so far. At the end, the threads and jobs that were started get a second to finish."""
    attempts: list[str] = []
    token = stopped_calls.set(attempts)
    guard = object()
    _TRAPS.hold(guard)
    earlier = set(_TRAPS.work)
    try:
        yield attempts
        with _TRAPS.changed:
            _TRAPS.changed.wait_for(lambda: _TRAPS.work <= earlier, timeout=1)
    finally:
        stopped_calls.reset(token)
        _TRAPS.release(guard)


def _patches() -> Iterator[tuple[Any, str, Any]]:
    yield Thread, "start", _following_threads(Thread.start)
    yield ThreadPoolExecutor, "submit", _following_jobs(ThreadPoolExecutor.submit)
    for kind in (ssl.SSLSocket, socket.socket):
        for name in _METHODS.intersection(dir(socket.socket)):
            yield kind, name, _trap(name, getattr(kind, name))
    originals = dict(vars(socket))
    for module in list(sys.modules.values()):  # `from socket import ...` made a name of its own.
        for name in _LOOKUPS & getattr(module, "__dict__", {}).keys():
            if vars(module)[name] is originals[name]:
                yield module, name, _trap(name, originals[name])


def _trap(name: str, original: Callable[..., Any]) -> Callable[..., Any]:
    def trap(*args: Any, **options: Any) -> Any:
        attempts = stopped_calls.get()
        subject = args[0] if args else options.get("host")
        local = isinstance(subject, socket.socket) and subject.family not in (socket.AF_INET, socket.AF_INET6)
        if attempts is None or local or sys._getframe(1).f_code.co_name in _PLUMBING:
            return original(*args, **options)
        target = repr(subject) if name in _LOOKUPS else "..."
        if name.startswith("connect"):
            target = repr(args[1])
        attempts.append(f"socket.{name}({target})")
        raise PermissionError("the workbench stopped a network call")

    return trap


def _following_threads(original: Callable[[Thread], None]) -> Callable[[Thread], None]:
    def start(thread: Any) -> None:
        run = thread.run
        context = copy_context()

        def guarded() -> None:
            try:
                context.run(run)
            except Exception:
                if not context[stopped_calls]:  # Otherwise its turn tells of it, and no traceback need be printed.
                    raise
            finally:
                _TRAPS.release(guarded)

        if stopped_calls.get() is not None and thread.ident is None:
            _TRAPS.hold(guarded)
            thread.run = guarded
        original(thread)

    return start


def _following_jobs(original: Callable[..., Future[Any]]) -> Callable[..., Future[Any]]:
    def submit(pool: ThreadPoolExecutor, /, *args: Any, **options: Any) -> Future[Any]:
        if stopped_calls.get() is None:
            return original(pool, *args, **options)
        # Only the job is guarded. A worker that the pool starts for it may later serve the live app.
        job = Context().run(original, pool, copy_context().run, *args, **options)
        _TRAPS.hold(job)
        job.add_done_callback(_TRAPS.release)
        return job

    return submit
