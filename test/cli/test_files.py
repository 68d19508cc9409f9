"""Output files, killed writers, and models that are pipes or bytecode."""

import io
import os
import resource
import signal
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from command import ADD, ADD_INPUTS, ADD_RESULTS, fails, succeeds

RUN = ["run", "add.mlir", *ADD_INPUTS]


def test_results_without_an_output_are_printed():
    assert succeeds(*RUN, "--output", "a b.npy") == ADD_RESULTS.splitlines(keepends=True)[1]
    assert np.load("a b.npy").tolist() == [[4, 6]]


def test_more_outputs_than_results():
    assert "has 2 results, too few for 3 --output" in fails(*RUN, *["--output", "x.npy"] * 3)
    assert os.listdir() == ["add.mlir"]


def test_a_failed_write_leaves_the_old_file():
    Path("out.npy").write_text("old")
    said = fails(
        *["run", "add.mlir", *["--input", "100x100xf32=1"] * 2, "--output", "out.npy"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert said == "out.npy: error: cannot write: File too large\n"
    assert Path("out.npy").read_text() == "old"
    assert sorted(os.listdir()) == ["add.mlir", "out.npy"]


@pytest.fixture(scope="module")
def killed(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Any]:
    """What `fails` needs to have the tool killed as it writes."""
    library = tmp_path_factory.mktemp("killer") / "killer.so"
    source = Path(__file__).with_name("killer.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    return {"env": {**os.environ, "LD_PRELOAD": str(library)}, "status": -signal.SIGKILL}


def test_a_killed_writer_leaves_the_old_file_or_none(killed: dict[str, Any]) -> None:
    Path("old.npy").write_text("old")
    for name in "old.npy", "new.npy":
        fails(*RUN, "--output", name, **killed)
    assert Path("old.npy").read_text() == "old"
    assert sorted(os.listdir()) == ["add.mlir", "old.npy"]


def test_a_killed_writer_leaves_no_cache_entry(killed: dict[str, Any]) -> None:
    run = [*RUN, "--threads", "1", "--cache-dir", "cache"]
    for _ in range(2):
        fails(*run, **killed)
    old, recent = Path("cache").iterdir()
    assert old.suffix and recent.suffix  # an entry's name has none
    os.utime(old, (0, 0))
    assert succeeds(*run) == ADD_RESULTS
    assert list(Path("cache").glob("*.*")) == [recent]  # its writer might still be at work


@pytest.mark.parametrize("path", ["missing/out.npy", ".", "/dev/full", "/dev/fd/77"])
def test_an_unwritable_output(path):
    assert fails(*RUN, "--output", path).startswith(f"{path}: error: cannot write")


def test_a_link_stays_a_link_and_a_file_keeps_its_mode():
    Path("real.npy").touch(0o600)
    Path("link.npy").symlink_to("real.npy")
    succeeds(*RUN, "--output", "link.npy")
    assert Path("link.npy").is_symlink() and Path("real.npy").stat().st_mode & 0o777 == 0o600
    assert np.load("real.npy").tolist() == [[4, 6]]


def test_outputs_to_stdout_follow_one_another():
    flags = ["--output", "/dev/stdout", "--output", "/dev/fd/1"]
    with open("both", "w+b") as file:
        succeeds(*RUN, *flags, stdout=file)
        file.seek(0)
        for stream in file, io.BytesIO(succeeds(*RUN, *flags, encoding=None)):
            assert [np.load(stream).tolist() for _ in range(2)] == [[[4, 6]], [[2, 4]]]


@pytest.mark.parametrize("arguments", [RUN, ["check", "add.mlir"], ["--help"]])
def test_a_failing_stdout_is_an_error(arguments):
    with open("/dev/full", "w") as full:
        assert "cannot write to standard output" in fails(*arguments, stdout=full)


@pytest.mark.parametrize("path", ["missing.mlir", "."])
def test_an_unreadable_model(path):
    assert fails("check", path).startswith(f"{path}: error: cannot read")


def test_a_model_from_a_pipe():
    long = "// padding\n" * 20_000 + ADD
    assert succeeds("run", "/dev/stdin", *ADD_INPUTS, input=long) == ADD_RESULTS
    assert "%sum = tosa.oops" in fails("check", "/dev/stdin", input=ADD.replace(".add", ".oops"))


def test_bytecode():
    subprocess.run(["mlir-opt-22", "add.mlir", "--emit-bytecode", "-o", "a; b.mlirbc"], check=True)
    assert succeeds("run", "a; b.mlirbc", *ADD_INPUTS) == ADD_RESULTS
    said = fails("run", "a; b.mlirbc", "--input", "1x2xf32=1", "--input", "1x3xf32=1")
    assert said.startswith("a; b.mlirbc (as text):4:") and '"tosa.add"' in said.splitlines()[1]


def test_bytecode_of_an_older_tosa():
    text = """func.func @main() -> tensor<2xf32> {
      %c = "tosa.const"() {value = dense<[3.0, 5.0]> : tensor<2xf32>} : () -> tensor<2xf32>
      %r = tosa.reshape %c {new_shape = array<i64: 2>} : (tensor<2xf32>) -> tensor<2xf32>
      return %r : tensor<2xf32>
    }"""
    command = ["mlir-opt-19", "--emit-bytecode", "-o", "old.mlirbc"]
    subprocess.run(command, input=text, text=True, check=True)
    assert succeeds("run", "old.mlirbc") == "result 0 : tensor<2xf32> = [3, 5]\n"


def with_converters(folder, scripts):
    """The environment of a PATH that holds only these stand-ins for mlir-opt."""
    Path("model").write_bytes(b"ML\xefR")
    for name, script in scripts.items():
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o700)
    return {**os.environ, "PATH": str(folder)}


def test_the_newest_converter_that_accepts_is_used(folder):
    scripts = {
        "mlir-opt-22": f"echo {'junk' * 500}; exit 1",
        "mlir-opt-19": f"echo '{ADD}'",
        "mlir-opt-16": "echo junk",
    }
    env = with_converters(folder, scripts)
    assert succeeds("run", "model", *ADD_INPUTS, env=env) == ADD_RESULTS


def test_bytecode_that_nothing_converts(folder):
    assert "needs mlir-opt" in fails("check", "model", env=with_converters(folder, {}))
    scripts = {"mlir-opt-19": "echo too new >&2; exit 1", "mlir-opt": "exit 1"}
    said = fails("check", "model", env=with_converters(folder, scripts))
    assert "(mlir-opt-19, mlir-opt)" in said and said.endswith("too new\n")
