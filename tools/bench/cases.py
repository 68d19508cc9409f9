"""A case is one model in every format, with its inputs. Its files are made once and kept."""

import hashlib
import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from models import MODELS
from places import SOURCES, WORK

WHOLE = ("network", "export", "int8")  # the groups of whole networks
EXPORTS = ("resnet18", "resnet50", "minilm")
GENERATORS = ("cases.py", "models.py", "network.py", "quantize.py", "write_*.py")


@dataclass
class Case:
    name: str
    group: str
    # By format. "mlir" and "dynamic.onnx" keep their dynamic extents; the others have none.
    files: dict[str, Path]
    inputs: dict[str, list[Path]]  # by the files' suffix, since layouts differ
    flops: int = 0
    traffic: int = 0  # elements in the input and the result


def generate(name: str, folder: Path) -> dict[str, int]:
    # Imported here, since they take a second that a cached case does not need.
    import write_onnx
    import write_tflite
    import write_tosa
    from quantize import quantize

    model = MODELS[name]
    static, dynamic = model.network(static=True), model.network(static=False)
    sample = np.random.default_rng(1).uniform(-1, 1, model.dims).astype(np.float32)
    if static.quantized:
        quantize(dynamic, sample)
        sample = quantize(static, sample)
    (folder / "model.mlir").write_bytes(write_tosa.write(dynamic))
    (folder / "model.dynamic.onnx").write_bytes(write_onnx.write(dynamic))
    (folder / "model.onnx").write_bytes(write_onnx.write(static))
    if model.group in ("network", "int8", "kernel"):
        (folder / "model.static.mlir").write_bytes(write_tosa.write(static))
        (folder / "model.tflite").write_bytes(write_tflite.write(static))
    feeds = {"mlir": write_tosa.feed, "onnx": write_onnx.feed, "tflite": write_tflite.feed}
    for suffix, feed in feeds.items():
        np.save(folder / f"input.{suffix}.npy", np.ascontiguousarray(feed(static, sample)))
    return {"flops": static.flops(), "traffic": sample.size + math.prod(static.output.dims)}


def generated(name: str) -> Case:
    folder = WORK / "models" / name
    sources = [path for pattern in GENERATORS for path in sorted(SOURCES.glob(pattern))]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    record = folder / "case.json"
    if not record.exists() or json.loads(record.read_text())["digest"] != digest:
        print(f"writing {name}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        record.unlink(missing_ok=True)
        record.write_text(json.dumps({"digest": digest, "sizes": generate(name, folder)}))
    files = {path.name.removeprefix("model."): path for path in folder.glob("model.*")}
    inputs = {path.name.split(".")[1]: [path] for path in folder.glob("input.*.npy")}
    return Case(name, MODELS[name].group, files, inputs, **json.loads(record.read_text())["sizes"])


def exported(folder: Path) -> Case:
    """From examples/export_torch.py, with the twin from export_onnx.py if there is one."""
    files = {"mlir": folder / "model.mlir", "static.mlir": folder / "model.mlir"}
    if (folder / "model.onnx").exists():
        files["onnx"] = folder / "model.onnx"
    inputs = sorted(folder.glob("in[0-9].npy"))
    return Case(f"torch_{folder.name}", "export", files, {"mlir": inputs, "onnx": inputs})
