"""Programs that combine what the passes do, compared with gfortran."""

import random

import pytest

from tests.support.output import assert_same_output

SHOW = """
  subroutine show(x, count)
    integer :: count, x(count), q
    print *, sum([(int(x(q), 8)*mod(q, 1009), q = 1, count)]), x(1), x(count)
  end subroutine
"""

LOCALITY = f"""
program main
  implicit none
  integer, parameter :: n = 301
  integer :: a(n), b(n), w(0:4), hits(7), grid(n, 5), i, j, k, t, last, found, m, sums(3)
  integer, allocatable :: wide(:), tally(:)
  a = [(mod(i*37, 101), i = 1, n)]; b = 0; w = -1; hits = 0; found = 0; grid = 1; sums = 2
  allocate(wide(-2:40), tally(0:100), source=3)
  do concurrent (i = 1:n)
    do k = 0, 3
      w(k) = a(i) + k
    end do
    if (mod(i, 2) == 0) cycle
    last = w(1 + mod(i, 3))
    b(i) = last + w(4)
  end do
  call show(b, n); print *, w(4)
  do concurrent (i = 1:n)
    select case (mod(a(i), 3))
    case (0); t = 5
    case (1); t = a(i)
    case (2); t = -i
    end select
    wide = t
    wide(mod(i, 40)) = 0
    b(i) = sum(wide)
    if (a(i) == 100 .and. i < 102) found = i
  end do
  call show(b, n); print *, found
  do concurrent (i = 1:n)
    tally(a(i)) = tally(a(i)) + i
    hits(1 + mod(a(i), 7)) = max(hits(1 + mod(a(i), 7)), i)
  end do
  call show(tally, 101); print *, hits
  k = 2
  do concurrent (i = 1:n)
    sums(k) = sums(k) + a(i)
  end do
  print *, sums
  do concurrent (j = 1:5, i = 1:n)
    b(i) = b(i) + grid(i, j)*j
  end do
  call show(b, n)
  m = 100
  do concurrent (i = 1:m)
    b(i) = i
    if (i == 7) m = 3
  end do
  call show(b, n); print *, m
  do concurrent (i = 1:maxval(a))
    b(i) = -i
  end do
  call show(b, n)
  do concurrent (i = 1:n)
    block
      integer :: own(a(i) + 1)
      own = i
      b(i) = sum(own)
    end block
  end do
  call show(b, n)
contains
{SHOW}
end program
"""

KERNELS = f"""
program main
  implicit none
  integer, parameter :: n = 67, m = 45
  integer :: u(n, m), v(n, m), row(n), i, j, step, half, s, limit(2)
  integer, target :: line(400)
  integer, pointer :: p(:), q(:)
  u = reshape([(mod(i*13, 71), i = 1, n*m)], [n, m]); v = 0
  line = [(i, i = 1, 400)]; limit = [3, 0]
  !$acc kernels
  half = n/2
  do step = 1, limit(1)
    do j = 2, m
      do i = 1, half
        u(i, j) = mod(u(i, j - 1) + u(i, j) + step, 1009)
      end do
    end do
    if (step == 2) u(2:n, :) = u(1:n - 1, :)
  end do
  do j = 2, m
    do i = 2, n
      u(i, j) = mod(u(i - 1, j - 1) + u(i, j), 1009)
    end do
  end do
  do j = 1, m
    do i = 1, n
      row(i) = u(i, j)*2
    end do
    do i = 1, n
      v(i, j) = row(n + 1 - i)
    end do
  end do
  s = sum(v)
  do while (s > 200000)
    v = v/2
    s = sum(v)
  end do
  !$acc end kernels
  call show(u, n*m); call show(v, n*m); call show(row, n); print *, s, half
  do step = 0, 1
    p => line(2:200); q => line(1 + 200*step:199 + 200*step)
    !$acc kernels
    do i = 1, 199
      p(i) = q(i) + 3
    end do
    !$acc end kernels
    call show(line, 400)
  end do
contains
{SHOW}
end program
"""

