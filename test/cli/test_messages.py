"""What goes to standard error, in a pipe and on a terminal."""

import os
import pty
import select
import subprocess
from pathlib import Path

import pytest
from command import ADD, ADD_INPUTS, TOOL, fails

BAD = ADD.replace("%a, %b :", "%a, %oops :", 1)


def excerpt(source):
    """The message's source line, split at the caret."""
    Path("bad.mlir").write_bytes(source.encode(errors="surrogateescape"))
    _, line, caret = fails("check", "bad.mlir").splitlines()
    return line[: caret.index("^")], line[caret.index("^") :]


def test_place_line_and_caret():
    Path("bad.mlir").write_text(BAD)
    first, line, caret = fails("check", "bad.mlir").splitlines()
    assert first.startswith("bad.mlir:2:23: error: ") and "%oops" in first
    assert (line, caret) == (BAD.splitlines()[1], "^".rjust(23))


@pytest.mark.parametrize(
    "source",
    [
        BAD.replace("\n", "\r\n"),
        BAD.replace("  ", "\t"),
        BAD.replace("{\n ", 'attributes {note = "é×"} {'),
        "\ufeff" + BAD.replace("\n", " "),
    ],
)
def test_the_caret_stays_under_the_fault(source):
    assert excerpt(source)[1].startswith("%oops")


def test_a_long_line_is_clipped():
    before, after = excerpt(BAD.replace("\n", " " * 1_000_000))
    assert before.startswith("...") and after.startswith("%oops") and after.endswith("...")
    assert len(before + after) < 110


def test_a_source_line_cannot_steer_the_terminal():
    _, after = excerpt(BAD.replace("%oops", "%oops // \x1b[2J\x9b\u202e\udcff é\n"))
    assert after == "%oops // ?[2J??? é"


def test_a_file_name_cannot_steer_the_terminal():
    assert fails("check", "é\x1b[2J\n").startswith("é?[2J?: error: ")


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


def read_until(descriptor, ending):
    text = b""
    while ending not in text:
        assert select.select([descriptor], [], [], 60)[0], text
        text += os.read(descriptor, 4096)
    return text


@pytest.mark.parametrize(
    ("env", "coloured"),
    [({"TERM": "xterm"}, True), ({"TERM": "dumb"}, False), ({"NO_COLOR": "1"}, False)],
)
def test_colour_on_a_terminal(terminal, env, coloured):
    fails("check", "missing.mlir", stderr=terminal[1], env=env)
    assert (b"\x1b[1;31merror" in read_until(terminal[0], b"\n")) == coloured


def test_progress_shows_while_the_model_is_awaited_and_is_erased(terminal):
    how = {"stdin": subprocess.PIPE, "stdout": terminal[1], "stderr": terminal[1], "env": {}}
    with subprocess.Popen([TOOL, "check", "/dev/stdin"], **how) as process:
        read_until(terminal[0], b"loading... 1 s")
        process.communicate(ADD.encode())
    assert process.returncode == 0
    assert read_until(terminal[0], b"\n").startswith(b"\r\x1b[K")


@pytest.mark.parametrize(
    ("start", "kind"), [(b"\x93NUMPY\1\0", "a NumPy array"), (b"PK\3\4\0\0", "a zip archive")]
)
def test_a_file_that_is_no_model_is_named(start, kind):
    Path("model").write_bytes(start)
    assert fails("check", "model").startswith(f"model: error: this is {kind}")


def test_a_terminal_shows_each_finding_once(terminal: tuple[int, int]) -> None:
    ours, theirs = terminal
    flags = ["--expect", "1x2xf32=4,7", "--expect", "1x2xf32=2,9"]
    fails("run", "add.mlir", *ADD_INPUTS, *flags, stdout=theirs, stderr=theirs)
    os.write(theirs, b"the end")
    shown = read_until(ours, b"the end")
    assert shown.count(b"expected 7") == shown.count(b"expected 9") == 1
