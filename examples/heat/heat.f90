! The steady temperature of a plate whose edges are held fixed, by Jacobi iteration.
module heat
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
contains
  subroutine solve(u, tolerance, max_steps, steps, change)
    real(real64), intent(inout) :: u(:, :)
    real(real64), intent(in) :: tolerance
    integer, intent(in) :: max_steps
    integer, intent(out) :: steps
    real(real64), intent(out) :: change
    real(real64), allocatable :: unew(:, :)
    integer :: nx, ny, i, j

    nx = size(u, 1)
    ny = size(u, 2)
    allocate (unew(nx, ny))
    steps = 0
    change = huge(change)
    do while (change > tolerance .and. steps < max_steps)
      change = 0
      do concurrent (j = 2:ny - 1, i = 2:nx - 1) reduce(max:change)
        unew(i, j) = 0.25_real64 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
        change = max(change, abs(unew(i, j) - u(i, j)))
      end do
      do concurrent (j = 2:ny - 1, i = 2:nx - 1)
        u(i, j) = unew(i, j)
      end do
      steps = steps + 1
    end do
  end subroutine
end module
