"""Grouped convolutions, as exporters spell them: slices, convolutions and a concat."""

import re

import mlir
import numpy as np
import oracle
import pytest
from programs import LEAST_CPU, f32, ints, shape

SAME = {"pad": (1, 1, 1, 1), "stride": (1, 1), "dilation": (1, 1)}
HALVING = {**SAME, "stride": (2, 2)}


def grouped(w, biases, windows, starts, zeros):
    """The text, with one item of each list for each group."""
    element, total = ("f32", "f32") if w.dtype == np.float32 else ("i8", "i32")
    count, made, _, _, taken = w.shape
    whole, own = (f"tensor<?x?x?x{n}x{element}>" for n in (count * taken, taken))
    part, result = (f"tensor<?x?x?x{n}x{total}>" for n in (made, count * made))
    zero, sizes = f"tensor<1x{element}>", "!tosa.shape<4>"
    weights = f"tensor<{made}x3x3x{taken}x{element}>"
    body = "".join(
        f"""
  %at{i} = {shape(0, 0, 0, starts[i])}
  %w{i} = {mlir.const(w[i], element)}
  %b{i} = {mlir.const(biases[i], total)}
  %z{i} = {mlir.const([zeros[i]], element)}
  %x{i} = tosa.slice %x, %at{i}, %size : ({whole}, {sizes}, {sizes}) -> {own}
  %y{i} = tosa.conv2d %x{i}, %w{i}, %b{i}, %z{i}, %zero
      {{{mlir.arrays(**windows[i])}, acc_type = {total}}}
      : ({own}, {weights}, tensor<{len(biases[i])}x{total}>, {zero}, {zero}) -> {part}"""
        for i in range(count)
    )
    return f"""
func.func @main(%x: {whole}) -> {result} {{
  %size = {shape(-1, -1, -1, taken)}
  %zero = {mlir.const([0], element)}{body}
  %y = tosa.concat {", ".join(f"%y{i}" for i in range(count))} {{axis = 3 : i32}}
      : ({", ".join([part] * count)}) -> {result}
  %r = tosa.abs %y : ({result}) -> {result}
  return %r : {result}
}}"""


def check(model, w, biases, windows, starts=None, zeros=None, flags=()):
    """Returns whether the groups became one convolution."""
    count, taken = len(w), w.shape[-1]
    starts, zeros = starts or range(0, count * taken, taken), zeros or [0] * count

    def expected(x):
        parts = zip(starts, w, biases, zeros, windows, strict=True)
        results = [
            oracle.conv(x[..., start : start + taken], own, bias, zero, **window)
            for start, own, bias, zero, window in parts
        ]
        return abs(np.concatenate(results, 3))

    def draw(*extents):
        return f32(*extents) if w.dtype == np.float32 else ints(np.int8, *extents)

    program = model(grouped(w, biases, windows, starts, zeros), *flags)
    sizes = [(1, 1, 1), (2, 7, 5), (1, 29, 31)]
    program.gives(expected, *([draw(*size, count * taken)] for size in sizes))
    return not re.search("each run:.*concat", program.kernels(), re.DOTALL)


@pytest.mark.parametrize("window", [SAME, HALVING])
@pytest.mark.parametrize(
    ("count", "made", "taken"), [(8, 4, 4), (3, 5, 3), (4, 1, 2), (2, 24, 24), (4, 32, 32)]
)
def test_floats(model, count, made, taken, window):
    assert check(model, f32(count, made, 3, 3, taken), f32(count, made), [window] * count)


@pytest.mark.parametrize("flags", [[], LEAST_CPU])
@pytest.mark.parametrize(("made", "taken"), [(5, 4), (16, 16), (7, 3), (16, 18)])
def test_bytes(model, made, taken, flags):
    w, biases = ints(np.int8, 3, made, 3, 3, taken), ints(np.int32, 3, made)
    assert check(model, w, biases, [SAME] * 3, zeros=[-7] * 3, flags=flags) == (taken % 4 == 0)


@pytest.mark.parametrize("biases", [[[1], [2]], [[3], [3]], [[0] * 5] * 2, [[1] * 5, [2] * 5]])
def test_biases_of_one_value(model, biases):
    assert check(model, f32(2, 5, 3, 3, 4), np.float32(biases), [SAME] * 2)


@pytest.mark.parametrize(
    "change",
    [
        {"starts": [4, 0]},
        {"starts": [0, 3]},
        {"zeros": [1, 2]},
        {"windows": [SAME, {**SAME, "pad": (2, 0, 1, 1)}]},
        {"windows": [SAME, {**SAME, "pad": (2, 2, 2, 2), "dilation": (2, 2)}]},
    ],
)
def test_convolutions_that_differ_stay_apart(model, change):
    w, biases = ints(np.int8, 2, 5, 3, 3, 4), ints(np.int32, 2, 5)
    assert not check(model, w, biases, **{"windows": [SAME] * 2, **change})


def test_a_bias_of_unknown_length(model):
    w = f32(2, 5, 3, 3, 4)
    text = grouped(w, f32(2, 5), [SAME] * 2, [0, 4], [0, 0])
    text = text.replace("@main(", "@main(%b: tensor<?xf32>, ").replace(", tensor<5x", ", tensor<?x")

    def expected(b, x):
        parts = [oracle.conv(*pair, b, **SAME) for pair in zip(np.split(x, 2, 3), w, strict=True)]
        return abs(np.concatenate(parts, 3))

    program = model(re.sub(r"%b\d,", "%b,", text).replace("tensor<?x3x3", "tensor<5x3x3"))
    program.gives(expected, *([f32(length), f32(1, 3, 4, 8)] for length in (1, 5)))
