import json

import pytest

from f2gpu.toolchain.compilers import fortran_compiler
from tests.support.programs import write_sources
from tests.support.tools import execute, require, succeed


class Workspace:
    """A folder in which commands run, for the cpu and under strict unless they say otherwise."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {"F2GPU_TARGET": "cpu", "F2GPU_STRICT": "1", "F2GPU_STATS": "stats.json"}

    def write(self, sources):
        write_sources(sources, self.folder)

    def run(self, *command, **env):
        return succeed(command, self.folder, self.env | env)

    def fail(self, status, *command, **env):
        done = execute(command, self.folder, self.env | env)
        assert done.returncode == status, done.stderr
        return done.stderr

    def result(self, program="./a.out"):
        """The words that a program prints, and how many kernels it launches."""
        printed = self.run(program).stdout.split()
        return printed, json.loads((self.folder / "stats.json").read_text())["launches"]

    def names(self):
        return sorted(path.name for path in self.folder.iterdir())


@pytest.fixture
def workspace(tmp_path):
    require(fortran_compiler)
    return Workspace(tmp_path)
