"""Complex numbers, a pure function and an early exit inside a kernel."""

from pathlib import Path

import numpy as np

import f2gpu

LIMIT = 30


def render_with_numpy(x, y):
    c = x[:, None] + 1j * y[None, :]
    z, counts = np.zeros_like(c), np.zeros(c.shape, np.int32)
    for _ in range(LIMIT):
        inside = z.real**2 + z.imag**2 <= 4
        z[inside] = z[inside] ** 2 + c[inside]
        counts += inside
    return counts


lib = f2gpu.load(Path(__file__).with_name("mandelbrot.f90"))

x, y = np.linspace(-2.1, 0.7, 72), np.linspace(-1.2, 1.2, 24)
counts = np.empty((x.size, y.size), np.int32)
lib.render(x, y, LIMIT, counts)

np.testing.assert_array_equal(counts, render_with_numpy(x, y))
for row in counts.T:
    print("".join(" .:-=+*%#"[8 * count // LIMIT] for count in row))
print(f"mandelbrot on {lib.__target__}: matches NumPy")
