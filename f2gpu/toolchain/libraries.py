"""The runtime and the emulator, compiled on first use."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path

from f2gpu.toolchain.cache import cached
from f2gpu.toolchain.compilers import cxx_compiler, fortran_compiler
from f2gpu.toolchain.flags import (
    DEFAULT_OPTIONS,
    HOST_FLAGS,
    KernelOptions,
    link_flags,
    vendor_header_flags,
)
from f2gpu.toolchain.headers import RUNTIME_DIR
from f2gpu.toolchain.objects import compile_kernels, compile_text, link_shared, merge_objects
from f2gpu.toolchain.process import run_tool
from f2gpu.toolchain.targets import Target

_USE = re.compile(r"^\s*use\s+(?:::\s*)?(\w+)", re.MULTILINE | re.IGNORECASE)
_MODULE = re.compile(r"^\s*module\s+(\w+)\s*$", re.MULTILINE | re.IGNORECASE)
_EMULATOR = RUNTIME_DIR / "emulator" / "emulator.cpp"


def runtime_sources(target: Target) -> list[Path]:
    layer = target if target in (Target.CPU, Target.EMU) else "gpu"
    common = sorted((RUNTIME_DIR / "src").glob("*.cpp"))
    emulator = [_EMULATOR] if target is Target.EMU else []
    return [*emulator, *common, RUNTIME_DIR / "src" / "device" / f"{layer}.cpp"]


def _compile_source(source: Path, target: Target) -> Path:
    vendor = vendor_header_flags(target) if source.parent.name == "device" else []
    flags = [*HOST_FLAGS, *vendor, *(["-O2"] if source == _EMULATOR else [])]
    text = source.read_text(encoding="utf-8")
    return compile_text(cxx_compiler(), flags, source.name, text, source.parent)


def _compile_runtime(target: Target) -> list[Path]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(partial(_compile_source, target=target), runtime_sources(target)))


def fortran_sources() -> list[Path]:
    """The runtime's Fortran files, each after the modules that it uses."""
    paths = sorted((RUNTIME_DIR / "fortran").glob("*.[fF]90"))
    texts = {path: path.read_text(encoding="utf-8").lower() for path in paths}
    homes = {name: path for path, text in texts.items() for name in _MODULE.findall(text)}
    needs = {
        path: sorted({homes.get(name, path) for name in _USE.findall(text)} - {path})
        for path, text in texts.items()
    }
    return list(TopologicalSorter(needs).static_order())


def fortran_modules() -> Path:
    """The folder of the runtime's .mod files, their objects and the files that users INCLUDE."""
    compiler = fortran_compiler()
    files = [path for path in sorted((RUNTIME_DIR / "fortran").glob("*")) if path.is_file()]

    def fill(entry: Path) -> None:
        for path in files:
            (entry / path.name).write_bytes(path.read_bytes())
        for source in fortran_sources():
            compiler.run(["-O2", "-fPIC", "-frecursive", "-c", source.name], cwd=entry)

    # mpif90 stays the same file when the compiler under it changes.
    version = "" if "gfortran" in compiler.path.name else compiler.run(["--version"])
    return cached("modules", [compiler.identity, version, *map(Path.read_bytes, files)], fill)


def runtime_library(target: Target) -> Path:
    """The static library for Fortran programs. Link it with `link_flags(target)`.

    Its C++ is one member, so that a program and its shared libraries never mix parts of two copies.
    """
    objects = _compile_runtime(target)
    modules = sorted(fortran_modules().glob("*.o"))

    def fill(entry: Path) -> None:
        merge_objects(objects, entry / "runtime.o")
        run_tool(["ar", "rcs", "libf2gpu.a", "runtime.o", *modules], cwd=entry)
        (entry / "runtime.o").unlink()

    return cached("runtimes", map(str, [*objects, *modules]), fill) / "libf2gpu.a"


def emulator_library() -> Path:
    """The emulator alone, as a shared library."""
    return link_shared([_compile_source(_EMULATOR, Target.EMU)], link_flags(Target.EMU))


def kernel_library(
    text: str,
    target: Target,
    options: KernelOptions = DEFAULT_OPTIONS,
    objects: Sequence[Path] = (),
) -> Path:
    """Kernels and further cached objects as a shared library. On emu it loads the emulator."""
    emulator = [emulator_library()] if target is Target.EMU else []
    kernels = compile_kernels(text, target, options)
    return link_shared([kernels, *objects, *emulator], link_flags(target))
