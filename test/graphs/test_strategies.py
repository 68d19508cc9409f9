"""Ways of lowering that random graphs seldom reach. A test first sees that its way is taken."""

import re
from functools import partial

import mlir
import numpy as np
import oracle
import pytest
from programs import LEAST_CPU, ZERO, Function, axis, const, convolution, f32, ints, one_op, shape

SAME = {"pad": (1, 1, 1, 1), "stride": (1, 1), "dilation": (1, 1)}


@pytest.mark.parametrize(
    ("batch", "depth", "columns"), [(2, 3072, 37), (1, 3072, 70), (1, 1537, 37), (1, 7002, 12)]
)
def test_deep_matmul_is_summed_in_parts(model, batch, depth, columns):
    w = f32(batch, depth, columns)
    operands = [f"{batch}x?x{depth}xf32", mlir.const(w, "f32"), ZERO, ZERO]
    program = model(one_op("matmul", operands, f"{batch}x?x{columns}xf32"))
    assert "in parts" in program.kernels()
    requests = ([f32(batch, rows, depth)] for rows in (1, 45, 431))
    program.gives(lambda x: x @ w.astype(np.float64), *requests)


def test_deep_integer_matmul_is_summed_in_parts(model):
    operands = ["2x?x7001xi8", "2x7001x21xi8", const("i8", 3), const("i8", 0)]
    program = model(one_op("matmul", operands, "2x?x21xi32"))
    assert "in parts" in program.kernels()
    request = [ints(np.int8, 2, 29, 7001, limit=128), ints(np.int8, 2, 7001, 21, limit=128)]
    program.gives(lambda x, y: (x.astype(np.int32) - 3) @ y, request)


def test_deep_convolution_is_summed_in_parts(model):
    w, bias, window = f32(19, 3, 3, 520), f32(19), {**SAME, "stride": (2, 2)}
    operands = ["?x7x9x520xf32", mlir.const(w, "f32"), mlir.const(bias, "f32")]
    program = model(convolution("conv2d", operands, "?x4x5x19xf32", **window))
    assert "in parts" in program.kernels()
    program.gives(lambda x: oracle.conv(x, w, bias, **window), [f32(3, 7, 9, 520)])


@pytest.mark.parametrize("along", [0, 1])
def test_like_operands_of_a_concat_share_a_kernel(model, along):
    text = one_op("concat", ["?x5xf32"], "?x?xf32", axis(along))
    many = text.replace("concat %a0", "concat " + ", ".join(["%a0"] * 40))
    program = model(many.replace(": (tensor<?x5xf32>", ": (" + ", ".join(["tensor<?x5xf32>"] * 40)))
    assert "kernel 0:" in program.kernels() and "kernel 1:" not in program.kernels()
    program.gives(lambda x: np.concatenate([x] * 40, along), [f32(3, 5)], [f32(1, 5)])


@pytest.mark.parametrize(
    ("element", "dtype", "limit"), [("i32", "i4", 2**31), ("i48", "i8", 2**40)]
)
def test_double_rounding_follows_the_sign(model, element, dtype, limit):
    x = ints(dtype, 999, limit=limit)
    operands = [f"?x{element}", const("i32", 3), const("i8", 32)]
    model(one_op("apply_scale", operands, "?xi32", "double_round = true")).gives(
        lambda x: oracle.apply_scale(x, 3, 32, double_round=True), [x]
    )


@pytest.mark.parametrize(
    ("rows", "depth", "columns"), [(2003, 16, 1000), (2003, 67, 1000), (20003, 16, 100)]
)
def test_contraction_with_a_large_result(model, rows, depth, columns):
    w, product = f32(1, depth, columns), f"tensor<1x{rows}x{columns}xf32>"
    program = model(f"""
func.func @main(%x: tensor<1x{rows}x{depth}xf32>, %y: {product}) -> {product} {{
  %w = {mlir.const(w, "f32")}
  %zp = {ZERO}
  %p = tosa.matmul %x, %w, %zp, %zp : (tensor<1x{rows}x{depth}xf32>,
      tensor<1x{depth}x{columns}xf32>, tensor<1xf32>, tensor<1xf32>) -> {product}
  %r = tosa.add %p, %y : ({product}, {product}) -> {product}
  return %r : {product}
}}""")
    assert "large" in program.kernels()
    program.gives(lambda x, y: x @ w + y, [f32(1, rows, depth), f32(1, rows, columns)])


