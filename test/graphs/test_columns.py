"""Reductions down the columns of large matrices, which go by blocks and in sweeps."""

from functools import partial

import numpy as np
import pytest
from programs import axis, f32, ints, one_op, spelled


@pytest.mark.parametrize(
    ("op", "function", "element", "draw"),
    [
        ("reduce_sum", np.sum, "f32", f32),
        ("reduce_max", np.max, "f32", lambda *extents: -1 - abs(f32(*extents))),
        ("reduce_min", np.min, "i8", lambda *extents: 1 + abs(ints(np.int8, *extents, limit=99))),
        ("reduce_all", np.all, "i1", lambda *extents: f32(*extents) < 2.5),
    ],
)
def test_wide_columns_are_reduced_by_blocks(model, op, function, element, draw):
    program = model(one_op(op, [f"?x?x{element}"], f"1x?x{element}", axis(0)))
    assert "i32 < min(256" in program.kernels() and "swept" in program.kernels()
    sizes = [(1, 1030), (83, 7), (256, 128), (257, 129), (530, 512), (1031, 900), (35, 8300)]
    program.gives(partial(function, axis=0, keepdims=True), *([draw(*size)] for size in sizes))


@pytest.mark.parametrize(("op", "function"), [("reduce_sum", np.sum), ("reduce_max", np.max)])
def test_columns_beyond_the_cache(model, op, function):
    program = model(one_op(op, ["2051x2069xi32"], "1x2069xi32", axis(0)))
    assert ": 9x2069xi32 <- in0" in program.kernels()
    request = [ints(np.int32, 2051, 2069, limit=10**6)]
    program.gives(partial(function, axis=0, keepdims=True), request)


def assert_sums_rows_in_order(program, extents):
    x = f32(*extents)
    [[got]] = program.results([x])
    np.testing.assert_array_equal(got, np.cumsum(x, axis=1)[:, -1:])


@pytest.mark.parametrize("extents", [(1, 9, 40001), (3, 21, 4127), (70, 49, 96), (2, 900, 250)])
def test_a_sweep_keeps_the_order_of_the_rows(model, extents):
    batch, rows, columns = extents
    program = model(one_op("reduce_sum", [f"?x{rows}x?xf32"], "?x1x?xf32", axis(1)))
    assert "swept" in program.kernels()
    assert_sums_rows_in_order(program, extents)


@pytest.mark.parametrize("mode", ["PROPAGATE", "IGNORE"])
def test_argmax_sweeps_twice(model, mode):
    program = model(one_op("argmax", ["40x?xf32"], "?xi32", f"{axis(0)}, nan_mode = {mode}"))
    assert "swept" in program.kernels()
    x = np.round(f32(40, 9001))
    x[f32(40, 9001) > 2.2] = x[:, 7] = np.nan
    x[:, 8], x[:5, 8] = -np.inf, np.nan
    want = np.argmax(x, axis=0)
    if mode == "IGNORE":
        want = np.argmax(x == np.fmax.reduce(x, axis=0), axis=0)
    program.gives(lambda _: want.astype(np.int32), [x])


@pytest.mark.parametrize("along", [0, 1])
@pytest.mark.parametrize("length", [255, 256, 257, 65535, 65536, 65537])
def test_argmax_counts_past_its_narrow_indices(model, length, along):
    x = ints(np.int8, 5, length, limit=100)
    x[0, -1] = x[1, -2:] = x[2, 0] = x[3, length // 2 + 1] = 127
    x = x if along else x.T.copy()
    program = model(one_op("argmax", [spelled(*x.shape, "i8")], "5xi32", axis(along)))
    program.gives(lambda x: np.argmax(x, along).astype(np.int32), [x])


@pytest.mark.parametrize("extents", [(1, 900, 530), (7, 300, 150), (2, 33, 4097), (1, 1000, 512)])
def test_static_columns_keep_the_order_of_the_rows(model, extents):
    batch, rows, columns = extents
    kinds = f"?x{rows}x{columns}xf32", f"?x1x{columns}xf32"
    program = model(one_op("reduce_sum", kinds[:1], kinds[1], axis(1)))
    assert ("swept" in program.kernels()) != ("%zmm" in program.kernels("asm"))
    assert_sums_rows_in_order(program, extents)
