"""The shape of a launch, as expressions that both hosts print.

Every block has a power of two of threads, at least 64: whole warps of either width.
"""

from collections.abc import Callable
from functools import reduce

from f2gpu.ir import build
from f2gpu.ir.expressions import Conditional, Expr, Op, Ref
from f2gpu.ir.offload import Geometry
from f2gpu.ir.statements import Assign, Axis
from f2gpu.ir.types import INT64
from f2gpu.ir.variables import Var

THREADS = 256
FEWEST_THREADS = 64
MOST_THREADS = 1024
_MOST_BLOCKS = (1 << 21, 65535, 65535)  # along x, HIP allows fewer than 2^32 threads
_DEEPEST_BLOCK = 64
_SCRATCH_BYTES = 128 << 20  # fewer blocks run at once if they would need more
_GUESSED_TRIPS = {1: 1 << 18, 2: 512}  # by rank, for a range that only the device knows
_ONE: Expr = build.integer(1)

Triple = tuple[Expr, Expr, Expr]


class Shaper:
    def __init__(self, is_known: Callable[[Expr], bool]) -> None:
        self.is_known = is_known
        self._setup: list[Assign] = []

    def named(self, name: str, value: Expr) -> Expr:
        if isinstance(value, Ref) or build.integer_value(value) is not None:
            return value
        target = Ref(Var(name, INT64))
        self._setup.append(Assign(target, value))
        return target

    def trips(self, axis: Axis, guess: int) -> Expr:
        count = build.trip_count(axis)
        if not self.is_known(count):
            return build.integer(guess)
        return self.named(f"{axis.index.name}_trips", build.maximum(count, 1))

    def extents(self, axes: tuple[Axis, ...]) -> Triple:
        """The iterations along x, y and z. The third axis and those after it share z."""
        counts = [self.trips(axis, _GUESSED_TRIPS.get(len(axes), 64)) for axis in axes]
        first, second, *rest = *counts, _ONE, _ONE
        return first, second, reduce(build.multiply, rest)

    def power_of_two(self, name: str, count: Expr, most: int) -> Expr:
        """The least one that is not below `count`, or else `most`."""
        count = self.named(f"{name}_wanted", build.wide(count))
        value = build.integer_value(count)
        if value is not None:
            return build.integer(min(1 << (max(value, 1) - 1).bit_length(), most))
        result: Expr = _ONE
        for exponent in range(most.bit_length() - 1):
            larger = build.compare(Op.GT, count, 1 << exponent)
            result = Conditional(larger, build.integer(2 << exponent), result)
        return self.named(name, result)

    def flat_block(self, extents: Triple, rank: int, threads: int) -> Triple:
        """Wide along x, where memory is contiguous, and as deep as it takes to fill the block."""
        if rank == 1:
            return build.integer(threads), _ONE, _ONE
        x = self.power_of_two("width", extents[0], min(threads, 128))
        y = build.minimum(self.power_of_two("rows", extents[1], threads), build.divide(threads, x))
        y = self.named("block_y", y)
        z: Expr = _ONE
        if rank > 2:
            z = self.power_of_two("planes", extents[2], _DEEPEST_BLOCK)
            z = self.named("block_z", build.minimum(z, build.divide(threads, build.multiply(x, y))))
        return self.named("block_x", build.divide(threads, build.multiply(y, z))), y, z

    def geometry(
        self,
        blocks: Triple,
        block: Triple,
        limits: list[Expr],
        thread_scratch: Expr | None,
        block_scratch: Expr | None,
    ) -> Geometry:
        """`blocks` would give every iteration a thread; each of `limits` caps their number."""
        thread_scratch = thread_scratch and self.named("thread_scratch", thread_scratch)
        block_scratch = block_scratch and self.named("block_scratch", block_scratch)
        if thread_scratch or block_scratch:
            own = reduce(build.multiply, block, thread_scratch or build.integer(0))
            each = build.maximum(build.add(own, block_scratch or 0), 1)
            limits = [*limits, build.divide(_SCRATCH_BYTES, each)]
        room = build.maximum(reduce(build.minimum, limits), 1) if limits else None
        grid = []
        for axis, wanted, most in zip("xyz", blocks, _MOST_BLOCKS, strict=True):
            size = build.minimum(wanted, most)
            if room is not None and size != _ONE:
                room = self.named(f"room_{axis}", room)
                size = self.named(f"grid_{axis}", build.minimum(size, room))
                room = build.divide(room, size)
            grid.append(size)
        x, y, z = grid
        return Geometry(tuple(self._setup), (x, y, z), block, thread_scratch, block_scratch)


def blocks_for(extents: Triple, each: Triple) -> Triple:
    x, y, z = (build.divide_up(count, size) for count, size in zip(extents, each, strict=True))
    return x, y, z
