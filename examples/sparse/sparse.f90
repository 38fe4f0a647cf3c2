module sparse
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
contains
  ! y = A x for compressed sparse rows. A gang takes a row, and its lanes share the row's sum.
  subroutine multiply(rows, row_start, column, value, x, y)
    integer, intent(in) :: rows, row_start(rows + 1), column(:)
    real(real64), intent(in) :: value(:), x(:)
    real(real64), intent(out) :: y(rows)
    real(real64) :: total
    integer :: row, k

    !$acc parallel loop gang vector_length(32) private(total)
    do row = 1, rows
      total = 0
      !$acc loop vector reduction(+:total)
      do k = row_start(row), row_start(row + 1) - 1
        total = total + value(k) * x(column(k))
      end do
      y(row) = total
    end do
  end subroutine
end module