@pytest.mark.parametrize("exponent", [2, 3])
def test_small_powers_are_products(model, exponent):
    program = model(one_op("pow", ["?xf32", const("f32", exponent)], "?xf32"))
    assert " pow %" not in program.kernels()
    program.gives(lambda x: x**exponent, [f32(50)], tolerance=2e-7)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("taken", [8, 64])
def test_few_output_channels_fill_the_lanes_with_the_sum(model, channels, taken):
    w, bias = f32(channels, 3, 3, taken), f32(channels)
    operands = [f"?x?x?x{taken}xf32", mlir.const(w, "f32"), mlir.const(bias, "f32")]
    program = model(convolution("conv2d", operands, f"?x?x?x{channels}xf32", **SAME))
    assert " dot 1 " not in program.kernels()
    program.gives(lambda x: oracle.conv(x, w, bias, **SAME), [f32(2, 5, 27, taken)])


@pytest.mark.parametrize("columns", [1, 5, 8, 12, 16, 23, 24, 32])
@pytest.mark.parametrize("depth", [8, 144])
def test_narrow_matmul_with_a_short_last_tile(model, columns, depth):
    w = f32(1, depth, columns)
    operands = [f"1x?x{depth}xf32", mlir.const(w, "f32"), ZERO, ZERO]
    program = model(one_op("matmul", operands, f"1x?x{columns}xf32"))
    requests = ([f32(1, rows, depth)] for rows in (1, 7, 11, 29))
    program.gives(lambda x: x @ w.astype(np.float64), *requests)


@pytest.mark.parametrize("zero", [-128, -127, 5])
@pytest.mark.parametrize(("low", "high"), [(-128, 127), (-100, 90)])
def test_rescaling_into_a_depthwise_convolution(model, zero, low, high):
    """The lowest zero point spares the sign, and any is neither added nor taken off again."""
    shifts, w = [31, 32, 33, 34, 35], ints(np.int8, 3, 3, 5, 1)
    multipliers = [2**30, 2**30, 2**31 - 1, 1500000001, 2**30]
    program = model(f"""
!wide = tensor<1x?x40x5xi32>
!narrow = tensor<1x?x40x5xi8>
func.func @main(%x: !wide) -> !wide {{
  %m = {const("i32", *multipliers)}
  %s = {const("i8", *shifts)}
  %none = {const("i32", 0)}
  %nil = {const("i8", 0)}
  %zp = {const("i8", zero)}
  %w = {mlir.const(w, "i8")}
  %y = tosa.rescale %x, %m, %s, %none, %zp {{scale32 = true, per_channel = true,
      rounding_mode = DOUBLE_ROUND, input_unsigned = false, output_unsigned = false}}
      : (!wide, tensor<5xi32>, tensor<5xi8>, tensor<1xi32>, tensor<1xi8>) -> !narrow
  %c = tosa.clamp %y {{min_val = {low} : i8, max_val = {high} : i8}} : (!narrow) -> !narrow
  %r = tosa.depthwise_conv2d %c, %w, %none, %zp, %nil {{{mlir.arrays(**SAME)}, acc_type = i32}}
      : (!narrow, tensor<3x3x5x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> !wide
  return %r : !wide
}}""")
    assert " sub " not in program.kernels()

    def want(x):
        y = oracle.rescale(x, multipliers, shifts, 0, zero, double_round=True).clip(low, high)
        return oracle.depthwise_conv2d(y, w, np.zeros(1, np.int32), zero, **SAME)

    every = np.arange(-4400, 4400, dtype=np.int32).reshape(1, -1, 40, 1).repeat(5, 3)
    program.gives(want, [every])


