"""Valid models of kinds that random graphs seldom reach. Some faults show only on guard pages."""

import mlir
import numpy as np
import oracle
import pytest
from programs import AVX2_CPU, ZERO, axis, const, f32, ints, one_op, shape


@pytest.mark.parametrize("rows", [1, 4, 15])
def test_byte_matmul_of_fewer_rows_than_a_tile(model, rows):
    w, zero = ints(np.int8, 1, 64, 33), const("i8", 0)
    text = one_op("matmul", ["1x?x64xi8", mlir.const(w, "i8"), zero, zero], "1x?x33xi32")
    model(text).gives(lambda x: x.astype(np.int32) @ w, [ints(np.int8, 1, rows, 64)])


@pytest.mark.parametrize("start", [64, 70, 1000])
def test_matmul_of_what_is_left_of_a_long_extent(model, start):
    model(f"""
func.func @main(%a: tensor<1x5x7xf32>, %b: tensor<1x7x?xf32>) -> tensor<1x5x?xf32> {{
  %zp = {ZERO}
  %start = {shape(0, 0, start)}
  %size = {shape(1, 7, -1)}
  %rest = tosa.slice %b, %start, %size
      : (tensor<1x7x?xf32>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<1x7x?xf32>
  %r = tosa.matmul %a, %rest, %zp, %zp
      : (tensor<1x5x7xf32>, tensor<1x7x?xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x5x?xf32>
  return %r : tensor<1x5x?xf32>
}}""").gives(lambda a, b: a @ b[:, :, start:], [f32(1, 5, 7), f32(1, 7, start + 21)])


@pytest.mark.parametrize(
    ("m", "n", "rounds", "op"), [(6, 35, 16, "abs"), (1009, 2003, 6, "identity")]
)
def test_long_chain_of_shuffles(model, m, n, rounds, op):
    wide, tall = f"tensor<{m}x{n}xf32>", f"tensor<{n}x{m}xf32>"
    body = "".join(
        f"""
  %a{i} = tosa.reverse %x{i} {{{axis(1)}}} : ({wide}) -> {wide}
  %b{i} = tosa.transpose %a{i} {{perms = array<i32: 1, 0>}} : ({wide}) -> {tall}
  %c{i} = tosa.reshape %b{i}, %shape : ({tall}, !tosa.shape<2>) -> {wide}
  %x{i + 1} = tosa.{op} %c{i} : ({wide}) -> {wide}"""
        for i in range(rounds)
    )

    def shuffled(x):
        for _ in range(rounds):
            x = x[:, ::-1].T.reshape(m, n)
        return x

    model(f"""
func.func @main(%x0: {wide}) -> {wide} {{
  %shape = {shape(m, n)}{body}
  return %x{rounds} : {wide}
}}""").gives(shuffled, [abs(f32(m, n))])


def test_concat_of_a_constant_with_dynamic_extents(model):
    c = f32(2, 2, 3)
    model(f"""
func.func @main(%s: !tosa.shape<2>) -> tensor<4x2x3xf32> {{
  %c = {mlir.const(c, "f32")}
  %two = {shape(2)}
  %shape = tosa.concat_shape %two, %s : (!tosa.shape<1>, !tosa.shape<2>) -> !tosa.shape<3>
  %d = tosa.reshape %c, %shape : (tensor<2x2x3xf32>, !tosa.shape<3>) -> tensor<2x?x?xf32>
  %r = tosa.concat %c, %d {{{axis(0)}}}
      : (tensor<2x2x3xf32>, tensor<2x?x?xf32>) -> tensor<4x2x3xf32>
  return %r : tensor<4x2x3xf32>
}}""").gives(lambda s: np.concatenate([c, c]), [np.array([2, 3], np.int64)])


def test_dynamic_extent_of_at_most_one_vector(model):
    pair = "(!tosa.shape<1>, !tosa.shape<1>) -> !tosa.shape<1>"
    model(f"""
func.func @main(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<1xf32>) {{
  %zero = {shape(0)}
  %one = {shape(1)}
  %seven = {shape(7)}
  %n = tosa.dim %x {{{axis(0)}}} : (tensor<?xf32>) -> !tosa.shape<1>
  %end = tosa.sub_shape %n, %one : {pair}
  %last = tosa.min_shape %end, %seven : {pair}
  %size = tosa.add_shape %last, %one : {pair}
  %head = tosa.slice %x, %zero, %size
      : (tensor<?xf32>, !tosa.shape<1>, !tosa.shape<1>) -> tensor<?xf32>
  %sum = tosa.reduce_sum %head {{{axis(0)}}} : (tensor<?xf32>) -> tensor<1xf32>
  return %head, %sum : tensor<?xf32>, tensor<1xf32>
}}""").gives(lambda x: (x[:8], x[:8].sum(keepdims=True)), [f32(1)], [f32(3)], [f32(8)], [f32(40)])


