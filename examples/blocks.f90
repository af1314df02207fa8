! Calls the tridiagonal solver on blocks of columns from the model's own OpenMP loop.
! Usage: blocks examples/tridiag.scan
program blocks
  use, intrinsic :: iso_fortran_env, only: real64
  use scanjit
  implicit none

  integer, parameter :: columns = 1000, levels = 60, block_columns = 32
  real(real64), allocatable, target, dimension(:, :) :: a, b, c, d, x, expected
  type(scan_kernel) :: solver
  character(4096) :: path
  integer :: first, last

  allocate (a(columns, levels))
  allocate (b, c, d, x, expected, mold=a)
  call random_number(a)
  call random_number(c)
  call random_number(expected)
  b = 1 + a + c
  d = a * eoshift(expected, -1, dim=2) + b * expected + c * eoshift(expected, 1, dim=2)

  call get_command_argument(1, path)
  call scan_load(solver, path)

  !$omp parallel do private(last)
  do first = 1, columns, block_columns
    last = min(first + block_columns - 1, columns)
    call scan_run(solver, [scan_arg(a(first:last, :)), scan_arg(b(first:last, :)), scan_arg(c(first:last, :)), &
                           scan_arg(d(first:last, :)), scan_arg(x(first:last, :))])
  end do

  call scan_free(solver)
  print '(a, es8.1)', 'Largest error:', maxval(abs(x - expected))
  if (.not. all(abs(x - expected) < 1e-13_real64)) error stop 'the answer is wrong'
end program
