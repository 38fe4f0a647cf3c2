"""The cpu target against the same loops with OpenMP, as serial DO CONCURRENT and under flang."""

import argparse
import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cpu_baselines import with_openmp, without_locality
from benchmarks.harness import Row
from f2gpu.toolchain.compilers import fortran_compiler

_ROOT = Path(__file__).parent.parent
_SOURCES = (
    _ROOT / "benchmarks/programs/workloads.f90",
    _ROOT / "examples/shallow_water/shallow_water.f90",
    _ROOT / "benchmarks/programs/timing.f90",
)
GOALS = {
    **dict.fromkeys(("copy", "mul", "add", "triad", "dot", "stencil2d", "stencil3d"), 0.9),
    **dict.fromkeys(("sparse_product", "histogram", "nbody"), 0.9),
    **dict.fromkeys(("conjugate_gradient", "shallow_water"), 0.9),
    "transpose": 2.0,
    "chain": 1.8,
}
ELEMENTS = 25_000_000  # 200 MB an array; a side that is a power of two would flatter the transpose
_REPEATS = {"conjugate_gradient": 3, "shallow_water": 3, "transpose": 6, "chain": 10}  # else 20
_OPENMP = "gfortran with OpenMP"
_PINNED = {"OMP_PROC_BIND": "true"}  # or a short run may spend its whole time on one core


@dataclass(frozen=True)
class Build:
    title: str
    command: tuple[str, ...]
    rewrite: Callable[[str], str] = str

    def make(self, folder: Path) -> Path:
        folder.mkdir()
        for source in _SOURCES:
            (folder / source.name).write_text(self.rewrite(source.read_text()))
        subprocess.run(
            [*self.command, "-O3", "-march=native", *(s.name for s in _SOURCES), "-o", "timing"],
            cwd=folder,
            env={**os.environ, "F2GPU_TARGET": "cpu", "F2GPU_STRICT": "1"},
            check=True,
        )
        return folder / "timing"


def _builds() -> list[Build]:
    gfortran = tuple(fortran_compiler().command)
    builds = [
        Build("f2gpu", ("f2gpu-fc",)),
        Build(_OPENMP, (*gfortran, "-fopenmp"), with_openmp),
        Build("gfortran's serial DO CONCURRENT", gfortran, without_locality),
    ]
    if flang := shutil.which("flang"):
        command = (flang, "-fopenmp", "-fdo-concurrent-to-openmp=host")
        builds.append(Build("flang's DO CONCURRENT with OpenMP", command))
    return builds


def _measure(name: str, programs: dict[str, Path], elements: int, rounds: int) -> list[Row]:
    """The programs take turns, so that all meet the same noise."""
    best = dict.fromkeys(programs, math.inf)
    checksums = {}
    for _ in range(rounds):
        for title, program in programs.items():
            command = [str(program), name, str(elements), str(_REPEATS.get(name, 20))]
            output = subprocess.check_output(command, env=_PINNED | dict(os.environ))
            seconds, checksums[title] = map(float, output.split())
            best[title] = min(best[title], seconds)
    if not all(
        math.isclose(value, checksums["f2gpu"], rel_tol=1e-9) for value in checksums.values()
    ):
        raise AssertionError(f"the results of {name} differ: {checksums}")
    own = best.pop("f2gpu")
    return [
        Row(
            name,
            title,
            seconds / own,
            goal=GOALS[name] if title == _OPENMP else None,
            detail=f"{own * 1e3:.1f} ms, {seconds * 1e3:.1f} ms",
        )
        for title, seconds in best.items()
    ]


def main(argv: list[str]) -> list[Row]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks cpu")
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--workload", action="append", choices=GOALS)
    options = parser.parse_known_args(argv)[0]
    elements, rounds = (100_000, 1) if options.small else (ELEMENTS, 3)
    with tempfile.TemporaryDirectory() as folder:
        programs = {b.title: b.make(Path(folder, str(n))) for n, b in enumerate(_builds())}
        names = options.workload or GOALS
        rows = [row for name in names for row in _measure(name, programs, elements, rounds)]
    return sorted(rows, key=lambda row: row.goal is None)
