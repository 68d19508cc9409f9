"""Loading a model and calling it."""

import copy
import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypedDict, Unpack, get_args

import numpy as np

from . import _native
from ._arrays import Array, allocate, as_dense, dtype_of
from ._custom import Custom
from ._engine import Engine, default_engine, index_of
from ._error import Error, Status

BYTECODE_MAGIC = b"ML\xefR"

# In the order of tj_view.
View = Literal["signature", "graph", "dot", "kernels", "llvm", "asm", "cache"]


class Port(NamedTuple):
    """An argument or result as the model declares it. None is a `?`, or an unknown rank."""

    name: str
    type: str
    shape: tuple[int | None, ...] | None

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_of(self.type)


def _ports(graph: "_native.Graph", outputs: bool) -> tuple[Port, ...]:
    return tuple(
        Port(
            name.decode(errors="replace"),
            type,
            shape and tuple(n if n >= 0 else None for n in shape),
        )
        for name, type, shape in _native.graph_ports(graph, outputs)
    )


class Model:
    """A graph with one set of its variables. Calls from several threads take turns."""

    def __init__(
        self,
        data: bytes | None,  # None: `name` is a file for the library to read
        name: str,
        *,
        engine: Engine | None = None,
        function: str | None = None,
        strict: bool = False,
        customs: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        self.engine = engine or default_engine()
        self._customs = {key: Custom(key, value) for key, value in (customs or {}).items()}
        self._graph = _native.graph_load(
            self.engine._handle, data, os.fsencode(name), function, strict, self._customs
        )
        self.inputs = _ports(self._graph, outputs=False)
        self.outputs = _ports(self._graph, outputs=True)
        self._wanted = [(p.type, f"input {i} ({p.name})") for i, p in enumerate(self.inputs)]
        self._open_session()

    def _open_session(self) -> None:
        self._session = _native.session_create(self._graph)
        # Re-entrant, so that a custom operator that calls its own model fails rather than hangs.
        self._lock = threading.RLock()
        self._running = False

    def _arrays(self, values: tuple[Any, ...], named: dict[str, Any]) -> list[Array]:
        if named:
            rest = [port.name for port in self.inputs[len(values) :]]
            if sorted(named) != sorted(rest):
                raise TypeError(f"the inputs left to name are {rest}, not {list(named)}")
            values += tuple(named[name] for name in rest)
        if len(values) != len(self.inputs):
            noun = "input" if len(self.inputs) == 1 else "inputs"
            raise TypeError(f"the model takes {len(self.inputs)} {noun}, not {len(values)}")
        return [as_dense(value, *self._wanted[i]) for i, value in enumerate(values)]

    def _check_idle(self) -> None:
        if self._running:
            raise Error(Status.BAD_ARGUMENT, "the model was used from inside its own run")

    def run(self, /, *inputs: Any, **named: Any) -> tuple[Array, ...]:
        """Returns every result, as new arrays."""
        arrays = self._arrays(inputs, named)
        on_main_thread = threading.get_ident() == threading.main_thread().ident
        with self._lock:
            self._check_idle()
            try:
                self._running = True
                return tuple(_native.session_run(self._session, arrays, allocate, on_main_thread))
            finally:
                self._running = False

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """As `run`, but a single result comes without the tuple."""
        results = self.run(*inputs, **named)
        return results[0] if len(results) == 1 else results

    def compile(self, /, *inputs: Any, **named: Any) -> None:
        """Specialises for the shapes of these inputs now, so that no call waits for it."""
        _native.graph_compile(self._graph, self._arrays(inputs, named))

    def describe(self, view: View = "signature", /, *inputs: Any, **named: Any) -> str:
        """What `tosa-jit check` and `emit` print: for the shapes of the inputs, or for any."""
        arrays = self._arrays(inputs, named) if inputs or named else None
        text = _native.graph_print(self._graph, index_of(view, get_args(View)), arrays)
        return text.decode(errors="replace")

    def clone(self) -> Self:
        """A model that shares weights and code, starts its variables afresh, and runs apart."""
        other = copy.copy(self)
        other._open_session()
        return other

    def reset(self) -> None:
        """Gives every variable its initial value."""
        with self._lock:
            self._check_idle()
            _native.session_reset(self._session)

    def cancel(self) -> None:
        """Makes the call in progress on another thread, if there is one, raise an Error."""
        _native.session_cancel(self._session)

    def stop(self) -> None:
        """As `cancel`, and later calls raise too until `resume`, so it cannot come too early."""
        _native.session_stop(self._session)

    def resume(self) -> None:
        """Undoes `stop`."""
        _native.session_resume(self._session)


class Options(TypedDict, total=False):
    engine: Engine | None
    function: str | None
    strict: bool
    customs: Mapping[str, Callable[..., Any]] | None


def load(path: str | os.PathLike[str], **options: Unpack[Options]) -> Model:
    """Reads MLIR text, MLIR bytecode or a .tosa flatbuffer, told apart by content."""
    with open(path, "rb") as file:
        magic = file.read(len(BYTECODE_MAGIC))
        # The library reads an ordinary file itself, without holding all of its text.
        data = None if Path(path).is_file() and magic != BYTECODE_MAGIC else magic + file.read()
    return Model(data, os.fspath(path), **options)


def loads(model: str | bytes, name: str = "<memory>", **options: Unpack[Options]) -> Model:
    """As `load`, from memory. `name` is for messages."""
    return Model(model.encode() if isinstance(model, str) else model, name, **options)
