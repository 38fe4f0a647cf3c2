"""What moves around a region, and which variant runs. Each scenario is one run of one program."""

import pytest

from tests.support.output import assert_same_output

PROGRAM = """
module scenarios
  implicit none
  integer, parameter :: n = 1000
  type :: particle
    real(8) :: x, v
    integer, allocatable :: unused(:)
  contains
    procedure, nopass :: overlapping
  end type
  type, extends(particle) :: charged
    real(8) :: q(3)
  end type
  type :: point
    real(8) :: x, y
  contains
    procedure, nopass :: row
  end type
  type :: cell
    integer, allocatable :: v(:)
  end type
  type :: block
    type(cell), allocatable :: cells(:)
  end type
contains
  subroutine part()
    integer :: a(n), b(n), i
    a = 1; b = 2
    do concurrent (i = 101:200)
      b(i) = a(i + 300) + i
    end do
    print *, sum(b), b(100:101), b(200:201)
  end subroutine

  subroutine row()
    integer :: a(-1:98, 50), j
    a = 3
    do concurrent (j = 1:50)
      a(7, j) = a(7, j) + j
    end do
    print *, sum(a), a(6:8, 50)
  end subroutine

  subroutine drift(p)
    class(particle), intent(inout) :: p(0:)
    integer :: i
    do concurrent (i = 0:ubound(p, 1))
      p(i)%x = p(i)%x + i*p(i)%v
    end do
  end subroutine

  subroutine components()
    type(charged) :: p(100)
    p%x = 1; p%v = 2; p%q(1) = 5
    call drift(p)
    print *, sum(p%x), p(100)%x, sum(p%v), sum(p%q(1))
  end subroutine

  subroutine bound_type()
    type(point) :: p(3:12, 4), origin
    integer :: i, j
    origin = point(1, 2)
    do concurrent (i = 3:12, j = 1:4)
      p(i, j) = origin
      p(i, j)%y = i*j
    end do
    print *, sum(p%x), sum(p%y), p(12, 4)%y
  end subroutine

  pure subroutine add(to, from)
    integer, intent(inout), target :: to(:)
    integer, intent(in), target :: from(:)
    integer :: i
    do concurrent (i = 1:size(to))
      to(i) = to(i) + 2*from(i)
    end do
  end subroutine

  subroutine overlapping()
    integer, target :: a(n), b(n)
    integer :: i
    a = [(i, i = 1, n)]; b = 1
    call add(b, a)
    call add(a, a)
    call add(a(1:n:2), a(n:1:-2))
    print *, sum(a), sum(b), a(1:2)
  end subroutine

  subroutine scale(a, m)
    integer :: m, a(10, *), i, j
    do concurrent (i = 1:10, j = 1:m)
      a(i, j) = a(i, j)*j
    end do
  end subroutine

  subroutine assumed_size()
    integer :: a(10, 100)
    a = 2
    call scale(a(1, 11), 5)
    print *, sum(a), a(10, 15), a(1, 16)
  end subroutine

  subroutine tables()
    type(block) :: b(-1:2)
    integer :: i, k, lbound
    lbound = 7
    do k = -1, 1
      allocate (b(k)%cells(k:3))
      do i = k, 2
        allocate (b(k)%cells(i)%v(i:4), source=k)
      end do
    end do
    do concurrent (k = -1:1, i = 1:3)
      if (allocated(b(k)%cells(i)%v)) b(k)%cells(i)%v(3) = b(k)%cells(i)%v(i) + 10*i + lbound
    end do
    print *, ((b(k)%cells(i)%v, i = k, 2), k = -1, 1)
  end subroutine

  subroutine missing(k, extra)
    integer, intent(in) :: k
    type(cell), intent(in), optional :: extra(:)
    type(cell) :: own(2)
    integer :: a(n), i
    own(1)%v = [4, 5]
    do concurrent (i = 1:n)
      a(i) = i
      if (k <= 1) a(i) = a(i) + own(k)%v(2)
      if (present(extra)) a(i) = extra(k)%v(1)
    end do
    print *, sum(a)
  end subroutine

  subroutine maybe_written(x, s, wanted)
    integer :: x(3), s, i
    logical :: wanted
    do concurrent (i = 1:3)
      if (wanted) x(i) = i
      if (wanted .and. i == 2) s = 1
    end do
  end subroutine

  subroutine threads()
    integer :: a(4*n), order(4*n), t, i, pass
    order = [(4*n + 1 - i, i = 1, 4*n)]
    a = 0
    !$omp parallel do num_threads(4) private(i, pass)
    do t = 0, 3
      do pass = 1, 20
        do concurrent (i = t*n + 1:(t + 1)*n)
          a(order(i)) = a(order(i)) + t
        end do
        do i = t*n + 1, (t + 1)*n
          a(order(i)) = a(order(i)) + pass
        end do
      end do
    end do
    print *, sum(a), a(::n)
  end subroutine
end module

program main
  use scenarios
  implicit none
  character(20) :: name
  call get_command_argument(1, name)
  if (name == 'part' .or. name == '') call part()
  if (name == 'row' .or. name == '') call row()
  if (name == 'components' .or. name == '') call components()
  if (name == 'overlapping' .or. name == '') call overlapping()
  if (name == 'assumed_size' .or. name == '') call assumed_size()
  if (name /= '') stop
  call bound_type()
  call tables()
  call missing(1)
  call missing(2)
  call missing(1000000)
  call maybe_written([1, 2, 3], 4, .false.)
  call threads()
end program
"""
FLAGS = ["-fopenmp", "-fcheck=bounds,pointer", "-std=f2018"]


@pytest.fixture(scope="module")
def program(fortran, target):
    return fortran.build(PROGRAM, target, flags=FLAGS)


@pytest.fixture(scope="module")
def expected(fortran):
    return fortran.reference(PROGRAM, flags=FLAGS)


@pytest.mark.parametrize("env", [{}, {"F2GPU_POOL": "1"}, {"F2GPU_SYNC": "1"}], ids=str)
def test_results_match_gfortran(program, expected, env):
    assert_same_output(program.run(env=env).stdout, expected)


@pytest.mark.parametrize(
    ("scenario", "to_device", "to_host"),
    [
        ("part", 100 * 4, 100 * 4),
        ("row", 50 * 4, 50 * 4),
        ("components", 2 * 100 * 8, 100 * 8),
        ("assumed_size", 50 * 4, 50 * 4),
    ],
)
def test_only_the_bytes_in_use_move(program, target, scenario, to_device, to_host):
    stats = program.run(scenario).stats
    moved = (stats["bytes_to_device"], stats["bytes_to_host"])
    assert moved == ((0, 0) if target == "cpu" else (to_device, to_host))


def test_overlap_and_strides_take_the_general_variant(program):
    stats = program.run("overlapping").stats
    assert (stats["launches"], stats["general_launches"]) == (3, 2)


@pytest.mark.parametrize("target", ["emu"], scope="session")
def test_unified_memory_copies_no_arrays(program, expected):
    unified = {"F2GPU_MEMORY": "unified"}
    assert_same_output(program.run(env=unified).stdout, expected)
    stats = program.run("overlapping", env=unified).stats
    assert (stats["launches"], stats["bytes_to_device"], stats["bytes_to_host"]) == (3, 0, 0)
