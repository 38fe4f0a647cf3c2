"""The bytes that programs with no directives move, over those with data directives placed by hand.

The emulator counts the bytes, so the figures hold for any GPU.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Row

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"

# For each file: a line of the example, a directive for before it and one for after it.
Placement = dict[str, list[tuple[str, str, str]]]
BY_HAND: dict[str, Placement] = {
    "heat": {
        "heat.f90": [
            ("do while (change >", "data copy(u) create(unew)", ""),
            ("end subroutine", "end data", ""),
        ],
        "main.f90": [],
    },
    "shallow_water": {
        "shallow_water.f90": [
            ("allocate (water%h(", "", "enter data create(water%h, water%hu, water%hv)"),
            ("allocate (h(", "", "enter data create(h, hu, hv)"),
            ("water%time = water%time", "", "exit data delete(h, hu, hv) if(step == steps)"),
        ],
        "main.f90": [("print '(a, f9.6)', \"greatest", "update self(water%h)", "")],
    },
}


def _with_directives(text: str, places: list[tuple[str, str, str]]) -> str:
    lines = text.splitlines()
    for start, before, after in places:
        (at,) = (number for number, line in enumerate(lines) if line.strip().startswith(start))
        above, below = ([f"!$acc {one}"] if one else [] for one in (before, after))
        lines[at : at + 1] = [*above, lines[at], *below]
    return "\n".join([*lines, ""])


def _run(sources: dict[str, str]) -> tuple[str, int]:
    """What a program prints, and the bytes that it moves in both directions."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in sources.items():
            (folder / file).write_text(text)
        report = folder / "stats.json"
        command = [sys.executable, "-m", "f2gpu", "run", *sources, "--target", "emu"]
        environment = {**os.environ, "F2GPU_STATS": str(report), "F2GPU_STRICT": "1"}
        output = subprocess.check_output(command, cwd=folder, env=environment, text=True)
        stats = json.loads(report.read_text())
    return output, stats["bytes_to_device"] + stats["bytes_to_host"]


def main(argv: list[str]) -> list[Row]:
    rows = []
    for example, placement in BY_HAND.items():
        plain = {file: (EXAMPLES / example / file).read_text() for file in placement}
        output, automatic = _run(plain)
        expected, by_hand = _run({f: _with_directives(plain[f], placement[f]) for f in plain})
        if output != expected:
            raise RuntimeError(f"{example} prints\n{output}but with directives\n{expected}")
        name = f"bytes moved: {example.replace('_', ' ')}"
        detail = f"{automatic:,} and {by_hand:,} bytes"
        rows.append(Row(name, "directives by hand", automatic / by_hand, 1.05, True, detail))
    return rows
