"""NumPy arrays over raw host addresses, and the reverse."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from f2gpu.runtime.python.layout import Sizes


class Window:
    """The base of a NumPy array. It lives as long as any view of that array does."""

    def __init__(self, address: int, extent: Sizes, stride: Sizes, itemsize: int) -> None:
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": extent,
            "strides": stride,
            "typestr": f"|V{itemsize}",
        }


def raw_view(address: int, extent: Sizes, stride: Sizes, itemsize: int) -> NDArray[Any]:
    """Elements as opaque bytes."""
    return np.asarray(Window(address, extent, stride, itemsize))


def _choose_address_reader() -> Callable[[NDArray[Any]], int]:
    """`array.ctypes.data` takes a microsecond, so read the pointer after the object's header."""
    word_at, header = ctypes.c_size_t.from_address, object.__basicsize__

    def direct(array: NDArray[Any]) -> int:
        return word_at(id(array) + header).value

    def portable(array: NDArray[Any]) -> int:
        return int(array.ctypes.data)

    sample = np.zeros(2)[1:]
    return (
        direct if hasattr(ctypes, "pythonapi") and direct(sample) == portable(sample) else portable
    )


address_of = _choose_address_reader()
