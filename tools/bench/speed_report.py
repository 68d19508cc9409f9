"""Turns the speed benchmark's JSON into Markdown tables and a chart."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean, median
from typing import Any

import reporting
from cases import WHOLE
from models import HEADLINE
from reporting import MIB, Report, number, paired_ratio, table
from runtimes import OURS, PEERS

Row = dict[str, Any]  # one model at one thread count
Figures = dict[str, Any]  # one runtime in a row

COPIES = "two copies of tosa-jit"
F32 = ("network", "export", "kernel")


def select(report: Report, threads: int, *groups: str) -> list[Row]:
    """The rows in which tosa-jit was timed."""
    rows = [row for row in report["rows"] if row["threads"] == threads and row["group"] in groups]
    return [row for row in rows if "ms" in row["by"][OURS]]


def thread_counts(report: Report) -> list[int]:
    return sorted({row["threads"] for row in report["rows"]})


def on(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def latency(figures: Figures) -> str:
    if "ms" in figures:
        return number(figures["ms"])
    return "disagrees" if "disagrees" in figures else "fails"


def warm_ms(figures: Figures) -> float:
    return float(figures["ms"])


def first_ms(figures: Figures) -> float:
    return float(figures["first_ms"] + figures.get("compile_ms", 0))


def peak_mib(figures: Figures) -> float:
    return float(figures["peak_bytes"] - figures["interpreter_bytes"]) / MIB


def leads(
    rows: list[Row], *rivals: str, cost: Callable[[Figures], float] | None = None
) -> dict[str, float]:
    """By model, the best rival's time, or other cost, over ours: above 1, tosa-jit wins."""
    result = {}
    for row in rows:
        ours = row["by"][OURS]
        timed = [f for name, f in row["by"].items() if name in rivals and "ms" in f]
        if timed:
            ratios = (cost(f) / cost(ours) if cost else paired_ratio(f, ours) for f in timed)
            result[row["model"]] = min(ratios)
    return result


def share_of_peak(row: Row) -> float:
    rounds = row["by"][OURS]["rounds"]
    rates = [row["flops"] / turn["ms"] / 1e6 / turn["peak_gflops"] for turn in rounds]
    return float(median(rates) / row["threads"])


def peak_line(report: Report) -> str:
    rounds = [turn for row in report["rows"] for turn in row["by"][OURS].get("rounds", [])]
    peaks = [turn["peak_gflops"] for turn in rounds] or [0]
    return f"Measured FMA peak: {median(peaks):.0f} GFLOP/s a core, and {max(peaks):.0f} at most. "


def cells(row: Row, names: list[str], cost: Callable[[Figures], float]) -> Iterator[str]:
    costs = {name: cost(figures) for name, figures in row["by"].items() if "ms" in figures}
    yield row["model"]
    for name in names:
        if name not in costs:
            yield latency(row["by"][name]) if name in row["by"] else "-"
        elif costs[name] == min(costs.values()):
            yield f"**{number(costs[name])}**"
        else:
            yield number(costs[name])


def latency_table(report: Report, threads: int) -> str:
    names, rows = [OURS, *report["versions"]], select(report, threads, "int8", *F32)
    lead = leads(rows, *PEERS)
    lines = [
        [
            *cells(row, names, warm_ms),
            f"{lead[row['model']]:.2f}" if row["model"] in lead else "-",
            f"{share_of_peak(row):.0%}" if row["flops"] and row["group"] in F32 else "-",
        ]
        for row in rows
    ]
    head = ["Model", *names, "Fastest peer / ours", "Our share of FMA peak"]
    return table(f"Warm latency in ms, {on(threads)}", head, lines)


def cost_table(report: Report, title: str, cost: Callable[[Figures], float]) -> str:
    names, threads = [OURS, *report["versions"]], thread_counts(report)[0]
    rows = select(report, threads, *WHOLE)
    lines = [list(cells(row, names, cost)) for row in rows]
    return table(f"{title}, {on(threads)}", ["Model", *names], lines)


def stream_table(report: Report) -> str:
    names, rows = [OURS, "onnxruntime", "memcpy"], select(report, 1, "stream")
    shares, lines = leads(rows, "memcpy"), []
    for row in rows:
        times = [row["by"][name].get("ms") for name in names]
        rates = [number(4 * row["traffic"] / ms / 1e6) if ms else "-" for ms in times]
        lines.append([row["model"], *rates, f"{shares[row['model']]:.0%}"])
    return table("GB/s read and written, 1 thread", ["Model", *names, "Ours / memcpy"], lines)


def scalings(report: Report) -> dict[str, dict[str, float]]:
    """By network and runtime, the time on one thread over that on two."""
    single = {row["model"]: row["by"] for row in select(report, 1, "network")}
    result = {}
    for row in select(report, 2, "network"):
        if one := single.get(row["model"]):
            pairs = {name: (one[name], two) for name, two in row["by"].items()}
            pairs[COPIES] = one[OURS], row["by"][OURS].get("copies", {})
            timed = {name: (a, b) for name, (a, b) in pairs.items() if "ms" in a and "ms" in b}
            result[row["model"]] = {name: paired_ratio(*pair) for name, pair in timed.items()}
    return result


