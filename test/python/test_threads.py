"""Threads, variables, and stopping a run."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import numpy as np
import pytest
import tosa_jit
from programs import COUNTER, DIGITS


def counter(begun: Callable[[], object] = lambda: None) -> tosa_jit.Model:
    def announce(x: np.ndarray) -> np.ndarray:
        begun()
        return x

    return tosa_jit.loads(COUNTER, customs={"begun": announce})


def test_threads_share_variables_and_clones_do_not() -> None:
    model = counter()
    with ThreadPoolExecutor(4) as pool:
        sums = pool.map(lambda _: model([1], False).item(), range(200))
    assert sorted(sums) == list(range(1, 201))
    assert model.clone()([5], False) == 5
    assert model([0], False) == 200
    model.reset()
    assert model([0], False) == 0


def test_threads_with_different_shapes() -> None:
    model = tosa_jit.load(DIGITS)
    images = np.random.default_rng(0).random((8, 8, 8, 1), np.float32)
    expected = model(images)[0]

    def agrees(i: int) -> bool:
        count = i % 8 + 1
        return np.array_equal(
            (model if i % 3 else model.clone())(images[:count])[0], expected[:count]
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, range(200)))


def test_cancel_while_the_gil_is_released() -> None:
    begun = threading.Event()
    model = counter(begun.set)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(model, [1], True)
        begun.wait()
        assert model.clone()([2], False) == 2
        model.cancel()
        wait([call])
    assert call.exception().status == tosa_jit.Status.CANCELLED
    assert model([0], False) == 0


def test_a_stop_holds_until_resume() -> None:
    model = counter()
    model.stop()
    for _ in range(2):
        with pytest.raises(tosa_jit.Error, match="stopped"):
            model([1], False)
    model.resume()
    assert model([2], False) == 2


@contextmanager
def pressing_ctrl_c(handler: Any, begun: threading.Semaphore, times: int) -> Iterator[None]:
    def press() -> None:
        for _ in range(times):
            begun.acquire()  # gets the GIL when the run, past its custom operator, drops it
            os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, handler)
    thread = threading.Thread(target=press)
    thread.start()
    try:
        yield
    finally:
        thread.join()
        signal.signal(signal.SIGINT, previous)


def test_ctrl_c_stops_an_endless_loop() -> None:
    begun = threading.Semaphore(0)
    model = counter(begun.release)
    with pressing_ctrl_c(signal.default_int_handler, begun, 1), pytest.raises(KeyboardInterrupt):
        model([1], True)
    assert model([0], False) == 0


def test_a_handler_that_does_not_raise_lets_the_run_go_on() -> None:
    presses = []

    def raise_the_second_time(number: int, frame: object) -> None:
        presses.append(number)
        if len(presses) == 2:
            raise KeyboardInterrupt

    begun = threading.Semaphore(0)
    with pressing_ctrl_c(raise_the_second_time, begun, 2), pytest.raises(KeyboardInterrupt):
        counter(begun.release)([1], True)
    assert len(presses) == 2
