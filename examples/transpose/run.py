"""An OpenACC tiled transpose, on a shape that the tiles do not divide."""

from pathlib import Path

import numpy as np

import f2gpu

lib = f2gpu.load(Path(__file__).with_name("transpose.f90"))

a = np.asfortranarray(np.random.default_rng(0).random((300, 170)))
b = np.empty((170, 300), order="F")
lib.transpose_tiled(a=a, b=b)

np.testing.assert_array_equal(b, a.T)
print(f"transpose on {lib.__target__}: matches NumPy")