@pytest.mark.parametrize("columns", [16, 24, 40, 64, 70])
@pytest.mark.parametrize("depth", [8, 9, 10, 24, 510])
def test_brief_sums_are_stored_from_registers(model, columns, depth):
    w, bias = f32(columns, 1, 1, depth), f32(columns)
    window = {**SAME, "pad": (0, 0, 0, 0)}
    operands = [f"1x1x?x{depth}xf32", mlir.const(w, "f32"), mlir.const(bias, "f32")]
    program = model(convolution("conv2d", operands, f"1x1x?x{columns}xf32", **window))
    assert "direct" in program.kernels()
    requests = ([f32(1, 1, rows, depth)] for rows in (1, 12, 23))
    program.gives(lambda x: oracle.conv(x, w, bias, **window), *requests)


@pytest.mark.parametrize(("taken", "width"), [(1, 3), (3, 2), (3, 7), (5, 3)])
@pytest.mark.parametrize("weight_zero", [0, 3])
def test_few_integer_channels_share_groups_along_the_line(model, taken, width, weight_zero):
    w, bias = ints(np.int8, 21, 2, width, taken), ints(np.int32, 21)
    window = {"pad": (1, 0, 2, 0), "stride": (1, 1), "dilation": (2, 1)}
    operands = [f"?x?x?x{taken}xi8", mlir.const(w, "i8"), mlir.const(bias, "i32")]
    zeros = [const("i8", -7), const("i8", weight_zero)]
    attributes = mlir.arrays(**window) + ", acc_type = i32"
    program = model(one_op("conv2d", operands + zeros, "?x?x?x21xi32", attributes))
    assert re.search(rf"kernel \d+ t\d+ : \S.*x{taken}x(ui8|i16) <- in0", program.kernels())
    requests = ([ints(np.int8, 2, 4, side, taken)] for side in (5, 47))
    program.gives(lambda x: oracle.conv(x, w, bias, -7, weight_zero, **window), *requests)


@pytest.mark.parametrize(
    ("element", "zero", "shift", "words"),
    [("i8", 127, 10, True), ("i8", -128, 22, True), ("i8", -128, 23, False), ("i8", 5, 31, False)]
    + [("i16", 0, 14, True), ("i16", 0, 17, False)],
)
@pytest.mark.parametrize("multiplier", [2**30, 1025 << 20, 2**31 - 1, 1500000001, 3])
def test_short_rescaling_of_every_value(model, element, zero, shift, words, multiplier):
    flags = "scale32 = true, per_channel = false, input_unsigned = false, output_unsigned = false"
    constants = const("i32", multiplier), const("i8", shift), const(element, zero), const("i32", 0)
    attributes = flags + ", rounding_mode = DOUBLE_ROUND"
    program = model(one_op("rescale", [f"?x{element}", *constants], "?xi32", attributes))
    assert (" scale " not in program.kernels()) == (words or multiplier % 2**20 == 0)
    limits = np.iinfo(f"int{element[1:]}")
    x = np.arange(limits.min, limits.max + 1)
    x = x[abs(x - zero) < 2 ** (shift - 1)].astype(limits.dtype)
    program.gives(lambda x: oracle.rescale(x, multiplier, shift, zero, bits=32), [x])


@pytest.mark.parametrize("element", ["i8", "i16", "i32"])
@pytest.mark.parametrize("channels", [3, 13, 20, 63])
def test_padding_that_starts_and_ends_within_a_vector(model, element, channels):
    margins = [(1, 0), (70, 3), (0, 0)]
    operands = [f"?x?x{channels}x{element}", shape(*np.ravel(margins).tolist()), const(element, 9)]
    program = model(one_op("pad", operands, f"?x?x{channels}x{element}"))
    requests = ([ints(f"int{element[1:]}", 2, width, channels)] for width in (1, 7, 300))
    program.gives(lambda x: np.pad(x, margins, constant_values=9), *requests)


