! Allocatable locals of a callee and of a BLOCK, one reallocated by assignment, and private pointers.
! Keeping the first shape, or a pointer's first target, changes the sums.
module windows
  implicit none
contains
  pure integer function spread_of(v, m)
    integer, intent(in) :: v(:), m
    integer, allocatable :: w(:), z(:)
    allocate(w(m), source=2)
    w = w*v(1:m)
    spread_of = sum(w)
    w = v(2:)
    spread_of = spread_of + size(w)*maxval(w)
    if (m > 2) then
      allocate(z(-1:m))
      z = m
      spread_of = spread_of + sum(z) + lbound(z, 1)
      deallocate(z)
    end if
  end function
end module
program local_allocatables_and_pointers
  use windows
  implicit none
  integer, parameter :: n = 203
  integer, target :: a(6, n), b(0:3)
  integer, pointer :: p(:)
  integer :: r(n), i
  a = reshape([(mod(7*i, 31), i = 1, 6*n)], [6, n])
  b = [5, 6, 7, 8]
  do concurrent (i = 1:n) local(p)
    p => a(2::2, i)
    p(2) = p(1) + p(3)
    p => b
    block
      integer, allocatable :: own(:)
      own = a(:1 + mod(i, 6), i)
      r(i) = spread_of(a(:, i), 1 + mod(i, 5)) + p(mod(i, 4)) + sum(own)
    end block
  end do
  print *, sum([(r(i)*i, i = 1, n)]), sum(a)
end program
