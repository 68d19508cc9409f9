"""NaN, infinity and signed zero, and what the specification leaves unpredictable."""

from functools import partial

import ml_dtypes
import mlir
import numpy as np
import oracle
import pytest
from programs import ZERO, axis, const, convolution, f32, ints, one_op

NAN, INF = np.nan, np.inf
SPECIAL = np.float32([NAN, INF, -INF, 0.0, -0.0, 1.5, -2.5, 3e38, -3e38])
PAIRS = SPECIAL[:, None], SPECIAL[None, :]
MODES = {"PROPAGATE": (np.maximum, np.minimum), "IGNORE": (np.fmax, np.fmin)}
IMAGE = "?x?x?x?xf32"
LOWEST = -(2**31)


def with_nans(*shape):
    """One row all NaN, one all -inf, and in the rest a NaN at a different place each."""
    x = f32(*shape)
    rows = x.reshape(-1, shape[-1])
    rows[np.arange(len(rows)), np.arange(len(rows)) * 5 % shape[-1]] = NAN
    rows[1], rows[2] = NAN, -INF
    return x


@pytest.mark.parametrize("mode", MODES)
def test_maximum_minimum_and_clamp(model, mode):
    larger, smaller = MODES[mode]
    for op, function in ("maximum", larger), ("minimum", smaller):
        text = one_op(op, ["?x?xf32"] * 2, "?x?xf32", f"nan_mode = {mode}")
        model(text).gives(function, PAIRS, tolerance=0)
    limits = f"min_val = -1.0 : f32, max_val = 2.0 : f32, nan_mode = {mode}"
    model(one_op("clamp", ["?xf32"], "?xf32", limits)).gives(
        lambda x: smaller(larger(x, -1), 2), [SPECIAL], tolerance=0
    )


@pytest.mark.parametrize("along", [0, 1])
@pytest.mark.parametrize("mode", MODES)
def test_reduce_max_and_argmax(model, mode, along):
    x = with_nans(9, 37) if along else with_nans(9, 37).T.copy()
    attributes = f"{axis(along)}, nan_mode = {mode}"
    largest = MODES[mode][0].reduce(x, along, keepdims=True)
    model(one_op("reduce_max", ["?x?xf32"], "?x?xf32", attributes)).gives(lambda _: largest, [x])
    model(one_op("argmax", ["?x?xf32"], "?xi32", attributes)).gives(
        lambda x: ((x == largest) | np.isnan(x) & np.isnan(largest)).argmax(along), [x]
    )


@pytest.mark.parametrize("mode", MODES)
def test_max_pool2d_padding_is_neither_nan_nor_a_number(model, mode):
    window = {"kernel": (2, 2), "pad": (1, 0, 1, 0), "stride": (1, 1)}
    x = with_nans(1, 3, 4, 11)
    x[0, 0, 0], x[0, 0, 3] = NAN, -INF

    def pooled(x):
        met = oracle.taps(x, *window.values(), fill=NAN if mode == "IGNORE" else -INF)
        return MODES[mode][0].reduce([values for _, values in met])

    text = one_op("max_pool2d", [IMAGE], IMAGE, f"{mlir.arrays(**window)}, nan_mode = {mode}")
    model(text).gives(pooled, [x])


@pytest.mark.parametrize("op", ["equal", "greater", "greater_equal"])
def test_comparisons(model, op):
    model(one_op(op, ["?x?xf32"] * 2, "?x?xi1")).gives(getattr(np, op), PAIRS)


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("exp", np.exp),
        ("log", np.log),
        ("tanh", np.tanh),
        ("erf", oracle.erf),
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
        ("rsqrt", lambda x: 1 / np.sqrt(x)),
        ("reciprocal", np.reciprocal),
        ("floor", np.floor),
        ("ceil", np.ceil),
    ],
)
def test_functions(model, op, function):
    program = model(one_op(op, ["?xf32"], "?xf32"))
    ((got,),) = program.results([SPECIAL])
    with np.errstate(all="ignore"):
        want = function(SPECIAL)
    np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-37)
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


@pytest.mark.parametrize("addend", [1, -2.5, 3e38, 2**-149])
def test_halving_a_sum_rounds_as_its_two_steps_do(model, addend):
    kinds = "(tensor<?xf32>, tensor<1xf32>"
    program = model(f"""
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {{
  %c = {mlir.const(np.float32([addend]), "f32")}
  %half = {mlir.const(np.float32([0.5]), "f32")}
  %shift = {const("i8", 0)}
  %0 = tosa.add %x, %c : {kinds}) -> tensor<?xf32>
  %1 = tosa.mul %0, %half, %shift : {kinds}, tensor<1xi8>) -> tensor<?xf32>
  return %1 : tensor<?xf32>
}}""")
    x = np.concatenate([SPECIAL, f32(100), np.float32([-addend, 2**-149, 2**-24, 3 * 2**-24])])
    ((got,),) = program.results([x])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(got, (x + np.float32(addend)) * np.float32(0.5))


