"""How well the benchmark kernels coalesce, by the emulator's count of 32-byte sectors."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict

import f2gpu
from benchmarks.gpu.cases import OURS, Case, Cases
from benchmarks.gpu.machine import Machine
from benchmarks.harness import Row
from f2gpu.toolchain.process import ToolError
from f2gpu.toolchain.targets import Target

_LARGE, _SMALL = 1 << 18, 1 << 12  # elements
_COUNTS = ("sectors", "fewest_sectors", "bank_conflicts")


def _row(case: Case, machine: Machine, goal: float | None) -> Row:
    before = f2gpu.stats()
    case.check(OURS, machine)
    used, fewest, conflicts = (f2gpu.stats()[name] - before.get(name, 0) for name in _COUNTS)
    detail = f"{used:,} and {fewest:,} sectors, {conflicts:,} bank conflicts"
    return Row(case.name, "the fewest sectors", used / fewest, goal, True, detail)


def _count(size: int) -> list[Row]:
    machine = Machine(Target.EMU)
    cases = Cases(machine, size)
    regular = [*cases.stream(), cases.stencil(2), cases.stencil(3), cases.transpose()]
    regular += [cases.gravity(), cases.chain(), cases.conjugate_gradient(), cases.shallow_water()]
    scattered = (cases.sparse_product(), cases.histogram())
    rows = [_row(case, machine, 1.3) for case in regular]
    return rows + [_row(case, machine, None) for case in scattered]


def main(argv: Sequence[str]) -> list[Row]:
    """In a new process, because F2GPU_PROFILE is read at import."""
    size = _SMALL if "--small" in argv else _LARGE
    command = [sys.executable, "-m", __name__, str(size)]
    settings = os.environ | {"F2GPU_PROFILE": "1"}
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    if done.returncode:
        raise ToolError(done.stderr)
    return [Row(**fields) for fields in json.loads(done.stdout)]


if __name__ == "__main__":
    print(json.dumps([asdict(row) for row in _count(int(sys.argv[1]))]))
