! Gang, worker and vector routines with explicit-shape dummies, elements as actuals and reductions into
! dummies. Inlining one whose extents differ from its actual's moves elements.
module r
contains
  subroutine plane(a, n, m, s)
    !$acc routine worker
    integer :: n, m, a(:,:), s, i, j, t
    s = 0
    !$acc loop worker reduction(+:s) private(t)
    do j = 1, m
      t = 0
      call row(a(:, j), n, t)
      s = s + t
    end do
  end subroutine
  subroutine row(x, n, t)
    !$acc routine vector
    integer :: n, x(n), t, i
    integer :: w(n)
    !$acc loop vector
    do i = 1, n
      w(i) = x(n + 1 - i)
    end do
    !$acc loop vector reduction(+:t)
    do i = 1, n
      x(i) = w(i) + i
      t = t + x(i)
    end do
  end subroutine
  subroutine whole(a, n, m)
    !$acc routine gang
    integer :: n, m, a(n, m), i, j
    !$acc loop gang
    do j = 1, m
      !$acc loop vector
      do i = 1, n
        a(i, j) = a(i, j) + j
      end do
    end do
  end subroutine
  integer function vsum(x)
    !$acc routine vector
    integer :: x(:), i
    vsum = 0
    !$acc loop vector reduction(+:vsum)
    do i = 1, size(x)
      vsum = vsum + x(i)
    end do
  end function
end module
program routines_at_each_level
  use r
  implicit none
  integer :: a(40, 7, 6), s(6), i, j, k, t, tmp(40), h(0:9), it, c(5), n
  real(8) :: err, u(30,30), v(30,30)
  a = reshape([(mod(i*7, 31), i = 1, size(a))], shape(a)); h = 0; c = [1,2,3,4,5]; n = 40
  !$acc parallel loop gang num_workers(2)
  do k = 1, 6
    call plane(a(:, :, k), 40, 7, s(k))
  end do
  print *, s, sum(a)
  !$acc parallel loop gang
  do k = 1, 6
    call row(a(2, 1, k), 9*k, s(k))
  end do
  !$acc parallel
  call whole(a(:,:,2), 40, 6)
  call whole(a(:,:,3), 20, 6)
  !$acc end parallel
  print *, s, sum(a)
  !$acc parallel num_gangs(4)
  call whole(a, 40, 42)
  !$acc end parallel
  print *, sum(a)
  !$acc parallel loop gang private(t)
  do k = 1, 6
    t = vsum(a(:, 2, k))
    s(k) = t + vsum(a(:, 3, k))
  end do
  print *, s
  !$acc parallel private(tmp) firstprivate(c) reduction(+:h)
  c(2) = 10
  !$acc loop gang
  do k = 1, 6
    !$acc loop vector
    do i = 1, n
      tmp(i) = a(i, 1, k)*c(2)
    end do
    !$acc loop vector reduction(+:h)
    do i = 1, n
      h(mod(tmp(41 - i)/10, 10)) = h(mod(tmp(41 - i)/10, 10)) + 1
    end do
  end do
  !$acc end parallel
  print *, h
  u = 0; u(1, :) = 1; v = u
  !$acc kernels
  do it = 1, 50
    err = 0
    do j = 2, 29
      do i = 2, 29
        v(i, j) = 0.25d0*(u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1))
        err = max(err, abs(v(i, j) - u(i, j)))
      end do
    end do
    u = v
    if (err < 2d-2) exit
  end do
  !$acc end kernels
  print *, err, sum(u)
  !$acc parallel loop gang tile(4) private(t)
  do k = 1, 6
    do j = 1, 7
      t = 0
      !$acc loop vector reduction(max:t)
      do i = 1, 40
        t = max(t, a(i, j, k))
      end do
      where (a(:, j, k) == t) a(:, j, k) = -1
    end do
  end do
  print *, sum(a)
  !$omp target teams distribute map(tofrom: s) private(t)
  do k = 1, 6
    t = 0
    !$omp parallel do collapse(2) reduction(+:t)
    do j = 1, 7
      do i = 1, 40
        t = t + a(i, j, k)
      end do
    end do
    s(k) = t
  end do
  print *, s
end program
