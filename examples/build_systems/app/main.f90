program main
  use particles, only: wp, total_energy
  implicit none
  real(wp) :: x(1000)
  integer :: i
  x = [(i, i = 1, size(x))]
  print '(a, f0.1)', 'energy ', total_energy(x)
end program