@pytest.mark.parametrize("columns", [5, 70, 100, 136])
@pytest.mark.parametrize(
    ("declared", "depth"), [(True, 24), (False, 24), (True, 300), (True, 2000)]
)
def test_last_panel_with_vectors_to_spare(model, columns, declared, depth):
    side = columns if declared else "?"
    operands = [f"1x?x{depth}xf32", f"1x{depth}x{side}xf32", ZERO, ZERO]
    program = model(one_op("matmul", operands, f"1x?x{side}xf32"))
    requests = ([f32(1, rows, depth), f32(1, depth, columns)] for rows in (1, 29))
    program.gives(lambda x, y: x @ y.astype(np.float64), *requests)


@pytest.mark.parametrize(("size", "stride", "crop"), [(3, 2, 0), (4, 2, -1), (5, 3, -2), (1, 2, 1)])
def test_direct_phases_of_transpose_conv2d(model, size, stride, crop):
    w, bias = f32(21, size, size, 18), f32(21)
    window = {"out_pad": (crop, 0, crop, crop), "stride": (stride, stride)}
    operands = ["?x?x?x18xf32", mlir.const(w, "f32"), mlir.const(bias, "f32")]
    text = convolution("transpose_conv2d", operands, "?x?x?x21xf32", **window)
    program = model(text.replace("acc_type", "local_bound = true, acc_type"))
    assert f"x{stride}x{stride}x21xf32 <- in0" in program.kernels()
    requests = [f32(1, 1, 1, 18)], [f32(2, 7, 10, 18)]
    program.gives(lambda x: oracle.transpose_conv2d(x, w, bias, **window), *requests)


@pytest.mark.parametrize("pad", [(0, 0, 0, 0), (-1, -1, -2, 0), (2, 0, 1, 5)])
@pytest.mark.parametrize("stride", [(1, 1), (2, 7)])
def test_transpose_conv2d_of_a_lone_pixel_has_one_tap(model, stride, pad):
    w, bias, window = f32(21, 4, 3, 40), f32(21), {"out_pad": pad, "stride": stride}
    operands = ["?x1x1x40xf32", mlir.const(w, "f32"), mlir.const(bias, "f32")]
    program = model(convolution("transpose_conv2d", operands, "?x?x?x21xf32", **window))
    assert "x4x3x21xf32 <- in0" in program.kernels()
    requests = ([f32(batch, 1, 1, 40)] for batch in (1, 9))
    program.gives(lambda x: oracle.transpose_conv2d(x, w, bias, **window), *requests)


def test_a_planar_image_is_padded_a_line_at_a_time(model):
    """In planes, a strip's window would span most of the image."""
    w = f32(20, 3, 3, 3)
    text = f"""
func.func @main(%x: tensor<?x3x?x?xf32>) -> tensor<?x?x?x20xf32> {{
  %w = {mlir.const(w, "f32")}
  %zero = {ZERO}
  %t = tosa.transpose %x {{{mlir.arrays("i32", perms=(0, 2, 3, 1))}}}
    : (tensor<?x3x?x?xf32>) -> tensor<?x?x?x3xf32>
  %r = tosa.conv2d %t, %w, %zero, %zero, %zero {{{mlir.arrays(**SAME)}, acc_type = f32}}
    : (tensor<?x?x?x3xf32>, tensor<20x3x3x3xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>)
    -> tensor<?x?x?x20xf32>
  return %r : tensor<?x?x?x20xf32>
}}"""
    program = model(text, "--threads", "2")
    assert "s0x(s1 + 2)x3x(s2 + 2)xf32" in program.kernels()
    requests = [f32(1, 3, 1, 1)], [f32(2, 3, 151, 203)]
    program.gives(lambda x: oracle.conv(x.transpose(0, 2, 3, 1), w, np.zeros(1), **SAME), *requests)


