"""Compiles TOSA with IREE. That takes long, so the module is kept, with the time that it took."""

import hashlib
import json
import shutil
import subprocess
import sys
import sysconfig
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from machine import use_cores
from places import WORK

CORES = 1  # as every other runtime has when its first result is timed
FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
]


def generic_form(source: Path) -> bytes:
    """IREE has a later MLIR than the converters, and reads only the generic form of their text."""
    text = source.read_bytes()
    if b" = tosa." not in text or not shutil.which("mlir-opt-22"):
        return text
    command = ["mlir-opt-22", "--mlir-print-op-generic"]
    return subprocess.run(command, input=text, capture_output=True).stdout or text


def compile_module(source: Path, module: Path) -> dict[str, Any]:
    print(f"compiling {source.parent.name} with IREE", file=sys.stderr)
    compiler = Path(sysconfig.get_path("scripts"), "iree-compile")
    text = generic_form(source)
    start = time.perf_counter()
    done = subprocess.run(
        [compiler, *FLAGS, "-", "-o", module],
        input=text,
        capture_output=True,
        preexec_fn=lambda: use_cores(CORES),
    )
    if done.returncode == 0:
        return {"compile_ms": 1e3 * (time.perf_counter() - start)}
    errors = [line.partition("error: ")[2] for line in done.stderr.decode().splitlines()]
    return {"failure": next(filter(None, errors), f"status {done.returncode}")[:160]}


def compiled(source: Path) -> tuple[Path, dict[str, Any]]:
    """The module, and either its compile_ms or the compiler's failure."""
    digest = hashlib.sha256(repr([CORES, FLAGS, version("iree-base-compiler")]).encode())
    digest.update(source.read_bytes())
    module = WORK / "iree" / f"{digest.hexdigest()[:16]}.vmfb"
    record = module.with_suffix(".json")
    if not record.exists():
        module.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(compile_module(source, module)))
    return module, json.loads(record.read_text())
