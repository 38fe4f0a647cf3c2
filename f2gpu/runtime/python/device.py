"""What the Python host needs of a device that has its own memory."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from f2gpu.runtime.python.counters import Profile
from f2gpu.runtime.python.layout import Sizes

STATUS_BYTES = 512
_ARRIVALS_BYTES = 256
_PARTIALS_BYTES = 1 << 20

Size3 = tuple[int, int, int]
# Takes the grid, the block, the bytes of each argument, and where to add counts if any are wanted.
Entry = Callable[[Size3, Size3, Sequence[bytes], Profile | None], None]


class Memory(NamedTuple):
    address: int
    owner: object  # the memory lasts as long as this does


class Strided(NamedTuple):
    address: int
    stride: Sizes


class Workspace:
    """The memory behind `Context` of abi.hpp, for launches that run one after another."""

    def __init__(self, device: "Device") -> None:
        self._device = device
        self.status = device.allocate(STATUS_BYTES + _ARRIVALS_BYTES)
        self.partials = device.allocate(_PARTIALS_BYTES)
        self._scratch, self._scratch_bytes = Memory(0, None), 0
        self.reset()

    @property
    def arrivals(self) -> int:
        return self.status.address + STATUS_BYTES

    def reset(self) -> None:
        self._device.zero(self.status.address, STATUS_BYTES + _ARRIVALS_BYTES)

    def scratch(self, size: int) -> int:
        if size > self._scratch_bytes:
            self._scratch, self._scratch_bytes = Memory(0, None), 0  # make room first
            self._scratch, self._scratch_bytes = self._device.allocate(size), size
        return self._scratch.address


class Device(ABC):
    """Work runs in the order in which it is asked for."""

    def __init__(self, name: str) -> None:
        self.name = name  # as the runtime of Fortran programs gives it
        self.lock = threading.RLock()
        self.allocations = 0
        self.recording: list[Callable[[], None]] | None = None  # collects launches, for `repeat`
        self._workspaces: dict[Hashable, Workspace] = {}

    def workspace(self) -> Workspace:
        queue = self.current_queue()
        if queue not in self._workspaces:
            self._workspaces[queue] = Workspace(self)
        return self._workspaces[queue]

    def current_queue(self) -> Hashable:
        return None

    def allocate(self, size: int) -> Memory:
        self.allocations += 1
        return self._allocate(size)

    def repeat(self, launches: Sequence[Callable[[], None]], times: int) -> None:
        for _ in range(times):
            for launch in launches:
                launch()

    @abstractmethod
    def load(self, source: str) -> Callable[[str], Entry]:
        """Compile a kernels file. The result finds its entries by name."""

    @abstractmethod
    def _allocate(self, size: int) -> Memory: ...

    @abstractmethod
    def zero(self, address: int, size: int) -> None: ...

    @abstractmethod
    def upload(self, to: int, source: int, size: int) -> None:
        """The source may be changed as soon as this returns."""

    @abstractmethod
    def download(self, to: int, source: int, size: int) -> None:
        """Waits for the bytes."""

    @abstractmethod
    def copy(self, to: Strided, source: Strided, extent: Sizes, itemsize: int) -> None:
        """Within the device."""

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def describe(self, array: Any) -> tuple[dict[str, Any], object]:
        """The CUDA array interface of a caller's array, and an object that keeps it valid.

        Work that is asked for later follows what the caller has queued for the array.
        """

    @abstractmethod
    def hand_back(self, arrays: Sequence[object]) -> None:
        """Make the work so far visible to whoever uses the caller's arrays next."""
