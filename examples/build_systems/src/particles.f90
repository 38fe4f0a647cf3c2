module particles
  use potential, only: wp, energy
  implicit none
contains
  real(wp) function total_energy(x) result(total)
    real(wp), intent(in) :: x(:)
    integer :: i
    total = 0
    do concurrent (i = 1:size(x)) reduce(+:total)
      total = total + energy(x(i))
    end do
  end function
end module
