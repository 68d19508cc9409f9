"""Recipes for elementwise operators. A recipe adds nodes to the builder and returns the last."""

from functools import partial

import numpy as np
import oracle

from generator.bounds import approximate, exact, of_exact_operands, rounded
from generator.builder import ANY, FLOATS, INTEGERS, bits

ARITHMETIC = (*FLOATS, "i32")

UNARY = {
    "abs": (np.abs, exact),
    "floor": (np.floor, of_exact_operands),
    "ceil": (np.ceil, of_exact_operands),
    "exp": (np.exp, approximate),
    "tanh": (np.tanh, approximate),
    "erf": (oracle.erf, approximate),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), approximate),
    "sin": (np.sin, approximate),
    "cos": (np.cos, approximate),
    "log": (np.log, approximate),
    "rsqrt": (lambda x: x**-0.5, approximate),
    "reciprocal": (np.reciprocal, approximate),
}
BINARY = {
    "add": (np.add, rounded),
    "sub": (np.subtract, rounded),
    "mul": (lambda x, y, shift: x * y, rounded),
    "maximum": (np.maximum, exact),
    "minimum": (np.minimum, exact),
}
COMPARISONS = {
    "equal": (np.equal, of_exact_operands),
    "greater": (np.greater, exact),
    "greater_equal": (np.greater_equal, exact),
}
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def broadcast_shape(b, x, grow=True):
    """A shape that broadcasts against `x`: with some extents 1, and perhaps of lower rank."""
    ones = b.choose(0, 0, 0.4, 0.4, 1)
    shape = [1 if b.chance(ones) else n for n in x.shape]
    if grow and 1 in x.shape and b.chance(0.3):
        shape[x.shape.index(1)] = b.extent(b.limit / x.size)
    return shape[b.between(0, x.rank) :] if b.chance(0.1) else shape


def partner(b, x, element=None, grow=True):
    """A second operand for `x`: by preference an earlier value, which then has two consumers."""
    element = element or x.element

    def fits(y):
        pairs = zip(x.shape[::-1], y.shape[::-1], strict=False)
        return y.element == element and y.rank <= x.rank and all(n in (m, 1) for m, n in pairs)

    earlier = [y for y in b.pool if fits(y) and (y is not x or b.chance(0.2))]
    if earlier and b.chance(0.7):
        return b.choose(*earlier)
    return b.leaf(element, broadcast_shape(b, x, grow))


def number(b, x, value):
    return b.constant(x.element, np.full([1] * x.rank, value))


def unary(b, op, x):
    return b.apply(op, [x], *UNARY[op])


def binary(b, op, x, y):
    shift = [b.constant("i8", [0])] * (op == "mul")
    return b.apply(op, [x, y, *shift], *BINARY[op])


def function(b, x=None):
    x = x or b.pick(FLOATS)
    op = b.choose(*UNARY)
    oracle.require(op != "erf" or x.size < 100_000)  # which NumPy lacks
    if op in ("log", "rsqrt", "reciprocal"):
        x = binary(b, "add", unary(b, "abs", x), number(b, x, 0.5))
    return unary(b, op, x)


def power(b):
    x = b.pick(FLOATS)
    base = binary(b, "add", unary(b, "abs", x), number(b, x, 0.5))
    exponent = number(b, x, b.choose(2, 3, 0.5, -1.5)) if b.chance(0.6) else partner(b, x)
    return b.apply("pow", [base, exponent], np.power, approximate)


def arithmetic(b, x=None, grow=True):
    x = x or b.pick(ARITHMETIC)
    operands = b.random.sample([x, partner(b, x, grow=grow)], 2)
    return binary(b, b.choose(*BINARY, "add", "mul"), *operands)


def clamp(b, x=None):
    x = x or b.pick((*FLOATS, "i8", "i16"))
    if x.element in FLOATS:
        low, high = b.choose((0.0, 6.0), (0.0, 8192.0), (-0.5, 0.75))
    else:
        low, high = b.between(-128, 0), b.between(0, 127)
    limits = f"min_val = {low} : {x.element}, max_val = {high} : {x.element}"
    return b.apply("clamp", [x], lambda x: np.clip(x, low, high), exact, limits)


def negate(b):
    x = b.pick((*FLOATS, *INTEGERS))

    def negated(data, x_zp, y_zp):
        y = y_zp[0] - (data - x_zp[0])
        if x.element in FLOATS:
            return y
        oracle.require(y < 2**31)
        return oracle.saturate(y, bits(x.element))

    return b.apply("negate", [x, b.zero_point(x.element), b.zero_point(x.element)], negated)


def compare(b, x=None):
    x = x or b.pick(ARITHMETIC)
    op = b.choose(*COMPARISONS)
    return b.apply(op, [x, partner(b, x)], *COMPARISONS[op], element="i1")


def select(b):
    x = b.pick()
    condition = compare(b, x) if x.element in ARITHMETIC and b.chance(0.6) else partner(b, x, "i1")
    choices = b.random.sample([x, partner(b, x)], 2)
    return b.apply("select", [condition, *choices], np.where, element=x.element)


