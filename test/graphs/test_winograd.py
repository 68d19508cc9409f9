"""Winograd's algorithm for each kind of window. A test first sees how many points it takes."""

import re

import mlir
import numpy as np
import oracle
import pytest
from programs import LEAST_CPU, ZERO, const, convolution, f32, ints, one_op

CHANNELS = 64


def layer(model, w, shape, **window):
    """Returns the program, and the points of a tile if it takes Winograd's algorithm."""
    kind = "x".join(map(str, [*shape, CHANNELS, "f32"]))
    op, result = f"conv{w.ndim - 2}d", f"{shape[0]}x{'?x' * (w.ndim - 2)}{len(w)}xf32"
    program = model(convolution(op, [kind, mlir.const(w, "f32"), ZERO], result, **window))
    steps = program.kernels().partition("each run:")[2]
    points = re.search(rf"x(\dx\d)x{len(w)}xf32 <- t.* const\d+  ", steps)
    return program, points and points[1]


@pytest.mark.parametrize(
    ("kernel", "stride", "tile"),
    [(2, 1, 2), (2, 1, 3), (2, 1, 4), (3, 1, 2), (3, 1, 3), (3, 1, 4)]
    + [(4, 1, 2), (4, 1, 3), (5, 1, 2), (3, 2, 2), (4, 2, 2)],
)
@pytest.mark.parametrize(("inputs", "weights"), [(3e38, 1e-6), (1e20, 2e-37), (1e-36, 1e30)])
def test_one_tile_at_the_ends_of_the_range(model, kernel, stride, tile, inputs, weights):
    side = stride * (tile - 1) + kernel
    w = np.sign(f32(96, kernel, kernel, CHANNELS)) * np.float32(weights)
    x = np.sign(f32(64, side, side, CHANNELS)) * np.float32(inputs)
    window = {"pad": (0, 0, 0, 0), "stride": (stride, stride), "dilation": (1, 1)}
    program, points = layer(model, w, x.shape[:3], **window)
    assert points == f"{side}x{side}"
    [[got]] = program.results([x])
    want = oracle.conv(x.astype(np.float64), w.astype(np.float64), np.zeros(1), **window)
    np.testing.assert_allclose(got, want, rtol=0, atol=2e-5 * abs(want).max())


@pytest.mark.parametrize(
    ("kernel", "stride", "pad", "points"),
    [
        ((3, 3), (2, 2), (1, 1, 0, 2), "5x5"),
        ((3, 3), (1, 2), (1, 1, 1, 1), "6x5"),
        ((4, 4), (2, 2), (1, 2, 3, 0), "5x5"),
        ((5, 5), (1, 1), (2, 2, 2, 2), "6x6"),
        ((5, 3), (1, 1), (4, 0, 1, 1), "6x6"),
        ((1, 3), (1, 1), (0, 0, 1, 1), "1x6"),
        ((3, 1), (1, 2), (1, 1, 0, 0), "6x1"),
        ((2, 5), (2, 1), (1, 0, 2, 2), "2x6"),
        ((1, 5), (8, 1), (0, 0, 2, 2), "1x6"),
    ],
)
def test_any_size_of_image(model, kernel, stride, pad, points):
    w, window = f32(130, *kernel, CHANNELS), {"pad": pad, "stride": stride, "dilation": (1, 1)}
    program, taken = layer(model, w, "???", **window)
    assert taken == points
    requests = ([f32(*shape, CHANNELS)] for shape in [(1, 1, 1), (2, 9, 3), (1, 17, 23)])
    program.gives(lambda x: oracle.conv(x, w, np.zeros(1), **window), *requests)


@pytest.mark.parametrize("dilation", [(2, 2), (1, 3), (7, 4)])
@pytest.mark.parametrize("declared", ["???", (2, 30, 37)])
def test_dilation(model, dilation, declared):
    w = f32(70, 3, 3, CHANNELS)
    window = {"pad": tuple(np.repeat(dilation, 2).tolist()), "stride": (1, 1), "dilation": dilation}
    program, points = layer(model, w, declared, **window)
    assert points
    shapes = [(1, 1, 1), (2, 9, 3), (1, 31, 16)] if declared == "???" else [declared]
    requests = ([f32(*shape, CHANNELS)] for shape in shapes)
    program.gives(lambda x: oracle.conv(x, w, np.zeros(1), **window), *requests)


