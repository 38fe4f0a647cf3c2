"""Host calls, array statements and a module variable around a DO CONCURRENT."""

from pathlib import Path

import numpy as np

import f2gpu

BODIES, STEPS, DT, SOFTENING = 200, 5, 0.01, 0.05


def advance_with_numpy(mass, position, velocity):
    for _ in range(STEPS):
        d = position[None, :, :] - position[:, None, :]
        r2 = (d**2).sum(axis=2) + SOFTENING**2
        velocity = velocity + DT * (d * (mass / r2**1.5)[:, :, None]).sum(axis=1)
        position = position + DT * velocity
    return position


lib = f2gpu.load(Path(__file__).with_name("nbody.f90"))
lib.nbody.softening = SOFTENING

random = np.random.default_rng(0)
mass = random.random(BODIES) / BODIES
position, velocity = random.normal(size=(2, BODIES, 3))
expected = advance_with_numpy(mass, position, velocity)
lib.advance(BODIES, mass, position, velocity, DT, STEPS)

np.testing.assert_allclose(position, expected, rtol=1e-10)
print(f"nbody on {lib.__target__}: matches NumPy after {STEPS} steps")
