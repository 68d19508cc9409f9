"""Replays traces of changing shapes under each policy and in ONNX Runtime, and measures what
specialising gains and costs. Writes the figures as JSON and prints them as tables.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from importlib.metadata import files, version
from pathlib import Path
from statistics import median

import cache_report
import cases
import machine
import onnx
import traces
from binding import POLICIES
from contest import Figures, contest
from models import HEADLINE
from network import Dims
from places import BUILD, SOURCES, TOOL, WORK

STARTS = 3  # of each kind, for a median


def output(*command: object) -> bytes:
    return subprocess.check_output([str(word) for word in command])


class Bench:
    """The methods that return Figures without taking arguments are the benchmark's parts."""

    def __init__(self, threads: int, scale: float, scratch: Path) -> None:
        self.threads, self.scale, self.scratch = threads, scale, scratch
        self.trace_file = scratch / "trace"

    def replay(self, trace: traces.Trace, policy: str) -> Figures:
        model, latencies = cases.generated(trace.model).files["mlir"], self.scratch / "latencies"
        command = [TOOL, "bench", model, "--json", "--threads", self.threads]
        command += ["--trace", traces.write(trace.shapes, self.trace_file)]
        command += ["--specialize", policy, "--cache-bytes", trace.cache_bytes]
        figures = json.loads(output(*command, "--latencies", latencies))
        return figures | {"latencies": [float(line) for line in latencies.read_text().split()]}

    def replay_onnx(self, trace: traces.Trace) -> Figures:
        model = cases.generated(trace.model).files["dynamic.onnx"]
        arguments = model, traces.write(trace.shapes, self.trace_file), self.threads
        return json.loads(output(sys.executable, SOURCES / "replay_onnx.py", *arguments))

    def policies(self) -> Figures:
        result = {}
        for name, trace in traces.traces(self.scale).items():
            print(f"  {name}", file=sys.stderr)
            by = {policy: self.replay(trace, policy) for policy in POLICIES}
            by["onnxruntime"] = self.replay_onnx(trace)
            result[name] = {"about": trace.about, "signatures": len(set(trace.shapes)), "by": by}
        return result

    def early_waits(self) -> Figures:
        """The uniform trace up to its second signature, which brings generic code into being."""
        trace = traces.traces(1)["uniform"]
        second = next(i for i, shape in enumerate(trace.shapes) if shape != trace.shapes[0])
        trace.shapes = trace.shapes[: second + 1]
        return {"waits": self.replay(trace, "adaptive")["waits"]}

    def generic(self) -> Figures:
        """Where a process's memory lies moves its time by a few percent, so each tier gets several.
        A second specialised one shows what is left of that.
        """
        rounds, result = max(round(12 * self.scale), 1), {}
        for case in map(cases.generated, HEADLINE):
            fields = [
                contest(case, ["generic", "again"], [self.threads], rounds, starts=1)[0]
                for _ in range(max(round(9 * self.scale), 1))
            ]
            result[case.name] = {
                name: {"rounds": [turn for field in fields for turn in field[name]["rounds"]]}
                for name in fields[0]
            }
        return result

    def whole_run_ms(self, case: cases.Case, *flags: object) -> float:
        command = [TOOL, "run", case.files["mlir"], "--input", *case.inputs["mlir"], *flags]
        start = time.perf_counter()
        output(*command, "--threads", self.threads, "--output", self.scratch / "result.npy")
        return 1e3 * (time.perf_counter() - start)

    def onnx_start_ms(self, case: cases.Case) -> float:
        command = [sys.executable, SOURCES / "worker.py", "onnxruntime", str(self.threads)]
        command += [case.files["dynamic.onnx"], self.scratch / "result.npy", *case.inputs["onnx"]]
        answer = subprocess.check_output([str(word) for word in command], input=b"")
        return float(json.loads(answer)["first_ms"])

    def start(self) -> Figures:
        result = {}
        for case in map(cases.generated, HEADLINE):
            disk = "--cache-dir", self.scratch / "kernels"
            self.whole_run_ms(case, *disk)
            samples = [
                (self.whole_run_ms(case), self.whole_run_ms(case, *disk), self.onnx_start_ms(case))
                for _ in range(max(round(STARTS * self.scale), 1))
            ]
            cold, warm, peer = map(median, zip(*samples, strict=True))
            result[case.name] = {"cold_ms": cold, "warm_ms": warm, "onnxruntime_ms": peer}
        return result

    def call(self) -> Figures:
        """Nanoseconds a call, from C."""
        models = cases.generated("one_operator").files
        shipped = files("onnxruntime") or []
        library = next(f.locate() for f in shipped if f.name.startswith("libonnxruntime.so"))
        twin = models["onnx"], onnx.load(models["onnx"]).graph.output[0].name
        return json.loads(output(BUILD / "bin/bench-call", models["mlir"], library, *twin))

    def growth(self) -> Figures:
        """By the number of signatures."""
        result = {}
        for count in (max(round(n * self.scale), 1) for n in (1000, 10000)):
            shapes: list[Dims] = [(length,) for length in range(1, count + 1)]
            figures = self.replay(traces.Trace("", "one_operator", shapes, "2M"), "always")
            del figures["latencies"]
            result[str(count)] = figures
        return result


PARTS = ("policies", "early_waits", "generic", "start", "call", "growth")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench/run cache", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="below 1, shortens every trace")
    parser.add_argument("--output", type=Path, default=WORK / "cache.json")
    arguments = parser.parse_args()
    report = {
        "machine": machine.describe(),
        "onnxruntime": version("onnxruntime"),
        "threads": arguments.threads,
        "scale": arguments.scale,
    }
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.threads, arguments.scale, Path(scratch))
        for part in arguments.parts:
            print(part, file=sys.stderr)
            report[part] = getattr(bench, part)()
    arguments.output.write_text(json.dumps(report) + "\n")
    print(cache_report.tables(report))
    print(f"wrote {arguments.output}", file=sys.stderr)


if __name__ == "__main__":
    main()
