! A flux sweep, elimination, tridiagonal columns and index lists, with no locality spec or REDUCE.
! Scratch that is shared, or a pivot taken for a dependence, changes the result or runs in order.
module grid_m
  use iso_fortran_env, only: wp => real64
  implicit none
  private
  public :: grid_t, wp, evolve, norms
  type :: grid_t
    integer :: nx, ny
    real(wp) :: dx = 0.5_wp
    real(wp), allocatable :: q(:,:,:), f(:,:,:)
    logical, allocatable :: wet(:,:)
  end type
  real(wp), parameter :: coef(2,2) = reshape([1._wp,2._wp,3._wp,4._wp],[2,2])
  real(wp), save :: g = 9.81_wp
contains
  pure function flux(q) result(f)
    real(wp), intent(in) :: q(3)
    real(wp) :: f(3)
    f = [q(2), q(2)**2/q(1) + 0.5_wp*g*q(1)**2, q(2)*q(3)/q(1)]
  end function
  subroutine evolve(s, dt, nsteps, cfl)
    type(grid_t), intent(inout) :: s
    real(wp), intent(in) :: dt
    integer, intent(in) :: nsteps
    real(wp), intent(out) :: cfl
    integer :: i, j, n
    real(wp) :: ql(3), qr(3), smax, m2(2,2)
    do n = 1, nsteps
      cfl = 0
      do concurrent (i = 0:s%nx, j = 1:s%ny, s%wet(max(i,1), j))
        ql = s%q(:, i, j); qr = s%q(:, i+1, j)
        smax = max(abs(ql(2)/ql(1)) + sqrt(g*ql(1)), abs(qr(2)/qr(1)) + sqrt(g*qr(1)))
        m2 = matmul(coef, transpose(coef))
        s%f(:, i, j) = 0.5_wp*(flux(ql) + flux(qr)) - 0.5_wp*smax*(qr - ql) + 1e-9_wp*m2(1,2)
        if (smax*dt/s%dx > cfl) cfl = smax*dt/s%dx
      end do
      do concurrent (j = 1:s%ny)
        s%q(:, 1:s%nx, j) = s%q(:, 1:s%nx, j) - dt/s%dx*(s%f(:, 1:s%nx, j) - s%f(:, 0:s%nx-1, j))
        s%q(:, 0, j) = s%q(:, 1, j); s%q(:, s%nx+1, j) = s%q(:, s%nx, j)
      end do
      g = g*1.0001_wp
    end do
  end subroutine
  function norms(s) result(r)
    type(grid_t), intent(in) :: s
    real(wp) :: r(3)
    integer :: i, j, k
    r = 0
    do concurrent (k = 1:3, i = 1:s%nx, j = 1:s%ny)
      r(k) = r(k) + s%q(k, i, j)**2
    end do
  end function
end module
program solver_patterns
  use grid_m
  implicit none
  type(grid_t) :: s
  real(wp) :: cfl, a(20,20), piv, x(20), l(20), dd(20), w(20)
  integer :: i, j, k, ii, idx(20)
  integer(8) :: kk, top, z(0:9)
  s%nx = 37; s%ny = 11
  allocate(s%q(3, 0:38, 11), s%f(3, 0:37, 11), s%wet(37, 11))
  s%wet = .true.; s%wet(5, 3) = .false.; s%q = 0; s%f = 0; s%q(1,:,:) = 1; s%q(1, 10:20, :) = 2
  call evolve(s, 0.01_wp, 7, cfl)
  print '(4f16.8)', cfl, norms(s)
  a = reshape([(1._wp/(1 + mod(i*7, 13)), i = 1, 400)], [20, 20])
  do i = 1, 20; a(i,i) = 20; end do
  do k = 1, 19
    do concurrent (i = k+1:20)
      a(i, k) = a(i, k)/a(k, k)
    end do
    do concurrent (j = k+1:20, i = k+1:20)
      a(i, j) = a(i, j) - a(i, k)*a(k, j)
    end do
  end do
  print '(2es16.8)', sum(a), a(20, 20)
  do concurrent (j = 1:20)
    dd(1) = a(1, j); l(1) = j
    do i = 2, 20
      piv = a(i, j)/dd(i-1)
      dd(i) = 3 - piv*0.1_wp
      l(i) = l(i-1)*0.5_wp + piv
    end do
    w(20) = l(20)/dd(20)
    do i = 19, 1, -1
      w(i) = (l(i) - w(i+1))/dd(i)
    end do
    a(:, j) = w
  end do
  print '(2es16.8)', sum(a), a(1, 20)
  do concurrent (j = 1:20)
    do concurrent (i = 1:j-1)
      piv = a(i, j); a(i, j) = a(j, i); a(j, i) = piv
    end do
  end do
  print '(2es16.8)', a(3, 7), a(7, 3)
  do concurrent (j = 1:20, i = 1:20, i < j)
    a(i, j) = a(j, i)
  end do
  print '(2es16.8)', a(3, 7), sum(a)
  do concurrent (j = 1:20)
    ii = 0
    do i = 1, 20
      if (a(i, j) > 0) then; ii = ii + 1; idx(ii) = i; end if
    end do
    x(j) = 0
    do i = 1, ii
      x(j) = x(j) + a(idx(i), j)
    end do
  end do
  print '(2es16.8)', sum(x)
  top = huge(top); z = 0
  do concurrent (kk = top-10:top-1)
    z(kk - (top - 10)) = mod(kk, 1000_8)
  end do
  print *, z
end program
