! Types that extend an abstract one with no components, and one with some, passed to CLASS dummies.
! An empty C++ base takes a byte and shifts every component; an abstract parent has no name on the host.
module shapes
  implicit none
  type, abstract :: thing
  end type
  type, abstract, extends(thing) :: keyed
    integer :: key = 3
  end type
  type, extends(keyed) :: item
    integer :: weight = 4
  end type
  type, extends(keyed) :: bag
    integer, allocatable :: contents(:)
  end type
contains
  pure integer function key_of(x)
    class(keyed), intent(in) :: x
    key_of = x%key + one(x)
  end function
  pure integer function one(x)
    class(thing), intent(in) :: x
    one = 1
  end function
end module
program abstract_parents
  use shapes
  implicit none
  type(item) :: items(101), single
  type(bag) :: big
  integer :: i
  single = item(7, 8)
  big%key = 20
  big%contents = [5, 6]
  do concurrent (i = 1:101)
    items(i) = item(i, key_of(single) + single%weight)
    items(i)%weight = items(i)%weight + key_of(items(i)) + key_of(big)*big%contents(2)
  end do
  print *, sum(items%key), sum(items%weight), items(101)%weight
end program
