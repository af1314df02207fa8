! A split kernel on a communicator, with blocks of uneven length.
program test_ranks
  use, intrinsic :: iso_c_binding
  use expectations
  use mpi_f08
  use scanjit
  implicit none

  character(*), parameter :: source = 'param first: i32 = 0; program p(x: i32[n]) -> (y: i32[n]) {' &
                                      //'y = map i in n { if i == 0 { first } else { x[i - 1] } } }'
  integer(c_int32_t), allocatable, target :: x(:), y(:)
  type(scan_kernel) :: kernel
  character(200) :: message
  integer :: rank, i, stat

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  allocate (x, source=[(rank * (rank + 1) / 2 + i, i=1, rank + 1)])
  allocate (y, mold=x)

  call scan_compile(kernel, source, ranks=scan_mpi(MPI_COMM_WORLD%mpi_val), split='n')
  call scan_run(kernel, [scan_arg(y, 'y'), scan_arg(x, 'x')])
  call expect(all(y == x - 1), "a neighbour's element")
  if (rank == 1) then
    call scan_run(kernel, [scan_arg(y, 'y'), scan_arg(x, 'z')], stat)
  else
    call scan_run(kernel, [scan_arg(x), scan_arg(y)], stat)
  end if
  call expect(stat /= 0, 'a wrong call on one rank fails on all')
  call scan_free(kernel)

  call scan_compile(kernel, source(:merge(30, len(source), rank == 1)), stat=stat, errmsg=message, &
                    ranks=scan_mpi(MPI_COMM_WORLD%mpi_val), split='n')
  call expect(stat /= 0 .and. (rank /= 1 .or. index(message, '<text>:1:') == 1), 'so does a wrong program')
  call MPI_Finalize()
  call finish()
end program
