"""x[i, j, ...] as torch-mlir writes it: a gather by coordinates times strides."""

import math

import mlir
import numpy as np
import pytest
from programs import Function, f32, ints, shape


def index(f, x, extents, coordinates, element="f32", strides=None):
    """Each coordinate is an array, or a value and its extents. Later dimensions are kept."""
    given = [c if isinstance(c, tuple) else (f.const(c), c.shape) for c in coordinates]
    common, count, parts = np.broadcast_shapes(*(own for _, own in given)), len(given), []
    for value, own in given:
        own = [*[1] * (len(common) - len(own)), *own, 1]
        times = f.add(shape(*np.floor_divide([*common, 1], own)))
        parts.append(f.op("tile", [f.reshape(value, own), times], [*common, 1], "i32"))
    rows, kept = math.prod(common), math.prod(extents[count:])
    y = f.op("concat", parts, [*common, count], "i32", f"{{axis = {len(common)} : i32}}")
    strides = strides or [math.prod(extents[i + 1 : count]) for i in range(count)]
    y = f.mul(f.reshape(y, [rows, count]), f.const([strides]), [rows, count], "i32")
    y = f.reshape(f.op("reduce_sum", [y], [rows, 1], "i32", "{axis = 1 : i32}"), [1, rows])
    flat = f.reshape(x, [1, math.prod(extents[:count]), kept], element)
    y = f.op("gather", [flat, y], [1, rows, kept], element)
    return f.reshape(y, [*common, *extents[count:]], element)


def is_direct(program):
    """Only a gather that is taken as it stands checks its indices."""
    return "check" not in program.kernels()


REFLECTED = np.pad(np.arange(9), 3, "reflect")
GRID = np.indices((5, 6))
COORDINATES = {
    "padding": np.ix_(range(2), range(20), REFLECTED, range(11)),
    "two tables": np.ix_([1], range(20), REFLECTED, np.arange(33) // 3),
    "channels": np.ix_(range(2), np.arange(40) * 7 % 20, range(9), range(11)),
    "no table": np.ix_([1, 0], range(2, 20, 3), [4, 4, 4], range(10, 0, -2)),
    "diagonals": [np.array([1]), np.array([3]), GRID[0], GRID[0] + GRID[1]],
    "even at first": [np.array([0]), np.array([3]), GRID[0], GRID[0] * GRID[1] % 11],
    "whole rows": np.ix_(range(2), [19, 0, 5], REFLECTED),
    "whole planes": [np.array([0, 1, 1]), np.array([[7], [2]])],
}


@pytest.mark.parametrize("name", COORDINATES)
@pytest.mark.parametrize(
    ("element", "order"), [("f32", (0, 1, 2, 3)), ("f32", (0, 3, 1, 2)), ("i8", (3, 2, 1, 0))]
)
def test_constant_coordinates(model, name, element, order):
    extents = (2, 20, 9, 11)
    stored = [extents[i] for i in np.argsort(order)]
    f = Function(stored, element)
    x = f.op("transpose", ["%x"], extents, element, f"{{{mlir.arrays('i32', perms=order)}}}")
    program = model(f.text(index(f, x, extents, COORDINATES[name], element)))
    data = f32(*stored) if element == "f32" else ints(np.int8, *stored)
    program.gives(lambda x: x.transpose(order)[tuple(COORDINATES[name])], [data], tolerance=0)
    assert is_direct(program)


def test_a_source_that_has_no_strides(model):
    f, at = Function([6, 10], "f32"), np.ix_([3, 0, 1], [14, 2, 7, 7])
    x = f.op("transpose", ["%x"], [10, 6], "f32", "{perms = array<i32: 1, 0>}")
    program = model(f.text(index(f, x, (4, 15), at)))
    assert is_direct(program.gives(lambda x: x.T.reshape(4, 15)[at], [f32(6, 10)], tolerance=0))


@pytest.mark.parametrize("extents", [(4, None), (4, None, 5), (4, 3, None)])
def test_a_source_whose_strides_are_not_known(model, extents):
    f, at = Function(extents, "f32"), np.ix_([3, 0, 1], [14, 2, 7, 7])
    x = f.op("reverse", ["%x"], extents, "f32", "{axis = 1 : i32}")
    data = f32(4, 15).reshape([n or -1 for n in extents])
    model(f.text(index(f, x, (4, 15), at))).gives(
        lambda x: x[:, ::-1].reshape(4, 15)[at], [data], tolerance=0
    )


@pytest.mark.parametrize(("rounding", "known"), [("floor", True), ("identity", False)])
def test_computed_coordinates(model, rounding, known):
    """In f32, 0.7 * 10 rounds up to 7. How a cast rounds is left to the kernels."""
    f, places = Function([3, 21], "f32"), np.arange(30, dtype=np.float32)
    y = f.mul(f.const(places, "f32"), f.const([0.7], "f32"), [30], "f32")
    y = f.op("cast", [f.op(rounding, [y], [30], "f32")], [30], "i32")
    program = model(f.text(index(f, "%x", (3, 21), [np.arange(3)[:, None], (y, (30,))])))
    at = (np.floor if known else np.rint)(places * np.float32(0.7)).astype(int)
    assert is_direct(program.gives(lambda x: x[:, at], [f32(3, 21)], tolerance=0)) == known


@pytest.mark.parametrize(
    ("columns", "strides"),
    [([0, 5], [5, 1]), ([-1, 2], [5, 1]), ([0, 1], [6, 1]), ([0, 1], [4, 2])],
)
def test_only_the_sum_need_be_in_range(model, columns, strides):
    f, at = Function([4, 5], "f32"), np.ix_([1, 2], columns)
    flat = at[0] * strides[0] + at[1] * strides[1]
    program = model(f.text(index(f, "%x", (4, 5), at, strides=strides)))
    program.gives(lambda x: x.ravel()[flat], [f32(4, 5)], tolerance=0)


def test_a_sum_out_of_range_is_an_error(model):
    f = Function([4, 5], "f32")
    model(f.text(index(f, "%x", (4, 5), np.ix_([1, 3], [0, 5])))).refuses([f32(4, 5)], "gather")


def test_coordinates_that_come_at_run_time(model):
    """Only the columns do, and no stage holds all three."""
    f = Function([4, 30, 12], "f32")
    columns = f.op("argmax", ["%x"], [4, 30], "i32", "{axis = 2 : i32}")
    at = [np.array([[[3]], [[0]]]), np.arange(30)[::-1], (columns, (4, 30))]
    program = model(f.text(index(f, "%x", (4, 30, 12), at)))
    program.gives(lambda x: x[at[0], at[1], x.argmax(2)], [f32(4, 30, 12)], tolerance=0)
    assert "x3xi32" not in program.kernels()


def test_what_is_broadcast_is_computed_once(model):
    f = Function([3, 1, 40], "f32")
    y = f.op("tile", ["%x", f.add(shape(1, 50, 1))], [3, 50, 40], "f32")
    y = f.op("exp", [y], [3, 50, 40], "f32")
    total = f.op("reduce_sum", [y], [3, 50, 1], "f32", "{axis = 2 : i32}")
    program = model(f.text(f.op("sub", [y, total], [3, 50, 40], "f32")))
    program.gives(
        lambda x: np.tile(np.exp(x) - np.exp(x).sum(2, keepdims=True), (1, 50, 1)), [f32(3, 1, 40)]
    )
    assert program.kernels().count(": 3x50x") == 1
