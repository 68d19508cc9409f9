"""Runs one case through tosa-jit, the reference model and Arm's verifier."""

import json
import re
import shlex
import subprocess
from dataclasses import dataclass

import ml_dtypes
import numpy as np
from arm import PROGRAMS
from rows import rows_of

TIMEOUT = 600
# tosa-jit writes these as float32. The verifier wants them narrow, in files of the second type.
NARROW = {
    "BF16": (ml_dtypes.bfloat16, ml_dtypes.bfloat16),
    "FP8E4M3": (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e4m3fn),
    "FP8E5M2": (ml_dtypes.float8_e5m2, np.uint8),
}

# By the first of these signs that `emit --stage kernels` shows.
ALGORITHMS = {
    "Winograd, transposed": r" : (\d+x){6}f32 <- in0\S*  // transpose_conv2d",
    "direct, transposed": "// transpose_conv2d",
    "Winograd, in pieces": r"(.* : (\d+x){6,7}f32 .*\n){3}",
    "Winograd, in three dimensions": r" : (\d+x){7}f32",
    **{
        f"Winograd, {points} points": rf" : (\d+x){{3}}{points}x\d+xf32"
        for points in ("6x6", "5x5", "4x4", "1x6")
    },
    "Winograd, other points": r" : (\d+x){6}f32",
    "direct, in parts": "in parts of",
    "direct, with shared lanes": r" dot [248] ",
    "direct": " dot 1 ",
}


@dataclass
class Outcome:
    folder: str
    negative: bool
    needs: list  # the extensions, or the profiles if it needs none
    rows: set
    fault: str | None = None
    command: str = ""
    algorithm: str | None = None
    unjudged: str | None = None  # why the case decides nothing


def run(command):
    words = list(map(str, command))
    try:
        return subprocess.run(
            words, capture_output=True, text=True, errors="replace", timeout=TIMEOUT
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(words, -1, "", f"no answer in {TIMEOUT} seconds")


def gist(done):
    lines = (done.stderr + done.stdout).splitlines()
    lines = [line for line in lines if not line.startswith("WARNING AT")]
    return " ".join([line for line in lines if "error:" in line] or lines)[:400]


def use_bounds_of_1_0(folder, description):
    """Arm's generator writes the 1.1 draft's f32 dot-product bound, which is 3 times looser."""
    for tensor in description["meta"]["compliance"]["tensors"].values():
        if dot_product := tensor.get("dot_product_info"):
            dot_product["abs_bound"] = 2 * dot_product["ksb"]
    (folder / "desc.json").write_text(json.dumps(description))


def only_past_level_8k(description):
    """Arm expects rank 7 to be refused. Without a level, the specification allows 32."""
    if description["test_details"].get("ERRORIF") != "WrongRank":
        return False
    operands = description["meta"]["data_gen"]["tensors"].values()
    return max(len(operand["shape"]) for operand in operands) > 6


def verify(folder, description, name, reference, result):
    """Says how one result misses the specification, or returns None."""
    expected = description["meta"]["compliance"]["tensors"][name]
    if not result.exists():
        return f"{name} was not written"
    got, want = np.load(result), np.load(folder / reference)
    if got.shape != want.shape:
        return f"{name} has shape {got.shape}, not {want.shape}"
    if expected["data_type"] in NARROW:
        dtype, stored = NARROW[expected["data_type"]]
        if not np.array_equal(got.astype(dtype).astype(got.dtype), got, equal_nan=True):
            return f"{name} holds values that {expected['data_type']} cannot"
        result = result.with_suffix(".narrow.npy")
        np.save(result, got.astype(dtype).view(stored))
    command = [PROGRAMS / "tosa_verify", "--test_desc", folder / "desc.json", "--ofm_name", name]
    command += ["--imp_result_file", result, "--ref_result_file", folder / reference]
    if description["test_requirements"]["bounds_file_required"]:
        command += ["--bnd_result_file", folder / f"bounds_{reference}"]
    done = run(command)
    return f"{name} ({expected['mode']}): {gist(done)}" if done.returncode else None


def algorithm_of(folder, description, tool, flags):
    """Which one a convolution takes."""
    command = [tool, "emit", folder / description["tosa_file"], "--stage", "kernels", *flags]
    steps = run(command).stdout.partition("each run:")[2]
    return next((name for name, sign in ALGORITHMS.items() if re.search(sign, steps)), None)


def judge(folder, tool, flags):
    description = json.loads((folder / "desc.json").read_text())
    negative = description["expected_failure"]
    requirements = description["test_requirements"]
    needs = requirements.get("extensions_required") or requirements["profiles_supported"]
    outcome = Outcome(str(folder), negative, needs, set() if negative else rows_of(description))

    results = [folder / f"jit-{i}.npy" for i in range(len(description["ofm_name"]))]
    command = [tool, "run", folder / description["tosa_file"], "--strict", *flags]
    for name in description["ifm_file"]:
        command += ["--input", folder / name]
    for path in results:
        command += ["--output", path]
    outcome.command = shlex.join(map(str, command))
    done = run(command)
    if done.returncode == 0 and only_past_level_8k(description):
        outcome.unjudged = "rank 7 is past level 8K, but is no ERROR_IF"
        return outcome
    if done.returncode != (1 if negative else 0):
        outcome.fault = (
            f"exit status {done.returncode}: {gist(done)}" if done.returncode else "accepted"
        )
    if negative or outcome.fault:
        return outcome

    if folder.name.startswith(("conv2d", "conv3d", "transpose_conv2d")):
        outcome.algorithm = algorithm_of(folder, description, tool, flags)
    model = PROGRAMS / "tosa_reference_model"
    done = run([model, "--test_desc", folder / "desc.json", "--precise_mode=1"])
    if done.returncode:
        outcome.unjudged = f"the reference model exits with {done.returncode}: {gist(done)}"
        return outcome
    use_bounds_of_1_0(folder, description)
    for output in zip(description["ofm_name"], description["ofm_file"], results, strict=True):
        outcome.fault = outcome.fault or verify(folder, description, *output)
    return outcome
