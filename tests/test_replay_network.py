"""A replay sends nothing, against a listener of the test's own on loopback."""

import asyncio
import gc
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from helpers import capture_of, decided

import workbench as wb


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def connections(listener):
    count = 0
    with suppress(BlockingIOError):
        while True:
            listener.accept()[0].close()
            count += 1
    return count


def posting(address):
    def post(value):
        if str(value) == "2":
            with suppress(OSError):
                socket.create_connection(address).close()

    def plain(ctx, results):
        post(results[0].output)
        return wb.accept("x")

    async def awaiting(ctx, results):
        await asyncio.to_thread(post, results[0].output)
        return wb.accept("x")

    def in_a_thread(ctx, results):
        threading.Timer(0.05, post, [results[0].output]).start()
        return wb.accept("x")

    return {"plain": plain, "thread": in_a_thread, "async": awaiting, "rule": wb.Gate(rules=[post])}


@pytest.mark.parametrize("way", ["plain", "async", "thread", "rule"])
def test_a_turn_that_tries_to_send_is_crashed_even_if_the_error_is_swallowed(listener, way):
    candidate = posting(listener.getsockname())[way]
    assert decided(capture_of("2", "1"), candidate) == [("crashed", "network"), ("accepted", "ok")]
    assert connections(listener) == 0


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_background_work_that_is_stopped_prints_no_traceback(listener, caplog):
    def callback(ctx, results):
        threading.Thread(target=socket.create_connection, args=[listener.getsockname()]).start()
        asyncio.ensure_future(asyncio.open_connection(*listener.getsockname()))  # noqa: RUF006
        return wb.accept("x")

    assert decided(capture_of("1"), callback) == [("crashed", "network")]
    gc.collect()
    assert not caplog.text


def test_with_network_each_turn_sends_once(listener):
    candidate = posting(listener.getsockname())["plain"]
    assert decided(capture_of("1", "2"), candidate, network=True) == [("accepted", "ok")] * 2
    assert connections(listener) == 1


def test_a_task_that_a_callback_starts_in_a_notebook_is_stopped_too(listener):
    address = listener.getsockname()

    async def post():
        with suppress(OSError):
            await asyncio.open_connection(*address)

    def callback(ctx, results):
        return wb.accept(asyncio.create_task(post()).done())

    async def cell():
        wb.replay(capture_of("1"), callback)
        await asyncio.sleep(0.1)

    asyncio.run(cell())
    assert connections(listener) == 0


def quietly_connect(address):
    with suppress(OSError):
        socket.create_connection(address).close()


def test_work_that_outlasts_the_replay_sends_nothing_but_the_pool_serves_the_app_again(listener):
    address, over, started = listener.getsockname(), threading.Event(), threading.Semaphore(0)

    def late():
        over.wait(10)
        quietly_connect(address)
        started.release()

    with ThreadPoolExecutor(1) as pool:

        def callback(ctx, results):
            pool.submit(late)
            threading.Thread(target=late).start()
            return wb.accept("x")

        wb.replay(capture_of("1"), callback)
        over.set()
        assert all(started.acquire(timeout=10) for _ in range(4))
        assert connections(listener) == 0
        pool.submit(quietly_connect, address).result()
    assert connections(listener) == 1


def test_a_thread_that_the_app_starts_meanwhile_is_left_alone(listener):
    begun, done = threading.Event(), threading.Event()

    def app():
        begun.wait(10)
        handler = threading.Thread(target=quietly_connect, args=[listener.getsockname()])
        handler.start()
        handler.join()
        done.set()

    def callback(ctx, results):
        begun.set()
        return wb.accept(done.wait(10))

    threading.Thread(target=app).start()
    assert decided(capture_of("1"), callback) == [("accepted", "ok")]
    assert connections(listener) == 1