def bitwise(b):
    x = b.pick(("i1", *INTEGERS))
    family = "logical" if x.element == "i1" else "bitwise"
    if b.chance(0.2):
        return b.apply(f"{family}_not", [x], np.invert)
    op = b.choose(*BITWISE)
    return b.apply(f"{family}_{op}", [x, partner(b, x)], BITWISE[op])


def shift(b):
    x = b.pick(INTEGERS)
    n, rounding = bits(x.element), b.chance(0.5)
    amount = b.leaf(x.element, broadcast_shape(b, x), b.integers(0, b.choose(3, n - 1)))
    op, shifted, attributes = b.choose(
        ("logical_left_shift", lambda x, s: oracle.wrap(x << s, n), ""),
        ("logical_right_shift", lambda x, s: oracle.wrap(x % 2**n >> s, n), ""),
        (
            "arithmetic_right_shift",
            partial(oracle.arithmetic_right_shift, rounding=rounding),
            f"round = {str(rounding).lower()}",
        ),
    )
    return b.apply(op, [x, amount], shifted, exact, attributes)


def integer_arithmetic(b):
    x = b.pick(INTEGERS)
    if x.element != "i32" or b.chance(0.4):
        places = b.between(1, 12) if x.element == "i32" else 0
        operands = [x, partner(b, x), b.scalar("i8", places)]
        half = (1 << places) >> 1
        return b.apply("mul", operands, lambda x, y, _: (x * y + half) >> places, element="i32")
    if b.chance(0.4):
        return b.apply(*b.choose(("clz", [x], oracle.clz), ("abs", [x], np.abs)))
    odd = b.leaf("i32", broadcast_shape(b, x), lambda shape: 2 * b.rng.integers(-9, 9, shape) + 1)
    return b.apply("intdiv", [x, odd], oracle.intdiv)


def cast(b, x=None, to=None):
    x = x or b.pick()
    to = to or b.choose(*ANY, "f32", "f32", b.usual, b.usual)
    pair = {x.element, to}
    oracle.require(len(pair) == 2 and pair != {"f16", "bf16"})
    oracle.require("i1" not in pair or pair & set(INTEGERS))

    def converted(data):
        if to in FLOATS or to == "i1":
            return data.astype(bool if to == "i1" else np.float64)
        if x.element in FLOATS:
            return oracle.saturate(np.rint(data).astype(np.int64), bits(to))
        return oracle.wrap(data.astype(np.int64), bits(to))

    lossless = x.element == "i8" or (to == "f32" and x.element != "i32")
    return b.apply("cast", [x], converted, exact if lossless else rounded, element=to)


def table(b, x=None):
    x = x or b.pick(("i8", "i16"))
    look_up = partial(oracle.table, bits=bits(x.element))
    if x.element == "i8":
        return b.apply("table", [x, b.leaf("i8", [256], constant=0.8)], look_up)
    entries = b.leaf("i16", [513], b.integers(-16000, 16000), constant=0.8)
    return b.apply("table", [x, entries], look_up, element="i32")


def rescale(b, x=None, to=None):
    """Scales so that the largest element lands near the end of the result's range."""
    x = x or b.pick(INTEGERS, range(1, 7))
    to = to or b.choose(*INTEGERS, "i8")
    scale32 = x.element != "i48" and b.chance(0.8)
    double_round, per_channel = scale32 and b.chance(0.5), b.chance(0.5)
    count, precision = x.shape[-1] if per_channel else 1, 31 if scale32 else 15
    magnitude = int(abs(b.known[x].data).max() + 128 * (x.element == "i8")).bit_length()
    places = max(precision + magnitude - min(bits(to), 12), magnitude + 3)
    multipliers = b.integers(2 ** (precision - 1), 2**precision - 1)
    operands = [
        x,
        b.leaf("i32" if scale32 else "i16", [count], multipliers, constant=0.9),
        b.leaf("i8", [count], b.integers(places, places + 2), constant=0.9),
        b.zero_point(x.element),
        b.zero_point(to),
    ]

    def rescaled(data, multiplier, shift, *zero_points):
        oracle.require(multiplier.size == shift.size == (data.shape[-1] if per_channel else 1))
        return oracle.rescale(
            data, multiplier, shift, *zero_points, bits=bits(to), double_round=double_round
        )

    flags = f"scale32 = {scale32}, per_channel = {per_channel}".lower()
    flags += ", input_unsigned = false, output_unsigned = false, rounding_mode = "
    flags += "DOUBLE_ROUND" if double_round else "SINGLE_ROUND"
    return b.apply("rescale", operands, rescaled, exact, flags, to)


def epilogue(b, x):
    """Up to three operators that keep the shape and type of `x`."""
    for _ in range(b.between(0, 3)):
        if x.element in FLOATS:
            recipe = b.choose(clamp, clamp, function, *[partial(arithmetic, grow=False)] * 3)
        elif x.element == "i32":
            recipe = partial(arithmetic, grow=False)
        else:
            recipe = table if x.element == "i8" and b.chance(0.3) else clamp
        x = b.attempt(recipe, x) or x
    return x


RECIPES = {
    function: 6,
    power: 0.5,
    arithmetic: 12,
    clamp: 2,
    negate: 1,
    compare: 0.5,
    select: 2,
    bitwise: 2,
    shift: 2,
    integer_arithmetic: 2,
    cast: 3,
    table: 2,
    rescale: 3,
}
