! Kernels in other files call `energy`. Change it, and an incremental build updates them.
module potential
  use, intrinsic :: iso_fortran_env, only: real32, real64
  implicit none
#ifdef USE_DOUBLE
  integer, parameter :: wp = real64
#else
  integer, parameter :: wp = real32
#endif
contains
  pure real(wp) function energy(x)
    real(wp), intent(in) :: x
    energy = 0.5_wp * x**2
  end function
end module
