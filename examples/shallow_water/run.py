"""A derived type with allocatable components, whose data stays on the device between calls."""

from pathlib import Path

import numpy as np

import f2gpu

GRAVITY, COURANT, FRAMES, STEPS = 9.81, 0.4, 3, 10


def step_with_numpy(q):
    h, hu, hv = q
    ratio = COURANT / (2 * (np.maximum(abs(hu), abs(hv)) / h + np.sqrt(GRAVITY * h)).max())
    pressure = GRAVITY / 2 * h**2
    fluxes = {
        1: np.array([hu, hu**2 / h + pressure, hu * hv / h]),
        2: np.array([hv, hu * hv / h, hv**2 / h + pressure]),
    }
    return sum(
        np.roll(q / 4 + shift * ratio * flux, shift, axis)
        for axis, flux in fluxes.items()
        for shift in (1, -1)
    )


def main():
    lib = f2gpu.load(Path(__file__).with_name("shallow_water.f90"))

    water = lib.create(nx=48, ny=32, dx=0.5)  # an intent(out) scalar is returned
    expected = np.array([water.h, water.hu, water.hv])
    for _ in range(FRAMES):
        lib.advance(water, STEPS)
        print(f"time{water.time:9.6f}  volume{lib.volume(water):12.6f}")

    for _ in range(FRAMES * STEPS):
        expected = step_with_numpy(expected)
    np.testing.assert_allclose([water.h, water.hu, water.hv], expected, atol=1e-12)
    print(f"shallow water on {lib.__target__}: matches NumPy")


if __name__ == "__main__":
    main()
