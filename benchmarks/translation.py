"""How translation time and memory grow with the source, and how they compare with fparser's."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.harness import Row
from benchmarks.sources import application_source

# Each runs in a new process, and is measured after its imports.
_TRANSLATE = (
    """from f2gpu.backend.kernels import render_kernels
from f2gpu.backend.launchers import render_launchers
from f2gpu.frontend.parser import grammar
from f2gpu.frontend.statements import assembly
from f2gpu.driver.request import parse_request, request_parser, translate_request""",
    """_, done = translate_request(parse_request(request_parser("", ""), sys.argv[1:])[0])
assert done.translation.offloads
render_kernels(done.translation, "cuda"), render_launchers(done.translation, "cuda")""",
)
_PARSE = (
    """from fparser.common.readfortran import FortranFileReader
from fparser.two.parser import ParserFactory""",
    """assert ParserFactory().create(std="f2008")(FortranFileReader(sys.argv[1]))""",
)
_MEASURED = """\
import json, re, sys, time
{0}
def usage():
    peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())
    return time.process_time(), int(peak[1]) / 1024
before = usage()
{1}
print(json.dumps([after - start for after, start in zip(usage(), before)]))
"""


def _cost(work: tuple[str, str], source: Path, rounds: int) -> list[float]:
    """CPU seconds and MiB."""
    command = [sys.executable, "-c", _MEASURED.format(*work), source]
    runs = (subprocess.run(command, check=True, stdout=subprocess.PIPE) for _ in range(rounds))
    return min(json.loads(run.stdout) for run in runs)


def _growth(short: Path, long: Path, rounds: int) -> list[Row]:
    lines = [path.read_text().count("\n") for path in (short, long)]
    costs = (_cost(_TRANSLATE, path, rounds) for path in (short, long))
    return [
        Row(
            f"{what} for each line, {lines[1]} lines",
            f"the same at {lines[0]} lines",
            large / lines[1] / (max(small, 1e-3) / lines[0]),
            goal=1.3,
            is_cost=True,
            detail=f"{large:.1f} {unit}, {small:.1f} {unit}",
        )
        for what, unit, small, large in zip(("time", "memory"), ("s", "MiB"), *costs, strict=True)
    ]


def _against_fparser(source: Path, folder: str, rounds: int) -> list[Row]:
    """The programs take turns, and the median of the rounds' ratios counts."""
    whole = "", f"from f2gpu.driver.cli import main; sys.argv += ['-o', {folder!r}]; main()"
    pairs = {
        f"translating {source.name}": (_TRANSLATE, _PARSE, 0.33),
        "the same with imports, a second target and the Python host": (
            whole,
            ("", "\n".join(_PARSE)),
            None,
        ),
    }
    rows = []
    for title, (own, stock, goal) in pairs.items():
        times = [[_cost(work, source, 1)[0] for work in (own, stock)] for _ in range(rounds)]
        ratio = median(mine / theirs for mine, theirs in times)
        detail = ", ".join(f"{median(column):.2f} s" for column in zip(*times, strict=True))
        rows.append(Row(title, "fparser parsing it", ratio, goal, True, detail))
    return rows


def main(argv: list[str]) -> list[Row]:
    parser = argparse.ArgumentParser()
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--source", type=Path, help="a real program, to compare with fparser")
    parsed = parser.parse_known_args(argv)[0]
    lines, rounds = (100, 1) if parsed.small else (10_000, 2)
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "solver.f90"), Path(folder, "long.f90")
        short.write_text(application_source(lines))
        long.write_text(application_source(10 * lines))
        compared = _against_fparser(parsed.source or short, f"{folder}/out", 4 * rounds - 3)
        return [*_growth(short, long, rounds), *compared]
