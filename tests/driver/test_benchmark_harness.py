import json
import sys

from benchmarks.harness import Row
from f2gpu.toolchain.compilers import fortran_compiler
from tests.support.tools import ROOT, require, succeed


def test_a_goal_is_a_floor_for_a_speed_and_a_ceiling_for_a_cost():
    assert [Row("", "", ratio, 1.0).holds for ratio in (0.9, 1.1)] == [False, True]
    assert [Row("", "", ratio, 1.0, is_cost=True).holds for ratio in (0.9, 1.1)] == [True, False]


def test_suites_give_a_table_figures_and_a_chart(tmp_path):
    require(fortran_compiler)
    suites = ["wrapper", "translation"]
    command = [sys.executable, "-m", "benchmarks", *suites, "--small", "--output", tmp_path]
    printed = succeed(command, ROOT).stdout
    for suite in suites:
        rows = json.loads((tmp_path / f"{suite}.json").read_text())["rows"]
        chart = (tmp_path / f"{suite}.svg").read_text()
        assert rows
        assert all(f"| {row['name']} |" in printed for row in rows)
        assert all(row["name"] in chart for row in rows if row["goal"])
