import pytest

from f2gpu.ir.verify import InvalidIR
from tests.passes.translating import in_subroutine, text

# Each worker leaves the WHILE on a trip of its own, and the reduction inside holds a barrier.
DIVERGENT = """
!$acc parallel loop gang num_workers(2) vector_length(128)
do k = 1, 2
  !$acc loop worker private(t)
  do j = 1, 4
    t = a(j)
    do while (t > 1)
      t = t/8
      !$acc loop vector reduction(+:t)
      do i = 1, n
        t = t + u(i, j)
      end do
    end do
    v(k, j) = t
  end do
end do
"""
UNIFORM = """
!$acc parallel loop gang private(t)
do j = 1, m
  t = a(j)
  if (t < 0) cycle
  !$acc loop vector reduction(+:t)
  do i = 1, n
    t = t + u(i, j)
  end do
  b(j) = t
end do
"""


def flat(ir):
    return "\n".join(line.strip() for line in ir.splitlines())


def test_a_divergent_loop_goes_on_until_a_vote_ends_it():
    before = flat(in_subroutine(DIVERGENT, disabled=["convergence", "verify"]).gpu_text)
    assert "do while (t > 1.0_8)" in before and "block_any" not in before
    assert text("""
        label: do while (.true.)
        if (skip_to == 0 .and. .not. t > 1.0_8) then
        skip_to = 2
        end if
        logical(4) :: any_active
        collective call f2gpu::block_any(any_active, skip_to == 0)
        if (.not. any_active) then
        exit label
        end if
    """) in flat(in_subroutine(DIVERGENT).gpu_text)


def test_control_that_a_block_agrees_on_is_left_alone():
    source = UNIFORM.replace("gang private", "gang vector_length(128) private")
    assert (
        in_subroutine(source).gpu_text == in_subroutine(source, disabled=["convergence"]).gpu_text
    )


def test_without_the_pass_the_verifier_objects():
    with pytest.raises(InvalidIR, match="control that varies"):
        in_subroutine(DIVERGENT, disabled=["convergence"])


def test_without_the_pass_the_emulator_stops(fortran):
    source = f"""
program main
integer, parameter :: n = 200
real(8) :: a(4) = [0, 9, 900, 90000], u(n, 4) = 0.001, v(2, 4), t
{DIVERGENT}
print *, v
end program
"""
    fortran.check(source, "emu")
    outcome = fortran.run(source, "emu", flags=["--f2gpu-disable=convergence,verify"], check=False)
    assert outcome.status != 0 and "main.f90:" in outcome.stderr
