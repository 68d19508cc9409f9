"""What a graph does twice, it packs or compiles once."""

import re

import mlir
import numpy as np
import pytest
from programs import ZERO, f32, shape

SCALAR = "tensor<1xf32>"


def recurrence(w, steps, rows):
    """h = tanh(x[t] + h @ w), unrolled as an exporter does."""
    state, every = f"tensor<1x{rows}x40xf32>", f"tensor<{steps}x{rows}x40xf32>"
    body = "".join(
        f"""
  %at{t} = {shape(t, 0, 0)}
  %x{t} = tosa.slice %x, %at{t}, %size : ({every}, !tosa.shape<3>, !tosa.shape<3>) -> {state}
  %p{t} = tosa.matmul %h{t}, %w, %zero, %zero
      : ({state}, tensor<1x40x40xf32>, {SCALAR}, {SCALAR}) -> {state}
  %s{t} = tosa.add %p{t}, %x{t} : ({state}, {state}) -> {state}
  %h{t + 1} = tosa.tanh %s{t} : ({state}) -> {state}"""
        for t in range(steps)
    )
    return f"""
func.func @main(%x: {every}, %h0: {state}) -> {state} {{
  %w = {mlir.const(w, "f32")}
  %zero = {ZERO}
  %size = {shape(1, -1, 40)}{body}
  return %h{steps} : {state}
}}"""


@pytest.mark.parametrize("rows", [700, "?"])
def test_steps_of_an_unrolled_loop(model, rows):
    w = f32(1, 40, 40) / 8
    short, long = (model(recurrence(w, steps, rows)) for steps in (4, 9))
    assert long.kernels().count("\nkernel ") == short.kernels().count("\nkernel ")
    assert len(re.findall(r"kernel \d+ const", long.kernels())) == 1

    def run(x, h):
        for step in x:
            h = np.tanh(step + h @ w.astype(np.float64))
        return h

    long.gives(run, [f32(9, 700, 40), f32(1, 700, 40)])


def test_slices_of_a_stage_in_a_band(model):
    """Both slices of the large middle stage are read from its window."""
    whole, part = "tensor<9000x96xf32>", "tensor<8990x32xf32>"
    model(f"""
func.func @main(%x: {whole}) -> {part} {{
  %first = {shape(7, 64)}
  %second = {shape(2, 5)}
  %size = {shape(8990, 32)}
  %y = tosa.tanh %x : ({whole}) -> {whole}
  %a = tosa.slice %y, %first, %size : ({whole}, !tosa.shape<2>, !tosa.shape<2>) -> {part}
  %b = tosa.slice %y, %second, %size : ({whole}, !tosa.shape<2>, !tosa.shape<2>) -> {part}
  %r = tosa.sub %a, %b : ({part}, {part}) -> {part}
  return %r : {part}
}}""").gives(lambda x: np.tanh(x[7:-3, 64:]) - np.tanh(x[2:-8, 5:37]), [f32(9000, 96)])


def test_scatters_into_one_constant_stay_apart(model):
    values, kind, row = f32(1, 4, 3), "tensor<1x4x3xf32>", "tensor<1x1x3xf32>"
    types = f"({kind}, tensor<1x1xi32>, {row}) -> {kind}"
    program = model(f"""
func.func @main(%x: {row}) -> ({kind}, {kind}) {{
  %values = {mlir.const(values, "f32")}
  %one = {mlir.const([[1]], "i32")}
  %two = {mlir.const([[2]], "i32")}
  %a = tosa.scatter %values, %one, %x : {types}
  %b = tosa.scatter %values, %two, %x : {types}
  return %a, %b : {kind}, {kind}
}}""")

    def scattered(x):
        return tuple(np.where(np.arange(4)[:, None] == i, x, values) for i in (1, 2))

    program.gives(scattered, [f32(1, 1, 3)], tolerance=0)


def test_gathers_share_a_copy_but_not_across_branches(model):
    flat, picked = "tensor<1x35x1xf32>", "tensor<1x9x1xf32>"
    gather = f"tosa.gather %flat, %i : ({flat}, tensor<1x9xi32>) -> {picked}"
    program = model(f"""
func.func @main(%c: tensor<i1>, %x: tensor<5x7xf32>, %i: tensor<1x9xi32>) -> {picked} {{
  %s = {shape(1, 35, 1)}
  %t = tosa.transpose %x {{perms = array<i32: 1, 0>}} : (tensor<5x7xf32>) -> tensor<7x5xf32>
  %flat = tosa.reshape %t, %s : (tensor<7x5xf32>, !tosa.shape<3>) -> {flat}
  %r = tosa.cond_if %c -> ({picked}) {{
    %a = {gather}
    %b = {gather}
    %0 = tosa.add %a, %b : ({picked}, {picked}) -> {picked}
    tosa.yield %0 : {picked}
  }} else {{
    %0 = {gather}
    tosa.yield %0 : {picked}
  }}
  return %r : {picked}
}}""")
    assert program.kernels().count("<- in1") == 2
    i = np.int32([[3, 34, 0, 7, 7, 20, 1, 11, 29]])
    program.gives(
        lambda c, x, i: x.T.reshape(35, 1)[i] * (2 if c else 1),
        *((np.bool_(c), f32(5, 7, seed=c), i) for c in (0, 1)),
    )
