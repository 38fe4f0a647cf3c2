"""Calling kernels, by the convention of include/f2gpu/abi.hpp."""

from __future__ import annotations

import ctypes
import math
import struct
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from f2gpu.runtime.python.arrays import Array, overlap
from f2gpu.runtime.python.buffers import HOST
from f2gpu.runtime.python.counters import profiles, profiling, time_kernel, totals
from f2gpu.runtime.python.device import STATUS_BYTES, Device, Entry, Size3
from f2gpu.runtime.python.elements import Element, user_text
from f2gpu.runtime.python.errors import FortranStop
from f2gpu.runtime.python.layout import shape_struct
from f2gpu.runtime.python.tables import Table
from f2gpu.runtime.python.tuning import Shape, grid_and_block, tuned_shape
from f2gpu.toolchain.libraries import kernel_library
from f2gpu.toolchain.process import ToolError
from f2gpu.toolchain.targets import KERNEL_FILES, Target

_ADDRESS = struct.Struct("P")
_CONTEXT = struct.Struct("4P2q")


class _Context(ctypes.Structure):
    _fields_ = (("status", ctypes.c_void_p), ("unused", ctypes.c_longlong * 5))


class _Status(ctypes.Structure):
    _fields_ = (
        ("stopped", ctypes.c_int),
        ("is_error", ctypes.c_int),
        ("exit_status", ctypes.c_int),
        ("message", ctypes.c_char * 500),
    )

    def exception(self) -> FortranStop:
        message = user_text(self.message.decode("latin-1"))
        return FortranStop(message, self.exit_status, bool(self.is_error))


class Parameter(NamedTuple):
    by_value: Element | None
    rank: int = 0
    written: bool = False


def value(element: Element) -> Parameter:
    return Parameter(element)


def reads(rank: int) -> Parameter:
    return Parameter(None, rank)


def writes(rank: int) -> Parameter:
    return Parameter(None, rank, True)


class KernelFile:
    """One set of kernels, such as kernels.cu and kernels.cpp, compiled when first needed."""

    def __init__(self, stem: Path, target: Target, device: Device | None) -> None:
        self._stem, self._target, self.device = stem, target, device

    def _source(self, target: Target) -> str:
        path = self._stem.with_suffix(Path(KERNEL_FILES[target]).suffix)
        if not path.is_file():
            option = "cuda" if target is Target.EMU else target
            raise ToolError(f"{path} does not exist; translate again with --target {option}")
        return path.read_text(encoding="utf-8", errors="surrogateescape")

    @cached_property
    def on_cpu(self) -> ctypes.CDLL:
        return ctypes.CDLL(str(kernel_library(self._source(Target.CPU), Target.CPU)))

    @cached_property
    def on_device(self) -> Callable[[str], Entry]:
        assert self.device is not None
        return self.device.load(self._source(self._target))


