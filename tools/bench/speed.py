"""Times tosa-jit against other runtimes, writes the figures as JSON and prints them as tables.

The exit status is 1 if tosa-jit failed on a model or a peer's result disagreed with it.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

import cases
import iree_module
import machine
import speed_report
from contest import Figures, contest
from models import HEADLINE, MODELS
from places import WORK
from runtimes import OURS, PEERS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench/run speed", description=__doc__)
    parser.add_argument(
        "--models",
        nargs="+",
        default=["*"],
        help="names, patterns or groups: headline, network, export, int8, kernel, stream",
    )
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=21, help="turns that each runtime gets")
    parser.add_argument("--exports", type=Path, help="the folder of examples/export_torch.py")
    parser.add_argument("--output", type=Path, default=WORK / "speed.json")
    arguments = parser.parse_args()
    if min(arguments.rounds, *arguments.threads) < 1:
        parser.error("--rounds and --threads start at 1")
    return arguments


def choose(patterns: list[str], exports: Path | None) -> list[cases.Case]:
    def wanted(name: str, group: str) -> bool:
        labels = [name, group, "headline"] if name in HEADLINE else [name, group]
        return any(fnmatch(label, pattern) for label in labels for pattern in patterns)

    names = [n for n, model in MODELS.items() if model.group != "trace" and wanted(n, model.group)]
    folders = [exports / name for name in cases.EXPORTS] if exports else []
    found = [cases.exported(folder) for folder in folders if (folder / "model.mlir").exists()]
    return [*map(cases.generated, names), *(c for c in found if wanted(c.name, c.group))]


def measure(case: cases.Case, arguments: argparse.Namespace) -> Iterator[Figures]:
    rivals, counts = arguments.peers, arguments.threads
    if case.group == "stream":
        rivals, counts = ["memcpy", "onnxruntime"], [1]
    sizes = {"flops": case.flops, "traffic": case.traffic}
    for threads, by in zip(counts, contest(case, rivals, counts, arguments.rounds), strict=True):
        summary = ", ".join(f"{name} {speed_report.latency(r)}" for name, r in by.items())
        print(f"{case.name} on {threads}: {summary}", file=sys.stderr)
        yield {"model": case.name, "group": case.group, "threads": threads, **sizes, "by": by}


def main() -> int:
    arguments = parse_arguments()
    chosen = choose(arguments.models, arguments.exports)
    if not chosen:
        sys.exit(f"no model matches; there are: {', '.join(MODELS)}")
    rows: list[Figures] = []
    report: Figures = {
        "machine": machine.describe(),
        "versions": {name: version(PEERS[name].package) for name in arguments.peers},
        "iree_flags": iree_module.FLAGS,
        "rounds": arguments.rounds,
        "rows": rows,
    }
    for case in chosen:
        rows += measure(case, arguments)
        arguments.output.write_text(json.dumps(report, indent=1) + "\n")  # even if cut short
    print(speed_report.tables(report))
    print(f"wrote {arguments.output}", file=sys.stderr)
    failed = any("failure" in row["by"][OURS] for row in rows)
    return int(failed or any("disagrees" in r for row in rows for r in row["by"].values()))


if __name__ == "__main__":
    sys.exit(main())
