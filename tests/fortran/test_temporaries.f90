! Arguments for which a compiler makes a temporary, which ends when scan_arg returns, and others that look like them.
program test_temporaries
  use, intrinsic :: iso_c_binding
  use expectations
  use scanjit
  implicit none
  type cell
    real(c_double) :: t, q
  end type
  real(c_double), target :: x(4) = [1, 2, 3, 4], y(4)
  type(scan_kernel) :: scale, twice
  character(300) :: message
  ! One, which the compiler cannot know.
  integer :: one, stat

  one = command_argument_count() + 1
  call scan_compile(scale, 'program scale(x: f64[n], a, b: f64) -> (y: f64[n]) { y = a * x + b }', 'id')
  call scan_compile(twice, 'program twice(x: f64[n]) -> (y: f64[n]) { y = 2 * x }', 'id')
  call test_scalar_expressions()
  call test_scalars_that_are_written()
  call test_lists_that_are_kept()
  call test_array_expressions()
  call test_function_results()
  call test_components()
  call test_variables(x, x, x)
  call scan_free(scale)
  call scan_free(twice)
  call finish()

contains

  ! The call that has just ended must have given `got` as `expected`, or have been refused with advice.
  subroutine expect_right_or_refused(got, expected, what)
    real(c_double), intent(in) :: got(:), expected(:)
    character(*), intent(in) :: what

    if (stat == 0) then
      call expect(all(nint(got) == nint(expected)), what)
    else
      call expect(stat == 5 .and. index(message, 'assign it to an array') > 0, what//': '//trim(message))
    end if
    y = 0
  end subroutine

  subroutine expect_doubled(argument, what)
    type(scan_argument), intent(in) :: argument
    character(*), intent(in) :: what

    y = 0
    call scan_run(twice, [argument, scan_arg(y)], stat)
    call expect(stat == 0 .and. all(nint(y) == nint(2 * x)), what)
  end subroutine

  function allocated_scalar(given)
    integer, intent(in) :: given
    real(c_double), allocatable :: allocated_scalar

    allocated_scalar = given
  end function

  function allocated_array(length)
    integer, intent(in) :: length
    real(c_double), allocatable :: allocated_array(:)

    allocate (allocated_array(length), source=3.0_c_double)
  end function

  function fixed_array()
    real(c_double) :: fixed_array(4)

    fixed_array = x + one
  end function

  subroutine test_scalar_expressions()
    real(c_double) :: dt
    type(scan_kernel) :: kernel

    dt = one
    call scan_run(scale, [scan_arg(x), scan_arg(2 * dt), scan_arg(3 * dt), scan_arg(y)])
    call expect(all(nint(y) == nint(2 * x + 3)), 'scalar expressions')
    call scan_run(scale, [scan_arg(5 * dt, 'b'), scan_arg(y, 'y'), scan_arg(4 * dt, 'a'), scan_arg(x, 'x')])
    call expect(all(nint(y) == nint(4 * x + 5)), 'scalar expressions by name')
    call scan_run(scale, [scan_arg(x), scan_arg(allocated_scalar(6)), scan_arg(sum(x)), scan_arg(y)])
    call expect(all(nint(y) == nint(6 * x + 10)), 'scalar function results')

    call scan_compile(kernel, 'program p(p, q: bool, i: i32, j: i64, u: f32, v: f64) -> (y: f64[4]) {' &
                      //'y = [f64(p) - f64(q), f64(i), f64(j), f64(u) + v] }', 'id')
    call scan_run(kernel, [scan_arg(logical(one > 0, c_bool)), scan_arg(logical(one < 0, c_bool)), scan_arg(one + 1), &
                           scan_arg(3_c_int64_t * one), scan_arg(10.0_c_float * one), scan_arg(-dt), scan_arg(y)])
    call expect(all(nint(y) == [1, 2, 3, 9]), 'scalar expressions of each type')
    call scan_free(kernel)
  end subroutine

  subroutine test_scalars_that_are_written()
    type(cell), target :: cells(2)
    real(c_double), target :: total, last
    type(scan_argument) :: kept
    type(scan_kernel) :: kernel

    call scan_compile(kernel, 'program p(total, step: f64) -> (total, last: f64) { last = total; total = total + step }')
    total = 1
    call scan_run(kernel, [scan_arg(total), scan_arg(2.0_c_double * one), scan_arg(last)])
    call expect(nint(total) == 3 .and. nint(last) == 1, 'a scalar in place and a scalar output')
    kept = scan_arg(total, 'total')
    total = 10
    call scan_run(kernel, [scan_arg(cells(2)%q, 'last'), scan_arg(x(4) + one, 'step'), kept])
    call expect(nint(total) == 15 .and. nint(cells(2)%q) == 10, 'the same by name')
    call scan_free(kernel)
  end subroutine

  subroutine test_lists_that_are_kept()
    type(scan_argument), allocatable :: args(:)
    real(c_double), target :: dt
    real(c_double), target, save :: saved
    integer :: step

    allocate (args, source=[scan_arg(x), scan_arg(dt), scan_arg(dt), scan_arg(y)])
    do step = 1, 2
      dt = step
      call scan_run(scale, args)
      call expect(all(nint(y) == nint(step * x + step)), 'a kept list follows its scalars')
    end do
    args = [scan_arg(x), scan_arg(2 * dt), scan_arg(3 * dt), scan_arg(y)]
    call scan_run(scale, args)
    call expect(all(nint(y) == nint(4 * x + 6)), 'expressions that share a temporary in a kept list')
    args(2) = scan_arg(saved)
    saved = 7
    call scan_run(scale, [scan_arg(x), args(2), scan_arg(3 * dt), scan_arg(y)])
    call expect(all(nint(y) == nint(7 * x + 6)), 'a kept scalar beside an expression')
  end subroutine

  subroutine test_array_expressions()
    real(c_double), target :: square(2, 2), z(4)
    integer :: order(4)

    order = [4, 3, 2, one]
    square = reshape(x, [2, 2])
    call scan_run(twice, [scan_arg(x + one), scan_arg(y)], stat, message)
    call expect_right_or_refused(y, 2 * x + 2, 'an array expression')
    call scan_run(twice, [scan_arg(x(one:) + 1, 'x'), scan_arg(y, 'y')], stat, message)
    call expect(stat == 0 .or. index(message, "argument 'x' is") == 1, 'a refusal names the argument')
    call expect_right_or_refused(y, 2 * x + 2, 'an array expression of unknown size')
    call scan_run(twice, [scan_arg([x(2:), x(1)]), scan_arg(y)], stat, message)
    call expect_right_or_refused(y, 2 * cshift(x, 1), 'an array constructor')
    call scan_run(twice, [scan_arg(cshift(x, one)), scan_arg(y)], stat, message)
    call expect_right_or_refused(y, 2 * cshift(x, 1), 'an intrinsic')
    call scan_run(twice, [scan_arg(matmul(square, x(:2))), scan_arg(y(:2))], stat, message)
    call expect_right_or_refused(y(:2), [14.0_c_double, 20.0_c_double], 'an intrinsic that may be inlined')
    call scan_run(twice, [scan_arg(x(order)), scan_arg(y)], stat, message)
    call expect_right_or_refused(y, 2 * x(order), 'a vector subscript as input')
    z = 0
    call scan_run(twice, [scan_arg(x), scan_arg(z(order))], stat, message)
    call expect(stat == 0 .or. index(message, 'argument 2 is') == 1, 'a refusal gives the position')
    call expect_right_or_refused(z(order), 2 * x, 'a vector subscript as output')
  end subroutine

  subroutine test_function_results()
    real(c_double), allocatable, target :: long(:)
    integer :: power, again

    call scan_run(twice, [scan_arg(fixed_array()), scan_arg(y)], stat, message)
    call expect_right_or_refused(y, 2 * x + 2, 'a function result')
    ! The allocator treats each size in its own way, and a large one differently the second time.
    do power = 0, 22, 2
      allocate (long(2**power))
      do again = 1, 2
        long = 0
        call scan_run(twice, [scan_arg(allocated_array(size(long))), scan_arg(long)], stat, message)
        call expect_right_or_refused([minval(long), maxval(long)], [6, 6] * x(1), 'an allocatable function result')
      end do
      deallocate (long)
    end do
  end subroutine

  subroutine test_components()
    type(cell), target :: cells(4)
    complex(c_double), target :: waves(4)
    real(c_double), pointer :: q(:)

    cells%t = x
    cells%q = 0
    waves = cmplx(x, -x, c_double)
    call scan_run(twice, [scan_arg(cells%t), scan_arg(y)], stat, message)
    call expect_right_or_refused(y, 2 * x, 'a component as input')
    call scan_run(twice, [scan_arg(x(2:3)), scan_arg(cells(2:3)%q)], stat, message)
    call expect_right_or_refused(cells(2:3)%q, 2 * x(2:3), 'a section of a component as output')
    call scan_run(twice, [scan_arg(waves%re), scan_arg(y)], stat, message)
    call expect_right_or_refused(y, 2 * x, 'a complex part')
    q => cells%q
    call scan_run(twice, [scan_arg(x), scan_arg(q)], stat, message)
    call expect_right_or_refused(cells%q, 2 * x, 'a pointer to a component as output')
    associate (t => cells%t)
      call scan_run(twice, [scan_arg(t), scan_arg(y)], stat, message)
      call expect_right_or_refused(y, 2 * x, 'an associated component')
    end associate
    call test_pointer_from_elsewhere(q, cells)
  end subroutine

  ! Here the compiler cannot see what `q` points to, and makes no copy.
  subroutine test_pointer_from_elsewhere(q, cells)
    real(c_double), pointer, intent(in) :: q(:)
    type(cell), target :: cells(4)

    cells%q = -x
    call scan_run(twice, [scan_arg(q), scan_arg(y)], stat, message)
    call expect_right_or_refused(y, -2 * x, 'a pointer from elsewhere as input')
    call scan_run(twice, [scan_arg(q(2:2)), scan_arg(y(:1))], stat, message)
    call expect_right_or_refused(y(:1), -2 * x(2:2), 'one element of it')
    call scan_run(twice, [scan_arg(x(:2)), scan_arg(q(4:2:-2))], stat, message)
    call expect_right_or_refused(cells(4:2:-2)%q, 2 * x(:2), 'a section of it as output')
    call expect(all(nint(cells%t) == nint(x)), 'the other component is untouched')
  end subroutine

  ! None of these is a temporary, although most are numbered from 0 as gfortran's temporaries are.
  subroutine test_variables(assumed_shape, explicit_shape, assumed_size)
    real(c_double), intent(in) :: assumed_shape(0:), explicit_shape(0:3), assumed_size(0:*)
    real(c_double), parameter :: constant(0:3) = [1, 2, 3, 4]
    type fields
      real(c_double), allocatable :: allocated(:)
      real(c_double) :: fixed(0:3)
    end type
    type(fields), target :: state(2)
    real(c_double), allocatable, target :: allocated(:), assigned(:)
    real(c_double), pointer :: remapped(:), from_c(:)

    allocate (allocated(0:3), state(2)%allocated(0:3), source=x)
    state(2)%fixed = x
    allocate (assigned(0))
    assigned = pack(x, x > 0)
    remapped(0:) => x
    call c_f_pointer(c_loc(x), from_c, [4])
    call expect_doubled(scan_arg(assumed_shape), 'an assumed-shape array')
    call expect_doubled(scan_arg(explicit_shape), 'an explicit-shape array')
    call expect_doubled(scan_arg(assumed_size(:3)), 'a section of an assumed-size array')
    call expect_doubled(scan_arg(constant), 'a named constant')
    call expect_doubled(scan_arg([1.0_c_double, 2.0_c_double, 3.0_c_double, 4.0_c_double]), 'a list of constants')
    call expect_doubled(scan_arg(allocated), 'an allocatable array')
    call expect_doubled(scan_arg(assigned), 'an array allocated by assignment')
    call expect_doubled(scan_arg(state(2)%allocated), 'an allocatable array in a structure')
    call expect_doubled(scan_arg(state(2)%fixed), 'an array in a structure')
    call expect_doubled(scan_arg(remapped), 'a pointer with new bounds')
    call expect_doubled(scan_arg(from_c), 'a pointer from C')
  end subroutine
end program
