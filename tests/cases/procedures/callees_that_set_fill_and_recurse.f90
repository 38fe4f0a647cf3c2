! Callees that set a scalar in one iteration, fill scratch, follow components and recurse, and loops
! whose headers call functions. A private copy of the wrong variable loses the one write to it.
module m
  implicit none
  type :: vec
    real(8) :: x(3) = 1d0
    integer :: tag = 4
  end type
  type :: box
    real(8), pointer :: p(:,:) => null()
    type(vec), allocatable :: vs(:)
    character(len=4) :: name = 'abcd'
  end type
  real(8), allocatable :: tab(:)
contains
  pure recursive function fib(n) result(r)
    integer, intent(in) :: n
    integer :: r
    integer :: w(n+1)
    w = n
    if (n < 2) then; r = w(1); else; r = fib(n-1) + fib(n-2) + w(n+1) - n; end if
  end function
  pure subroutine maybe(i, f)
    integer, intent(in) :: i
    integer, intent(inout) :: f
    if (i == 17) f = 99
  end subroutine
  pure subroutine fill(b, i, out)
    type(box), intent(in) :: b
    integer, intent(in) :: i
    real(8), intent(out) :: out(:)
    integer :: k
    do concurrent (k = 1:size(out))
      out(k) = b%p(k, i) + b%vs(i)%x(k) + tab(k) + index(b%name, 'c')
    end do
  end subroutine
  elemental real(8) function sc(x)
    real(8), intent(in) :: x
    sc = x*tab(2)
  end function
  subroutine asz(a, ld, n, y)
    integer :: ld, n, i, j
    real(8) :: a(ld,*), y(*)
    do concurrent (j = 1:n, i = 1:min(ld,3))
      a(i, j) = a(i, j) + y(2*j - 1)
    end do
  end subroutine
end module
program callees_that_set_fill_and_recurse
  use m
  implicit none
  type(box) :: b
  type(vec) :: v, best
  real(8), target :: s(3, 50)
  real(8) :: o(3, 50), w(3), y(100), c(0:98)
  complex(8) :: z(5)
  integer :: i, j, k, f, r(50), cnt(4)
  character(len=50) :: line
  logical :: any_
  tab = [1d0, 2d0, 3d0]; s = reshape([(i*0.5d0, i = 1, 150)], [3, 50]); b%p => s; allocate(b%vs(50))
  f = 0; y = [(i, i=1,100)]; z = 0; c = 0
  do concurrent (i = 1:50)
    call fill(b, i, w)
    o(:, i) = sc(w)
    r(i) = fib(mod(i, 7))
    call maybe(i, f)
    line(i:i) = achar(97 + mod(i, 26))
  end do
  print *, sum(o), sum(r), f, line
  do concurrent (i = 1:50)
    v = vec(); v%x(2) = i
    b%vs(i) = v
    if (i == 30) best = v
  end do
  print *, best, sum(b%vs%x(2)), sum(b%vs%tag)
  do concurrent (i = 1:50, j = 1:50)
    c(i + j - 2) = c(i + j - 2) + y(i)*y(j)
  end do
  print *, c(0), c(49), sum(c)
  do concurrent (i = 1:50) reduce(+:z)
    z(1 + mod(i, 5)) = z(1 + mod(i, 5)) + cmplx(i, -i, 8)
  end do
  print *, z
  do concurrent (j = 1:50)
    cnt = 0
    do concurrent (i = 1:100)
      cnt(1 + mod(i*j, 4)) = cnt(1 + mod(i*j, 4)) + 1
    end do
    r(j) = maxval(cnt)
  end do
  print *, sum(r)
  call asz(s, 3, 50, y)
  print *, sum(s)
  do concurrent (i = 1:fib(9):fib(3))
    r(i) = -1
  end do
  print *, sum(r)
  do concurrent (i = 1:count(r > 0))
    y(i) = sum(s(:, i)*s(:, 1))
  end do
  print *, sum(y)
  any_ = .false.
  do concurrent (i = 1:50)
    if (r(i) == 25) any_ = .true.
  end do
  print *, any_
end program
