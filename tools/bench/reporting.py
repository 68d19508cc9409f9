"""What the two reports share: Markdown, charts and a command line."""

import argparse
import json
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

Report = dict[str, Any]

MIB = 2**20


def number(value: float) -> str:
    """Three significant digits or all the whole ones, and never an exponent."""
    digits = 2 - int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{max(digits, 0)}f}"


def paired_ratio(a: Report, b: Report) -> float:
    """a's time over b's. Taking it round by round cancels the machine's slow spells."""
    return float(median(x["ms"] / y["ms"] for x, y in zip(a["rounds"], b["rounds"], strict=True)))


def table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A section that holds a table, or nothing if there are no rows."""
    lines = [f"| {' | '.join(map(str, row))} |\n" for row in (head, ["---"] * len(head), *rows)]
    return f"### {title}\n\n{''.join(lines)}\n" if len(lines) > 2 else ""


def main(name: str, tables: Callable[[Report], str], chart: Callable[[Report, Any], None]) -> None:
    """`chart` draws on a Matplotlib figure."""
    parser = argparse.ArgumentParser(
        prog=f"tools/bench/run {name}-report", description=f"Writes {name}.md and {name}.svg."
    )
    parser.add_argument("json", type=Path, help=f"from tools/bench/run {name}")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    report = json.loads(arguments.json.read_text())
    arguments.folder.mkdir(parents=True, exist_ok=True)
    (arguments.folder / f"{name}.md").write_text(tables(report))
    # Text stays text, and the same figures give the same file.
    import_module("matplotlib").rcParams.update(
        {"svg.fonttype": "none", "svg.hashsalt": name, "font.size": 9}
    )
    figure = import_module("matplotlib.figure").Figure(layout="constrained")
    chart(report, figure)
    figure.savefig(arguments.folder / f"{name}.svg", metadata={"Date": None, "Creator": None})
