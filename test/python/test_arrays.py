"""What crosses into and out of a model."""

import gc
import sys
import tracemalloc
from typing import Any

import ml_dtypes
import numpy as np
import pytest
import tosa_jit
from programs import identity


class Foreign:
    """Offers DLPack and nothing else."""

    def __init__(self, array: np.ndarray) -> None:
        self.__dlpack__ = array.__dlpack__


TYPES = "i1 i4 i8 i16 i32 i48 i64 ui8 ui16 ui32 f8E4M3FN f8E5M2 f16 bf16 f32 f64".split()  # noqa: SIM905
GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
LAYOUTS = [GRID, GRID.T, GRID[::-1], GRID[1:, ::2], GRID[2:3, 1:2]]
NUMPY_ONLY = [
    GRID.astype(">f4"),
    np.broadcast_to(GRID[0], (3, 6)),
    np.frombuffer(b"." + GRID.tobytes(), np.float32, offset=1).reshape(4, 6),
]


@pytest.mark.parametrize("name", TYPES)
def test_types(name: str) -> None:
    model = tosa_jit.loads(identity(f"?x{name}"))
    x = np.array([0, 1, 3]).astype(model.inputs[0].dtype)
    y = model(x)
    assert y.dtype == x.dtype and y.tobytes() == x.tobytes()


@pytest.mark.parametrize("x", LAYOUTS + NUMPY_ONLY)
def test_layouts(x: np.ndarray) -> None:
    assert np.array_equal(tosa_jit.loads(identity("?x?xf32"))(x), x)


@pytest.mark.parametrize("x", LAYOUTS)
def test_dlpack_layouts(x: np.ndarray) -> None:
    assert np.array_equal(tosa_jit.loads(identity("?x?xf32"))(Foreign(x)), x)


# The second operand has a kernel of its own, which may run in strips with the transposition.
TRANSPOSING = """
func.func @main(%x: !x, %y: !y) -> !y {
  %a = tosa.transpose %x {perms = array<i32: 1, 0>} : (!x) -> !y
  %b = tosa.add %y, %y : (!y, !y) -> !y
  %c = tosa.reverse %b {axis = 1 : i32} : (!y) -> !y
  %d = tosa.add %b, %c : (!y, !y) -> !y
  %r = tosa.add %d, %a : (!y, !y) -> !y
  return %r : !y
}"""


@pytest.mark.parametrize(("rows", "columns"), [(256, 144), (131, 256), (2051, 2304), (2048, 2064)])
def test_transposing_an_input_that_starts_anywhere(rows: int, columns: int) -> None:
    types = f"!x = tensor<{rows}x{columns}xf32>\n!y = tensor<{columns}x{rows}xf32>"
    model = tosa_jit.loads(types + TRANSPOSING)
    memory = np.arange(rows * columns + 16, dtype=np.float32)
    y = memory[16:].reshape(columns, rows) % 7
    for start in (0, 1, 4, 12, 15):
        x = memory[start : start + rows * columns].reshape(rows, columns)
        assert np.array_equal(model(x, y), 2 * (y + y[:, ::-1]) + x.T)


def test_generic_code_transposes_an_input_that_starts_anywhere() -> None:
    model = tosa_jit.loads(
        """!t = tensor<?x?xf32>
func.func @main(%x: !t) -> !t {
  %r = tosa.transpose %x {perms = array<i32: 1, 0>} : (!t) -> !t
  return %r : !t
}""",
        engine=tosa_jit.Engine(specialize="never"),
    )
    for rows, columns in [(256, 144), (131, 256), (130, 150), (2051, 2304)]:
        memory = np.arange(rows * columns + 16, dtype=np.float32)
        for start in (0, 1, 4, 12, 15):
            x = memory[start : start + rows * columns].reshape(rows, columns)
            assert np.array_equal(model(x), x.T)


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_dense_inputs_are_neither_copied_nor_kept(wrap: Any) -> None:
    model = tosa_jit.loads(identity("?xf32"))
    x = np.ones(1 << 20, np.float32)
    references = sys.getrefcount(x)
    tracemalloc.start()
    model(wrap(x))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.nbytes <= peak < 1.5 * x.nbytes  # the result alone
    assert sys.getrefcount(x) == references


def test_results_belong_to_the_caller() -> None:
    model = tosa_jit.loads(identity("?xi32"), engine=tosa_jit.Engine())
    first, second = model([1, 2]), model([3, 4])
    del model
    gc.collect()
    assert first.tolist() == [1, 2] and second.tolist() == [3, 4]
    assert first.flags.owndata and first.flags.writeable


@pytest.mark.parametrize(
    ("type_text", "value"),
    [
        ("f32", 0.5),
        ("f32", np.float32(2)),
        ("i1", True),
        ("2xbf16", [1, 2.5]),
        ("2xui8", [0, 255]),
        ("2xi4", np.array([-8, 7], ml_dtypes.int4)),
        ("1xi48", np.array([5], np.int16)),
        ("*xi32", [[1], [2]]),
    ],
)
def test_accepted(type_text: str, value: Any) -> None:
    assert tosa_jit.loads(identity(type_text))(value).tolist() == np.asarray(value).tolist()


@pytest.mark.parametrize(
    ("type_text", "value", "message"),
    [
        ("?xf32", np.ones(2), r"input 0 \(x\) is float64, but the model has f32"),
        ("?xf32", np.ones(2, np.int32), "is int32"),
        ("?xf32", Foreign(np.ones(2, np.int32)), "is int32"),
        ("?xf32", Foreign(np.ones(2, np.complex64)), "no DLPack type"),
        ("?xbf16", np.ones(2, np.float16), "is float16"),
        ("?xf32", None, "is object"),
        ("?xi32", [1.5], "is float64"),
        ("?xi8", [128], "out of range for i8"),
        ("?xi4", np.array([8], np.int8), "out of range for i4"),
        ("?xi48", np.array([1 << 47]), "out of range for i48"),
        ("?xf32", np.ones(0, np.float32), "input 0"),
        ("*xf32", np.ones((1,) * 17, np.float32), "rank"),
    ],
)
def test_refused(type_text: str, value: Any, message: str) -> None:
    with pytest.raises(tosa_jit.Error, match=message):
        tosa_jit.loads(identity(type_text))(value)


def test_shape_input() -> None:
    model = tosa_jit.loads("""
    func.func @f(%x: tensor<6xi32>, %s: !tosa.shape<2>) -> tensor<?x?xi32> {
      %y = tosa.reshape %x, %s : (tensor<6xi32>, !tosa.shape<2>) -> tensor<?x?xi32>
      return %y : tensor<?x?xi32> }""")
    for shape in (2, 3), (3, 2):
        assert model([0] * 6, shape).shape == shape
