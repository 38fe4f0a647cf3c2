"""The STREAM kernels that write an array, in Numba."""

from collections.abc import Callable, Sequence
from typing import Any

from numba import cuda

from benchmarks.gpu.machine import THREADS, blocks


@cuda.jit
def copy(a, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i]


@cuda.jit
def mul(scalar, c, b):
    i = cuda.grid(1)
    if i < b.size:
        b[i] = scalar * c[i]


@cuda.jit
def add(a, b, c):
    i = cuda.grid(1)
    if i < c.size:
        c[i] = a[i] + b[i]


@cuda.jit
def triad(scalar, b, c, a):
    i = cuda.grid(1)
    if i < a.size:
        a[i] = b[i] + scalar * c[i]


def bind(name: str, arguments: Sequence[Any]) -> Callable[[], object]:
    """Arrays are wrapped once, since Numba would wait for the device each time it wraps one."""
    kernel = {"copy": copy, "mul": mul, "add": add, "triad": triad}[name]
    wrapped = [cuda.as_cuda_array(item) if cuda.is_cuda_array(item) else item for item in arguments]
    launch = kernel[blocks(arguments[-1].size), THREADS]
    return lambda: launch(*wrapped)
