! Jacobi sweeps over a plate that is split by columns between MPI ranks.
!
! The plate stays on each rank's GPU. HOST_DATA hands MPI the device addresses of the halo columns,
! so on a GPU this needs a GPU-aware MPI. The result does not depend on the number of ranks.
program halo
  use mpi_f08
  implicit none
  integer, parameter :: nx = 64, ny = 48, sweeps = 40
  real(8), allocatable :: u(:, :), unew(:, :)
  real(8) :: heat
  integer :: rank, ranks, left, right, first, last, i, j, sweep

  call mpi_init()
  call mpi_comm_rank(mpi_comm_world, rank)
  call mpi_comm_size(mpi_comm_world, ranks)
  left = merge(rank - 1, mpi_proc_null, rank > 0)
  right = merge(rank + 1, mpi_proc_null, rank < ranks - 1)
  first = rank*ny/ranks + 1
  last = (rank + 1)*ny/ranks

  allocate (u(0:nx + 1, first - 1:last + 1), unew(nx, first:last))
  u = 0
  do j = first - 1, last + 1
    u(0, j) = 100 + j
  end do

  !$acc data copyin(u) create(unew)
  do sweep = 1, sweeps
    !$acc host_data use_device(u)
    call shift(u(:, last), right, u(:, first - 1), left)
    call shift(u(:, first), left, u(:, last + 1), right)
    !$acc end host_data

    do concurrent (j = first:last, i = 1:nx)
      unew(i, j) = 0.25d0*(u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
    end do
    do concurrent (j = first:last, i = 1:nx)
      u(i, j) = unew(i, j)
    end do
  end do

  heat = 0
  !$acc parallel loop collapse(2) reduction(+:heat)
  do j = first, last
    do i = 1, nx
      heat = heat + u(i, j)
    end do
  end do
  !$acc end data

  call mpi_allreduce(mpi_in_place, heat, 1, mpi_double_precision, mpi_sum, mpi_comm_world)
  if (rank == 0) print '(a, f12.4)', 'heat in the plate:', heat
  call mpi_finalize()

contains

  subroutine shift(edge, destination, ghost, source)
    real(8), intent(in) :: edge(nx + 2)
    real(8), intent(inout) :: ghost(nx + 2)
    integer, intent(in) :: destination, source

    call mpi_sendrecv(edge, nx + 2, mpi_double_precision, destination, 0, &
                      ghost, nx + 2, mpi_double_precision, source, 0, &
                      mpi_comm_world, mpi_status_ignore)
  end subroutine

end program
