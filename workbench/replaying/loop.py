"""Run a coroutine under an event loop of its own, in a script or in a notebook's cell."""

import asyncio
from collections.abc import Coroutine
from contextlib import ExitStack
from typing import Any, TypeVar

T = TypeVar("T")


def finish(work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`, which runs in this thread, since a connection may belong to this thread.

    A notebook's own loop is busy with this very cell, so it is set aside meanwhile.
    """
    theirs = asyncio._get_running_loop()
    with ExitStack() as stack:
        if theirs and (cell := asyncio.current_task()):
            asyncio._leave_task(theirs, cell)
            stack.callback(asyncio._enter_task, theirs, cell)
        stack.callback(asyncio._set_running_loop, theirs)
        asyncio._set_running_loop(None)
        runner = stack.enter_context(asyncio.Runner(loop_factory=asyncio.new_event_loop))
        loop = runner.get_loop()
        # A background task that fails changes no answer, and asyncio would print its error unmasked, once a turn.
        loop.set_exception_handler(lambda *_: None)
        # Not `runner.run`, which would hold back an interrupt until the next pause.
        result = loop.run_until_complete(work)
        if tasks := asyncio.all_tasks(loop):  # What it has started gets a second to end, and is then cancelled.
            loop.run_until_complete(asyncio.wait(tasks, timeout=1))
        return result
