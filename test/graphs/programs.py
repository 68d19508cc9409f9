"""Short ways to write a test's program and its inputs."""

import platform
import zlib
from pathlib import Path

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
AVX2_CPU = ["--cpu", "avx2"] if "avx2" in Path("/proc/cpuinfo").read_text() else []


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


def spelled(*extents):
    return "x".join(map(str, extents))


def axis(number):
    return f"axis = {number} : i32"


def convolution(op, operands, result, **window):
    return one_op(op, [*operands, ZERO, ZERO], result, mlir.arrays(**window) + ", acc_type = f32")


class Function:
    """A longer program of one argument, %x, written a line at a time."""

    def __init__(self, x, element):
        self.lines, self.types = [], {"%x": mlir.tensor_type(x, element)}

    def add(self, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        self.types[name] = text.split("-> ")[-1]
        return name

    def op(self, name, operands, extents, element, attributes=""):
        types = ", ".join(self.types[operand] for operand in operands)
        result = mlir.tensor_type(extents, element)
        return self.add(f"tosa.{name} {', '.join(operands)} {attributes} : ({types}) -> {result}")

    def const(self, values, element="i32"):
        return self.add(mlir.const(values, element))

    def reshape(self, value, extents, element="i32"):
        return self.op("reshape", [value, self.add(shape(*extents))], extents, element)

    def mul(self, a, b, extents, element):
        return self.op("mul", [a, b, self.const([0], "i8")], extents, element)

    def text(self, result):
        body, kind = "".join(f"  {line}\n" for line in self.lines), self.types[result]
        head = f"func.func @main(%x: {self.types['%x']}) -> {kind}"
        return f"{head} {{\n{body}  return {result} : {kind}\n}}"
