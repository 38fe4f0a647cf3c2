"""f2gpu's kernels against hand-written CUDA, CuPy, Numba and the card's copy bandwidth.

Every contender is called from Python on arrays that are already on the device, and is checked
against NumPy first. `F2GPU_TARGET=emu python -m benchmarks gpu --small` tries the code without a
GPU; those ratios mean nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from statistics import geometric_mean

from benchmarks.gpu.cases import BY_HAND, CUPY, NUMBA, OURS, Case, Cases
from benchmarks.gpu.machine import Machine
from benchmarks.harness import Row, best_times
from f2gpu.toolchain.targets import Target, select_target

_LARGE, _SMALL = 1 << 26, 1 << 12  # elements; 512 MiB is ten times the largest cache
_REPEATS = 10  # calls between two waits for the device


class _Timer:
    def __init__(self, machine: Machine, small: bool) -> None:
        self._machine = machine
        self._repeats, self._rounds = (1, 1) if small else (_REPEATS, 7)

    def _repeated(self, action: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            for _ in range(self._repeats):
                action()
            self._machine.device.synchronize()

        return run

    def seconds(self, case: Case) -> dict[str, float]:
        for name in case.contenders:
            case.check(name, self._machine)
        best = best_times(*map(self._repeated, case.contenders.values()), rounds=self._rounds)
        return {
            name: time / self._repeats for name, time in zip(case.contenders, best, strict=True)
        }


def _row(name: str, seconds: dict[str, float], others: Sequence[str], goal: float | None) -> Row:
    rivals = [other for other in others if other in seconds]
    detail = ", ".join(f"{who} {1e3 * seconds[who]:.3f} ms" for who in (OURS, *rivals))
    against = f"the best of {' and '.join(rivals)}" if len(rivals) > 1 else rivals[0]
    ratio = min(seconds[rival] for rival in rivals) / seconds[OURS]
    return Row(name, against, ratio, goal, detail=detail)


def _rows(cases: Cases, timer: _Timer) -> Iterator[Row]:
    copy_bandwidth = 0.0
    for case in cases.stream():
        seconds = timer.seconds(case)
        if case.name == "copy":
            copy_bandwidth = case.bytes_moved / min(seconds[BY_HAND], seconds[CUPY])
        yield _row(case.name, seconds, (BY_HAND, CUPY), 0.98)
        if NUMBA in seconds:
            yield _row(case.name, seconds, (NUMBA,), None)
        if case.name in ("triad", "dot"):
            yield _bandwidth_row(case, seconds, copy_bandwidth, None)
    for make in (lambda: cases.stencil(2), lambda: cases.stencil(3), cases.transpose):
        seconds = timer.seconds(case := make())
        yield _row(case.name, seconds, (BY_HAND, CUPY), 0.95)
        yield _bandwidth_row(case, seconds, copy_bandwidth, 0.8)
    for make, goal in (
        (cases.gravity, 0.95),
        (cases.sparse_product, None),
        (cases.histogram, None),
    ):
        case = make()
        yield _row(case.name, timer.seconds(case), (BY_HAND, CUPY), goal)
    several_loops = []
    for make in (cases.chain, cases.conjugate_gradient, cases.shallow_water):
        case = make()
        several_loops.append(_row(case.name, timer.seconds(case), (BY_HAND,), None))
    yield from several_loops
    mean = geometric_mean(row.ratio for row in several_loops)
    yield Row("geometric mean of those three", f"{BY_HAND}, a kernel for each loop", mean, 1.3)


def _bandwidth_row(case: Case, seconds: dict[str, float], peak: float, goal: float | None) -> Row:
    own = case.bytes_moved / seconds[OURS]
    detail = f"{own / 1e9:.0f} of {peak / 1e9:.0f} GB/s"
    return Row(case.name, "the measured copy bandwidth", own / peak, goal, detail=detail)


def main(argv: Sequence[str]) -> list[Row]:
    machine, small = Machine(select_target()), "--small" in argv
    rows = list(_rows(Cases(machine, _SMALL if small else _LARGE), _Timer(machine, small)))
    if machine.target is Target.EMU:
        return [replace(row, goal=None, detail="emulated: right result, no figure") for row in rows]
    return rows
