"""Adjacent OpenACC and OpenMP regions become one launch, unless a clause acts between them."""

import pytest

from tests.passes.translating import translated

PROGRAM = """
integer, parameter :: n = 700
real(8) :: a(n), b(n), c(n), s, t, total
integer :: i, m
a = [(i, i = 1, n)]; b = 0; c = 0
s = 2; t = -1; total = 0; m = n
!$acc data copy(a, b, c)
!${0}
do i = 1, n
  t = s*a(i)
  b(i) = t + 1
end do
!${1}
do i = 1, n
  t = a(i)*b(i)
  c(i) = t + s
  total = total + t
end do
!$acc wait
!$acc end data
print *, sum(b), sum(c), total
end
"""
LOOP, SUM = "acc parallel loop", "reduction(+:total)"
TEAMS = "omp target teams distribute parallel do private(t)"


@pytest.mark.parametrize(
    "directives",
    [
        (f"{LOOP} present(a, b(1:m))", f"{LOOP} present(a, b, c) private(t) {SUM}"),
        (f"{LOOP} default(present) async(1)", f"{LOOP} default(present) async(1) {SUM}"),
        ("acc kernels loop private(t)", f"acc kernels loop private(t) {SUM}"),
        (TEAMS, f"{TEAMS} {SUM}"),
    ],
)
def test_adjacent_regions_are_one_launch(fortran, target, directives):
    assert fortran.check(PROGRAM.format(*directives), target).stats["launches"] == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("copyin(a)", ""),
        ("", "copyout(c)"),
        ("async(1)", "async(2)"),
        ("", "wait(1)"),
        ("if(m > 0)", "if(m > 0)"),
        ("vector_length(64)", "vector_length(128)"),
        ("default(present)", ""),
        ("", "present(c(1:int(a(n))))"),
        ("", "present(s)"),
    ],
)
def test_a_clause_that_acts_between_them_keeps_them_apart(first, second):
    source = PROGRAM.format(f"{LOOP} {first}", f"{LOOP} {second} {SUM}")
    assert len(translated(source).translation.offloads) == 2
