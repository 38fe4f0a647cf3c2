"""A whole solver in one call: the plate goes to the device once and comes back once."""

from pathlib import Path

import numpy as np

import f2gpu

TOLERANCE = 0.1


def solve_with_numpy(u):
    steps, change = 0, np.inf
    while change > TOLERANCE:
        inner = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        change = np.abs(inner - u[1:-1, 1:-1]).max()
        u[1:-1, 1:-1] = inner
        steps += 1
    return steps


lib = f2gpu.load(Path(__file__).with_name("heat.f90"))

u = np.zeros((64, 48), order="F")
u[0, :] = 100
expected = u.copy()
steps, change = lib.solve(u, TOLERANCE, max_steps=10_000)

np.testing.assert_equal(steps, solve_with_numpy(expected))
np.testing.assert_allclose(u, expected, rtol=1e-12)
print(f"heat on {lib.__target__}: {steps} steps, mean temperature {u.mean():.6f}, matches NumPy")
print(f2gpu.stats())
