"""y = a x + y: the smallest use of f2gpu from Python."""

from pathlib import Path

import numpy as np

import f2gpu

lib = f2gpu.load(Path(__file__).with_name("saxpy.f90"))

x, y = np.random.default_rng(0).random((2, 100_000), np.float32)
expected = 2 * x + y
lib.saxpy(a=2.0, x=x, y=y)  # n comes from the arrays

np.testing.assert_allclose(y, expected, rtol=1e-6)
print(f"saxpy on {lib.__target__}: matches NumPy")
