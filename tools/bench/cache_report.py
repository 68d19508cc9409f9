"""Turns the cache benchmark's JSON into Markdown tables and a plot of latency by request."""

from collections.abc import Iterator
from statistics import median
from typing import Any

import reporting
from reporting import MIB, Report, number, paired_ratio, table
from runtimes import OURS

PLOTTED = ("uniform", "zipf", "batch", "image")
TIMES = {"total_ms": "Total ms", "p50_ms": "p50", "p99_ms": "p99", "max_ms": "Worst"}
COUNTS = ("compiles", "waits", "swaps", "evictions")
STARTS = ("cold_ms", "warm_ms", "onnxruntime_ms")


def trace_table(trace: dict[str, Any]) -> str:
    lines = [
        [
            name,
            *(number(figures[key]) for key in TIMES),
            *(figures.get(key, "-") for key in COUNTS),
            number(figures["peak_rss_bytes"] / MIB),
        ]
        for name, figures in trace["by"].items()
    ]
    requests = len(trace["by"]["adaptive"]["latencies"])
    title = f"{trace['about']} (requests: {requests:,}; signatures: {trace['signatures']})"
    return table(title, ["Policy", *TIMES.values(), *map(str.title, COUNTS), "Peak MiB"], lines)


def detail_tables(report: Report) -> Iterator[str]:
    yield table(
        "Specialised and generic code, warm, in ms",
        ["Model", "Specialised", "Generic", "Generic / specialised", "Specialised / itself"],
        (
            [
                name,
                *(
                    number(median(turn["ms"] for turn in by[n]["rounds"]))
                    for n in (OURS, "generic")
                ),
                *(f"{paired_ratio(by[n], by[OURS]):.3f}" for n in ("generic", "again")),
            ]
            for name, by in report.get("generic", {}).items()
        ),
    )
    yield table(
        "Starting, in ms",
        ["Model", "`tosa-jit run`", "With a warm `--cache-dir`", "onnxruntime: session, first run"],
        ([n, *(number(f[key]) for key in STARTS)] for n, f in report.get("start", {}).items()),
    )
    yield table(
        "A warm call of one operator from C",
        ["Runtime", "ns"],
        ([name, number(ns)] for name, ns in report.get("call", {}).items()),
    )
    yield table(
        "Memory under `always` with a 2 MiB cache",
        ["Signatures", "Compiles", "Evictions", "Peak MiB"],
        (
            [count, f["compiles"], f["evictions"], number(f["peak_rss_bytes"] / MIB)]
            for count, f in report.get("growth", {}).items()
        ),
    )


def targets(report: Report) -> Iterator[tuple[str, float, float | None]]:
    """Each figure, with the most that it should be."""
    if "policies" in report:
        by = report["policies"]["uniform"]["by"]
        ratio = by["adaptive"]["total_ms"] / by["onnxruntime"]["total_ms"]
        yield "Uniform lengths, total time / onnxruntime's", ratio, 1
        if "early_waits" in report:
            late = by["adaptive"]["waits"] - report["early_waits"]["waits"]
            yield "Uniform lengths, waits once generic code exists", late, 0
    if ratios := [
        paired_ratio(by["generic"], by[OURS]) for by in report.get("generic", {}).values()
    ]:
        yield "Generic / specialised, at worst", max(ratios), 1.1
        yield "Specialised / generic, at worst", 1 / min(ratios), 1
    if "start" in report:
        cold, warm, peer = (sum(f[key] for f in report["start"].values()) for key in STARTS)
        yield "Starting / onnxruntime's", cold / peer, 5
        yield "Starting with a warm `--cache-dir` / onnxruntime's", warm / peer, 2
    if "call" in report:
        ours, peer = report["call"][OURS], report["call"]["onnxruntime"]
        yield "A call, kernel included, in microseconds", ours / 1e3, 0.3
        yield "A call / onnxruntime's", ours / peer, None
    if "growth" in report:
        counts = list(report["growth"])
        peaks = [f["peak_rss_bytes"] for f in report["growth"].values()]
        growth = (peaks[-1] - peaks[0]) / MIB
        yield f"Growth in MiB from {counts[0]} to {counts[-1]} signatures", growth, 12


def tables(report: Report) -> str:
    verdicts = [
        [label, f"{value:.4g}", *(["-", "-"] if most is None else [most, met(value, most)])]
        for label, value, most in targets(report)
    ]
    return "".join(
        [
            f"{report['machine']}, onnxruntime {report['onnxruntime']}, ",
            f"`--threads {report['threads']}`.\n",
            "Totals include compiling and leave out loading. ",
            "onnxruntime's memory is that above Python and NumPy.\n",
            f"Traces were cut to {report['scale']:.0%}.\n\n" if report["scale"] < 1 else "\n",
            *map(trace_table, report.get("policies", {}).values()),
            *detail_tables(report),
            table("Targets", ["Figure", "Measured", "At most", "Met"], verdicts),
        ]
    )


def met(value: float, most: float) -> str:
    return "yes" if value <= most else "no"


def chart(report: Report, figure: Any) -> None:
    if "policies" not in report:
        raise SystemExit("there is nothing to plot without the part `policies`")
    figure.set_size_inches(9, 6)
    for axes, name in zip(figure.subplots(2, 2).flat, PLOTTED, strict=True):
        trace = report["policies"][name]
        for order, (policy, figures) in enumerate(trace["by"].items()):
            # Thousands of points are smaller as pixels than as SVG elements.
            style = {"markersize": 2.5, "rasterized": True, "zorder": 6 - order}
            axes.plot(figures["latencies"], ".", label=policy, **style)
        axes.set(title=trace["about"], xlabel="Request", ylabel="ms", yscale="log")
        axes.grid(alpha=0.3)
    handles = axes.get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=4, markerscale=4)


if __name__ == "__main__":
    reporting.main("cache", tables, chart)