GROUPS = f"""
program main
  implicit none
  integer, parameter :: n = 70, m = 9, l = 5
  integer :: a(n, m, l), r(m, l), i, j, k, s, flag, width, ticket, next
  integer, allocatable :: line(:)
  a = reshape([(mod(i*29, 97), i = 1, n*m*l)], [n, m, l]); next = 0; width = 16
  allocate(line(0:n))
  !$acc parallel loop gang num_workers(3) vector_length(width)
  do k = 1, l
    !$acc loop worker private(line, flag, s)
    do j = 1, m - k
      flag = 0
      line(0) = j
      !$acc loop vector
      do i = 1, n
        line(i) = a(i, j, k) + k
        if (a(i, j, k) == 96) flag = 1
      end do
      if (flag == 1) cycle
      s = 0
      !$acc loop vector reduction(+:s)
      do i = 1, n
        a(i, j, k) = line(i - 1) - line(n + 1 - i)
        s = s + a(i, j, k)
      end do
      a(1, j, k) = s
    end do
  end do
  call show(a, size(a))
  r = 0
  !$acc parallel loop gang collapse(2) private(ticket) copy(next)
  do k = 1, l
    do j = 1, m
      !$acc atomic capture
      next = next + 1
      ticket = next
      !$acc end atomic
      !$acc loop vector
      do i = 1, n
        if (ticket > 0) a(i, j, k) = a(i, j, k) + j
      end do
    end do
  end do
  call show(a, size(a)); print *, next
  do concurrent (k = 1:l, j = 1:m) local(s)
    s = k
    do concurrent (i = j:n) reduce(max:s)
      s = max(s, a(i, j, k))
    end do
    do concurrent (i = 1:n)
      a(i, j, k) = a(i, j, k) - s
    end do
    r(j, k) = s
  end do
  call show(a, size(a)); call show(r, size(r))
contains
{SHOW}
end program
"""

OPTIMISED = """
program main
  implicit none
  integer, allocatable :: a(:, :), b(:, :), c(:, :, :), d(:, :, :), x(:), y(:)
  integer :: n, m, i
  do n = 0, 150, 75
    m = n/2 + 2
    allocate(a(n, m), b(m, n), c(0:n + 1, 0:m + 1, 0:12), d(n, m, 11), x(9*n + 9), y(9*n + 9))
    a = reshape([(mod(i*7, 53), i = 1, n*m)], [n, m]); b = 1; d = 0
    c = reshape([(mod(i*11, 59), i = 1, size(c))], shape(c))
    x = [(i, i = 1, size(x))]; y = 2
    call sweep(n, m)
    call chain(x, y, size(x)); call chain(x(2:), y(3:), 9*n + 1); call chain(x(::2), y(::2), 4*n)
    print *, sum(a*int(n, 8)), sum(b*transpose(a)), sum(int(d, 8)**2), sum(int(x, 8)*y)
    deallocate(a, b, c, d, x, y)
  end do
contains
  subroutine sweep(n, m)
    integer :: n, m, i, j, k
    do concurrent (j = 1:m, i = 1:n)
      b(j, i) = b(j, i) + a(i, j)
      a(i, j) = a(i, j) + i
    end do
    do concurrent (k = 1:11, j = 1:m, i = 1:n)
      d(i, j, k) = c(i, j, k - 1) + 2*c(i, j, k) + 3*c(i, j, k + 1) &
        + c(i - 1, j, k) - c(i, j + 1, k)
      if (mod(i + k, 3) == 0) cycle
      d(i, j, k) = -d(i, j, k)
    end do
    !$acc parallel loop collapse(2)
    do j = 1, m
      do i = 1, n
        !$acc cache(c(i - 1:i + 1, j - 1:j + 1, 3:4))
        a(i, j) = a(i, j) + c(i - 1, j, 3) + 5*c(i + 1, j, 4) - c(i, j - 1, 3) + c(i, j + 1, 3)
      end do
    end do
  end subroutine
  subroutine chain(p, q, n)
    integer :: p(:), q(:), n, i, s
    s = 0
    do concurrent (i = 1:n)
      q(i) = q(i) + mod(p(i), 7)
    end do
    do concurrent (i = 1:n) reduce(+:s)
      p(i) = p(i) - q(i)
      s = s + q(i)
    end do
    print *, s
  end subroutine
end program
"""

