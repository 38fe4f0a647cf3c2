"""The benchmarks' own loops as a user of plain gfortran would write them."""

import re

_HEADER = re.compile(r"\s*do concurrent \(([^()]*)\)(.*)")
_DIRECTIVES = {
    r"!\$acc parallel loop gang vector_length\(\d+\)": "!$omp parallel do",
    r"!\$acc loop vector": "!$omp simd",
}


def without_locality(source: str) -> str:
    """Serial DO CONCURRENT, which any gfortran accepts."""
    return re.sub(r"(do concurrent \([^()]*\)).*", r"\1", source)


def _openmp_nest(header: str, locality: str) -> list[str]:
    """Threads share the slowest index and SIMD lanes the fastest, the first in the alphabet."""
    ranges = sorted((part.strip().replace(":", ", ") for part in header.split(",")), reverse=True)
    clauses = locality.replace("local(", "private(").replace("reduce(", "reduction(")
    loops = [f"do {part}" for part in ranges]
    if len(loops) == 1:
        return [f"!$omp parallel do simd{clauses}", *loops]
    return [f"!$omp parallel do{clauses}", *loops[:-1], f"!$omp simd{clauses}", loops[-1]]


def with_openmp(source: str) -> str:
    for pattern, directive in _DIRECTIVES.items():
        source = re.sub(pattern, directive, source)
    lines, depths = [], []
    for line in source.splitlines():
        if match := _HEADER.fullmatch(line):
            lines += _openmp_nest(*match.groups())
            depths.append(match[1].count(",") + 1)
        elif line.strip() == "end do":
            lines += [line] * depths.pop()
        else:
            lines.append(line)
            depths += [1] * line.lstrip().startswith("do ")
    return "\n".join(lines) + "\n"
