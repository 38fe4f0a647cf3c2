"""Finding compilers."""

import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from f2gpu.toolchain.process import ToolError, run_tool
from f2gpu.toolchain.targets import Target

# Set for every compiler that f2gpu starts, so that `f2gpu-fc` under `mpif90` under `f2gpu-fc` ends.
_NESTED = (("F2GPU_NESTED", "1"),)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]  # the first word is an absolute path
    environment: tuple[tuple[str, str], ...] = _NESTED

    @property
    def path(self) -> Path:
        return Path(self.command[0])

    @property
    def identity(self) -> str:
        """For cache keys: changes when the compiler is replaced. It starts no process."""
        status = self.path.stat()
        return f"{self.command} {self.path.resolve()} {status.st_size} {status.st_mtime_ns}"

    def run(self, arguments: Sequence[str | Path], cwd: Path | None = None) -> str:
        return run_tool([*self.command, *arguments], cwd, dict(self.environment))


def _find(variable: str, candidates: Iterable[str], missing: str) -> tuple[str, ...]:
    if setting := os.environ.get(variable, "").strip():
        try:
            words = [setting] if shutil.which(setting) else shlex.split(setting)
        except ValueError:
            words = [setting]
        if path := shutil.which(words[0]):
            return (str(Path(path).absolute()), *words[1:])
        raise ToolError(f"{variable} names '{setting}', which is not a program on this machine")
    for candidate in candidates:
        if path := shutil.which(candidate):
            return (str(Path(path).absolute()),)
    raise ToolError(f"{missing}, or set {variable}")


def _under(variables: Sequence[str], default: str, name: str) -> list[str]:
    roots = [*filter(None, map(os.environ.get, variables)), default]
    return [name, *(f"{root}/bin/{name}" for root in roots)]


def fortran_compiler() -> Compiler:
    missing = "gfortran was not found; install version 12 or later (apt install gfortran)"
    return Compiler(_find("F2GPU_FC", ["gfortran"], missing))


def _beside_fortran() -> list[str]:
    """The g++ of gfortran's own installation, whose libraries the link will use."""
    try:
        path = fortran_compiler().path
    except ToolError:
        return []
    if "gfortran" not in path.name:
        return []
    return [str(path.with_name(path.name.replace("gfortran", "g++")))]


def cxx_compiler() -> Compiler:
    missing = "no C++ compiler was found; install g++ (apt install g++)"
    return Compiler(_find("F2GPU_CXX", [*_beside_fortran(), "g++", "c++"], missing))


def nvcc() -> Compiler:
    candidates = _under(["CUDA_HOME", "CUDA_PATH"], "/usr/local/cuda", "nvcc")
    missing = "nvcc was not found; install the CUDA toolkit, 12 or later"
    return Compiler(_find("F2GPU_NVCC", candidates, missing))


def hipcc() -> Compiler:
    candidates = _under(["ROCM_PATH", "HIP_PATH"], "/opt/rocm", "hipcc")
    missing = "hipcc was not found; install ROCm (apt install hipcc rocm-device-libs)"
    return Compiler(_find("F2GPU_HIPCC", candidates, missing), (*_NESTED, ("HIP_PLATFORM", "amd")))


def kernel_compiler(target: Target) -> Compiler:
    if target is Target.CUDA:
        return nvcc()
    return hipcc() if target is Target.HIP else cxx_compiler()
