! f2gpu run heat.f90 main.f90
program plate
  use, intrinsic :: iso_fortran_env, only: real64
  use heat, only: solve
  implicit none
  integer, parameter :: nx = 64, ny = 48
  real(real64) :: u(nx, ny), change
  integer :: steps

  u = 0
  u(1, :) = 100
  call solve(u, 0.1_real64, 10000, steps, change)
  print '(i0, a, f10.6)', steps, " steps, mean temperature", sum(u) / size(u)
end program