def test_identities_of_real_numbers_are_not_assumed(model):
    program = model(f"""
func.func @main(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf32>) {{
  %zero = {ZERO}
  %shift = {const("i8", 0)}
  %0 = tosa.sub %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %1 = tosa.mul %x, %zero, %shift : (tensor<?xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<?xf32>
  %2 = tosa.add %x, %zero : (tensor<?xf32>, tensor<1xf32>) -> tensor<?xf32>
  return %0, %1, %2 : tensor<?xf32>, tensor<?xf32>, tensor<?xf32>
}}""")
    (results,) = program.results([SPECIAL])
    with np.errstate(invalid="ignore"):
        wanted = [SPECIAL - SPECIAL, SPECIAL * 0, SPECIAL + 0]
    assert [list(map(repr, x)) for x in results] == [list(map(repr, x)) for x in wanted]


def test_softmax_with_masked_scores(model):
    program = model(f"""
func.func @main(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {{
  %shift = {const("i8", 0)}
  %top = tosa.reduce_max %x {{axis = 1 : i32}} : (tensor<?x?xf32>) -> tensor<?x1xf32>
  %0 = tosa.sub %x, %top : (tensor<?x?xf32>, tensor<?x1xf32>) -> tensor<?x?xf32>
  %1 = tosa.exp %0 : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %2 = tosa.reduce_sum %1 {{axis = 1 : i32}} : (tensor<?x?xf32>) -> tensor<?x1xf32>
  %3 = tosa.reciprocal %2 : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %4 = tosa.mul %1, %3, %shift : (tensor<?x?xf32>, tensor<?x1xf32>, tensor<1xi8>) -> tensor<?x?xf32>
  return %4 : tensor<?x?xf32>
}}""")

    def softmax(x):
        powers = np.exp(x - x.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)

    program.gives(softmax, [np.where(np.tri(19, k=-1, dtype=bool), f32(19, 19), np.float32(-INF))])


def test_matmul_keeps_a_nan_to_its_row_and_column(model):
    a, b = f32(2, 7, 19), f32(2, 19, 17)
    a[0, 6, 18], a[1, 0, 0], b[0, 3, 16] = NAN, INF, NAN
    text = one_op("matmul", ["?x?x?xf32", "?x?x?xf32", ZERO, ZERO], "?x?x?xf32")
    model(text).gives(lambda a, b: (a[..., None] * b[:, None]).sum(2), (a, b))


@pytest.mark.parametrize("local_bound", [False, True])
def test_conv2d_carries_a_nan_to_every_result_that_reads_it(model, local_bound):
    """Without local_bound, the specification lets it reach other results too."""
    window = {"pad": (1, 1, 1, 1), "stride": (1, 1), "dilation": (1, 1)}
    x, w, b = f32(1, 16, 16, 32), f32(32, 3, 3, 32), f32(32)
    x[0, 7, 8, 31] = NAN
    operands = ["1x16x16x32xf32", mlir.const(w, "f32"), mlir.const(b, "f32")]
    text = convolution("conv2d", operands, IMAGE, **window)
    expected = partial(oracle.conv, w=w, bias=b, **window)
    if local_bound:
        model(text.replace("acc_type", "local_bound = true, acc_type")).gives(expected, [x])
    else:
        ((got,),) = model(text).results([x])
        assert np.isnan(got[np.isnan(expected(x))]).all()


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_cast_to_integer_saturates_and_rounds_to_even(model, bits):
    x = np.float32([INF, -INF, 3e38, 2**31, -(2**31), 0.5, 1.5, -2.5, 127.5, -32768.5, 8388609])
    model(one_op("cast", ["?xf32"], f"?xi{bits}")).gives(
        lambda x: oracle.saturate(np.rint(x.astype(np.float64)), bits).astype(np.int64), [x]
    )


