! Modules that emit has generated. column.scan has gain = 3 from a define, and tridiag.scan has an axis of blocks.
! It also has a fixed strategy, since auto may compile again for a call's sizes.
program test_generated
  use, intrinsic :: iso_c_binding
  use column_scan
  use expectations
  use tridiag_scan
  implicit none

  type :: cell
    real(c_double) :: t
    logical :: wet
    real(c_double) :: inner
  end type
  interface
    integer(c_int64_t) function cache_count(counter) bind(c, name='scan_cache_count')
      import
      integer(c_int), value :: counter
    end function
  end interface

  call test_first_calls_from_many_threads()
  call test_arguments()
  call test_components()
  call test_failures()
  call finish()

contains

  logical function same(a, b)
    real(c_double), intent(in) :: a(:)
    real, intent(in) :: b(:)

    same = all(abs(a - b) < 1e-12_c_double)
  end function

  subroutine test_first_calls_from_many_threads()
    real(c_double), dimension(8, 5, 16) :: a, b, d, x, again
    integer :: block

    call random_number(a)
    call random_number(d)
    b = 3 + a
    !$omp parallel do num_threads(8)
    do block = 1, 16, 2
      call tridiag(a(:, :, block:block + 1), b(:, :, block:block + 1), a(:, :, block:block + 1), &
                   d(:, :, block:block + 1), x(:, :, block:block + 1))
    end do
    call expect(all([cache_count(0), cache_count(1)] == [1, 0]), 'one compilation for eight threads')
    call expect(all(abs(a * eoshift(x, -1, dim=2) + b * x + a * eoshift(x, 1, dim=2) - d) < 1e-14_c_double), 'blocks')
    call tridiag(a, b, a, 2 * d, again)
    call expect(all(abs(again - 2 * x) <= 0), 'an array expression')
    call tridiag(a(:0, :, :), b(:0, :, :), a(:0, :, :), d(:0, :, :), x(:0, :, :))
  end subroutine

  subroutine test_arguments()
    real(c_double) :: t(-1:1, 2), other(3, 4), inner(3), picked(3)
    logical :: warm(3, 2)
    integer :: stat

    call column_compile(strategy='id', threads=1, stat=stat)
    call expect(stat == 0, 'compiling at start-up')
    t = reshape([1, 2, 3, 4, 5, 6], shape(t))
    other = reshape([(10 * stat, stat=1, 12)], shape(other))
    inner = 7
    call column(t, other(:, 4:1:-2), 0.25, [.true., .false., .true.], [0, 1, 0], 0_c_int64_t, inner, warm, picked)
    call expect(same(pack(t, .true.), [3.0, 0.25, 9.0, 15.0, 0.5, 27.0]), 'a define, and a logical input')
    call expect(same(picked, [100.0, 50.0, 120.0]), 'a section with a negative step')
    call expect(all(pack(warm, .true.) .eqv. [.false., .false., .true., .true., .true., .true.]), 'a logical output')
    call expect(same(inner, [7.0, 0.5, 7.0]), "a parameter's default")
    call column(t=t, T_2=other(:, :2), size=1.0, wet=t(:, 1) > 0, present=[0, 0, 0], stat=1_c_int64_t, inner=inner, &
                warm=warm, picked=picked, negate=.true., offset=2 * inner(1), stat_2=stat)
    call expect(stat == 0 .and. same(inner, [7.0, -14.0, 7.0]), 'parameters by name')
  end subroutine

  subroutine test_components()
    type(cell), target :: cells(3, 2)
    real(c_double), pointer :: t(:, :)
    real(c_double) :: other(3, 2), inner(3), picked(3)
    logical :: warm(3, 2)

    cells = cell(1, .true., 7)
    cells(2, 1)%wet = .false.
    other = 0
    call column(cells%t, other, 0.5, cells(:, 1)%wet, [0, 0, 0], 0_c_int64_t, cells(:, 2)%inner, warm, picked)
    call expect(same(pack(cells%t, .true.), [3.0, 0.5, 3.0, 6.0, 1.0, 6.0]), 'a component in place')
    call expect(same(pack(cells%inner, .true.), [7.0, 7.0, 7.0, 7.0, 0.5, 7.0]), 'a component that is written in part')
    t => cells%t
    call column(t, other, 0.5, [.true., .true., .true.], [0, 0, 0], 0_c_int64_t, inner, warm, picked)
    call expect(same(pack(cells%t, .true.), [9.0, 1.5, 9.0, 27.0, 4.5, 27.0]), 'a pointer to a component')
  end subroutine

  subroutine test_failures()
    real(c_double) :: t(3, 2), other(3, 2), inner(3), picked(3)
    character(200) :: message
    logical :: warm(3, 2)
    integer :: stat

    t = 0
    other = 0
    call column(t, other, 1.0, t(:, 1) > 0, [0, 2, 0], 0_c_int64_t, inner, warm, picked, stat_2=stat, errmsg=message)
    call expect(stat /= 0 .and. index(message, "column.scan:7:25: index 2 on axis 1 of 'T'") == 1, 'a fault and its line')
    call column(t, other, 1.0, t(:, 1) > 0, [0, 0], 0_c_int64_t, inner, warm, picked, stat_2=stat, errmsg=message)
    call expect(stat /= 0 .and. index(message, "'present' has 2 elements") > 0, 'a wrong extent')
  end subroutine
end program
