"""Starting the real compiler, without the cost of importing subprocess."""

import os

from f2gpu.driver.fc.arguments import UsageError

OPENACC_MACRO = "-D_OPENACC=202211"
_WRAPPERS = ("f2gpu-fc", "f2gpu-gfortran")


def real_compiler() -> list[str]:
    setting = os.environ.get("F2GPU_FC", "").strip()
    if not setting or os.environ.get("F2GPU_NESTED"):
        return ["gfortran"]
    if os.path.basename(setting) in _WRAPPERS:
        raise UsageError("F2GPU_FC must name the real Fortran compiler, not f2gpu's own")
    return [setting] if os.path.exists(setting) else setting.split()


def call(command: list[str]) -> int:
    """Run a command on this process's streams, and return its exit status."""
    environment = {**os.environ, "F2GPU_NESTED": "1"}
    try:
        child = os.posix_spawnp(command[0], command, environment)
    except FileNotFoundError:
        advice = "install gfortran 12 or later (apt install gfortran), or set F2GPU_FC"
        if command[0] == "objcopy":
            advice = "install binutils"
        raise UsageError(f"{command[0]} was not found; {advice}") from None
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


def mpi_include_folders() -> list[str]:
    """What F2GPU_FC adds out of sight, if it is an MPI wrapper: mpif.h is there."""
    compiler = real_compiler()
    if not os.path.basename(compiler[0]).startswith("mpi"):
        return []
    import subprocess

    shown = subprocess.run([*compiler, "-show"], capture_output=True, errors="replace").stdout
    return [word[2:] for word in shown.split() if word.startswith("-I")]
