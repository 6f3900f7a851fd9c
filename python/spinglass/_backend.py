"""Makes `_native` the wheel's CUDA module, if it has one and the libraries that it needs load."""

import ctypes
import importlib.util
import logging
import sys
from pathlib import Path

CUDA_MODULE = Path(__file__).with_name("_cuda") / "_native.abi3.so"
# Each comes after those that it needs. The extra [cuda] installs them, and so does PyTorch.
LIBRARIES = ["libcudart.so", "libcublasLt.so", "libcublas.so"]


def load_cuda_module() -> None:
    ctypes.CDLL("libcuda.so.1")
    # The loader does not look among Python's packages, but reuses a library that is already loaded.
    major_version = CUDA_MODULE.with_name("major-version").read_text().strip()
    for name in (f"{library}.{major_version}" for library in LIBRARIES):
        copies = (path for folder in sys.path for path in Path(folder).glob(f"nvidia/*/lib/{name}"))
        if first := next(copies, None):
            ctypes.CDLL(str(first))
    spec = importlib.util.spec_from_file_location(f"{__package__}._native", CUDA_MODULE)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules[spec.name] = module


if CUDA_MODULE.exists():
    try:
        load_cuda_module()
    except (OSError, ImportError) as cause:
        logging.getLogger("spinglass").info("Only the CPU can be used: %s", cause)
