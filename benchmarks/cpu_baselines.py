"""The benchmarks' own loops as a user of plain gfortran would write them."""

import re
from collections.abc import Callable

_HEADER = re.compile(r"\s*do concurrent \(([^()]*)\)(.*)")
_DIRECTIVES = {
    r"!\$acc parallel loop gang vector_length\(\d+\)": "!$omp parallel do",
    r"!\$acc loop vector": "!$omp simd",
}


def _replace_headers(source: str, nest: Callable[[str, str], list[str]]) -> str:
    """`nest` turns the ranges and the locality of a DO CONCURRENT into lines that open loops."""
    lines, depths = [], []
    for line in source.splitlines():
        if line.strip() == "end do":
            lines += [line] * depths.pop()
            continue
        match = _HEADER.fullmatch(line)
        opening = nest(*match.groups()) if match else [line]
        lines += opening
        if depth := sum(item.lstrip().startswith("do ") for item in opening):
            depths.append(depth)
    return "\n".join(lines) + "\n"


def _do_loops(ranges: str) -> list[str]:
    """The index that is first in the alphabet walks memory, and goes innermost."""
    loops = (f"do {part.strip().replace(':', ', ')}" for part in ranges.split(","))
    return sorted(loops, reverse=True)


def without_locality(source: str) -> str:
    """For any gfortran. Without its REDUCE a loop is not independent, so it becomes a DO."""

    def nest(ranges: str, locality: str) -> list[str]:
        return _do_loops(ranges) if "reduce" in locality else [f"do concurrent ({ranges})"]

    return _replace_headers(source, nest)


def _openmp_nest(ranges: str, locality: str) -> list[str]:
    clauses = locality.replace("local(", "private(").replace("reduce(", "reduction(")
    *outer, inner = _do_loops(ranges)
    if not outer:
        return [f"!$omp parallel do simd{clauses}", inner]
    return [f"!$omp parallel do{clauses}", *outer, f"!$omp simd{clauses}", inner]


def with_openmp(source: str) -> str:
    for pattern, directive in _DIRECTIVES.items():
        source = re.sub(pattern, directive, source)
    return _replace_headers(source, _openmp_nest)
