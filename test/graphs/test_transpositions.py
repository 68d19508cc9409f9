"""Transpositions by tiles, and lanes that are picked from whole vectors."""

import re
from functools import partial

import mlir
import numpy as np
import pytest
from programs import AVX2_CPU, LEAST_CPU, axis, f32, ints, one_op, shape, spelled


def streams_where_it_can(kernels):
    """A transposition bypasses the cache only where a vector of its result is a whole line."""
    return "past the cache" in kernels or "step 16" not in kernels


def transposes_and_streams(kernels):
    return "(tile)" in kernels and streams_where_it_can(kernels)


@pytest.mark.parametrize(
    ("extents", "perms", "sign"),
    [
        ((1100, 120, 32), (1, 0, 2), "units i1 < 1100\n  units i0"),
        ((700, 600, 12), (1, 0, 2), "prefetch"),
        ((1050, 1001, 4), (1, 0, 2), "aligned to 16"),
        ((2064, 2050), (1, 0), "large"),
        ((2051, 2069), (1, 0), "large"),
        ((2072, 2069), (1, 0), "large"),
        ((3, 37, 40001), (0, 2, 1), "large"),
        ((7, 19, 33000), (0, 2, 1), "large"),
        ((9, 500001), (1, 0), "large"),
        ((2051, 2304), (1, 0), "large"),
    ],
)
def test_transposing_a_large_result(model, extents, perms, sign):
    x = np.arange(np.prod(extents), dtype=np.int32).reshape(extents)
    kinds = [spelled(*array.shape, "i32") for array in (x, x.transpose(perms))]
    program = model(one_op("transpose", kinds[:1], kinds[1], mlir.arrays("i32", perms=perms)))
    kernels = program.kernels()
    assert sign in kernels
    assert streams_where_it_can(kernels)
    program.gives(lambda x: x.transpose(perms), [x])


def test_large_transposition_widened(model):
    program = model("""
!x = tensor<1531x1409xi32>
!wide = tensor<1531x1409xi64>
func.func @main(%y: !wide, %a: tensor<1409x1531xi32>) -> !wide {
  %b = tosa.transpose %a {perms = array<i32: 1, 0>} : (tensor<1409x1531xi32>) -> !x
  %c = tosa.cast %b : (!x) -> !wide
  %r = tosa.add %y, %c : (!wide, !wide) -> !wide
  return %r : !wide
}""")
    assert transposes_and_streams(program.kernels())
    request = [ints(np.int64, 1531, 1409, limit=2**40), ints(np.int32, 1409, 1531, limit=2**31)]
    program.gives(lambda y, a: y + a.T, request)


def test_large_transpositions_joined(model):
    program = model("""
!x = tensor<?x?xi32>
func.func @main(%a: !x, %b: !x) -> !x {
  %c = tosa.transpose %a {perms = array<i32: 1, 0>} : (!x) -> !x
  %d = tosa.transpose %b {perms = array<i32: 1, 0>} : (!x) -> !x
  %r = tosa.concat %c, %d {axis = 1 : i32} : (!x, !x) -> !x
  return %r : !x
}""")
    assert transposes_and_streams(program.kernels())
    request = [ints(np.int32, rows, 3001, limit=2**31) for rows in (1001, 408)]
    program.gives(lambda a, b: np.concatenate([a.T, b.T], 1), request)


def test_large_transpositions_widened_and_joined(model):
    text = """
!x = tensor<?x?xi32>
!wide = tensor<?x?xi64>
func.func @main(%a: !x, %b: !x) -> !wide {
  %c = tosa.transpose %a {perms = array<i32: 1, 0>} : (!x) -> !x
  %d = tosa.transpose %b {perms = array<i32: 1, 0>} : (!x) -> !x
  %e = tosa.cast %c : (!x) -> !wide
  %f = tosa.cast %d : (!x) -> !wide
  %r = tosa.concat %e, %f {axis = 1 : i32} : (!wide, !wide) -> !wide
  return %r : !wide
}"""
    request = [ints(np.int32, rows, 1531, limit=2**31) for rows in (1001, 408)]
    model(text).gives(lambda a, b: np.concatenate([a.T, b.T], 1), request)


