"""Recipes for convolutions, matmul and pooling, alone and in the blocks that networks use."""

from functools import partial

import mlir
import numpy as np
import oracle

from generator.bounds import accumulated, dot_product, exact
from generator.builder import FLOATS, bits
from generator.elementwise import binary, clamp, epilogue, number, rescale
from generator.layout import of_rank, pad, permute
from generator.reductions import softmax

ELEMENTS = (*FLOATS, "i8", "i16")
ACCUMULATOR = {"i8": "i32", "i16": "i48"}  # the rest: f32
MOST_PRODUCTS = 150  # multiplies, per element of the builder's limit


def image(b, rank=4):
    """The latest value as an image, or now and then an input with many channels."""
    if b.pool and b.chance(0.85):
        return of_rank(b, rank, ELEMENTS)
    channels, batch = b.choose(3, 16, 32, 64, b.extent(129), b.extent(129)), b.choose(1, 1, 2, 3)
    side = (b.limit / channels / batch) ** (1 / (rank - 2))
    return b.start(ELEMENTS, [batch, *(b.extent(side * 1.2) for _ in range(rank - 2)), channels])


def window(b, extents, kernel, stride, dilation, pool=False):
    """Padding under which each stride divides: mostly "same", else anything legal."""
    padding, same = [], b.chance(0.6)
    for n, k, s, d in zip(extents, kernel, stride, dilation, strict=True):
        reach = (k - 1) * d
        most = k - 1 if pool else reach + 1
        before = reach // 2 if same else b.between(0, most)
        after = max(reach - before if same else b.between(0, most), reach + 1 - n - before)
        rest = (n - 1 + before + after - reach) % s
        after += -rest if after >= rest else s - rest
        oracle.require(not pool or after < k)
        padding += [before, after]
    return padding


def weights(b, element, shape, terms):
    """Mostly constant. Those that are not may be computed, or stored in another order."""
    draw = b.data(element, terms**-0.5)
    if b.chance(0.85):
        return b.leaf(element, shape, draw, constant=0.75)
    perms = b.random.sample(range(len(shape)), len(shape))
    return permute(b, b.leaf(element, np.array(shape)[np.argsort(perms)], draw), *perms)


def quantised(b, y, x):
    """Brings an integer accumulator back to the type of the operand `x`."""
    return y if y.element == x.element else rescale(b, y, x.element)


def convolve(b, op, function, x, weight_shape, channels, **geometry):
    terms = np.prod(weight_shape) / channels
    oracle.require(x.size / x.shape[-1] * np.prod(weight_shape) < 4 * MOST_PRODUCTS * b.limit)
    oracle.require(not b.large or x.size / x.shape[-1] * terms * channels < 2e8)
    element = ACCUMULATOR.get(x.element, x.element)
    w = weights(b, "i8" if x.element == "i16" else x.element, weight_shape, terms)
    draw = b.data("i16" if element == "i48" else element)
    bias = b.leaf(element, [b.choose(channels, channels, channels, 1)], draw, constant=0.8)
    attributes = f"{mlir.arrays(**geometry)}, acc_type = {ACCUMULATOR.get(x.element, 'f32')}"
    attributes += ", local_bound = true" * b.chance(0.15)
    operands = [x, w, bias, b.zero_point(x.element), b.zero_point(w.element)]
    y = b.apply(op, operands, partial(function, **geometry), dot_product, attributes, element)
    if element == "i32" and b.chance(0.3):
        y = epilogue(b, y)
    return quantised(b, y, x)


def geometry(b, x, kernel, stride=None):
    plain = b.chance(0.55)
    stride = stride or [1 if plain else b.choose(1, 2, 2, 3) for _ in kernel]
    dilation = [1 if plain else b.choose(1, 1, 2) for _ in kernel]
    padding = window(b, x.shape[1:-1], kernel, stride, dilation)
    return {"pad": padding, "stride": stride, "dilation": dilation}


def some_kernel(b):
    return b.choose([1, 1], [3, 3], [3, 3], [b.between(1, 5), b.between(1, 7)])


def some_channels(b, x):
    return b.extent(min(2 * b.limit * x.shape[-1] / x.size, 260))


def conv2d(b, x, kernel=None, channels=None, stride=None):
    kernel, channels = kernel or some_kernel(b), channels or some_channels(b, x)
    shape = [channels, *kernel, x.shape[3]]
    return convolve(b, "conv2d", oracle.conv, x, shape, channels, **geometry(b, x, kernel, stride))


def depthwise(b, x, kernel=None):
    shape = [*(kernel or some_kernel(b)), x.shape[3], 1 if kernel else b.choose(1, 1, 1, 2, 3)]
    op, channels = "depthwise_conv2d", shape[2] * shape[3]
    return convolve(b, op, oracle.depthwise_conv2d, x, shape, channels, **geometry(b, x, shape[:2]))


