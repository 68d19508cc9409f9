"""Recipes for the runs of operators that exporters write, and that the lowering looks for."""

import math

import numpy as np
import oracle

from generator import elementwise, layout
from generator.bounds import exact


def reshape(b, x, shape):
    return b.apply("reshape", [x, b.shape(shape)], np.reshape)


def tile(b, x, shape):
    return b.apply("tile", [x, b.shape(np.floor_divide(shape, x.shape))], np.tile)


def coordinate(b, common, extent):
    """In [0, extent): one that steps evenly, a table or an input."""
    own = [n if b.chance(0.4) else 1 for n in common] + [1]
    even = sum(b.choose(1, 1, -1, 2, 0) * along for along in np.indices(own))
    if np.ptp(even) < extent and b.chance(0.6):
        value = b.constant("i32", even - even.min() + b.between(0, int(extent - 1 - np.ptp(even))))
    else:
        value = b.leaf("i32", own, b.integers(0, extent - 1), constant=0.9)
    return tile(b, value, [*common, 1])


def index(b):
    """x[i, j, ...], as torch-mlir writes it."""
    x = b.pick(layout.NUMBERS, layout.RANKED)
    extents = list(x.shape) if b.chance(0.7) else layout.regrouped(b, x.shape, b.between(1, 5))
    count = b.between(1, len(extents))
    kept, common = math.prod(extents[count:]), []
    for _ in range(b.between(1, 4)):
        common.insert(0, b.extent(min(40, b.limit / count / kept / math.prod(common) / 2)))
    rows, pool, hide_results = math.prod(common), list(b.pool), b.hide_results
    b.hide_results = 0
    try:
        y = layout.join(b, [coordinate(b, common, n) for n in extents[:count]], len(common))
        strides = b.constant("i32", [[math.prod(extents[i + 1 : count]) for i in range(count)]])
        y = elementwise.binary(b, "mul", reshape(b, y, [rows, count]), strides)
        y = b.apply("reduce_sum", [y], lambda y: y.sum(1, keepdims=True), exact, "axis = 1 : i32")
        operands = [reshape(b, x, [1, x.size // kept, kept]), reshape(b, y, [1, rows])]
        result = reshape(b, b.apply("gather", operands, oracle.gather), [*common, kept])
    finally:
        b.hide_results = hide_results
    b.pool[:] = [*pool, result]
    return result


def expanded(b):
    """Work on a tensor that was broadcast first."""
    x = b.pick(layout.NUMBERS, layout.RANKED)
    part = layout.take(b, x, [0] * x.rank, [1 if b.chance(0.4) else n for n in x.shape])
    return elementwise.epilogue(b, tile(b, part, x.shape))


def activation(b):
    """A quantised x * f(x)."""
    x = b.pick(("i8",), layout.RANKED)
    factors = [elementwise.rescale(b, y, "i8") for y in (x, elementwise.table(b, x))]
    product = b.apply("mul", [*factors, b.scalar("i8", 0)], lambda x, y, _: x * y, element="i32")
    return elementwise.rescale(b, product, "i8")


RECIPES = {index: 3, expanded: 1.5, activation: 1.5}
