! f2gpu run shallow_water.f90 main.f90
program waves
  use, intrinsic :: iso_fortran_env, only: real64
  use shallow_water, only: basin, create, advance, volume
  implicit none
  type(basin) :: water
  real(real64) :: total
  integer :: frame

  call create(water, 48, 32, 0.5_real64)
  do frame = 1, 3
    call advance(water, 10)
    total = volume(water)
    print '(a, f9.6, a, f12.6)', "time", water%time, "  volume", total
  end do
  print '(a, f9.6)', "greatest depth", maxval(water%h)
end program