@pytest.mark.parametrize(
    ("depth", "stride", "dilation", "pad"),
    [(3, (1, 1, 1), 1, (1, 1)), (1, (1, 1, 1), 1, (2, 0)), (2, (2, 2, 2), 2, (0, 2))],
)
def test_conv3d_sums_over_its_depth(model, depth, stride, dilation, pad):
    w = f32(70, depth, 3, 3, CHANNELS)
    window = {"pad": (*pad, 1, 1, 1, 1), "stride": stride, "dilation": (dilation, 1, 1)}
    program, points = layer(model, w, "????", **window)
    assert points
    requests = ([f32(*shape, CHANNELS)] for shape in [(1, 1, 1, 1), (2, 5, 9, 3), (1, 7, 17, 21)])
    program.gives(lambda x: oracle.conv(x, w, np.zeros(1), **window), *requests)


@pytest.mark.parametrize(
    ("pad", "dilation"), [((3, 0, 1, 1), (1, 1)), ((1, 1, 0, 5), (1, 1)), ((5, 2, 2, 2), (2, 2))]
)
def test_a_window_of_padding_alone_gives_exactly_zero(model, pad, dilation):
    w, x = f32(64, 3, 3, CHANNELS), f32(1, 24, 24, CHANNELS)
    window = {"pad": pad, "stride": (1, 1), "dilation": dilation}
    [[got]] = layer(model, w, x.shape[:3], **window)[0].results([x])
    empty = oracle.conv(abs(x), abs(w), np.zeros(1), **window) == 0
    assert empty.any() and not got[empty].any()


@pytest.mark.parametrize(("channels", "pad"), [(8, 1), (8, 2), (12, 1), (16, 2), (32, 2)])
def test_corners_meet_their_own_bound(model, channels, pad):
    """As in the specification's third data set, one term of each sum is far the largest."""
    w, x = f32(256, 3, 3, channels) / 2, f32(64, 9, 9, channels) / 2
    w[:, 0, 0, 0], x[:, ::3, ::3, 0] = 16 * np.sign(f32(256)), 16 * np.sign(f32(64, 3, 3))
    window = {"pad": (pad,) * 4, "stride": (1, 1), "dilation": (1, 1)}
    operands = [f"64x9x9x{channels}xf32", mlir.const(w, "f32"), ZERO]
    [[got]] = model(convolution("conv2d", operands, "64x?x?x256xf32", **window)).results([x])
    w, x = w.astype(np.float64), x.astype(np.float64)
    error = got - oracle.conv(x, w, np.zeros(1), **window)
    bound = oracle.conv(np.full_like(x, 16), abs(w), np.zeros(1), **window)
    assert (abs(error) <= 2 * w[0].size * 2.0**-24 * bound).all()


def transposed(model, w, bias, **window):
    operands = [f"?x?x?x{CHANNELS}xf32", mlir.const(w, "f32"), f"{len(bias)}xf32"]
    program = model(convolution("transpose_conv2d", operands, f"?x?x?x{len(w)}xf32", **window))
    return program, re.search(rf"x{CHANNELS}xf32 <- in0", program.kernels())


@pytest.mark.parametrize(
    ("outputs", "kernel", "stride", "out_pad", "biases"),
    [
        (32, (4, 4), (2, 2), (-1, -1, -1, -1), 32),
        (3, (4, 4), (2, 2), (0, 0, 0, 0), 3),
        (40, (3, 3), (2, 2), (0, -1, -2, 0), 1),
        (33, (3, 5), (1, 1), (-1, -1, -3, 0), 33),
        (21, (1, 16), (1, 8), (0, 0, -4, -4), 21),
        (48, (6, 5), (3, 2), (-4, 0, -1, -2), 48),
    ],
)
def test_phases_of_transpose_conv2d(model, outputs, kernel, stride, out_pad, biases):
    w, bias, window = (
        f32(outputs, *kernel, CHANNELS),
        f32(biases),
        {"out_pad": out_pad, "stride": stride},
    )
    program, taken = transposed(model, w, bias, **window)
    assert taken
    requests = ([f32(*shape, CHANNELS), bias] for shape in [(1, 1, 1), (2, 9, 3), (1, 17, 23)])
    program.gives(lambda x, bias: oracle.transpose_conv2d(x, w, bias, **window), *requests)


@pytest.mark.parametrize(("kernel", "out_pad"), [((4, 4), (0, 2, 0, 0)), ((1, 4), (0, 0, 0, 0))])
def test_an_output_without_taps_is_exactly_its_bias(model, kernel, out_pad):
    w, bias = f32(32, *kernel, CHANNELS), f32(32)
    program, _ = transposed(model, w, bias, out_pad=out_pad, stride=(2, 2))
    [[got]] = program.results([f32(1, 9, 9, CHANNELS), bias])
    assert (got[0, -2] == bias).all()


