"""Time loops that only launch kernels, repeated without Python, on cuda as a graph."""

from collections.abc import Callable, Iterator

from f2gpu.runtime.python.counters import profiling, totals
from f2gpu.runtime.python.device import Device

_FEWEST_TRIPS = 16  # that repay the building of a graph


def _activity(device: Device) -> tuple[int, int, int]:
    return totals.bytes_to_device, totals.bytes_to_host, device.allocations


def replayed(device: Device | None, trips: range) -> Iterator[int]:
    """The trips of a loop whose body changes nothing on the host and ignores its index.

    The first trip brings the data to the device. If the second then does nothing but launch, every
    other would do just the same.
    """
    if device is None or profiling or len(trips) < _FEWEST_TRIPS:
        yield from trips
        return
    yield trips[0]
    launches: list[Callable[[], None]] = []
    activity, serial_launches = _activity(device), totals.serial_launches
    device.recording = launches
    try:
        yield trips[1]
    finally:
        device.recording = None
    rest = trips[2:]
    if _activity(device) != activity:
        yield from rest
    elif launches:
        device.repeat(launches, len(rest))
        totals.launches += len(launches) * len(rest)
        totals.serial_launches += (totals.serial_launches - serial_launches) * len(rest)
