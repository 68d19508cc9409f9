#!/usr/bin/env python3
"""Runs Arm's generated TOSA tests through tosa-jit. Flags after -- go to tosa-jit."""

import argparse
import multiprocessing
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import rows  # noqa: E402
import suites  # noqa: E402
from judge import ALGORITHMS, judge  # noqa: E402

TOOL = os.environ.get("TOSA_JIT", "build/bin/tosa-jit")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suite", nargs="?", default="sample", choices=["sample", "winograd", "full"])
    add("--seed", type=int, default=42, help="42 gives the cases of Arm's own suite")
    add("--count", type=int, default=1, help="sampled cases for each type row and ERROR_IF")
    add("--operators", default=".*", metavar="REGEX")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--case", type=Path, metavar="FOLDER", help="judge again a case that a failure left")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split])
    options.flags = words[split + 1 :]
    return options


def print_failure(outcome):
    print(f"FAIL {Path(outcome.folder).name}: {outcome.fault}\n     {outcome.command}", flush=True)


def run_batch(options, root, numbered):
    """Judges each case of a batch, and keeps the files only of those that do not pass."""
    number, batch = numbered
    outcomes = []
    for folder in batch.write(root / str(number), options.seed):
        outcome = judge(folder, TOOL, options.flags)
        if outcome.fault:
            print_failure(outcome)
        elif not outcome.unjudged:
            shutil.rmtree(folder)
        outcomes.append(outcome)
    return outcomes


def print_counts(outcomes):
    """A case counts under each extension that it needs, or else under each of its profiles."""
    counts = Counter()
    for outcome in outcomes:
        kind = "ERROR_IF" if outcome.negative else "Positive"
        column = "Failed" if outcome.fault else "Not judged" if outcome.unjudged else kind
        for name in [*outcome.needs, "total"]:
            counts[name, column] += 1
    names = {name for name, _ in counts} - {"total"}
    columns = ["Positive", "ERROR_IF", "Failed", "Not judged"]
    print(f"| {'Profile or extension':20} |", " | ".join(columns), "|")
    print(f"| {'-' * 20} |", " | ".join(":".rjust(len(column), "-") for column in columns), "|")
    for name in [*sorted(names, key=lambda name: ("-ext-" in name, name)), "total"]:
        cells = " | ".join(f"{counts[name, column]:{len(column)},}" for column in columns)
        print(f"| {name.removeprefix('tosa-').upper():20} | {cells} |")


def print_coverage(outcomes, wanted):
    """Returns whether every row that can run has a passing case."""
    passed = {row for one in outcomes if not (one.fault or one.unjudged) for row in one.rows}
    print(f"{len(wanted & passed)} of {len(wanted)} type rows have a passing case")
    for row in sorted(wanted - passed):
        print("not run:" if row in rows.NOT_RUN else "MISSING:", *row, rows.NOT_RUN.get(row, ""))
    return wanted - passed <= rows.NOT_RUN.keys()


def print_algorithms(outcomes):
    """Returns whether every convolution algorithm has a passing case."""
    counts = Counter(one.algorithm for one in outcomes if not (one.fault or one.unjudged))
    for name in ALGORITHMS:
        print(f"{counts[name]} passed by the algorithm: {name}")
    return all(counts[name] for name in ALGORITHMS)


def main():
    options = parse_options()
    if options.case:
        outcome = judge(options.case, TOOL, options.flags)
        print(outcome.fault or outcome.unjudged or "passed")
        return bool(outcome.fault or outcome.unjudged)

    chosen = partial(re.fullmatch, options.operators)
    batches = [one for one in suites.batches(options.suite, options.count) if chosen(one.operator)]
    root = Path(tempfile.mkdtemp(prefix="tosa-conformance-"))
    with multiprocessing.get_context("fork").Pool(options.jobs, maxtasksperchild=1) as pool:
        done = pool.imap_unordered(partial(run_batch, options, root), enumerate(batches))
        outcomes = [outcome for batch in done for outcome in batch]

    print_counts(outcomes)
    for outcome in outcomes:
        if outcome.unjudged:
            print(f"not judged: {outcome.folder}: {outcome.unjudged}")
    wanted = {row for row in rows.ROWS if chosen(row[0])}
    winograd = options.suite == "winograd"
    covered = print_algorithms(outcomes) if winograd else print_coverage(outcomes, wanted)
    if not any(outcome.fault or outcome.unjudged for outcome in outcomes):
        shutil.rmtree(root)
    return not outcomes or not covered or any(outcome.fault for outcome in outcomes)


if __name__ == "__main__":
    sys.exit(main())
