"""The example in examples/build_systems under each tool, before and after a callee changes."""

import json
import shutil

import pytest

from f2gpu.toolchain.compilers import fortran_compiler
from tests.support.tools import ROOT, require, succeed

CMAKE = ["cmake", "-B", "build", "-DCMAKE_Fortran_COMPILER=f2gpu-fc"]
CMAKE_BUILD = ["cmake", "--build", "build", "-j2"]
# The command that configures, the one that builds, and the program.
SYSTEMS = {
    "make": ([], ["make", "-j2", "FC=f2gpu-fc"], "springs"),
    "cmake-make": ([*CMAKE, "-DBUILD_SHARED_LIBS=ON"], CMAKE_BUILD, "build/springs"),
    "cmake-ninja": ([*CMAKE, "-GNinja"], CMAKE_BUILD, "build/springs"),
    "meson": (["meson", "setup", "build"], ["ninja", "-C", "build"], "build/springs"),
    "fpm": ([], ["fpm", "build", "--compiler", "f2gpu-gfortran"], "build/*/app/springs"),
}
SUM_OF_SQUARES = 1000 * 1001 * 2001 // 6


@pytest.mark.parametrize("system", SYSTEMS)
def test_builds_and_follows_a_changed_callee(system, tmp_path):
    configure, build, program = SYSTEMS[system]
    for tool in (fortran_compiler, build[0], *configure[:1]):
        require(tool)
    folder = shutil.copytree(ROOT / "examples" / "build_systems", tmp_path / "example")
    env = {"FC": "f2gpu-fc", "F2GPU_TARGET": "cpu", "F2GPU_STRICT": "1", "F2GPU_STATS": "stats"}

    def energy():
        succeed(build, folder, env)
        printed = succeed([next(folder.glob(program))], folder, env).stdout
        assert json.loads((folder / "stats").read_text())["launches"] == 1
        return float(printed.split()[1])

    if configure:
        succeed(configure, folder, env)
    assert energy() == 0.5 * SUM_OF_SQUARES
    callee = folder / "src" / "potential.F90"
    callee.write_text(callee.read_text().replace("0.5_wp", "2.0_wp"))
    assert energy() == 2 * SUM_OF_SQUARES