def test_many_weights_stay_bytes(model):
    w = ints(np.int8, 1, 601, 447)
    operands = ["1x?x601xi8", mlir.const(w, "i8"), const("i8", -128), const("i8", 0)]
    program = model(one_op("matmul", operands, "1x?x447xi32"), *LEAST_CPU)
    assert re.search(r"x301x\d+x2xi8 <- ", program.kernels())
    requests = ([ints(np.int8, 1, rows, 601)] for rows in (1, 29))
    program.gives(lambda x: (x.astype(np.int32) + 128) @ w, *requests)


def test_a_single_row_keeps_several_sums(model):
    w = f32(1, 300, 256)
    program = model(
        one_op("matmul", ["1x1x300xf32", mlir.const(w, "f32"), ZERO, ZERO], "1x1x256xf32")
    )
    assert re.search(r"4x300x64x1xf32|8x300x32x1xf32|16x300x16x1xf32", program.kernels())
    program.gives(lambda x: x @ w.astype(np.float64), [f32(1, 1, 300)])


@pytest.mark.skipif(not LEAST_CPU, reason="needs a target of few registers")
@pytest.mark.parametrize(("op", "function"), [("erf", oracle.erf), ("exp", np.exp)])
@pytest.mark.parametrize(("rows", "kernels"), [(3, 1), (300, 2)])
def test_few_registers_give_a_polynomial_its_own_kernel(model, op, function, rows, kernels):
    w, kind = f32(1, 20, 77) / 4, f"tensor<1x{rows}x77xf32>"
    program = model(
        f"""
func.func @main(%x: tensor<1x{rows}x20xf32>) -> {kind} {{
  %w = {mlir.const(w, "f32")}
  %z = {ZERO}
  %y = tosa.matmul %x, %w, %z, %z
      : (tensor<1x{rows}x20xf32>, tensor<1x20x77xf32>, tensor<1xf32>, tensor<1xf32>) -> {kind}
  %r = tosa.{op} %y : ({kind}) -> {kind}
  return %r : {kind}
}}""",
        *LEAST_CPU,
    )
    assert program.kernels().partition("each run:")[2].count(": kernel") == kernels
    program.gives(lambda x: function(x @ w.astype(np.float64)), [f32(1, rows, 20)])


def test_a_wide_window_of_bytes_is_a_loop_if_the_channels_are_unknown(model):
    window = {"kernel": (3, 40), "stride": (3, 1), "pad": (0, 2, 0, 0)}
    program = model(one_op("max_pool2d", ["?x7x44x?xi8"], "?x?x?x?xi8", mlir.arrays(**window)))
    assert "reduce max" in program.kernels()
    program.gives(partial(oracle.max_pool2d, **window), [ints(np.int8, 1, 7, 44, 35)])


@pytest.mark.parametrize("own", [(0, 0, 0, 0), (1, 0, 0, 1)])
@pytest.mark.parametrize("fill", [0, -2])
@pytest.mark.parametrize("op", ["max_pool2d", "avg_pool2d"])
def test_a_window_reads_through_a_pad_of_zeros(model, op, fill, own):
    window, image = {"kernel": (3, 3), "pad": own, "stride": (1, 1)}, (None, None, None, 19)
    f = Function(image, "f32")
    amounts = f.add(shape(0, 0, 1, 2, 3, 1, 0, 0))
    operands = [f.op("pad", ["%x", amounts, f.const([fill], "f32")], image, "f32")]
    attributes = mlir.arrays(**window)
    if op == "avg_pool2d":
        operands += [f.add(ZERO)] * 2
        attributes += ", acc_type = f32"
    program = model(f.text(f.op(op, operands, image, "f32", f"{{{attributes}}}")))
    assert ("kernel 1:" in program.kernels()) == bool(fill)

    def pool(x):
        padded = np.pad(x, [(0, 0), (1, 2), (3, 1), (0, 0)], constant_values=fill)
        return getattr(oracle, op)(padded, **window)

    program.gives(pool, [f32(1, 1, 1, 19)], [f32(2, 9, 14, 19) - 1])