def scaling_table(report: Report) -> str:
    names = [OURS, COPIES, *report["versions"]]
    lines = [
        [model, *(f"{ratios[name]:.2f}" if name in ratios else "-" for name in names)]
        for model, ratios in scalings(report).items()
    ]
    return table("Speed on 2 threads over that on 1", ["Model", *names], lines)


def targets(report: Report) -> Iterator[tuple[str, dict[str, float], float | None, float]]:
    """Each ratio by model, with the least that its geometric mean and its worst case should be."""
    for threads in thread_counts(report):
        f32, int8 = select(report, threads, *F32), select(report, threads, "int8")
        headline = [row for row in f32 if row["model"] in HEADLINE]
        where = on(threads)
        yield f"Headline networks, onnxruntime, {where}", leads(headline, "onnxruntime"), 1.25, 1.05
        yield f"All f32, the fastest peer, {where}", leads(f32, *PEERS), 1.15, 1.0
        yield f"int8, iree, {where}", leads(int8, "iree"), None, 1.5
        yield f"int8, litert, {where}", leads(int8, "litert"), None, 0.9
        memory = leads(select(report, threads, *WHOLE), "onnxruntime", cost=peak_mib)
        yield f"Peak memory, onnxruntime, {where}", memory, None, 1.0
    large = [row for row in select(report, 1, "kernel") if row["model"] == "matmul_1024x1024x1024"]
    shares = {row["model"]: share_of_peak(row) for row in large}
    yield "Large matmul, FMA peak", shares, None, 0.85
    yield "Bandwidth, memcpy", leads(select(report, 1, "stream"), "memcpy"), None, 0.8
    resnets = {name: by[OURS] for name, by in scalings(report).items() if name.startswith("resnet")}
    yield "ResNets on 2 threads, on 1", resnets, None, 1.8
    yield "First result, iree", leads(select(report, 1, *WHOLE), "iree", cost=first_ms), None, 10.0


def target_table(report: Report) -> str:
    lines = []
    for label, ratios, mean_goal, worst_goal in targets(report):
        if ratios:
            mean = geometric_mean(ratios.values())
            worst, model = min((ratio, model) for model, ratio in ratios.items())
            goal = f"mean {mean_goal}, each {worst_goal}" if mean_goal else f"each {worst_goal}"
            met = "yes" if mean >= (mean_goal or 0) and worst >= worst_goal else "no"
            lines.append([label, len(ratios), f"{mean:.2f}", f"{worst:.3f} ({model})", goal, met])
    head = ["What, against what", "Models", "Geometric mean", "Worst", "Target", "Met"]
    return table("Ratios: higher is better for tosa-jit", head, lines)


def trouble_table(report: Report) -> str:
    reasons = {
        (row["model"], name): f"{latency(f)}: {f.get('failure') or f['disagrees']}"
        for row in report["rows"]
        for name, f in row["by"].items()
        if "ms" not in f
    }
    lines = [[*key, reason.replace("|", "/")] for key, reason in reasons.items()]
    return table("Not timed", ["Model", "Runtime", "Why"], lines)


def disturbance(report: Report) -> str:
    """A warning if single threads did not have their cores to themselves."""
    figures = [f for row in report["rows"] if row["threads"] == 1 for f in row["by"].values()]
    busy = median([turn["busy_cores"] for f in figures for turn in f.get("rounds", [])] or [1])
    return f"**The machine was busy: a thread got {busy:.0%} of its core.**\n\n" * (busy < 0.95)


def tables(report: Report) -> str:
    versions = "".join(f", {name} {version}" for name, version in report["versions"].items())
    baselines = [f.get("interpreter_bytes") for row in report["rows"] for f in row["by"].values()]
    baseline = median([size for size in baselines if size] or [0]) / MIB
    memory_title = f"Peak memory in MiB, above the {baseline:.0f} of Python and NumPy"
    return "".join(
        [
            f"{report['machine']}{versions}.\n",
            peak_line(report),
            f"Medians of {report['rounds']} alternating rounds.\n\n",
            disturbance(report),
            *(latency_table(report, threads) for threads in thread_counts(report)),
            scaling_table(report),
            stream_table(report),
            cost_table(report, "From the file to the first result in ms, with compiling", first_ms),
            cost_table(report, memory_title, peak_mib),
            target_table(report),
            trouble_table(report),
        ]
    )


def chart(report: Report, figure: Any) -> None:
    counts, groups = thread_counts(report), ("int8", *F32)
    models = list(dict.fromkeys(r["model"] for n in counts for r in select(report, n, *groups)))
    figure.set_size_inches(9, 1.3 + 0.22 * len(models))
    panels = figure.subplots(1, len(counts), sharex=True, sharey=True, squeeze=False)[0]
    for axes, threads in zip(panels, counts, strict=True):
        for name, marker in zip(report["versions"], "os^D", strict=False):
            ratios = leads(select(report, threads, *groups), name)
            places = [models.index(model) for model in ratios]
            axes.plot(list(ratios.values()), places, marker, markersize=4, label=name)
        axes.axvline(1, color="black", linewidth=1)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(title=on(threads), xlabel="Peer's time / tosa-jit's (right of 1: tosa-jit wins)")
        axes.grid(alpha=0.3)
    panels[0].set_yticks(range(len(models)), models)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)


if __name__ == "__main__":
    reporting.main("speed", tables, chart)