def transposed(b, x):
    kernel, stride = [b.between(1, 4), b.between(1, 4)], [b.between(1, 3), b.between(1, 3)]
    out_pad = [b.choose(0, b.between(1 - k, 2)) for k in kernel for _ in range(2)]
    channels = max(some_channels(b, x) // (stride[0] * stride[1]), 1)
    shape, function = [channels, *kernel, x.shape[3]], oracle.transpose_conv2d
    return convolve(
        b, "transpose_conv2d", function, x, shape, channels, out_pad=out_pad, stride=stride
    )


def pool(b, x):
    whole = b.chance(0.2) and x.shape[1] * x.shape[2] < 300
    kernel = list(x.shape[1:3]) if whole else [b.choose(1, 2, 3, 3, 5) for _ in range(2)]
    stride = [b.between(1, min(k, 3)) for k in kernel]
    padding = [0] * 4 if whole else window(b, x.shape[1:3], kernel, stride, [1, 1], pool=True)
    shape = {"kernel": kernel, "stride": stride, "pad": padding}
    if b.chance(0.5):
        function = partial(oracle.max_pool2d, **shape)
        return b.apply("max_pool2d", [x], function, exact, mlir.arrays(**shape))
    floating = x.element in FLOATS
    return b.apply(
        "avg_pool2d",
        [x, b.zero_point(x.element), b.zero_point(x.element)],
        partial(oracle.avg_pool2d, **shape, bits=None if floating else bits(x.element)),
        accumulated(lambda *_: kernel[0] * kernel[1] + 2),
        f"{mlir.arrays(**shape)}, acc_type = {'f32' if floating else 'i32'}",
    )


def layer(b):
    x = image(b)
    if b.chance(0.1):
        x = pad(b, x, [0, 0, *(b.between(0, 2) for _ in range(4)), 0, 0])
    for _ in range(b.choose(1, 1, 2, 3)):
        x = epilogue(b, b.choose(conv2d, conv2d, conv2d, depthwise, transposed, pool, pool)(b, x))
    return x


def channels_first(b):
    """As torch-mlir writes them: each window between transposes, and epilogues in NCHW."""
    x = image(b)
    x = b.input(x.element, np.take(x.shape, [0, 3, 1, 2])) if b.chance(0.5) else x
    for _ in range(b.between(1, 3)):
        y = b.choose(conv2d, conv2d, depthwise, pool)(b, permute(b, x, 0, 2, 3, 1))
        x = epilogue(b, permute(b, y, 0, 3, 1, 2))
    return x


def residual_block(b):
    """ResNet's, or MobileNetV2's."""
    x = image(b)
    if b.chance(0.5):
        y = clamp(b, conv2d(b, x, [3, 3], stride=[1, 1]))
        y = conv2d(b, y, [3, 3], x.shape[3], [1, 1])
    else:
        y = clamp(b, conv2d(b, x, [1, 1], stride=[1, 1]))
        y = conv2d(b, clamp(b, depthwise(b, y, [3, 3])), [1, 1], x.shape[3], [1, 1])
    if y.shape != x.shape:
        return y
    if x.element in FLOATS:
        return epilogue(b, binary(b, "add", y, x))
    return rescale(b, binary(b, "add", rescale(b, y, "i32"), rescale(b, x, "i32")), x.element)


def conv3d(b):
    x = image(b, 5)
    kernel, channels = [b.between(1, 3) for _ in range(3)], some_channels(b, x)
    shape = [channels, *kernel, x.shape[4]]
    y = convolve(b, "conv3d", oracle.conv, x, shape, channels, **geometry(b, x, kernel))
    return epilogue(b, y)


def multiply(b, x, y):
    oracle.require(x.element in ELEMENTS)  # not an integer sum that was left unscaled
    products = x.size * y.shape[2]
    oracle.require(products < 4e8 and products / x.shape[2] <= 2 * b.limit)
    operands = [x, y, b.zero_point(x.element), b.zero_point(x.element)]
    z = b.apply(
        "matmul", operands, oracle.matmul, dot_product, "", ACCUMULATOR.get(x.element, "f32")
    )
    return z if z.element == "f32" or (z.element == "i32" and b.chance(0.3)) else quantised(b, z, x)


def linear(b, x, width=None):
    batch, _, depth = x.shape
    width = width or b.extent(min(b.limit * depth / x.size, 2 * b.limit / batch / depth))
    return multiply(b, x, weights(b, x.element, [batch, depth, width], depth))


def matmul(b):
    x = of_rank(b, 3, ELEMENTS)
    batch, rows, depth = x.shape
    if b.chance(0.15):
        return epilogue(b, multiply(b, x, permute(b, x, 0, 2, 1)))
    if b.chance(0.2):
        left = weights(
            b, x.element, [batch, b.extent(b.limit / batch / max(rows, depth)), rows], rows
        )
        return epilogue(b, multiply(b, left, x))
    for _ in range(b.choose(1, 1, 2)):
        x = epilogue(b, linear(b, x))
    return x


def attention(b):
    x = of_rank(b, 3, ["f32"])
    queries, keys = linear(b, x, width := b.extent(65)), linear(b, x, width)
    scores = multiply(b, queries, permute(b, keys, 0, 2, 1))
    scores = binary(b, "mul", scores, number(b, x, width**-0.5))
    return multiply(b, softmax(b, scores, 2), x)


RECIPES = {layer: 7, channels_first: 1.5, residual_block: 2, conv3d: 0.8, matmul: 5, attention: 1}
