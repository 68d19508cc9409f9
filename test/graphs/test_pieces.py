"""Large and strided windows, which are cut into pieces for Winograd's algorithm."""

import re

import mlir
import numpy as np
import oracle
import pytest
from programs import LEAST_CPU, convolution, f32


def layer(model, w, bias, shape, kind="f32", **window):
    """Returns the program, and into how many pieces it cuts each axis, if it does."""
    sides = "x".join(map(str, shape))
    operands = [f"{sides}x{w.shape[-1]}x{kind}", mlir.const(w, kind), mlir.const(bias, kind)]
    result = f"{shape[0]}x{'?x' * (w.ndim - 2)}{len(w)}x{kind}"
    program = model(convolution(f"conv{w.ndim - 2}d", operands, result, **window), *LEAST_CPU)
    steps = program.kernels().partition("each run:")[2]
    stacked = re.search(rf"x(\d+x\d+)x{w.shape[-1]}x{kind} <- in0.*\n.*\n.*\n.*<- t", steps)
    return program, stacked and stacked[1]


@pytest.mark.parametrize(
    ("kernel", "stride", "dilation", "pad", "pieces"),
    [
        ((7, 7, 3), (2, 2), (1, 1), (3, 2, 3, 2), "2x2"),
        ((6, 6, 3), (2, 2), (1, 1), (2, 2, 2, 2), "2x2"),
        ((11, 11, 3), (4, 4), (1, 1), (2, 1, 0, 3), "4x4"),
        ((5, 5, 16), (2, 2), (1, 1), (2, 1, 1, 2), "2x2"),
        ((7, 7, 13), (1, 1), (1, 1), (3, 3, 3, 3), "2x2"),
        ((9, 9, 2), (1, 1), (1, 1), (4, 4, 0, 4), "3x3"),
        ((1, 7, 32), (1, 1), (1, 1), (0, 0, 3, 3), "1x2"),
        ((11, 1, 24), (1, 1), (3, 1), (15, 15, 0, 0), "4x1"),
        ((3, 16, 8), (1, 2), (2, 1), (2, 2, 7, 7), "1x4"),
        ((2, 9, 16), (23, 1), (1, 1), (0, 0, 4, 4), "2x3"),
    ],
)
def test_windows(model, kernel, stride, dilation, pad, pieces):
    w, bias = f32(70, *kernel), f32(70)
    window = {"pad": pad, "stride": stride, "dilation": dilation}
    program, taken = layer(model, w, bias, ("?", 48, 52), **window)
    assert taken == pieces
    requests = ([f32(images, 48, 52, kernel[-1])] for images in (1, 3))
    program.gives(lambda x: oracle.conv(x, w, bias, **window), *requests)


@pytest.mark.parametrize(("channels", "pad"), [(16, 3), (3, 0)])
def test_any_size_of_image(model, channels, pad):
    w, bias = f32(64, 7, 7, channels), f32(1)
    window = {"pad": (pad,) * 4, "stride": (2, 2), "dilation": (1, 1)}
    program, taken = layer(model, w, bias, "???", **window)
    assert taken == "2x2"
    more = np.array([(0, 0), (8, 2), (16, 30)]) + 7 - 2 * pad
    requests = ([f32(2, *sides, channels)] for sides in more)
    program.gives(lambda x: oracle.conv(x, w, bias, **window), *requests)


def test_conv3d_sums_over_its_depth(model):
    w, bias = f32(48, 3, 7, 7, 3), f32(48)
    window = {"pad": (1, 1, 3, 2, 3, 2), "stride": (1, 2, 2), "dilation": (1, 1, 1)}
    program, taken = layer(model, w, bias, (1, "?", 32, 40), **window)
    assert taken == "2x2"
    requests = ([f32(1, frames, 32, 40, 3)] for frames in (1, 4))
    program.gives(lambda x: oracle.conv(x, w, bias, **window), *requests)


def test_halves(model):
    w, bias, x = (f32(*s).astype(np.float16) for s in [(64, 7, 7, 3), (64,), (1, 40, 40, 3)])
    window = {"pad": (3, 2, 3, 2), "stride": (2, 2), "dilation": (1, 1)}
    program, taken = layer(model, w, bias, x.shape[:3], "f16", **window)
    assert taken == "2x2"
    [[got]] = program.results([x])
    want = oracle.conv(*(one.astype(np.float64) for one in (x, w, bias)), **window)
    np.testing.assert_allclose(got, want, rtol=1e-3, atol=1e-3)


def test_a_few_channels_stay_whole_if_the_image_may_be_one_pixel(model):
    window = {"pad": (3, 3, 3, 3), "stride": (2, 2), "dilation": (1, 1)}
    assert not layer(model, f32(64, 7, 7, 3), f32(64), "???", **window)[1]


@pytest.mark.parametrize(("side", "dilation"), [(31, 1), (15, 2)])
def test_a_huge_window_does_not_multiply_the_input(model, side, dilation):
    window = {"pad": (14,) * 4, "stride": (1, 1), "dilation": (dilation, dilation)}
    assert not layer(model, f32(32, side, side, 16), f32(32), (1, 64, 64), **window)[1]