def test_reduction_that_turns_out_to_broadcast_is_done_once(model):
    """Once for each row of the result, it would outlast the time limit."""
    model(f"""
func.func @main(%x: tensor<?x?xf32>, %y: tensor<?x1xf32>) -> tensor<?x1xf32> {{
  %top = tosa.reduce_max %x {{{axis(1)}}} : (tensor<?x?xf32>) -> tensor<?x1xf32>
  %r = tosa.add %top, %y : (tensor<?x1xf32>, tensor<?x1xf32>) -> tensor<?x1xf32>
  return %r : tensor<?x1xf32>
}}""").gives(lambda x, y: x.max() + y, [f32(1, 3_000_000), f32(3_000_000, 1)])


@pytest.mark.skipif(not AVX2_CPU, reason="needs AVX2")
def test_a_partly_constant_mask_reads_no_further_under_avx2(model):
    text = f"""
func.func @main(%x: tensor<30x8xi48>) -> tensor<33x10xi16> {{
  %multiplier = {const("i16", 16480)}
  %shift = {const("i8", 20)}
  %zp = {const("i48", 0)}
  %zero = {const("i16", 0)}
  %scaled = tosa.rescale %x, %multiplier, %shift, %zp, %zero {{scale32 = false, per_channel = false,
      input_unsigned = false, output_unsigned = false, rounding_mode = SINGLE_ROUND}}
      : (tensor<30x8xi48>, tensor<1xi16>, tensor<1xi8>, tensor<1xi48>, tensor<1xi16>)
      -> tensor<30x8xi16>
  %low = tosa.clamp %scaled {{min_val = -27 : i16, max_val = 86 : i16}}
      : (tensor<30x8xi16>) -> tensor<30x8xi16>
  %padding = {shape(1, 2, 1, 1)}
  %r = tosa.pad %low, %padding, %multiplier
      : (tensor<30x8xi16>, !tosa.shape<4>, tensor<1xi16>) -> tensor<33x10xi16>
  return %r : tensor<33x10xi16>
}}"""
    model(text, *AVX2_CPU).gives(
        lambda x: np.pad(
            oracle.apply_scale(x, 16480, 20).clip(-27, 86), [(1, 2), (1, 1)], constant_values=16480
        ),
        [ints(np.int64, 30, 8, limit=2**13)],
    )


def test_folding_a_rescaled_matmul(model):
    a, b = ints(np.int8, 17, 33, 5), ints(np.int8, 17, 5, 5)
    model(f"""
func.func @main(%unused: tensor<1xf32>) -> tensor<17x33x5xi8> {{
  %a = {mlir.const(a, "i8")}
  %b = {mlir.const(b, "i8")}
  %zp = {const("i8", 19)}
  %zero = {const("i32", 0)}
  %multiplier = {const("i32", 2057494105)}
  %shift = {const("i8", 39)}
  %p = tosa.matmul %a, %b, %zp, %zp
      : (tensor<17x33x5xi8>, tensor<17x5x5xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<17x33x5xi32>
  %r = tosa.rescale %p, %multiplier, %shift, %zero, %zp {{scale32 = true, per_channel = false,
      input_unsigned = false, output_unsigned = false, rounding_mode = DOUBLE_ROUND}}
      : (tensor<17x33x5xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>)
      -> tensor<17x33x5xi8>
  return %r : tensor<17x33x5xi8>
}}""").gives(
        lambda _: oracle.rescale(
            oracle.matmul(a, b, 19, 19), 2057494105, 39, 0, 19, double_round=True
        ),
        [f32(1)],
    )


@pytest.mark.parametrize("width", [4, 8, 16])
def test_large_concat_whose_vectors_are_a_row_apart(model, width):
    rows = 2**22 // width
    wide, thin = f"tensor<{rows}x{width}xf32>", f"tensor<{rows}x1xf32>"
    source, result = f"tensor<{rows // 2}x{2 * width}xf32>", f"tensor<{rows}x{width + 1}xf32>"
    model(f"""
func.func @main(%x: {source}, %y: {thin}) -> {result} {{
  %shape = {shape(rows, width)}
  %a = tosa.reshape %x, %shape : ({source}, !tosa.shape<2>) -> {wide}
  %r = tosa.concat %a, %y {{{axis(1)}}} : ({wide}, {thin}) -> {result}
  return %r : {result}
}}""").gives(
        lambda x, y: np.hstack([x.reshape(rows, width), y]),
        [f32(rows // 2, 2 * width), f32(rows, 1)],
    )


def test_a_large_transposition_plus_a_tile_of_unknown_period(model):
    square = "tensor<512x512xf32>"
    model(f"""
func.func @main(%a: {square}, %b: tensor<512x?xf32>) -> {square} {{
  %t = tosa.transpose %a {{perms = array<i32: 1, 0>}} : ({square}) -> {square}
  %twice = {shape(1, 2)}
  %u = tosa.tile %b, %twice : (tensor<512x?xf32>, !tosa.shape<2>) -> {square}
  %r = tosa.add %u, %t : ({square}, {square}) -> {square}
  return %r : {square}
}}""").gives(lambda a, b: a.T + np.tile(b, 2), [f32(512, 512), f32(512, 256)], tolerance=0)
