! The Fortran module on each element type, on sections of every kind, and on mistakes.
program test_module
  use, intrinsic :: iso_c_binding
  use expectations
  use scanjit
  implicit none

  call test_element_types()
  call test_default_logicals()
  call test_defines_and_axes()
  call test_sleef_math()
  call test_derivatives()
  call test_checking_mode()
  call test_sections()
  call test_highest_rank()
  call test_mistakes()
  call finish()

contains

  subroutine test_element_types()
    logical(c_bool), target :: keep(3)
    integer(c_int32_t), target :: small(3)
    integer(c_int64_t), target :: total
    real(c_float), target :: half(3)
    type(scan_kernel) :: kernel

    keep = [.true., .false., .true.]
    small = [1, 2, 4]
    call scan_compile(kernel, 'program p(keep: bool[n], small: i32[n], scale: f64) -> (total: i64, half: f32[n]) {' &
                      //'total = reduce(add, 0) i in n where keep[i] { i64(small[i]) };' &
                      //'half = f32(scale * f64(small)) }', strategy='id', threads=1)
    call scan_run(kernel, [scan_arg(keep), scan_arg(small), scan_arg(0.5_c_double), scan_arg(total), scan_arg(half)])
    call expect(total == 5 .and. all(nint(2 * half) == small), 'arguments in order')
    call scan_run(kernel, [scan_arg(half, 'half'), scan_arg(total, 'total  '), scan_arg(2.0_c_double, 'scale'), &
                           scan_arg(small, 'small'), scan_arg(keep, 'keep')])
    call expect(all(nint(half) == 2 * small), 'arguments by name')
    call scan_free(kernel)
  end subroutine

  subroutine test_sleef_math()
    real(c_double), target :: y(2)
    type(scan_kernel) :: kernel
    integer :: i

    do i = 1, 2
      call scan_compile(kernel, 'program p(x: f64) -> (y: f64) { y = exp(x) }', sleef_math=i == 1)
      call scan_run(kernel, [scan_arg(0.6259_c_double), scan_arg(y(i))])
      call scan_free(kernel)
    end do
    call expect(transfer(y(1), 0_c_int64_t) == int(z'3FFDEB39C3C884A8', c_int64_t), 'the bits of version 0.1')
    call expect(transfer(y(2), 0_c_int64_t) /= transfer(y(1), 0_c_int64_t), 'the bits of the recipe')
  end subroutine

  subroutine test_checking_mode()
    real(c_double), target :: y
    type(scan_kernel) :: kernel
    character(200) :: message
    integer :: stat

    call scan_compile(kernel, 'program p(x: f64) -> (y: f64) { y = max(0, log(x)) }', check=.true.)
    call scan_run(kernel, [scan_arg(-2._c_double), scan_arg(y)], stat, message)
    call expect(stat /= 0 .and. index(message, 'log(-2.0) gives NaN') > 0, 'checking mode')
    call scan_free(kernel)
  end subroutine

  subroutine test_default_logicals()
    logical, target :: keep(4), flip, kept(2, 4)
    integer, volatile :: rubbish
    type(scan_kernel) :: kernel

    keep = [.true., .false., .true., .true.]
    flip = .true.
    rubbish = 256
    kept = transfer(rubbish, .true.)
    call scan_compile(kernel, 'program p(keep: bool[n], flip: bool) -> (kept: bool[n]) { kept = keep != flip }')
    call scan_run(kernel, [scan_arg(keep(4:1:-1)), scan_arg(flip), scan_arg(kept(2, :))])
    call expect(all(transfer(kept(2, :), [0]) == transfer(.not. keep(4:1:-1), [0])), 'default logicals')
    call expect(all(transfer(kept(1, :), [0]) == 256), 'their neighbours')
    call scan_free(kernel)
  end subroutine

  subroutine test_defines_and_axes()
    character(*), parameter :: source = 'const a = 1; const b = 1; program p(x, w: i32[n]) -> (y: i32) {' &
                                        //'y = a * x[0] + b * w[1] }'
    integer(c_int32_t), target :: x(2, 3), w(2), y(3)
    type(scan_kernel) :: kernel
    character(200) :: message
    integer :: stat

    x = reshape([1, 2, 3, 4, 5, 6], shape(x))
    w = [7, 8]
    call scan_compile(kernel, source, defines=[character(9) :: 'a=100', ' b = 2*5'], axes=['blocks=x'])
    call scan_run(kernel, [scan_arg(x), scan_arg(w), scan_arg(y)])
    call expect(all(y == [180, 380, 580]), 'defines and an added axis')
    call scan_free(kernel)
    call scan_compile(kernel, source, defines=['a'], stat=stat, errmsg=message)
    call expect(stat /= 0 .and. index(message, "'name=value', not 'a'") > 0, 'a define without a value')
    call scan_compile(kernel, source, split='n', stat=stat, errmsg=message)
    call expect(stat /= 0 .and. index(message, 'needs both') > 0, 'a split without ranks')
  end subroutine

  subroutine test_derivatives()
    character(*), parameter :: source = 'program p(x: f64) -> (y: f64) { y = x ** 3 }'
    real(kind(1d0)), target :: x, y, y_ad, x_ad, x_tl, y_tl, x_ad_tl
    type(scan_kernel) :: kernel

    x = 2
    y_ad = 1
    x_tl = 10
    call scan_compile(kernel, source, adjoint='x', tangent='x')
    call scan_run(kernel, [scan_arg(x), scan_arg(y_ad), scan_arg(x_tl), scan_arg(y), scan_arg(x_ad), scan_arg(y_tl), &
                           scan_arg(x_ad_tl)])
    call expect(all(nint([y, x_ad, y_tl, x_ad_tl]) == [8, 12, 120, 120]), 'the tangent of the adjoint')
    call scan_free(kernel)
  end subroutine

  subroutine test_sections()
    integer(c_int32_t), allocatable, target :: x(:, :), expected(:, :)
    integer(c_int32_t), pointer :: window(:, :)
    integer(c_int32_t), target :: cube(4, 3, 5)
    type(scan_kernel) :: kernel

    allocate (x(-2:7, 0:4), source=0)
    call scan_compile(kernel, 'program p(x: i32[n, m]) -> (x: i32[n, m]) {' &
                      //'x = map i in n, k in m { x[i, k] + i32(10 * i + k + 11) } }')
    call scan_run(kernel, [scan_arg(x)])
    call expect(x(-2, 0) == 11 .and. x(7, 4) == 105, 'bounds that do not start at 1')
    expected = x
    call scan_run(kernel, [scan_arg(x(0:4:4, 3:2:-1))])
    expected(0:4:4, 3:2:-1) = expected(0:4:4, 3:2:-1) + reshape([11, 21, 12, 22], [2, 2])
    call expect(all(x == expected), 'a section with steps of either sign')
    call scan_run(kernel, [scan_arg(x(5:4, :))])
    call expect(all(x == expected), 'an empty section')
    window(5:, 8:) => x(1:1, 1:2)
    call scan_run(kernel, [scan_arg(window)])
    expected(1, 1:2) = expected(1, 1:2) + [11, 12]
    call expect(all(x == expected), 'a pointer to one row')
    cube = 0
    call scan_run(kernel, [scan_arg(cube(2, :, :))])
    call expect(cube(2, 3, 5) == 35 .and. count(cube /= 0) == 15, 'a plane of a cube')
    call scan_free(kernel)
  end subroutine

  subroutine test_highest_rank()
    integer(c_int64_t), target :: x(2, 2, 2, 2, 2, 2, 2, 3), picked
    type(scan_kernel) :: kernel
    integer :: i

    x = reshape([(i, i=1, size(x))], shape(x))
    call scan_compile(kernel, 'program p(x: i64[a, b, c, d, e, f, g, h]) -> (y: i64) { y = x[1, 0, 1, 1, 0, 0, 1, 2] }')
    call scan_run(kernel, [scan_arg(x), scan_arg(picked)])
    call expect(picked == x(2, 1, 2, 2, 1, 1, 2, 3), 'rank 8')
    call scan_free(kernel)
  end subroutine

  subroutine test_mistakes()
    real(c_float), target :: single(2), deep(1, 1, 1, 1, 1, 1, 1, 1, 2)
    type(scan_kernel) :: kernel
    character(200) :: message
    integer :: stat

    call scan_load(kernel, 'absent.scan   ', stat=stat, errmsg=message)
    call expect(stat /= 0 .and. index(message, 'absent.scan') > 0, 'a file that does not exist')
    call scan_run(kernel, [scan_arg(single)], stat)
    call expect(stat /= 0, 'a kernel that was never compiled')
    call scan_compile(kernel, 'program p(x: f64[n]) -> (x: f64[n]) { x = -x }', 'mapPra', stat=stat, errmsg=message)
    call expect(stat /= 0 .and. index(message, 'mapPra') > 0, 'an unknown rule')
    call scan_compile(kernel, 'program p(x: f64[n]) -> (x: f64[n]) { x = -x }', stat=stat)
    call expect(stat == 0, 'stat after success')
    call scan_run(kernel, [scan_arg(single)], stat, message)
    call expect(stat /= 0 .and. index(message, 'f32') > 0, 'the wrong kind of real')
    call scan_run(kernel, [scan_arg(deep)], stat, message)
    call expect(stat /= 0 .and. index(message, 'more than 8') > 0, 'rank 9')
    call run_on_assumed_size(kernel, single, stat, message)
    call expect(stat /= 0 .and. index(message, 'assumed-size') > 0, 'an assumed-size array')
    call scan_run(kernel, scan_arg(single), stat, message)
    call expect(stat /= 0 .and. index(message, 'a list') > 0, 'an argument that is not in a list')
    call scan_free(kernel)
  end subroutine

  subroutine run_on_assumed_size(kernel, x, stat, message)
    type(scan_kernel), intent(in) :: kernel
    real(c_float), target :: x(*)
    integer, intent(out) :: stat
    character(*), intent(inout) :: message

    call scan_run(kernel, [scan_arg(x)], stat, message)
  end subroutine
end program
