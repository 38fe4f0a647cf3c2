"""Launches and transfers of this process, for `f2gpu.stats`, F2GPU_STATS and F2GPU_PROFILE."""

import atexit
import json
import os
import sys
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(slots=True)
class Counters:
    launches: int = 0
    serial_launches: int = 0
    bytes_to_device: int = 0
    bytes_to_host: int = 0


@dataclass(slots=True)
class Profile:
    seconds: float = 0.0
    launches: int = 0
    bytes_to_device: int = 0
    sectors: int = 0  # this and the next two are counted by the emulator alone
    fewest_sectors: int = 0
    bank_conflicts: int = 0


@dataclass(slots=True)
class KernelTime:
    launches: int = 0
    nanoseconds: int = 0


@dataclass(slots=True)
class _Timings:
    """What `f2gpu tune` reads."""

    device_name: str = ""
    tunable_kernels: dict[str, KernelTime] = field(default_factory=dict)


totals = Counters()
_timings = _Timings()
profiling = os.environ.get("F2GPU_PROFILE") == "1"
profiles: defaultdict[str, Profile] = defaultdict(Profile)

_EMULATOR_COUNTS = ("sectors", "fewest_sectors", "bank_conflicts")


def stats() -> dict[str, int]:
    """Kernel launches and bytes moved since the process started."""
    counts = asdict(totals)
    if any(profile.sectors for profile in profiles.values()):
        for name in _EMULATOR_COUNTS:
            counts[name] = sum(getattr(profile, name) for profile in profiles.values())
    return counts


def time_kernel(device_name: str, key: str, nanoseconds: int) -> None:
    _timings.device_name = device_name
    time = _timings.tunable_kernels.setdefault(key, KernelTime())
    time.launches += 1
    if time.launches == 2:  # the first launch also loads the kernel
        time.nanoseconds = 0
    time.nanoseconds += nanoseconds


def _profile_table() -> str:
    columns = ["launches", "bytes_to_device"]
    if any(profile.sectors for profile in profiles.values()):
        columns += _EMULATOR_COUNTS
    rows = [" ".join([f"{'seconds':>10}", *(f"{name:>15}" for name in columns), " region"])]
    for place, profile in sorted(profiles.items(), key=lambda item: -item[1].seconds):
        counts = (f"{getattr(profile, name):15}" for name in columns)
        rows.append(" ".join([f"{profile.seconds:10.6f}", *counts, f" {place}"]))
    rows.append(f"{totals.bytes_to_device} bytes to the device, {totals.bytes_to_host} to the host")
    return "\n".join(rows)


@atexit.register
def _report() -> None:
    if profiles:
        print("f2gpu profile", _profile_table(), sep="\n", file=sys.stderr)
    if path := os.environ.get("F2GPU_STATS"):
        try:
            Path(path).write_text(
                json.dumps(stats() | (asdict(_timings) if profiling else {})) + "\n"
            )
        except OSError as error:
            print(f"f2gpu: cannot write F2GPU_STATS to {path}: {error.strerror}", file=sys.stderr)
