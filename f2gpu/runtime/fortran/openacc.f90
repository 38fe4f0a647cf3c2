! The OpenACC runtime library. It shares the present table and the queues with the directives.
module openacc
  use f2gpu_openacc_data
  use f2gpu_openacc_devices
  use f2gpu_openacc_memory
  implicit none
  private :: f2gpu_begin_routine, f2gpu_wide
end module
