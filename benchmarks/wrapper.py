"""What f2gpu-fc adds to the compilation of a file that has nothing to offload."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import Row, best_times
from benchmarks.sources import plain_source
from f2gpu.toolchain.compilers import fortran_compiler


def _measure(name: str, lines: int, rounds: int, folder: Path) -> Row:
    (folder / name).write_text(plain_source(lines))
    commands = (
        [sys.executable, "-c", "pass"],
        [*fortran_compiler().command, "-O2", "-c", name],
        ["f2gpu-fc", "-O2", "-c", name],
    )
    runs = (partial(subprocess.run, command, cwd=folder, check=True) for command in commands)
    python, compiler, wrapper = best_times(*runs, rounds=rounds)
    added, allowed = wrapper - compiler, 3 * python + compiler / 4
    return Row(
        f"time added to {name}, {lines} lines",
        "three Python start-ups and a quarter of gfortran's time",
        added / allowed,
        goal=1.0,
        is_cost=True,
        detail=f"{added * 1e3:.0f} ms, {allowed * 1e3:.0f} ms",
    )


def main(argv: list[str]) -> list[Row]:
    small = "--small" in argv
    files = [("small.f90", 30), ("small.F90", 30), *([] if small else [("large.f90", 1500)])]
    with tempfile.TemporaryDirectory() as folder:
        return [_measure(name, lines, 1 if small else 11, Path(folder)) for name, lines in files]
