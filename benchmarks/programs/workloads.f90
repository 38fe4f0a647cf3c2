! The loops that the benchmarks time, written as a user would write them.
module workloads
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
contains
  subroutine stream_copy(n, a, c)
    integer, intent(in) :: n
    real(real64), intent(in) :: a(n)
    real(real64), intent(out) :: c(n)
    integer :: i

    do concurrent (i = 1:n)
      c(i) = a(i)
    end do
  end subroutine

  subroutine stream_mul(n, scalar, c, b)
    integer, intent(in) :: n
    real(real64), intent(in) :: scalar, c(n)
    real(real64), intent(out) :: b(n)
    integer :: i

    do concurrent (i = 1:n)
      b(i) = scalar * c(i)
    end do
  end subroutine

  subroutine stream_add(n, a, b, c)
    integer, intent(in) :: n
    real(real64), intent(in) :: a(n), b(n)
    real(real64), intent(out) :: c(n)
    integer :: i

    do concurrent (i = 1:n)
      c(i) = a(i) + b(i)
    end do
  end subroutine

  subroutine stream_triad(n, scalar, b, c, a)
    integer, intent(in) :: n
    real(real64), intent(in) :: scalar, b(n), c(n)
    real(real64), intent(out) :: a(n)
    integer :: i

    do concurrent (i = 1:n)
      a(i) = b(i) + scalar * c(i)
    end do
  end subroutine

  real(real64) function stream_dot(n, a, b) result(total)
    integer, intent(in) :: n
    real(real64), intent(in) :: a(n), b(n)
    integer :: i

    total = 0
    do concurrent (i = 1:n) reduce(+:total)
      total = total + a(i) * b(i)
    end do
  end function

  subroutine stencil2d(nx, ny, u, v)
    integer, intent(in) :: nx, ny
    real(real64), intent(in) :: u(nx, ny)
    real(real64), intent(inout) :: v(nx, ny)
    integer :: i, j

    do concurrent (j = 2:ny - 1, i = 2:nx - 1)
      v(i, j) = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j)
    end do
  end subroutine

  subroutine stencil3d(nx, ny, nz, u, v)
    integer, intent(in) :: nx, ny, nz
    real(real64), intent(in) :: u(nx, ny, nz)
    real(real64), intent(inout) :: v(nx, ny, nz)
    integer :: i, j, k

    do concurrent (i = 2:nx - 1, j = 2:ny - 1, k = 2:nz - 1)
      v(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) &
                 + u(i, j, k - 1) + u(i, j, k + 1) - 6 * u(i, j, k)
    end do
  end subroutine

  subroutine transposed(n, a, b)
    integer, intent(in) :: n
    real(real64), intent(in) :: a(n, n)
    real(real64), intent(out) :: b(n, n)
    integer :: i, j

    do concurrent (j = 1:n, i = 1:n)
      b(i, j) = a(j, i)
    end do
  end subroutine

  subroutine histogram(n, x, counts)
    integer, intent(in) :: n
    real(real64), intent(in) :: x(n)  ! in [0, 1)
    integer, intent(out) :: counts(256)
    integer :: i, bin

    counts = 0
    do concurrent (i = 1:n) local(bin) reduce(+:counts)
      bin = 1 + int(256 * x(i))
      counts(bin) = counts(bin) + 1
    end do
  end subroutine

  subroutine gravity(n, mass, position, acceleration)
    integer, intent(in) :: n
    real(real64), intent(in) :: mass(n), position(n, 3)
    real(real64), intent(out) :: acceleration(n, 3)
    real(real64) :: dx, dy, dz, r2, pull, ax, ay, az
    integer :: i, j

    do concurrent (i = 1:n) local(j, dx, dy, dz, r2, pull, ax, ay, az)
      ax = 0
      ay = 0
      az = 0
      do j = 1, n
        dx = position(j, 1) - position(i, 1)
        dy = position(j, 2) - position(i, 2)
        dz = position(j, 3) - position(i, 3)
        r2 = dx * dx + dy * dy + dz * dz + 0.01_real64
        pull = mass(j) / (r2 * sqrt(r2))
        ax = ax + pull * dx
        ay = ay + pull * dy
        az = az + pull * dz
      end do
      acceleration(i, 1) = ax
      acceleration(i, 2) = ay
      acceleration(i, 3) = az
    end do
  end subroutine

  subroutine chain(n, a, b, c, d)
    integer, intent(in) :: n
    real(real64), intent(in) :: a(n)
    real(real64), intent(out) :: b(n), c(n), d(n)
    integer :: i

    do concurrent (i = 1:n)
      b(i) = 2 * a(i) + 1
    end do
    do concurrent (i = 1:n)
      c(i) = a(i) * b(i)
    end do
    do concurrent (i = 1:n)
      d(i) = a(i) + b(i) - c(i)
    end do
  end subroutine

  ! A fixed number of steps for the five-point Laplacian. The edges of b, p and q are zero.
  subroutine conjugate_gradient(n, steps, b, x, r, p, q)
    integer, intent(in) :: n, steps
    real(real64), intent(in) :: b(n, n)
    real(real64), intent(inout) :: x(n, n), r(n, n), p(n, n), q(n, n)
    real(real64) :: rr, rr_next, pq, alpha, beta
    integer :: step, i, j

    rr = 0
    do concurrent (j = 2:n - 1, i = 2:n - 1) reduce(+:rr)
      x(i, j) = 0
      r(i, j) = b(i, j)
      p(i, j) = b(i, j)
      rr = rr + b(i, j)**2
    end do
    do step = 1, steps
      pq = 0
      rr_next = 0
      do concurrent (j = 2:n - 1, i = 2:n - 1)
        q(i, j) = 4 * p(i, j) - p(i - 1, j) - p(i + 1, j) - p(i, j - 1) - p(i, j + 1)
      end do
      do concurrent (j = 2:n - 1, i = 2:n - 1) reduce(+:pq)
        pq = pq + p(i, j) * q(i, j)
      end do
      alpha = rr / pq
      do concurrent (j = 2:n - 1, i = 2:n - 1)
        x(i, j) = x(i, j) + alpha * p(i, j)
      end do
      do concurrent (j = 2:n - 1, i = 2:n - 1)
        r(i, j) = r(i, j) - alpha * q(i, j)
      end do
      do concurrent (j = 2:n - 1, i = 2:n - 1) reduce(+:rr_next)
        rr_next = rr_next + r(i, j)**2
      end do
      beta = rr_next / rr
      rr = rr_next
      do concurrent (j = 2:n - 1, i = 2:n - 1)
        p(i, j) = r(i, j) + beta * p(i, j)
      end do
    end do
  end subroutine
end module
