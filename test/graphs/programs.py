"""Short ways to write a test's program and its inputs."""

import platform
import zlib

import mlir
import numpy as np


def generator(*key):
    """The same data whichever tests run, in whatever order."""
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def f32(*shape, seed=0):
    return generator(shape, seed).standard_normal(shape).astype(np.float32)


def ints(dtype, *shape, seed=0, limit=128):
    return generator(shape, seed).integers(-limit, limit, shape).astype(dtype)


def shape(*extents):
    return mlir.const_shape(extents)


def const(element, *values):
    return mlir.const(values, element)


ZERO = const("f32", 0)
# Flags for a target that has 16 registers, where there is one, and no dot product of four bytes.
LEAST_CPU = ["--cpu", "sse4"] if platform.machine() == "x86_64" else []


def one_op(op, operands, results, attributes=""):
    """An operand is an argument's type, as in "?x4xf32", or the text of a constant."""

    def full(short):
        return short if short.startswith("!") else f"tensor<{short}>"

    arguments, lines, types = [], [], []
    for i, operand in enumerate(operands):
        if "->" in operand:
            lines.append(f"%a{i} = {operand}")
            types.append(operand.split("-> ")[1])
        else:
            arguments.append(f"%a{i}: {full(operand)}")
            types.append(full(operand))
    uses = ", ".join(f"%a{i}" for i in range(len(operands)))
    names = ", ".join(f"%r{i}" for i in range(len(results.split())))
    returned = ", ".join(map(full, results.split()))
    braces = f" {{{attributes}}}" if attributes else ""
    lines.append(f"{names} = tosa.{op} {uses}{braces} : ({', '.join(types)}) -> ({returned})")
    lines.append(f"return {names} : {returned}")
    body = "".join(f"  {line}\n" for line in lines)
    return f"func.func @main({', '.join(arguments)}) -> ({returned}) {{\n{body}}}\n"


def axis(number):
    return f"axis = {number} : i32"


def convolution(op, operands, result, **window):
    return one_op(op, [*operands, ZERO, ZERO], result, mlir.arrays(**window) + ", acc_type = f32")
