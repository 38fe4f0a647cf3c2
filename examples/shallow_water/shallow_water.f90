! The shallow-water equations in a periodic basin, by the Lax-Friedrichs scheme.
module shallow_water
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
  private
  public :: basin, create, advance, volume

  real(real64), parameter :: gravity = 9.81_real64, courant = 0.4_real64

  type :: basin
    integer :: nx = 0, ny = 0
    real(real64) :: dx = 1, time = 0
    real(real64), allocatable :: h(:, :), hu(:, :), hv(:, :)  ! depth and discharges
  end type

  ! The unknowns of one cell, or their fluxes.
  type :: cell
    real(real64) :: h, hu, hv
  end type
contains
  ! Still water with a hump in the middle.
  subroutine create(water, nx, ny, dx)
    type(basin), intent(out) :: water
    integer, intent(in) :: nx, ny
    real(real64), intent(in) :: dx
    integer :: i, j

    water%nx = nx
    water%ny = ny
    water%dx = dx
    allocate (water%h(nx, ny), water%hu(nx, ny), water%hv(nx, ny))
    do concurrent (j = 1:ny, i = 1:nx)
      water%h(i, j) = 1 + exp(-((i - nx / 2)**2 + (j - ny / 2)**2) / real(nx, real64))
      water%hu(i, j) = 0
      water%hv(i, j) = 0
    end do
  end subroutine

  pure type(cell) function flux_x(q)
    type(cell), intent(in) :: q

    flux_x = cell(q%hu, q%hu**2 / q%h + gravity / 2 * q%h**2, q%hu * q%hv / q%h)
  end function

  pure type(cell) function flux_y(q)
    type(cell), intent(in) :: q

    flux_y = cell(q%hv, q%hu * q%hv / q%h, q%hv**2 / q%h + gravity / 2 * q%h**2)
  end function

  elemental real(real64) function wave_speed(h, hu, hv)
    real(real64), intent(in) :: h, hu, hv

    wave_speed = max(abs(hu), abs(hv)) / h + sqrt(gravity * h)
  end function

  pure integer function wrapped(i, n)
    integer, intent(in) :: i, n

    wrapped = merge(n, merge(1, i, i > n), i < 1)
  end function

  pure type(cell) function cell_at(water, i, j)
    type(basin), intent(in) :: water
    integer, intent(in) :: i, j

    cell_at = cell(water%h(i, j), water%hu(i, j), water%hv(i, j))
  end function

  subroutine advance(water, steps)
    type(basin), intent(inout) :: water
    integer, intent(in) :: steps
    real(real64), allocatable :: h(:, :), hu(:, :), hv(:, :)
    real(real64) :: fastest, ratio
    type(cell) :: w, e, s, n, fw, fe, fs, fn
    integer :: step, i, j

    allocate (h(water%nx, water%ny), hu(water%nx, water%ny), hv(water%nx, water%ny))
    do step = 1, steps
      fastest = 0
      do concurrent (j = 1:water%ny, i = 1:water%nx) reduce(max:fastest)
        fastest = max(fastest, wave_speed(water%h(i, j), water%hu(i, j), water%hv(i, j)))
      end do
      ratio = courant / (2 * fastest)  ! dt / (2 dx)

      do concurrent (j = 1:water%ny, i = 1:water%nx) local(w, e, s, n, fw, fe, fs, fn)
        w = cell_at(water, wrapped(i - 1, water%nx), j)
        e = cell_at(water, wrapped(i + 1, water%nx), j)
        s = cell_at(water, i, wrapped(j - 1, water%ny))
        n = cell_at(water, i, wrapped(j + 1, water%ny))
        fw = flux_x(w)
        fe = flux_x(e)
        fs = flux_y(s)
        fn = flux_y(n)
        h(i, j) = (w%h + e%h + s%h + n%h) / 4 - ratio * (fe%h - fw%h + fn%h - fs%h)
        hu(i, j) = (w%hu + e%hu + s%hu + n%hu) / 4 - ratio * (fe%hu - fw%hu + fn%hu - fs%hu)
        hv(i, j) = (w%hv + e%hv + s%hv + n%hv) / 4 - ratio * (fe%hv - fw%hv + fn%hv - fs%hv)
      end do
      do concurrent (j = 1:water%ny, i = 1:water%nx)
        water%h(i, j) = h(i, j)
        water%hu(i, j) = hu(i, j)
        water%hv(i, j) = hv(i, j)
      end do
      water%time = water%time + 2 * water%dx * ratio
    end do
  end subroutine

  real(real64) function volume(water) result(total)
    type(basin), intent(in) :: water
    integer :: i, j

    total = 0
    do concurrent (j = 1:water%ny, i = 1:water%nx) reduce(+:total)
      total = total + water%h(i, j) * water%dx**2
    end do
  end function
end module
