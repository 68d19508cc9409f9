"""The `model` fixture: a program to run under both specialised and generic code."""

import itertools
import subprocess

import numpy as np
import pytest
import tool

POLICIES = ["always", "never"]


def assert_close(got, want, tolerance):
    """`want` may be wider than `got`, as the oracle's results are."""
    want = np.asarray(want)
    assert (got.shape, got.dtype.kind) == (want.shape, want.dtype.kind)
    if want.dtype.kind == "f":
        scale = np.abs(want[np.isfinite(want)]).max(initial=0.01)
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * float(scale))
    else:
        np.testing.assert_array_equal(got, want)


class Model:
    def __init__(self, folder, text, *flags):
        self.folder, self.text, self.flags = folder, text, list(flags)

    def runs(self, requests):
        tool.write(self.folder, self.text, requests)
        for policy in POLICIES:
            run = tool.run(self.folder, policy, ["--specialize", policy, *self.flags])
            print(run.command)
            yield run

    def results(self, *requests):
        """Runs the requests in one session, and returns the arrays of each."""
        first, second = self.runs(requests)
        assert (first.status, second.status) == (0, 0), first.errors or second.errors
        assert len(first.results) == len(second.results) == len(requests)
        for pair in zip(first.results, second.results, strict=True):
            assert all(map(tool.same_bits, *pair)), "specialised and generic code differ"
        return first.results

    def gives(self, function, *requests, tolerance=2e-5):
        """`function` takes a request's inputs, and returns an array or a tuple of them."""
        for inputs, results in zip(requests, self.results(*requests), strict=True):
            with np.errstate(all="ignore"):
                wanted = function(*inputs)
            wanted = wanted if isinstance(wanted, tuple) else [wanted]
            for got, want in zip(results, wanted, strict=True):
                assert_close(got, want, tolerance)
        return self

    def kernels(self, stage="kernels"):
        """The text of `emit`."""
        tool.write(self.folder, self.text, [])
        command = [tool.TOOL, "emit", self.folder / "model.mlir", "--stage", stage, *self.flags]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def refuses(self, inputs, *words):
        for run in self.runs([inputs]):
            assert (run.status, run.results) == (1, []), run.errors
            assert all(word in run.errors for word in words), run.errors
        return self


@pytest.fixture
def model(tmp_path):
    numbers = itertools.count()
    return lambda text, *flags: Model(tmp_path / str(next(numbers)), text, *flags)
