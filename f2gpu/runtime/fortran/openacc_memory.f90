! OpenACC's routines for raw device memory. A device address is a type(c_ptr).
module f2gpu_openacc_memory
  use, intrinsic :: iso_c_binding, only: c_ptr
  use f2gpu_runtime
  use f2gpu_openacc_data, only: f2gpu_begin_routine, f2gpu_wide
  implicit none
  private

  public :: acc_malloc, acc_free, acc_map_data, acc_unmap_data, acc_deviceptr, acc_hostptr
  public :: acc_memcpy_to_device, acc_memcpy_from_device, acc_memcpy_device
  public :: acc_memcpy_to_device_async, acc_memcpy_from_device_async, acc_memcpy_device_async
  public :: acc_memcpy_d2d, acc_memcpy_d2d_async

  interface acc_memcpy_to_device_async
    module procedure acc_memcpy_to_device
  end interface
  interface acc_memcpy_from_device_async
    module procedure acc_memcpy_from_device
  end interface
  interface acc_memcpy_device_async
    module procedure acc_memcpy_device
  end interface
  interface acc_memcpy_d2d_async
    module procedure acc_memcpy_d2d
  end interface

contains

  type(c_ptr) function acc_malloc(bytes)
    class(*), intent(in) :: bytes
    acc_malloc = f2gpu_device_allocate(f2gpu_wide(bytes))
  end function

  subroutine acc_free(data_dev)
    type(c_ptr), value :: data_dev
    call f2gpu_device_free(data_dev)
  end subroutine

  subroutine acc_map_data(data_arg, data_dev, bytes)
    type(*), dimension(..), target :: data_arg
    type(c_ptr), value :: data_dev
    class(*), intent(in) :: bytes
    call f2gpu_associate(f2gpu_address_of(data_arg), data_dev, f2gpu_wide(bytes))
  end subroutine

  subroutine acc_unmap_data(data_arg)
    type(*), dimension(..), target :: data_arg
    call f2gpu_disassociate(f2gpu_address_of(data_arg))
  end subroutine

  type(c_ptr) function acc_deviceptr(data_arg)
    type(*), dimension(..), target :: data_arg
    acc_deviceptr = f2gpu_device_address(f2gpu_address_of(data_arg))
  end function

  type(c_ptr) function acc_hostptr(data_dev)
    type(c_ptr), value :: data_dev
    acc_hostptr = f2gpu_host_address(data_dev)
  end function

  subroutine copy_bytes(routine, to, from, bytes, async_arg)
    character(*), intent(in) :: routine
    type(c_ptr), intent(in) :: to, from
    class(*), intent(in) :: bytes
    class(*), intent(in), optional :: async_arg

    call f2gpu_begin_routine(routine, async_arg)
    call f2gpu_memcpy(to, from, f2gpu_wide(bytes))
    call f2gpu_end()
  end subroutine

  subroutine acc_memcpy_to_device(data_dev_dest, data_host_src, bytes, async_arg)
    type(c_ptr), value :: data_dev_dest
    type(*), dimension(..), target :: data_host_src
    class(*), intent(in) :: bytes
    class(*), intent(in), optional :: async_arg
    call copy_bytes('acc_memcpy_to_device', data_dev_dest, f2gpu_address_of(data_host_src), &
                    bytes, async_arg)
  end subroutine

  subroutine acc_memcpy_from_device(data_host_dest, data_dev_src, bytes, async_arg)
    type(*), dimension(..), target :: data_host_dest
    type(c_ptr), value :: data_dev_src
    class(*), intent(in) :: bytes
    class(*), intent(in), optional :: async_arg
    call copy_bytes('acc_memcpy_from_device', f2gpu_address_of(data_host_dest), data_dev_src, &
                    bytes, async_arg)
  end subroutine

  subroutine acc_memcpy_device(data_dev_dest, data_dev_src, bytes, async_arg)
    type(c_ptr), value :: data_dev_dest, data_dev_src
    class(*), intent(in) :: bytes
    class(*), intent(in), optional :: async_arg
    call copy_bytes('acc_memcpy_device', data_dev_dest, data_dev_src, bytes, async_arg)
  end subroutine

  type(c_ptr) function address_on(dev_num, data_arg)
    integer, intent(in) :: dev_num
    type(*), dimension(..), target :: data_arg

    call f2gpu_set_device(dev_num)
    call f2gpu_begin('acc_memcpy_d2d')
    call f2gpu_wait()
    address_on = f2gpu_use_device(data_arg, 0, 'data_arg')
    call f2gpu_end()
  end function

  ! Copies between what two devices hold of two host variables, at once even if a queue is given.
  subroutine acc_memcpy_d2d(data_arg_dest, data_arg_src, bytes, dev_num_dest, dev_num_src, &
                            async_arg_src)
    type(*), dimension(..), target :: data_arg_dest, data_arg_src
    class(*), intent(in) :: bytes
    integer, intent(in) :: dev_num_dest, dev_num_src
    class(*), intent(in), optional :: async_arg_src
    type(c_ptr) :: to, from
    integer :: current

    current = f2gpu_device_number()
    to = address_on(dev_num_dest, data_arg_dest)
    from = address_on(dev_num_src, data_arg_src)
    call copy_bytes('acc_memcpy_d2d', to, from, bytes)
    call f2gpu_set_device(current)
  end subroutine

end module