@pytest.mark.parametrize(
    ("element", "dtype"),
    [
        ("f16", np.float16),
        ("bf16", ml_dtypes.bfloat16),
        ("f8E4M3FN", ml_dtypes.float8_e4m3fn),
        ("f8E5M2", ml_dtypes.float8_e5m2),
    ],
)
def test_narrowing_cast_overflows_and_keeps_nan(model, element, dtype):
    low_nan = np.uint32([0x7F800001]).view(np.float32)  # truncating it would give infinity
    x = np.concatenate([SPECIAL, low_nan, np.float32([3.4e38, 65520, 61440, 464, 465, 1.0625])])
    ((got,),) = model(one_op("cast", ["?xf32"], f"?x{element}")).results([x])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(got, x.astype(dtype).astype(got.dtype))


# ---- Unpredictable: any value will do, but the run ends well and other elements are right ----


def test_division_by_zero_and_overflow_do_not_trap(model):
    a, b = np.int32([7, LOWEST, 0, -9] * 5), np.int32([0, -1, 0, 2] * 5)
    for divisor, request in ("?xi32", [a, b]), (mlir.const(b, "i32"), [a]):
        ((got,),) = model(one_op("intdiv", ["?xi32", divisor], "?xi32")).results(request)
        assert got[3::4].tolist() == [-4] * 5


@pytest.mark.parametrize("bits", [8, 32])
@pytest.mark.parametrize(
    ("op", "attributes", "shifted"),
    [
        ("logical_left_shift", "", 88),
        ("logical_right_shift", "", 5),
        ("arithmetic_right_shift", "round = true", 6),
    ],
)
def test_shifts_out_of_range_do_not_trap(model, op, attributes, shifted, bits):
    places = np.array([bits, 127, -1, -128, 2] * 7, f"int{bits}")
    program = model(one_op(op, [f"?xi{bits}"] * 2, f"?xi{bits}", attributes))
    ((got,),) = program.results([np.full_like(places, 22), places])
    assert got[4::5].tolist() == [shifted] * 7


def test_rescale_with_shifts_out_of_range_does_not_trap(model):
    flags = "scale32 = true, per_channel = true, input_unsigned = false, output_unsigned = false"
    operands = ["?xi32", "?xi32", "?xi8", const("i32", 0), const("i8", 0)]
    program = model(one_op("rescale", operands, "?xi8", flags + ", rounding_mode = DOUBLE_ROUND"))
    x, multipliers = np.int32([LOWEST, 5, 5, 5, 40]), np.int32([-1, 1, LOWEST, 1, 2**30])
    ((got,),) = program.results([x, multipliers, np.int8([0, 64, 127, -128, 32])])
    assert got[4] == 10


def test_cast_of_nan_to_integer_does_not_trap(model):
    ((got,),) = model(one_op("cast", ["?xf32"], "?xi32")).results([np.float32([NAN, 3] * 9)])
    assert got[1::2].tolist() == [3] * 9


def test_scatter_to_one_row_twice_leaves_the_others(model):
    program = model(one_op("scatter", ["1x?x?xf32", "1x?xi32", "1x?x?xf32"], "1x?x?xf32"))
    values, updates = f32(1, 3, 19), f32(1, 2, 19)
    ((got,),) = program.results([values, np.int32([[1, 1]]), updates])
    np.testing.assert_array_equal(got[0, ::2], values[0, ::2])


@pytest.mark.parametrize("index", [-1, 9, 2**31 - 1, LOWEST])
def test_an_index_out_of_range_is_an_error(model, index):
    values, indices = f32(2, 9, 20), np.int32([[0, 8, 3], [1, 2, index]])
    gather = one_op("gather", ["?x?x?xf32", "?x?xi32"], "?x?x?xf32")
    model(gather).refuses([values, indices], "model.mlir:2:", "gather")
    scatter = one_op("scatter", ["?x?x?xf32", "?x?xi32", "?x?x?xf32"], "?x?x?xf32")
    model(scatter).refuses([values, indices, f32(2, 3, 20)], "model.mlir:2:", "scatter")


def test_a_constant_index_out_of_range_is_an_error(model):
    text = one_op("gather", ["1x4x2xf32", mlir.const([[0, 4]], "i32")], "1x2x2xf32")
    model(text).refuses([f32(1, 4, 2)], "gather")


def test_one_bad_index_among_threads_is_an_error(model):
    indices = abs(ints(np.int32, 1, 20_000, limit=9))
    indices[indices == 9] = 0
    text = one_op("gather", ["1x?x?xf32", "1x?xi32"], "1x?x?xf32")
    program = model(text, "--threads", "3").gives(oracle.gather, (f32(1, 9, 32), indices))
    indices[0, -1] = 9
    program.refuses([f32(1, 9, 32), indices], "gather")
