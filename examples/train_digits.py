#!/usr/bin/env python3
"""Trains the demo's digit classifier, and writes digits.mlir and digits.txt beside this file.

Needs torch and scikit-learn, which bundles the data; digits.md gives its credit and licence.
The graph is written out here because torch-mlir cannot keep the batch dynamic.
"""

from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

HELD_OUT = 360
SAMPLES = 64
EPOCHS = 60
BATCH = 32
SCALE = 1 / 16

GRAPH = """\
// Classifies 8x8 handwritten digits whose pixels lie in 0..16. Written by train_digits.py.
// Trained on data by E. Alpaydin and C. Kaynak (CC BY 4.0): see digits.md.
func.func @main(%image: tensor<?x8x8x1xf32>) -> (tensor<?x10xf32>, tensor<?xi32>) {{
  %zero = "tosa.const"() <{{values = dense<0.0> : tensor<1xf32>}}> : () -> tensor<1xf32>
  %shift = "tosa.const"() <{{values = dense<0> : tensor<1xi8>}}> : () -> tensor<1xi8>
{constants}
  %scaled = tosa.mul %image, %scale, %shift
    : (tensor<?x8x8x1xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<?x8x8x1xf32>
{layers}
  %batch = tosa.dim %image {{axis = 0 : i32}} : (tensor<?x8x8x1xf32>) -> !tosa.shape<1>
  %classes = tosa.const_shape {{values = dense<10> : tensor<1xindex>}} : () -> !tosa.shape<1>
  %shape = tosa.concat_shape %batch, %classes : (!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<2>
  %logits = tosa.reshape %conv3, %shape
    : (tensor<?x1x1x10xf32>, !tosa.shape<2>) -> tensor<?x10xf32>
  %max = tosa.reduce_max %logits {{axis = 1 : i32}} : (tensor<?x10xf32>) -> tensor<?x1xf32>
  %centred = tosa.sub %logits, %max : (tensor<?x10xf32>, tensor<?x1xf32>) -> tensor<?x10xf32>
  %exp = tosa.exp %centred : (tensor<?x10xf32>) -> tensor<?x10xf32>
  %sum = tosa.reduce_sum %exp {{axis = 1 : i32}} : (tensor<?x10xf32>) -> tensor<?x1xf32>
  %inverse = tosa.reciprocal %sum : (tensor<?x1xf32>) -> tensor<?x1xf32>
  %probabilities = tosa.mul %exp, %inverse, %shift
    : (tensor<?x10xf32>, tensor<?x1xf32>, tensor<1xi8>) -> tensor<?x10xf32>
  %digit = tosa.argmax %logits {{axis = 1 : i32}} : (tensor<?x10xf32>) -> tensor<?xi32>
  return %probabilities, %digit : tensor<?x10xf32>, tensor<?xi32>
}}
"""

CONV = """
  %conv{n} = tosa.conv2d %{source}, %weight{n}, %bias{n}, %zero, %zero
    {{acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: {pad}, {pad}, {pad}, {pad}>,
     stride = array<i64: 1, 1>}}
    : ({before}, {weight}, {bias}, tensor<1xf32>, tensor<1xf32>)
    -> {after}
"""

RELU_AND_POOL = """\
  %relu{n} = tosa.clamp %conv{n} {{min_val = 0.0 : f32, max_val = 3.40282347E+38 : f32}}
    : ({before}) -> {before}
  %pool{n} = tosa.max_pool2d %relu{n}
    {{kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}}
    : ({before}) -> {after}
"""


def train(images: torch.Tensor, labels: torch.Tensor) -> nn.Sequential:
    net = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Dropout(0.2), nn.Conv2d(32, 10, 2), nn.Flatten()),
    )
    optimizer = torch.optim.AdamW(net.parameters(), lr=5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(net(images[batch] * SCALE), labels[batch]).backward()
            optimizer.step()
        schedule.step()
    return net.eval()


def tensor_type(*extents: int | str) -> str:
    return f"tensor<{'x'.join(map(str, extents))}xf32>"


def constant(name: str, value: torch.Tensor) -> str:
    data = value.detach().numpy().astype("<f4").tobytes().hex().upper()
    kind = tensor_type(*value.shape)
    return f'  %{name} = "tosa.const"() <{{values = dense<"0x{data}"> : {kind}}}> : () -> {kind}\n'


def to_tosa(net: nn.Sequential) -> str:
    convs = [layer for layer in net if isinstance(layer, nn.Conv2d)]
    constants = constant("scale", torch.full((1, 1, 1, 1), SCALE))
    layers, source, side = "", "scaled", 8
    for n, conv in enumerate(convs, 1):
        assert conv.bias is not None
        weight = conv.weight.permute(0, 2, 3, 1)  # TOSA keeps channels last.
        constants += constant(f"weight{n}", weight) + constant(f"bias{n}", conv.bias)
        pad = int(conv.padding[0])
        before = tensor_type("?", side, side, conv.in_channels)
        side += 2 * pad - conv.kernel_size[0] + 1
        after = tensor_type("?", side, side, conv.out_channels)
        layers += CONV.format(
            n=n,
            source=source,
            pad=pad,
            before=before,
            after=after,
            weight=tensor_type(*weight.shape),
            bias=tensor_type(conv.out_channels),
        )
        if conv is not convs[-1]:
            source, side = f"pool{n}", side // 2
            pooled = tensor_type("?", side, side, conv.out_channels)
            layers += RELU_AND_POOL.format(n=n, before=after, after=pooled)
    return GRAPH.format(constants=constants, layers=layers)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)  # Sums in one order, so that a second run gives the same weights.
    digits = load_digits()
    images = torch.tensor(digits.images, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    order = torch.randperm(len(images))
    held_out, training = order[:HELD_OUT], order[HELD_OUT:]

    net = train(images[training], labels[training])
    right = net(images[held_out] * SCALE).argmax(1) == labels[held_out]
    print(f"held out: {right.sum()} of {HELD_OUT} right")
    print(f"digits.txt: {right[:SAMPLES].sum()} of {SAMPLES} right")

    here = Path(__file__).parent
    (here / "digits.mlir").write_text(to_tosa(net))
    rows = np.column_stack([digits.target, digits.data])[held_out[:SAMPLES].numpy()]
    np.savetxt(here / "digits.txt", rows, fmt="%d")


if __name__ == "__main__":
    main()
