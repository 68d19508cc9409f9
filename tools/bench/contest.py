"""Times several runtimes on one case, in alternating rounds, once their results agree.

Every runtime has its own process, which is stopped except during its turn. So a thread pool may
spin as it likes, and takes nothing from the others.
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any

import iree_module
import machine
import numpy as np
from cases import WHOLE, Case
from network import Array
from places import SOURCES
from runtimes import OURS, RUNTIMES

Figures = dict[str, Any]

TURN_SECONDS = 0.04
STARTS = 3  # of a whole network on one thread, since the time to a first result varies widely
TOLERANCE = 1e-4  # of the largest value
# Runtimes that do not follow TOSA round differently, and the differences grow layer by layer.
INT8_STEPS = 12


class Worker:
    """Drives worker.py."""

    def __init__(self, arguments: Sequence[object], log: Path) -> None:
        self.log = log
        command = [sys.executable, str(SOURCES / "worker.py"), *map(str, arguments)]
        with log.open("w") as errors:
            # In a group of its own, a stopped worker is hung up if and only if we end.
            self.process = subprocess.Popen(
                command, stdin=PIPE, stdout=PIPE, stderr=errors, bufsize=0, process_group=0
            )

    def answer(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            status, message = self.process.wait(), self.log.read_text().strip().rpartition("\n")[2]
            raise RuntimeError(f"status {status} {message[:160]}")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def begin(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        assert self.process.stdin
        with suppress(BrokenPipeError):  # then there is no answer either
            self.process.stdin.write(f"{TURN_SECONDS}\n".encode())

    def turn(self) -> Figures:
        self.begin()
        return self.answer()

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


class Copies:
    """Workers of one thread, on a core each, that take their turn together. They never wait for one
    another, so they show what the cores can give just then.
    """

    def __init__(self, workers: list[Worker]) -> None:
        self.workers = workers
        for worker, core in zip(workers, machine.cores(len(workers)), strict=True):
            worker.answer()
            os.sched_setaffinity(worker.process.pid, [core])

    def turn(self) -> Figures:
        for worker in self.workers:
            worker.begin()
        return {"ms": 1 / sum(1 / worker.answer()["ms"] for worker in self.workers)}


Field = list[tuple[Worker | Copies, Figures]]


def compare(theirs: Array, ours: Array, follows_tosa: bool) -> Figures:
    if (theirs.shape, theirs.dtype) != (ours.shape, ours.dtype):
        return {"disagrees": f"{theirs.dtype}{theirs.shape} against {ours.dtype}{ours.shape}"}
    error = float(np.abs(theirs.astype(np.float32) - ours).max())
    if ours.dtype == np.int8:
        allowed = 0.0 if follows_tosa else INT8_STEPS
    else:
        allowed = TOLERANCE * float(np.abs(ours).max())
    return {"error": error} if error <= allowed else {"disagrees": f"by {error:.3g}"}


def start(case: Case, name: str, threads: int, folder: Path, figures: Figures) -> Worker:
    format = RUNTIMES[name].format
    if name == "openvino" and case.group == "kernel":
        format = "tflite"  # from NCHW, changing layout takes it longer than a lone convolution
    model: Path | int = case.traffic if name == "memcpy" else case.files[format]
    if name == "iree":
        model, record = iree_module.compiled(case.files[format])
        if "failure" in record:
            raise RuntimeError(record["failure"])
        figures |= record
    inputs = case.inputs[format.rpartition(".")[2]]
    return Worker([name, threads, model, folder / f"{name}.npy", *inputs], folder / f"{name}.log")


def enter(
    case: Case, rivals: Sequence[str], threads: int, starts: int, stack: ExitStack
) -> tuple[dict[str, Figures], Field]:
    """Starts tosa-jit and each rival that has a file to run. Gives their figures so far, and the
    workers whose results agree.
    """
    names = [name for name in (OURS, *rivals) if RUNTIMES[name].format in case.files]
    results: dict[str, Figures] = {name: {} for name in names}
    workers: Field = []
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    for name, figures in results.items():
        try:
            firsts = []
            for _ in range(starts - 1 if threads == 1 and case.group in WHOLE else 0):
                with closing(start(case, name, threads, folder, figures)) as worker:
                    firsts.append(worker.answer()["first_ms"])
            worker = stack.enter_context(closing(start(case, name, threads, folder, figures)))
            figures |= worker.answer()
            figures["first_ms"] = statistics.median([*firsts, figures["first_ms"]])
        except RuntimeError as error:
            figures["failure"] = str(error)
            if name == OURS:
                return {OURS: figures}, []
            continue
        if name not in (OURS, "memcpy"):
            theirs, ours = (np.load(folder / f"{n}.npy") for n in (name, OURS))
            figures |= compare(theirs, ours, RUNTIMES[name].format.endswith("mlir"))
        if "disagrees" not in figures:
            workers.append((worker, figures))
    if case.group == "network" and 1 < threads == len(machine.cores(threads)):
        copies = (closing(start(case, OURS, 1, folder, {})) for _ in range(threads))
        figures = results[OURS]["copies"] = {}
        workers.append((Copies(list(map(stack.enter_context, copies))), figures))
    return results, workers


def alternate(workers: Field, rounds: int) -> None:
    for _ in range(rounds):
        peak = {"peak_gflops": machine.peak_gflops()}
        for worker, figures in workers:
            try:
                if "failure" not in figures:
                    figures.setdefault("rounds", []).append(worker.turn() | peak)
            except RuntimeError as error:
                figures["failure"] = str(error)
    for _, figures in workers:
        if "failure" not in figures:
            figures["ms"] = statistics.median(turn["ms"] for turn in figures["rounds"])


def contest(
    case: Case,
    rivals: Sequence[str],
    thread_counts: Sequence[int],
    rounds: int,
    starts: int = STARTS,
) -> list[dict[str, Figures]]:
    """For each thread count, the figures by runtime. All take turns in the same rounds. One that
    cannot be timed has a `failure`, or `disagrees`, in place of `ms`.
    """
    with ExitStack() as stack:
        fields = [enter(case, rivals, threads, starts, stack) for threads in thread_counts]
        alternate([worker for _, workers in fields for worker in workers], rounds)
    return [results for results, _ in fields]
