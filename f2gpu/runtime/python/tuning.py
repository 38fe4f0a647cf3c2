"""The launch shapes that `f2gpu tune` chose. ../src/tuning.cpp applies them to Fortran programs.

A file of shapes has a line "KEY THREADS WIDTH ITEMS" for each kernel; the key * stands for all.
"""

import os
import re
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from f2gpu.runtime.python.device import Size3
from f2gpu.toolchain.cache import cache_root

_MOST_BLOCKS = (1 << 21, 65535, 65535)
_MOST_THREADS_ALONG_Z = 64
_LINE = re.compile(r"^(\S+) ([1-9]\d*) ([1-9]\d*) ([1-9]\d*)$", re.MULTILINE | re.ASCII)


class Shape(NamedTuple):
    threads: int  # in a block
    width: int  # of them along x, if there are further axes
    items: int  # for each thread, along the last axis

    def __str__(self) -> str:
        return f"{self.threads} threads, {self.width} wide, {self.items} per thread"

    def line(self, key: str) -> str:
        return f"{key} {self.threads} {self.width} {self.items}\n"


def shapes_path(device_name: str) -> Path:
    return cache_root() / "tuning-v1" / f"{re.sub('[^A-Za-z0-9]', '_', device_name)}.txt"


@cache
def _read_shapes(path: Path) -> dict[str, Shape]:
    try:
        text = path.read_text(errors="replace")
    except OSError:
        return {}
    return {key: Shape(*map(int, sizes)) for key, *sizes in _LINE.findall(text)}


def tuned_shape(key: str, device_name: str) -> Shape | None:
    shapes = _read_shapes(Path(os.environ.get("F2GPU_TUNING") or shapes_path(device_name)))
    return shapes.get(key) or shapes.get("*")


@lru_cache(maxsize=1024)
def grid_and_block(shape: Shape, extents: Size3, most_threads: int) -> tuple[Size3, Size3]:
    last = 2 if extents[2] > 1 else 1 if extents[1] > 1 else 0
    threads = min(shape.threads, most_threads)
    limits = (shape.width if last else threads, threads, _MOST_THREADS_ALONG_Z)
    grid, block = [], []
    for axis, wanted in enumerate(extents):
        extent, size = max(wanted, 1), 1
        while size < extent and 2 * size <= min(threads, limits[axis]):
            size *= 2
        covered = size * min(shape.items, extent) if axis == last else size
        grid.append(min(-(-extent // covered), _MOST_BLOCKS[axis]))
        block.append(size)
        threads //= size
    return (grid[0], grid[1], grid[2]), (block[0], block[1], block[2])
