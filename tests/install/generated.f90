program generated
  use scaled_scan
  implicit none
  integer :: y(2, 2)

  call scaled(reshape([1, 2, 3, 4], [2, 2]), y)
  print '(*(i0, :, 1x))', y
end program