class Kernel:
    def __init__(
        self,
        file: KernelFile,
        name: str,
        place: str,
        parameters: Sequence[Parameter],
        serial: bool = False,
        may_stop: bool = False,
        counted: bool = True,
        tuning_key: str = "",
        max_threads: int = 0,
    ) -> None:
        self._tuning_key, self._max_threads = tuning_key, max_threads
        self._file, self._name, self._place = file, name, place
        self._parameters = [item[:3] for item in parameters]  # plain tuples unpack faster
        self._serial, self._may_stop, self._counted = serial, may_stop, counted
        self._references = [index for index, item in enumerate(parameters) if not item.by_value]
        self._conflicts = [
            (first, second)
            for first in self._references
            for second in self._references
            if first < second and (parameters[first].written or parameters[second].written)
        ]

    def _suits_fast_variant(self, arguments: Sequence[Any]) -> bool:
        for index in self._references:
            argument = arguments[index]
            if type(argument) is Table or not argument.layout.fast:
                return False
        for first, second in self._conflicts:
            if overlap(arguments[first], arguments[second]):
                return False
        return True

    @cached_property
    def _cpu_entries(self) -> tuple[Any, Any]:
        types: list[Any] = []
        for by_value, rank, _ in self._parameters:
            types.append(by_value.ctype if by_value else ctypes.c_void_p)
            types += [shape_struct(rank)] if rank else []
        prototype = ctypes.CFUNCTYPE(None, *types, _Context)
        library = self._file.on_cpu
        return prototype((f"{self._name}_general", library)), prototype((self._name, library))

    def run(self, *arguments: Any) -> None:
        """On the cpu."""
        entry = self._cpu_entries[self._suits_fast_variant(arguments)]
        values = []
        for (by_value, rank, written), argument in zip(self._parameters, arguments):  # noqa: B905
            if by_value:
                values.append(argument)
                continue
            if type(argument) is Table:
                argument = argument.resolve(None, written)
            if argument.buffer is not None and argument.buffer.state != HOST:
                argument.buffer.to_host(written)
            values.append(argument.address)
            if rank:
                values.append(argument.layout.shape)
        if self._counted:
            totals.launches += 1
            totals.serial_launches += self._serial
        if self._may_stop or profiling:
            self._run_watched(entry, values)
        else:
            entry(*values, _NO_CONTEXT)

    def _run_watched(self, entry: Any, values: Sequence[Any]) -> None:
        status, started = _Status(), time.perf_counter()
        entry(*values, _Context(ctypes.addressof(status)))
        if profiling:
            profiles[self._place].launches += 1
            profiles[self._place].seconds += time.perf_counter() - started
        if status.stopped:
            raise status.exception()

    @cached_property
    def _device_entries(self) -> tuple[Entry, Entry]:
        find = self._file.on_device
        return find(f"{self._name}_general"), find(self._name)

    @cached_property
    def _tuned_shape(self) -> Shape | None:
        assert self._file.device is not None
        return tuned_shape(self._tuning_key, self._file.device.name)

    def _device_values(self, device: Device, arguments: Sequence[Any]) -> list[bytes]:
        values = []
        for (by_value, rank, written), argument in zip(self._parameters, arguments, strict=True):
            if by_value:
                values.append(by_value.encode(argument))
                continue
            array: Array = (
                argument.resolve(device, written) if type(argument) is Table else argument
            )
            shift = array.buffer.to_device(device, written) if array.buffer else 0
            values.append(_ADDRESS.pack(array.address + shift))
            values += [bytes(array.layout.shape)] if rank else []
        return values

    def launch(
        self,
        *arguments: Any,
        grid: Size3,
        block: Size3,
        thread_scratch: int = 0,
        block_scratch: int = 0,
        extents: Size3 | None = None,
    ) -> None:
        """On the device. It waits only if the kernel may stop. `extents` allow a tuned shape."""
        device = self._file.device
        assert device is not None
        if extents and self._tuned_shape:
            grid, block = grid_and_block(self._tuned_shape, extents, self._max_threads)
        entry = self._device_entries[self._suits_fast_variant(arguments)]
        started, sent = time.perf_counter(), totals.bytes_to_device
        values = self._device_values(device, arguments)
        space = device.workspace()
        scratch = math.prod(grid) * (block_scratch + math.prod(block) * thread_scratch)
        addresses = space.status.address, space.arrivals, space.partials.address
        values.append(
            _CONTEXT.pack(*addresses, space.scratch(scratch), thread_scratch, block_scratch)
        )
        totals.launches += 1
        totals.serial_launches += self._serial
        profile = profiles[self._place] if profiling else None
        if profile:
            device.synchronize()
            launched = time.perf_counter_ns()
        entry(grid, block, values, profile)
        if device.recording is not None:
            device.recording.append(partial(entry, grid, block, values, None))
        if profile:
            device.synchronize()
            if self._tuning_key:
                time_kernel(device.name, self._tuning_key, time.perf_counter_ns() - launched)
            profile.launches += 1
            profile.seconds += time.perf_counter() - started
            profile.bytes_to_device += totals.bytes_to_device - sent
        if self._may_stop:
            status = _Status()
            device.download(ctypes.addressof(status), space.status.address, STATUS_BYTES)
            if status.stopped:
                space.reset()
                raise status.exception()


_NO_CONTEXT = _Context()