def test_large_scatter_of_transposed_updates_reads_only_its_indices(model):
    text = """
!values = tensor<1x4200x1001xf32>
!updates = tensor<1x32x1001xf32>
func.func @main(%v: !values, %i: tensor<1x32xi32>, %x: tensor<1x1001x32xf32>) -> !values {
  %u = tosa.transpose %x {perms = array<i32: 0, 2, 1>} : (tensor<1x1001x32xf32>) -> !updates
  %r = tosa.scatter %v, %i, %u : (!values, tensor<1x32xi32>, !updates) -> !values
  return %r : !values
}"""

    def scatter(values, indices, x):
        result = values.copy()
        result[0, indices[0]] = x[0].T
        return result

    indices = np.arange(32, dtype=np.int32)[None] * 131
    model(text).gives(scatter, [f32(1, 4200, 1001), indices, f32(1, 1001, 32)], tolerance=0)


def permuting(*perms):
    return "transpose", mlir.arrays("i32", perms=perms), partial(np.transpose, axes=perms)


@pytest.mark.parametrize(
    ("extents", "element", "op", "attributes", "function"),
    [
        ((2, 3, 256), "f32", *permuting(0, 2, 1)),
        ((2, 2, 256), "i32", *permuting(0, 2, 1)),
        ((2, 4, 256), "f32", *permuting(0, 2, 1)),
        ((2, 3, 256), "i8", *permuting(0, 2, 1)),
        ((2, 4, 256), "i8", *permuting(0, 2, 1)),
        ((2, 3, 256), "i16", *permuting(0, 2, 1)),
        ((2, 256, 3), "i8", "reverse", axis(2), partial(np.flip, axis=2)),
        ((2, 256, 3), "f32", *permuting(0, 2, 1)),
        ((2, 256, 3), "i8", *permuting(0, 2, 1)),
        ((2, 256, 2), "i16", *permuting(0, 2, 1)),
        ((2, 3, 256), "i8", "reverse", axis(2), partial(np.flip, axis=2)),
        ((2, 3, 256), "f32", "reverse", axis(2), partial(np.flip, axis=2)),
        ((2, 256, 3), "f32", "reverse", axis(2), partial(np.flip, axis=2)),
        ((2, 256, 3), "i32", "reduce_max", axis(2), partial(np.max, axis=2, keepdims=True)),
    ],
)
def test_lanes_in_a_fixed_pattern_are_not_gathered(
    model, extents, element, op, attributes, function
):
    def draw(*extents):
        return f32(*extents) if element == "f32" else ints(f"int{element[1:]}", *extents)

    def program(extents):
        result = function(np.zeros([7 if n == "?" else n for n in extents])).shape
        result = ["?" if n == 7 else n for n in result]
        kinds = spelled(*extents, element), spelled(*result, element)
        return model(one_op(op, kinds[:1], kinds[1], attributes))

    fixed = program(extents).gives(function, [draw(*extents)], tolerance=0)
    assert "masked.gather" not in fixed.kernels("llvm")
    requests = ([draw(*(side if n == 256 else n for n in extents))] for side in (1, 16, 64, 301))
    program(["?" if n == 256 else n for n in extents]).gives(function, *requests, tolerance=0)


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize("extents", [(3, "?"), ("?", 3), (2, "?")])
def test_a_large_result_of_few_channels_is_transposed(model, extents, bits):
    sides = ((70 << 20) // bits + 3 if n == "?" else n for n in extents)
    x = ints(f"int{bits}", *sides, limit=1 << bits - 1)
    op, attributes, function = permuting(1, 0)
    kinds = spelled(*extents, f"i{bits}"), f"?x?xi{bits}"
    model(one_op(op, kinds[:1], kinds[1], attributes)).gives(function, [x])


@pytest.mark.parametrize(
    "extents", [(2096, 2048), (2099, 2048), (2048, 2096), (144, 256), (256, 151)]
)
@pytest.mark.parametrize("flags", [[], AVX2_CPU], ids=["host", "avx2"])
def test_crowded_columns_that_do_not_pair_up(model, extents, flags):
    text = one_op("transpose", ["?x?xi32"], "?x?xi32", mlir.arrays("i32", perms=(1, 0)))
    program = model(text, *flags)
    kernels = program.kernels()
    assert "crowded if" in kernels or "step 16" not in kernels
    program.gives(np.transpose, [np.arange(np.prod(extents), dtype=np.int32).reshape(extents)])


@pytest.mark.parametrize("rows", [130, "?"])
def test_two_large_operands_meet_before_a_transposition(model, rows):
    kind, turned = f"tensor<{rows}x200xf32>", f"tensor<200x{rows}xf32>"
    program = model(f"""
func.func @main(%x: {kind}) -> {turned} {{
  %y = tosa.reverse %x {{{axis(0)}}} : ({kind}) -> {kind}
  %e = tosa.exp %x : ({kind}) -> {kind}
  %f = tosa.abs %y : ({kind}) -> {kind}
  %0 = tosa.sub %e, %f : ({kind}, {kind}) -> {kind}
  %1 = tosa.transpose %0 {{perms = array<i32: 1, 0>}} : ({kind}) -> {turned}
  return %1 : {turned}
}}""")
    program.gives(lambda x: (np.exp(x) - abs(x[::-1])).T, [f32(130, 200)])
    assert "masked.gather" not in program.kernels("llvm")


@pytest.mark.parametrize("rows", [130, "?"])
def test_a_flattened_transposition_takes_tiles(model, rows):
    kind, turned = f"tensor<{rows}x37xf32>", f"tensor<37x{rows}xf32>"
    program = model(f"""
func.func @main(%x: {kind}) -> tensor<?xf32> {{
  %s = {shape(-1)}
  %0 = tosa.transpose %x {{perms = array<i32: 1, 0>}} : ({kind}) -> {turned}
  %1 = tosa.reshape %0, %s : ({turned}, !tosa.shape<1>) -> tensor<?xf32>
  %2 = tosa.abs %1 : (tensor<?xf32>) -> tensor<?xf32>
  return %2 : tensor<?xf32>
}}""")
    assert "(tile)" in program.kernels()
    program.gives(lambda x: abs(x.T.ravel()), [f32(130, 37)], tolerance=0)


@pytest.mark.parametrize("flags", [[], LEAST_CPU])
@pytest.mark.parametrize("bits", [8, 16, 32])
def test_the_last_block_of_a_tile_overlaps_or_is_masked(model, bits, flags):
    op, attributes, function = permuting(0, 2, 1)
    program = model(one_op(op, [f"2x?x?xi{bits}"], f"2x?x?xi{bits}", attributes), *flags)
    assert "(tile)" in program.kernels()
    sides = [
        (1, 1),
        (33, 3),
        (8, 15),
        (40, 16),
        (21, 17),
        (64, 33),
        (31, 47),
        (70, 57),
        (256, 1024),
    ]
    requests = ([ints(f"int{bits}", 2, *side, limit=1 << bits - 1)] for side in sides)
    program.gives(function, *requests)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("extents", [(8, 50), (50, 12), (24, 99), (99, 24), (64, 48)])
def test_narrow_elements_are_transposed_in_tiles_that_fit(model, extents, bits):
    op, attributes, function = permuting(1, 0)
    kinds = spelled(*extents, f"i{bits}"), f"?x?xi{bits}"
    program = model(one_op(op, kinds[:1], kinds[1], attributes))
    assert "(tile)" in program.kernels()
    program.gives(function, [ints(f"int{bits}", *extents, limit=1 << bits - 1)])


@pytest.mark.parametrize("columns", [3, 21, 31, 45])
def test_a_partial_vector_of_bytes_is_picked(model, columns):
    program = model(one_op("reduce_max", [f"?x{columns}xi8"], "?x1xi8", axis(1)))
    assert not re.search("masked.(load|gather).v(32|16)i8.p0", program.kernels("llvm"))
    program.gives(partial(np.max, axis=1, keepdims=True), [ints(np.int8, 67, columns)])
