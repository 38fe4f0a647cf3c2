"""GPU code that CuPy can load from a file: NVRTC's for cuda, and hipcc's for hip."""

import ctypes
import ctypes.util
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from f2gpu.toolchain.cache import cached
from f2gpu.toolchain.headers import INCLUDE_DIR, included_headers
from f2gpu.toolchain.objects import hip_code_object
from f2gpu.toolchain.process import ToolError
from f2gpu.toolchain.targets import Target, architecture

_BINARY = "kernels.bin"


def compile_for_gpu(source: str, target: Target) -> Path:
    """A cached cubin, PTX file or code object."""
    return hip_code_object(source) if target is Target.HIP else _build_with_nvrtc(source)


def _build_with_nvrtc(source: str) -> Path:
    arch = architecture(Target.CUDA)
    options = ["--std=c++17", f"--gpu-architecture={arch}", "-w", f"-I{INCLUDE_DIR}"]
    form = "PTX" if arch.startswith("compute") else "CUBIN"

    def fill(entry: Path) -> None:
        (entry / _BINARY).write_bytes(_run_nvrtc(source, options, form))

    key = [nvrtc_version(), *options, source, *included_headers(source).values()]
    return cached("binaries", key, fill) / _BINARY


def _nvrtc_candidates() -> Iterator[str]:
    """pip's copies, the newest first, and then the toolkit's."""
    for pattern in ("nvidia/cu[0-9]*/lib", "nvidia/cuda_nvrtc/lib"):
        for folder in sys.path:
            yield from map(str, Path(folder).glob(f"{pattern}/libnvrtc.so.*"))
    for root in (os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"):
        if root:
            yield from map(str, Path(root).glob("lib*/libnvrtc.so*"))
    yield ctypes.util.find_library("nvrtc") or "libnvrtc.so"


@cache
def _nvrtc() -> ctypes.CDLL:
    for candidate in _nvrtc_candidates():
        with suppress(OSError):
            if Path(candidate).is_file():  # NVRTC asks for its other half by name alone
                for builtins in Path(candidate).parent.glob("libnvrtc-builtins.so.*"):
                    ctypes.CDLL(str(builtins))
            return ctypes.CDLL(candidate)
    raise ToolError("NVRTC was not found; install f2gpu[cuda12] or f2gpu[cuda13]")


def nvrtc_version() -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    _nvrtc().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def _run_nvrtc(source: str, options: Sequence[str], form: str) -> bytes:
    nvrtc, program = _nvrtc(), ctypes.c_void_p()
    text = source.encode(errors="surrogateescape")
    if nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, b"kernels.cu", 0, None, None):
        raise ToolError("NVRTC could not start")
    try:
        words = (ctypes.c_char_p * len(options))(*map(os.fsencode, options))
        if nvrtc.nvrtcCompileProgram(program, len(options), words):
            log = _output(nvrtc, program, "ProgramLog").decode(errors="replace").rstrip("\0\n")
            raise ToolError(f"NVRTC failed:\n{log}")
        return _output(nvrtc, program, form)
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def _output(nvrtc: Any, program: ctypes.c_void_p, kind: str) -> bytes:
    size = ctypes.c_size_t()
    failed = nvrtc[f"nvrtcGet{kind}Size"](program, ctypes.byref(size))
    data = ctypes.create_string_buffer(size.value)
    if failed or nvrtc[f"nvrtcGet{kind}"](program, data):
        raise ToolError(f"NVRTC gave no {kind}")
    return data.raw
