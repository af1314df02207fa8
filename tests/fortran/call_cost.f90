! What a call through a generated module costs, beside the C call on descriptors that are made once.
program call_cost
  use, intrinsic :: iso_c_binding
  use twelve_scan
  implicit none

  type, bind(c) :: c_array
    type(c_ptr) :: data
    integer(c_int) :: dtype, rank
    type(c_ptr) :: shape, strides
  end type
  interface
    integer(c_int) function c_call(kernel, records, strategy, threads, args) bind(c, name='scan_fortran_call')
      import
      type(c_ptr) :: kernel
      character(kind=c_char) :: records(*), strategy(*)
      integer(c_int), value :: threads
      type(c_ptr), value :: args
    end function
    integer(c_int) function c_run(kernel, args, count) bind(c, name='scan_kernel_run')
      import
      type(c_ptr), value :: kernel
      type(c_array) :: args(*)
      integer(c_size_t), value :: count
    end function
  end interface

  integer, parameter :: calls = 50000
  integer(c_int64_t), target :: extents(2) = [4, 2], strides(2) = [1, 4]
  real(c_double), target :: x(4, 2, 12) = 1
  real(c_double) :: best(2) = huge(1.0_c_double)
  integer(c_int64_t) :: clock(3), rate
  type(c_array) :: args(12)
  type(c_ptr) :: kernel = c_null_ptr
  character(4096) :: path
  integer :: i, round

  call get_command_argument(1, path)
  if (c_call(kernel, 'F'//trim(path)//repeat(c_null_char, 2), c_null_char, 0, c_null_ptr) /= 0) error stop 'no kernel'
  do i = 1, 12
    args(i) = c_array(c_loc(x(1, 1, i)), 4, merge(0, 2, i == 11), c_loc(extents), c_loc(strides))
  end do
  do round = 1, 9
    call system_clock(clock(1), rate)
    do i = 1, calls
      if (c_run(kernel, args, 12_c_size_t) /= 0) error stop 'the call has failed'
    end do
    call system_clock(clock(2))
    do i = 1, calls
      call twelve(x(:, :, 1), x(:, :, 2), x(:, :, 3), x(:, :, 4), x(:, :, 5), x(:, :, 6), x(:, :, 7), x(:, :, 8), &
                  x(:, :, 9), x(:, :, 10), x(1, 1, 11), x(:, :, 12))
    end do
    call system_clock(clock(3))
    best = min(best, 1e6_c_double * real(clock(2:) - clock(:2), c_double) / real(rate * calls, c_double))
  end do
  print '(a, f6.3, a, f6.3, a)', 'from C:', best(1), ' us; through the module:', best(2), ' us'
  if (best(2) - best(1) > 1) error stop 'the module adds more than 1 us'
end program
