module transposition
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
contains
  subroutine transpose_tiled(m, n, a, b)
    integer, intent(in) :: m, n
    real(real64), intent(in) :: a(m, n)
    real(real64), intent(out) :: b(n, m)
    integer :: i, j

    !$acc parallel loop tile(32, 32) copyin(a) copyout(b)
    do i = 1, m
      do j = 1, n
        b(j, i) = a(i, j)
      end do
    end do
  end subroutine
end module
