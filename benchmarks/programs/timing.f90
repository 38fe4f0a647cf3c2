! Times one workload: `timing NAME ELEMENTS REPEATS` prints its shortest time and a checksum.
program timing
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use workloads
  use shallow_water
  use sparse
  implicit none
  integer, parameter :: row_length = 16
  real(real64), allocatable :: a(:), b(:), c(:), d(:), e(:)
  integer, allocatable :: row_start(:), column(:)
  type(basin) :: water
  real(real64) :: best, total
  integer(int64) :: start, finish, rate
  integer :: counts(256), n, side, edge, bodies, rows, repeats, repeat, i
  character(32) :: name, word

  call get_command_argument(1, name)
  call get_command_argument(2, word)
  read (word, *) n
  call get_command_argument(3, word)
  read (word, *) repeats
  side = int(sqrt(real(n, real64)))
  edge = int((n + 0.5_real64)**(1 / 3.0_real64))
  bodies = side
  rows = n / row_length

  call prepare
  best = huge(best)
  do repeat = 1, repeats
    call system_clock(start, rate)
    call run
    call system_clock(finish)
    best = min(best, real(finish - start, real64) / rate)
  end do
  print *, best, total + weighed(c) + weighed(d) + weighed(e)
contains
  subroutine prepare
    total = 0
    allocate (a(n), b(n), c(n), d(n), e(n))
    do i = 1, n
      a(i) = modulo(int(i, int64)**2, 1009_int64) / 1009.0_real64
      b(i) = modulo(i, 13) / 13.0_real64
      c(i) = 0
      d(i) = 0
      e(i) = 0
    end do
    select case (name)
    case ('sparse_product')
      row_start = [(1 + row_length * i, i = 0, rows)]
      column = [(1 + modulo(i / row_length + 37 * modulo(i, row_length), rows), i = 0, n - 1)]
    case ('conjugate_gradient')
      b = 0
    case ('shallow_water')
      call create(water, side / 2, side / 2, 1.0_real64)
    end select
  end subroutine

  subroutine run
    select case (name)
    case ('copy')
      call stream_copy(n, a, c)
    case ('mul')
      call stream_mul(n, 0.4_real64, a, c)
    case ('add')
      call stream_add(n, a, b, c)
    case ('triad')
      call stream_triad(n, 0.4_real64, a, b, c)
    case ('dot')
      total = stream_dot(n, a, b)
    case ('stencil2d')
      call stencil2d(side, side, a, c)
    case ('stencil3d')
      call stencil3d(edge, edge, edge, a, c)
    case ('transpose')
      call transposed(side, a, c)
    case ('sparse_product')
      call multiply(rows, row_start, column, a, b, c)
    case ('histogram')
      call histogram(n, a, counts)
      total = weighed(real(counts, real64))
    case ('nbody')
      call gravity(bodies, b, a, c)
    case ('chain')
      call chain(n, a, c, d, e)
    case ('conjugate_gradient')
      call conjugate_gradient(side, 4, a, c, d, b, e)
    case ('shallow_water')
      call advance(water, 4)
      total = water%time + water%hu(side / 4 + 2, side / 4) + water%hv(side / 4, side / 4 + 3)
    case default
      error stop 'no such workload'
    end select
  end subroutine

  ! Depends on where each value lies, so that a misplaced one shows.
  real(real64) function weighed(values)
    real(real64), intent(in) :: values(:)
    integer :: k

    weighed = 0
    do k = 1, size(values)
      weighed = weighed + abs(values(k)) * (1 + modulo(k, 11))
    end do
  end function
end program
