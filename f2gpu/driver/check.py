"""`f2gpu check`: run a program on the emulator, and compare each region with its Fortran."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace

from f2gpu.driver.request import parse_request, request_parser
from f2gpu.driver.run import build_and_run
from f2gpu.toolchain.targets import Target

_DESCRIPTION = (
    "Build a program, run it on the emulator with the arguments after --, and report the first "
    "race, bad subscript, read of data never sent, or result that differs from the original's."
)
# Each option sets the variable that a build with F2GPU_CHECK=1 reads.
_VARIABLES = {
    "rtol": "F2GPU_CHECK_RTOL",
    "atol": "F2GPU_CHECK_ATOL",
    "rounding": "F2GPU_CHECK_ROUNDING",
    "runs": "F2GPU_CHECK_RUNS",
    "warp": "F2GPU_EMU_WARP",
    "seed": "F2GPU_EMU_SEED",
}


def main(words: Sequence[str]) -> int:
    request, parsed = parse_request(_parser(), words)
    given = {variable: getattr(parsed, option) for option, variable in _VARIABLES.items()}
    environment = {"F2GPU_EMU_CHECK": "all", **os.environ}
    environment |= {name: str(value) for name, value in given.items() if value is not None}
    settings = replace(request.settings, target=Target.EMU, check=True)
    return build_and_run(replace(request, settings=settings), environment)


def _parser() -> argparse.ArgumentParser:
    parser = request_parser("f2gpu check", _DESCRIPTION)
    add = parser.add_argument
    add("--rtol", type=amount, help="relative tolerance (1e-5 for real(4), 1e-12 for real(8))")
    add("--atol", type=amount, help="absolute tolerance (0)")
    add(
        "--rounding",
        type=amount,
        metavar="FACTOR",
        help="also allow this multiple of the original's own rounding error (2)",
    )
    add("--runs", type=count, metavar="N", help="compare only the first N runs of each region")
    add("--warp", choices=["32", "64"], help="lanes in a warp (32)")
    add("--seed", type=count, metavar="N", help="chooses the order in which threads run (0)")
    return parser


# argparse puts these two names in its messages.
def amount(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    if int(text) < 0:
        raise ValueError(text)
    return int(text)
