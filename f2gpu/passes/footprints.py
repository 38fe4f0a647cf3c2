"""Find which part of each array a region touches, so that only that part is moved."""

from f2gpu.ir import build
from f2gpu.ir.aliasing import path_of
from f2gpu.ir.effects import Access
from f2gpu.ir.expressions import Index, Ref, Triplet
from f2gpu.ir.intervals import Interval, Intervals, hull
from f2gpu.ir.polynomial import polynomial
from f2gpu.ir.statements import Assign, Bounds


def footprint(accesses: list[Access], intervals: Intervals) -> tuple[Bounds | None, ...]:
    """Of one array, from all its accesses."""
    rank = accesses[0].var.rank
    hulls = (hull(_reach(access, n, intervals) for access in accesses) for n in range(rank))
    return tuple(
        None if item.low is None or item.high is None else Bounds(item.low, item.high)
        for item in hulls
    )


def _reach(access: Access, dimension: int, intervals: Intervals) -> Interval:
    parts = path_of(access.designator)
    if len(parts) < 2 or not isinstance(parts[1], Index) or access.overruns:
        return Interval()
    subscript = parts[1].subscripts[dimension]
    if not isinstance(subscript, Triplet):
        return intervals.of(subscript, access.loops)
    return intervals.of_range(
        subscript.start or build.lower_bound(parts[0], dimension),
        subscript.stop or build.upper_bound(parts[0], dimension),
        subscript.step or build.integer(1),
        access.loops,
    )


def is_overwritten(accesses: list[Access], known: Intervals) -> bool:
    """Whether one loop stores to every element of the footprint before anything reads it."""
    first = accesses[0]
    target = first.designator
    if not first.write or first.guards or not isinstance(first.statement, Assign):
        return False
    if any(access.designator != target for access in accesses):
        return False
    if target == Ref(first.var):
        return first.var.rank == 0 and not first.loops
    if not isinstance(target, Index) or target.base != Ref(first.var):
        return False
    if any(access.loops != first.loops for access in accesses):
        return False
    if not all(known.is_known(axis.start) and known.is_known(axis.stop) for axis in first.loops):
        return False
    unused = {axis.index: axis for axis in first.loops}
    for subscript in target.subscripts:
        assert not isinstance(subscript, Triplet)
        form = polynomial(subscript)
        for index in form.variables & unused.keys():
            linear, axis = form.split(index), unused.pop(index)
            if linear is None or linear[0].constant not in (1, -1):
                return False
            if build.integer_value(axis.step) not in (1, -1):
                return False
            form = linear[1]
            break
        if not all(map(known.is_known, form.atoms)):
            return False
    return not unused
