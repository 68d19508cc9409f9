"""The models that the benchmarks run. Each function adds its layers to an empty network."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from network import DYNAMIC, RELU, Dims, Layer, Network


@dataclass
class Model:
    group: str  # network, int8, kernel, stream (bound by memory) or trace
    build: Callable[[Network], object]
    dims: Dims
    dynamic: Dims = ()  # the axes that the TOSA graph declares as `?`
    planar: bool = False

    def network(self, static: bool) -> Network:
        free = () if static else self.dynamic
        n = Network([DYNAMIC if i in free else d for i, d in enumerate(self.dims)], self.planar)
        n.quantized = self.group == "int8"
        self.build(n)
        return n


def classify(n: Network, x: Layer) -> None:
    x = n.average(x)
    if n.quantized:
        n.conv(x, 1000, gain=1)
    else:
        n.linear(n.reshape(x, [1, x.dims[0], x.dims[3]]), 1000)


def resnet(n: Network, depths: Dims, bottleneck: bool) -> None:
    x = n.max_pool(n.conv(n.input, 64, 7, 2, RELU), 3, 2)
    for stage, depth in enumerate(depths):
        channels = 64 << stage
        for block in range(depth):
            stride = 2 if stage and not block else 1
            y = n.conv(x, channels, top=RELU) if bottleneck else x
            y = n.conv(y, channels, 3, stride, RELU)
            if bottleneck:
                y = n.conv(y, 4 * channels, gain=0.25)
            else:
                y = n.conv(y, channels, 3, gain=0.5)
            shortcut = x if x.dims == y.dims else n.conv(x, y.dims[3], 1, stride, gain=1)
            x = n.add(y, shortcut, RELU)
    classify(n, x)


resnet18 = partial(resnet, depths=(2, 2, 2, 2), bottleneck=False)
resnet50 = partial(resnet, depths=(3, 4, 6, 3), bottleneck=True)


def mobilenet_v2(n: Network) -> None:
    x = n.conv(n.input, 32, 3, 2, top=6)
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for stage, (channels, depth, stride) in enumerate(stages):
        for block in range(depth):
            y = n.conv(x, 6 * x.dims[3], top=6) if stage else x
            y = n.conv(y, y.dims[3], 3, 1 if block else stride, top=6, depthwise=True)
            y = n.conv(y, channels, gain=1)
            x = n.add(x, y) if block else y
    classify(n, n.conv(x, 1280, top=6))


def attention(n: Network, x: Layer, heads: int) -> Layer:
    _, length, width = x.dims
    q, k, v = (n.reshape(n.linear(x, width), [length, heads, width // heads]) for _ in range(3))
    scores = n.matmul(n.transpose(q, 1, 0, 2), n.transpose(k, 1, 2, 0))
    weights = n.softmax(n.multiply(scores, (width // heads) ** -0.5))
    mixed = n.matmul(weights, n.transpose(v, 1, 0, 2))
    return n.linear(n.reshape(n.transpose(mixed, 1, 0, 2), x.dims), width)


def encoder(n: Network) -> None:
    """Six post-norm transformer layers of MiniLM's size."""
    x = n.input
    for _ in range(6):
        x = n.layer_norm(n.add(x, attention(n, x, 12)))
        x = n.layer_norm(n.add(x, n.linear(n.gelu(n.linear(x, 1536)), 384)))


def tiny_mlp(n: Network) -> None:
    """So small that the cost of a call is what shows."""
    n.softmax(n.linear(n.linear(n.linear(n.input, 64, RELU), 64, RELU), 10))


def segmenter(n: Network) -> None:
    """Fully convolutional, for any height and width that 8 divides."""
    x = n.input
    for channels in (32, 64, 128):
        x = n.conv(n.conv(x, channels, 3, 2, RELU), channels, 3, top=RELU)
    n.conv(x, 21)


def chain(n: Network) -> None:
    n.add(n.multiply(n.add(n.multiply(n.input, 0.5), n.input, top=6), -0.25), n.input)


def matmul(rows: int, depth: int, columns: int) -> tuple[str, Model]:
    model = Model("kernel", lambda n: n.linear(n.input, columns), (1, rows, depth))
    return f"matmul_{rows}x{depth}x{columns}", model


def conv(size: int, stride: int, side: int, taken: int, made: int) -> tuple[str, Model]:
    model = Model("kernel", lambda n: n.conv(n.input, made, size, stride), (1, side, side, taken))
    return f"conv{size}x{size}{f's{stride}' if stride > 1 else ''}_{side}x{taken}x{made}", model


IMAGE = (1, 224, 224, 3)
PLANE = (1, 4096, 2048)  # 32 MiB

MODELS = {
    "resnet18": Model("network", resnet18, IMAGE, [0], planar=True),
    "resnet50": Model("network", resnet50, IMAGE, [0], planar=True),
    "mobilenet_v2": Model("network", mobilenet_v2, IMAGE, [0], planar=True),
    **{f"encoder_{n}": Model("network", encoder, (1, n, 384), [1]) for n in (16, 128, 512)},
    "resnet18_batch8": Model("network", resnet18, (8, *IMAGE[1:]), [0], planar=True),
    "tiny_mlp": Model("network", tiny_mlp, (1, 1, 32), [1]),
    "mobilenet_v2_int8": Model("int8", mobilenet_v2, IMAGE, [0]),
    "resnet18_int8": Model("int8", resnet18, IMAGE, [0]),
    **dict(
        [
            matmul(1, 2048, 2048),
            matmul(16, 1024, 1024),
            matmul(128, 384, 1536),
            matmul(4096, 64, 64),
            matmul(256, 256, 256),
            matmul(1024, 1024, 1024),
            conv(7, 2, 224, 3, 64),
            conv(3, 1, 56, 64, 64),
            conv(3, 1, 14, 256, 256),
            conv(3, 1, 7, 512, 512),
            conv(3, 2, 56, 64, 128),
            conv(1, 1, 56, 64, 256),
        ]
    ),
    "depthwise3x3_56x144": Model(
        "kernel", lambda n: n.conv(n.input, 144, 3, depthwise=True), (1, 56, 56, 144)
    ),
    "chain": Model("stream", chain, PLANE),
    "gelu": Model("stream", lambda n: n.gelu(n.input), PLANE),
    "sum_rows": Model("stream", lambda n: n.sum(n.input, 2), PLANE),
    "sum_columns": Model("stream", lambda n: n.sum(n.input, 1), PLANE),
    "transpose": Model("stream", lambda n: n.transpose(n.input, 0, 2, 1), PLANE),
    "transpose_heads": Model("stream", lambda n: n.transpose(n.input, 1, 0, 2), (8192, 16, 64)),
    "transpose_odd": Model("stream", lambda n: n.transpose(n.input, 0, 2, 1), (1, 3001, 2797)),
    "segmenter": Model("trace", segmenter, IMAGE, [1, 2], planar=True),
    "one_operator": Model("trace", lambda n: n.add(n.input, n.input), (4,), [0]),
}

# The three large networks that the headline figures are about.
HEADLINE = ("resnet18", "mobilenet_v2", "encoder_128")
