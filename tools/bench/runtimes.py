"""How each runtime is set up to do its best: inputs are bound once, so a run copies nothing.

Each function loads a model and returns two others, one that runs it and one that reads the result.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import binding
import numpy as np
from network import Array
from places import LIBRARY

Loaded = tuple[Callable[[], object], Callable[[], Array]]


@dataclass
class Runtime:
    format: str  # a key of Case.files
    library: Callable[[], Any]  # imports it
    load: Callable[[Any, str, list[Array], int], Loaded]
    package: str = ""


def from_onnx(array: Array) -> Array:
    """Undoes the twin's layout and unsigned integers."""
    array = array.transpose(0, 2, 3, 1) if array.ndim == 4 else array
    return (array ^ 0x80).view(np.int8) if array.dtype == np.uint8 else array


def onnx_session(ort: Any, model: str, threads: int) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def onnxruntime(ort: Any, model: str, inputs: list[Array], threads: int) -> Loaded:
    session = onnx_session(ort, model, threads)
    bound = session.io_binding()
    for port, array in zip(session.get_inputs(), inputs, strict=True):
        bound.bind_cpu_input(port.name, array)
    bound.bind_output(session.get_outputs()[0].name)
    run = partial(session.run_with_iobinding, bound)
    return run, lambda: from_onnx(bound.copy_outputs_to_cpu()[0])


def openvino(ov: Any, model: str, inputs: list[Array], threads: int) -> Loaded:
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = ov.Core().compile_model(model, "CPU", settings).create_infer_request()
    for i, array in enumerate(inputs):
        request.set_input_tensor(i, ov.Tensor(array, shared_memory=True))
    run = partial(request.infer, share_outputs=True)
    restore = from_onnx if model.endswith(".onnx") else np.copy
    return run, lambda: restore(request.get_output_tensor(0).data)


def litert(lite: Any, model: str, inputs: list[Array], threads: int) -> Loaded:
    interpreter = lite.Interpreter(model_path=model, num_threads=threads)  # XNNPACK is the default
    interpreter.allocate_tensors()
    for port, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(port["index"], array)
    output = interpreter.get_output_details()[0]["index"]
    return interpreter.invoke, partial(interpreter.get_tensor, output)


def iree(rt: Any, model: str, inputs: list[Array], threads: int) -> Loaded:
    rt.flags.parse_flags(f"--task_topology_group_count={threads}")
    config = rt.Config("local-sync" if threads == 1 else "local-task")
    module = rt.VmModule.mmap(config.vm_instance, model)
    main = rt.load_vm_module(module, config).main
    arguments = [rt.asdevicearray(config.device, array) for array in inputs]
    last: list[Any] = [None]

    def run() -> None:
        last[0] = main(*arguments)

    return run, lambda: last[0].to_host()


def memcpy(_: None, elements: str, inputs: list[Array], threads: int) -> Loaded:
    """Reads and writes as many elements in all as the model must; their count is its "model"."""
    source = inputs[0].reshape(-1)[: int(elements) // 2]
    target = np.empty_like(source)
    run = partial(ctypes.memmove, target.ctypes.data, source.ctypes.data, source.nbytes)
    return run, lambda: target


def tosa_jit(policy: str) -> Runtime:
    load = partial(binding.open_session, policy=policy)
    return Runtime("mlir", partial(ctypes.CDLL, str(LIBRARY)), load)


def peer(format: str, module: str, load: Callable[..., Loaded], package: str) -> Runtime:
    return Runtime(format, partial(import_module, module), load, package)


OURS = "tosa-jit"
PEERS = {
    "onnxruntime": peer("onnx", "onnxruntime", onnxruntime, "onnxruntime"),
    "openvino": peer("onnx", "openvino", openvino, "openvino"),
    "litert": peer("tflite", "ai_edge_litert.interpreter", litert, "ai-edge-litert"),
    "iree": peer("static.mlir", "iree.runtime", iree, "iree-base-runtime"),
}
RUNTIMES = {
    OURS: tosa_jit("adaptive"),
    "generic": tosa_jit("never"),
    "again": tosa_jit("adaptive"),
    "memcpy": Runtime("mlir", lambda: None, memcpy),
    **PEERS,
}