def byte_layer(model, w, bias, zeros, **window):
    """Like `layer`, but returns the oracle too."""
    anything = "?x" * (w.ndim - 1)
    operands = [f"{anything}{w.shape[-1]}xi8", mlir.const(w, "i8"), mlir.const(bias, "i32")]
    operands += [const("i8", zero) for zero in zeros]
    attributes = mlir.arrays(**window) + ", acc_type = i32"
    text = one_op(f"conv{w.ndim - 2}d", operands, f"{anything}{len(w)}xi32", attributes)
    program = model(text, *LEAST_CPU)
    points = re.search(rf"x(\dx\d)x{w.shape[-1]}xi16 <- ", program.kernels())
    return program, points and points[1], lambda x: oracle.conv(x, w, bias, *zeros, **window)


@pytest.mark.parametrize(
    ("kernel", "stride", "dilation", "points"),
    [
        ((3, 3), (1, 1), (1, 1), "4x4"),
        ((3, 3), (2, 2), (1, 1), "5x5"),
        ((2, 2), (1, 1), (1, 1), "4x4"),
        ((2, 3), (1, 1), (3, 2), "3x4"),
        ((4, 4), (2, 2), (1, 1), "6x6"),
        ((1, 3), (1, 1), (1, 1), "1x4"),
        ((2, 3, 3), (1, 1, 1), (1, 1, 1), "4x4"),
        ((5, 5), (1, 1), (1, 1), None),
    ],
)
@pytest.mark.parametrize("zeros", [(0, 0), (-128, 5)])
def test_bytes_are_exact(model, kernel, stride, dilation, points, zeros):
    w, bias = ints(np.int8, 130, *kernel, 66), ints(np.int32, 130, limit=2**30)
    window = {"pad": (3, 3) * len(kernel), "stride": stride, "dilation": dilation}
    program, taken, function = byte_layer(model, w, bias, zeros, **window)
    assert taken == points
    extras = np.array([(0, 0, 0), (2, 8, 2), (0, 16, 22)])[:, -len(kernel) :]  # even, for strides
    program.gives(function, *([ints(np.int8, 2, *(extra + kernel), 66)] for extra in extras))


@pytest.mark.parametrize(("channels", "points"), [(916, "4x4"), (918, None), (915, None)])
@pytest.mark.parametrize("value", [-128, 127])
def test_bytes_at_the_ends_of_the_range(model, channels, points, value):
    w, bias = np.full((48, 3, 3, channels), 127, np.int8), np.full(48, 2**30, np.int32)
    window = {"pad": (1, 1, 1, 1), "stride": (1, 1), "dilation": (1, 1)}
    program, taken, function = byte_layer(model, w, bias, (-1 - value, -128), **window)
    assert taken == points
    program.gives(function, [np.full((1, 5, 6, channels), value, np.int8)])


@pytest.mark.parametrize("flags", [[], LEAST_CPU])
@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 18, 41), (1, 55, 10)])
def test_threads_that_share_a_line_of_tiles(model, flags, shape):
    w, x = f32(CHANNELS, 3, 3, CHANNELS) / 24, f32(*shape, CHANNELS)
    window = {"pad": (1, 1, 1, 1), "stride": (1, 1), "dilation": (1, 1)}
    kind, weights = f"tensor<{'x'.join(map(str, x.shape))}xf32>", f"tensor<64x3x3x{CHANNELS}xf32>"
    rest = f"""%w, %z, %z, %z {{{mlir.arrays(**window)}, acc_type = f32}}
      : ({kind}, {weights}, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> {kind}"""
    text = f"""func.func @main(%x: {kind}) -> {kind} {{
  %w = {mlir.const(w, "f32")}
  %z = {ZERO}
  %a = tosa.conv2d %x, {rest}
  %b = tosa.conv2d %a, {rest}
  return %b : {kind}
}}"""
    [[alone]] = model(text, "--threads", "1", *flags).results([x])
    want = oracle.conv(oracle.conv(x, w, np.zeros(1), **window), w, np.zeros(1), **window)
    np.testing.assert_allclose(alone, want, rtol=0, atol=2e-5 * abs(want).max())
    for threads in ("2", "3", "5"):
        [[shared]] = model(text, "--threads", threads, *flags).results([x])
        np.testing.assert_array_equal(shared, alone)


def test_a_small_image_of_many_channels_takes_tiles(model):
    w, window = f32(256, 3, 3, 256), {"pad": (1, 1, 1, 1), "stride": (1, 1), "dilation": (1, 1)}
    operands = ["1x7x7x256xf32", mlir.const(w, "f32"), ZERO]
    program = model(convolution("conv2d", operands, "1x7x7x256xf32", **window))
    assert re.search(r"x(4x4|5x5|6x6)x256xf32", program.kernels())
    program.gives(lambda x: oracle.conv(x, w, np.zeros(1), **window), [f32(1, 7, 7, 256)])
