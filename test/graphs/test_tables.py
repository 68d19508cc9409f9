"""Tables of bytes, and chains of operators that become one."""

import numpy as np
import oracle
import pytest
from programs import LEAST_CPU, Function, const, ints, one_op, shape

ENTRIES = ints(np.int8, 256)
EXTENTS = [None, 37]
EVERY = np.resize(np.arange(-128, 128), (256, 37)).astype(np.int8)  # each byte, in each lane
CPUS = pytest.mark.parametrize("flags", [[], LEAST_CPU], ids=["host", "least"])


@CPUS
@pytest.mark.parametrize("length", [1, 3, 8, 17, 32, 100, "?"])
def test_a_table_that_comes_at_run_time(model, flags, length):
    text = one_op("table", [f"{length}xi8", "256xi8"], f"{length}xi8")
    x = EVERY[:, 0] if length == "?" else ints(np.int8, length)
    model(text, *flags).gives(lambda x, entries: entries[x.astype(int) + 128], [x, ENTRIES])


def look_up(f, x, extents=EXTENTS):
    return f.op("table", [x, f.const(ENTRIES, "i8")], extents, "i8")


@CPUS
@pytest.mark.parametrize("channels", [3, 37])
def test_a_table_under_padding(model, flags, channels):
    f = Function([50, channels], "i8")
    operands = [look_up(f, "%x", [50, channels]), f.add(shape(1, 2, 3, 1)), f.add(const("i8", 0))]
    model(f.text(f.op("pad", operands, [53, channels + 4], "i8")), *flags).gives(
        lambda x: np.pad(ENTRIES[x.astype(int) + 128], [(1, 2), (3, 1)]),
        [ints(np.int8, 50, channels)],
    )


def rescale(f, x, source, result, multiplier, shift, x_zero=0, y_zero=0):
    constants = zip((multiplier, shift, x_zero, y_zero), ("i32", "i8", source, result), strict=True)
    attributes = (
        "{scale32 = true, per_channel = false, rounding_mode = DOUBLE_ROUND,"
        " input_unsigned = false, output_unsigned = false}"
    )
    operands = [x, *(f.const([value], element) for value, element in constants)]
    return f.op("rescale", operands, EXTENTS, result, attributes)


def swish(f, x, gate):
    a = rescale(f, x, "i8", "i32", 2**30, 30, 1)
    b = rescale(f, look_up(f, gate), "i8", "i32", 2**30, 30, -128)
    return rescale(f, f.mul(a, b, EXTENTS, "i32"), "i32", "i8", 2077640192, 38, 0, -17)


def swish_of(x, gate):
    product = (x.astype(int) - 1) * (ENTRIES[gate.astype(int) + 128].astype(int) + 128)
    return oracle.rescale(product, 2077640192, 38, 0, -17, double_round=True)


def is_one_table(program):
    return " scale " not in program.kernels().split("\nkernel ")[-1]


@CPUS
def test_a_chain_from_one_tensor(model, flags):
    f = Function(EXTENTS, "i8")
    program = model(f.text(swish(f, "%x", "%x")), *flags)
    assert is_one_table(program.gives(lambda x: swish_of(x, x), [EVERY], [EVERY[:1]]))


def test_a_chain_from_two(model):
    f = Function(EXTENTS, "i8")
    gate = f.op("reverse", ["%x"], EXTENTS, "i8", "{axis = 1 : i32}")
    program = model(f.text(swish(f, "%x", gate)))
    assert not is_one_table(program.gives(lambda x: swish_of(x, x[:, ::-1]), [EVERY]))


def test_a_chain_through_floats_gives_what_its_operators_do(model):
    def run(extents):
        f = Function(extents, "i8")
        y = f.mul(f.op("cast", ["%x"], extents, "f32"), f.const([[0.03]], "f32"), extents, "f32")
        y = f.mul(f.op("tanh", [y], extents, "f32"), f.const([[120]], "f32"), extents, "f32")
        program = model(f.text(f.op("cast", [y], extents, "i8")))
        [[result]] = program.results([EVERY[: extents[0]]])
        return result, " tanh " in program.kernels().split("\nkernel ")[-1]

    (few, computes_few), (many, computes_many) = run([8, 37]), run([256, 37])
    assert (computes_few, computes_many) == (True, False)
    np.testing.assert_array_equal(few, many[:8])
    assert np.abs(many - 120 * np.tanh(0.03 * EVERY)).max() < 0.501
