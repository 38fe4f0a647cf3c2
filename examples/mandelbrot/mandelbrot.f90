module mandelbrot
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
contains
  ! The number of iterations after which the orbit of c has left the circle of radius 2.
  pure integer function escape_time(c, limit) result(count)
    complex(real64), intent(in) :: c
    integer, intent(in) :: limit
    complex(real64) :: z

    z = 0
    do count = 0, limit - 1
      if (z%re**2 + z%im**2 > 4) exit
      z = z * z + c
    end do
  end function

  subroutine render(x, y, limit, counts)
    real(real64), intent(in) :: x(:), y(:)
    integer, intent(in) :: limit
    integer, intent(out) :: counts(size(x), size(y))
    integer :: i, j

    do concurrent (j = 1:size(y), i = 1:size(x))
      counts(i, j) = escape_time(cmplx(x(i), y(j), real64), limit)
    end do
  end subroutine
end module
