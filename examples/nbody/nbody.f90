! Gravity between all pairs of bodies, integrated by kicks and drifts.
module nbody
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
  real(real64) :: softening = 0.01_real64
contains
  subroutine accelerations(n, mass, position, acceleration)
    integer, intent(in) :: n
    real(real64), intent(in) :: mass(n), position(n, 3)
    real(real64), intent(out) :: acceleration(n, 3)
    real(real64) :: d(3), total(3), r2
    integer :: i, j

    do concurrent (i = 1:n) local(d, total, r2, j)
      total = 0
      do j = 1, n
        d = position(j, :) - position(i, :)
        r2 = sum(d**2) + softening**2
        total = total + d * (mass(j) / (r2 * sqrt(r2)))
      end do
      acceleration(i, :) = total
    end do
  end subroutine

  subroutine advance(n, mass, position, velocity, dt, steps)
    integer, intent(in) :: n, steps
    real(real64), intent(in) :: mass(n), dt
    real(real64), intent(inout) :: position(n, 3), velocity(n, 3)
    real(real64) :: acceleration(n, 3)
    integer :: step

    do step = 1, steps
      call accelerations(n, mass, position, acceleration)
      velocity = velocity + dt * acceleration
      position = position + dt * velocity
    end do
  end subroutine
end module
