"""An OpenACC sparse matrix-vector product with a vector reduction in each row."""

from pathlib import Path

import numpy as np

import f2gpu

lib = f2gpu.load(Path(__file__).with_name("sparse.f90"))

random = np.random.default_rng(0)
dense = random.random((200, 300)) * (random.random((200, 300)) < 0.15)
rows, columns = dense.nonzero()
row_start = np.searchsorted(rows, np.arange(len(dense) + 1))
x, y = random.random(300), np.empty(200)

# Fortran counts from 1. Arrays that are only read are converted to the declared kind.
lib.multiply(len(y), row_start + 1, columns + 1, dense[rows, columns], x, y)

np.testing.assert_allclose(y, dense @ x, rtol=1e-12)
print(f"sparse product on {lib.__target__}: matches NumPy")