PATHS = f"""
module meshes
  implicit none
  type :: cell
    integer :: n
    integer, allocatable :: v(:)
  end type
  type :: mesh
    type(cell), allocatable :: cells(:)
    integer, allocatable :: weight(:)
  contains
    procedure :: weighed
  end type
  type(mesh) :: global
contains
  pure integer function total(c)
    type(cell), intent(in) :: c
    total = c%n
    if (allocated(c%v)) total = total + sum(c%v) + lbound(c%v, 1)
  end function
  pure integer function weighed(self, i)
    class(mesh), intent(in) :: self
    integer, intent(in) :: i
    weighed = self%weight(i)*total(self%cells(i - 1)) + size(self%cells) + global%weight(2)
  end function
end module
program main
  use meshes
  implicit none
  type(mesh) :: local, many(2)
  integer :: r(40), i, j, k
  allocate(local%cells(0:39))
  local%weight = [(mod(i, 5), i = 1, 40)]; global%weight = [7, 8]
  do i = 0, 39
    local%cells(i)%n = i
    if (mod(i, 4) /= 0) allocate(local%cells(i)%v(-1:mod(i, 6)), source=i)
  end do
  many = local
  do concurrent (i = 1:40)
    r(i) = local%weighed(i)
  end do
  call show(r, 40)
  do concurrent (k = 1:2, i = 0:39, mod(i, 4) /= 0)
    do j = -1, ubound(many(k)%cells(i)%v, 1)
      many(k)%cells(i)%v(j) = k*j + many(k)%cells(i)%n
    end do
  end do
  do concurrent (i = 0:39)
    local%cells(i)%n = total(many(2)%cells(i)) - total(many(1)%cells(39 - i))
  end do
  print *, local%cells%n
contains
{SHOW}
end program
"""

PROGRAMS = {
    "locality": LOCALITY,
    "kernels": KERNELS,
    "groups": GROUPS,
    "optimised": OPTIMISED,
    "paths": PATHS,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_result_is_the_serial_one(fortran, target, name):
    expected = fortran.reference(PROGRAMS[name])
    program = fortran.build(PROGRAMS[name], target, flags=["-ffree-line-length-none"])
    for lanes in ("32", "64") if target == "emu" else ("32",):
        assert_same_output(program.run(env={"F2GPU_EMU_WARP": lanes}).stdout, expected, 0)


def test_mask_is_evaluated_before_any_iteration_and_gangs_are_counted(fortran, target):
    source = """
    program main
      implicit none
      integer :: a(999), i, gangs, s
      a = 1
      do concurrent (i = 2:999, a(i - 1) == 1)
        a(i) = 0
      end do
      gangs = 100
      s = 0
      !$acc parallel num_gangs(7) reduction(+:gangs, s)
      gangs = gangs + 1
      !$acc loop gang
      do i = 1, 999
        s = s + i
      end do
      !$acc end parallel
      print *, sum(a), gangs, s
    end program
    """
    assert fortran.run(source, target).stdout.split() == ["1", "107", str(999 * 1000 // 2)]


def test_every_iteration_of_a_tiled_nest_runs_exactly_once(fortran, target):
    generator = random.Random(5)
    clauses = ["", "gang vector", "gang worker", "gang worker vector", "vector"]
    nests = ""
    for levels in clauses:
        sizes = ", ".join(generator.choice(["*", "1", "3", "8", "33", "70"]) for _ in range(2))
        nests += f"""
        seen = 0
        !$acc parallel loop {levels} tile({sizes}) copy(seen)
        do j = r(4), r(5), r(6)
          do i = r(1), r(2), r(3)
            !$acc atomic
            seen(i, j) = seen(i, j) + 1
          end do
        end do
        print *, count(seen /= wanted)
        """
    steps = [-7, -2, -1, 1, 1, 3]
    trials = 30
    ranges = [
        f"{generator.randint(-40, 40)}, {generator.randint(-40, 40)}, {generator.choice(steps)}"
        for _ in range(2 * trials)
    ]
    source = f"""
    program main
      implicit none
      integer :: ranges({6 * trials}) = [{", ".join(ranges)}]
      integer :: seen(-40:40, -40:40), wanted(-40:40, -40:40), r(6), i, j, trial
      do trial = 0, {trials - 1}
        r = ranges(6*trial + 1:6*trial + 6)
        wanted = 0
        wanted(r(1):r(2):r(3), r(4):r(5):r(6)) = 1
        {nests}
      end do
    end program
    """
    assert fortran.run(source, target).stdout.split() == ["0"] * (trials * len(clauses))


def test_a_reduction_gives_the_same_bits_in_any_order_of_threads(fortran):
    source = """
    program main
      implicit none
      real :: x(50000), s
      integer :: i
      x = [(sin(real(i))*10.0**mod(i, 7), i = 1, size(x))]
      s = 0
      do concurrent (i = 1:size(x)) reduce(+:s)
        s = s + x(i)
      end do
      print *, transfer(s, 0)
    end program
    """
    program = fortran.build(source, "emu")
    assert len({program.run(env={"F2GPU_EMU_SEED": seed}).stdout for seed in "1234"}) == 1
