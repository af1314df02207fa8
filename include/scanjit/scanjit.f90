! scanjit for Fortran 2018. Compile this file with the model, and link with -lscanjit.
!
! As with ALLOCATE, a failure stops the program with its message unless `stat` is present. Then `stat` is 0 or a
! scan_status of the C API, and `errmsg` gets the message. Many threads may run one kernel at once.
module scanjit
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private
  public :: scan_kernel, scan_argument, scan_load, scan_compile, scan_arg, scan_run, scan_free

  integer, parameter :: max_rank = 8, longest_name = 255
  integer(c_int), parameter :: dtype_bool = 0, dtype_i32 = 1, dtype_i64 = 2, dtype_f32 = 3, dtype_f64 = 4
  integer(c_int), parameter :: order_fortran = 1

  ! Compiled code. Copies share it, so give just one of them to scan_free.
  type :: scan_kernel
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! Points at the caller's array, which must outlive it.
  type :: scan_argument
    private
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: dtype = 0, rank = 0
    integer(c_int64_t) :: shape(max_rank) = 0, strides(max_rank) = 0
    character(kind=c_char) :: name(longest_name + 1) = c_null_char
  end type

  type, bind(c) :: c_array
    type(c_ptr) :: data
    integer(c_int) :: dtype, rank
    type(c_ptr) :: shape, strides
  end type

  ! scan_arg(a [, name]) describes a scalar, an array or a section, without copying. a(i, k) is the program's
  ! a[i - 1, k - 1]. The standard asks that `a` be a TARGET, since scan_run reaches it through a pointer.
  interface scan_arg
    module procedure argument_bool, argument_i32, argument_i64, argument_f32, argument_f64
  end interface

  interface
    integer(c_int) function c_parse(text, program) bind(c, name='scan_program_parse')
      import
      character(kind=c_char), intent(in) :: text(*)
      type(c_ptr), intent(out) :: program
    end function
    integer(c_int) function c_parse_file(path, program) bind(c, name='scan_program_parse_file')
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(out) :: program
    end function
    subroutine c_program_free(program) bind(c, name='scan_program_free')
      import
      type(c_ptr), value :: program
    end subroutine
    integer(c_int) function c_options_new(options) bind(c, name='scan_options_new')
      import
      type(c_ptr), intent(out) :: options
    end function
    integer(c_int) function c_set_order(options, order) bind(c, name='scan_options_set_order')
      import
      type(c_ptr), value :: options
      integer(c_int), value :: order
    end function
    integer(c_int) function c_set_threads(options, threads) bind(c, name='scan_options_set_threads')
      import
      type(c_ptr), value :: options
      integer(c_int), value :: threads
    end function
    integer(c_int) function c_set_strategy(options, strategy) bind(c, name='scan_options_set_strategy')
      import
      type(c_ptr), value :: options
      character(kind=c_char), intent(in) :: strategy(*)
    end function
    subroutine c_options_free(options) bind(c, name='scan_options_free')
      import
      type(c_ptr), value :: options
    end subroutine
    integer(c_int) function c_compile(program, options, kernel) bind(c, name='scan_jit_compile')
      import
      type(c_ptr), value :: program, options
      type(c_ptr), intent(out) :: kernel
    end function
    integer(c_int) function c_run(kernel, args, count) bind(c, name='scan_kernel_run')
      import
      type(c_ptr), value :: kernel
      type(c_array) :: args(*)
      integer(c_size_t), value :: count
    end function
    integer(c_int) function c_run_named(kernel, names, args, count) bind(c, name='scan_kernel_run_named')
      import
      type(c_ptr), value :: kernel
      type(c_ptr), intent(in) :: names(*)
      type(c_array) :: args(*)
      integer(c_size_t), value :: count
    end function
    subroutine c_kernel_free(kernel) bind(c, name='scan_kernel_free')
      import
      type(c_ptr), value :: kernel
    end subroutine
    type(c_ptr) function c_last_error() bind(c, name='scan_last_error')
      import
    end function
    integer(c_size_t) function c_strlen(string) bind(c, name='strlen')
      import
      type(c_ptr), value :: string
    end function
  end interface

contains

  ! Compiles the program in the file `path`, for Fortran order.
  recursive subroutine scan_load(kernel, path, strategy, threads, stat, errmsg)
    type(scan_kernel), intent(out) :: kernel
    character(*), intent(in) :: path
    character(*), intent(in), optional :: strategy
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: program
    integer(c_int) :: status

    status = c_parse_file(trim(path)//c_null_char, program)
    call compile_parsed(status, program, kernel, strategy, threads, stat, errmsg)
  end subroutine

  ! The same for a program's text.
  recursive subroutine scan_compile(kernel, text, strategy, threads, stat, errmsg)
    type(scan_kernel), intent(out) :: kernel
    character(*), intent(in) :: text
    character(*), intent(in), optional :: strategy
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: program
    integer(c_int) :: status

    status = c_parse(text//c_null_char, program)
    call compile_parsed(status, program, kernel, strategy, threads, stat, errmsg)
  end subroutine

  ! `args` are the inputs and then the outputs that are not updated in place; or, if all have names, in any order.
  recursive subroutine scan_run(kernel, args, stat, errmsg)
    type(scan_kernel), intent(in) :: kernel
    type(scan_argument), intent(in), target :: args(:)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_array) :: arrays(size(args))
    type(c_ptr) :: names(size(args))
    logical :: by_name
    integer :: i

    by_name = .false.
    do i = 1, size(args)
      arrays(i) = c_array(args(i)%data, args(i)%dtype, args(i)%rank, c_loc(args(i)%shape), c_loc(args(i)%strides))
      names(i) = c_loc(args(i)%name)
      by_name = by_name .or. args(i)%name(1) /= c_null_char
    end do
    if (by_name) then
      call report(c_run_named(kernel%handle, names, arrays, size(args, kind=c_size_t)), stat, errmsg)
    else
      call report(c_run(kernel%handle, arrays, size(args, kind=c_size_t)), stat, errmsg)
    end if
  end subroutine

  recursive subroutine scan_free(kernel)
    type(scan_kernel), intent(inout) :: kernel

    call c_kernel_free(kernel%handle)
    kernel%handle = c_null_ptr
  end subroutine

  ! Continues from a parse that ended with `status`, and frees the program.
  recursive subroutine compile_parsed(status, program, kernel, strategy, threads, stat, errmsg)
    integer(c_int), intent(inout) :: status
    type(c_ptr), intent(in) :: program
    type(scan_kernel), intent(inout) :: kernel
    character(*), intent(in), optional :: strategy
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_ptr) :: options

    options = c_null_ptr
    if (status == 0) status = c_options_new(options)
    if (status == 0) status = c_set_order(options, order_fortran)
    if (status == 0 .and. present(strategy)) status = c_set_strategy(options, trim(strategy)//c_null_char)
    if (status == 0 .and. present(threads)) status = c_set_threads(options, int(threads, c_int))
    if (status == 0) status = c_compile(program, options, kernel%handle)
    call report(status, stat, errmsg)
    call c_options_free(options)
    call c_program_free(program)
  end subroutine

  recursive subroutine report(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), pointer :: message(:)
    integer :: i

    if (present(stat)) stat = status
    if (status == 0) return
    call c_f_pointer(c_last_error(), message, [c_strlen(c_last_error())])
    if (present(errmsg)) then
      errmsg = ''
      do i = 1, min(len(errmsg), size(message))
        errmsg(i:i) = message(i)
      end do
    end if
    if (present(stat)) return
    write (error_unit, '(*(a))') 'scanjit: ', message
    error stop 1
  end subroutine

  ! Strides are measured between addresses: probe 0 is the first element, and probe d its neighbour along axis d.
  recursive integer function last_probe(extents)
    integer(c_int64_t), intent(in) :: extents(:)

    if (size(extents) > max_rank) error stop 'scanjit: an array has more than 8 dimensions'
    if (any(extents < 0)) error stop 'scanjit: an assumed-size array needs bounds, as in a(:, 1:n)'
    last_probe = merge(-1, size(extents), any(extents == 0))
  end function

  recursive function probe(extents, axis) result(subscripts)
    integer(c_int64_t), intent(in) :: extents(:)
    integer, intent(in) :: axis
    integer(c_int64_t) :: subscripts(max_rank)

    subscripts = 1
    if (axis > 0) subscripts(axis) = min(2_c_int64_t, extents(axis))
  end function

  recursive type(scan_argument) function described(dtype, element_bytes, extents, places, name) result(argument)
    integer(c_int), intent(in) :: dtype
    integer, intent(in) :: element_bytes
    integer(c_int64_t), intent(in) :: extents(:)
    type(c_ptr), intent(in) :: places(0:)
    character(*), intent(in), optional :: name
    integer(c_int64_t) :: packed_stride
    integer :: i

    argument%dtype = dtype
    argument%rank = size(extents)
    argument%shape(:size(extents)) = extents
    if (all(extents > 0)) argument%data = places(0)
    packed_stride = 1
    do i = 1, size(extents)
      argument%strides(i) = packed_stride
      if (all(extents > 0) .and. extents(i) > 1) &
        argument%strides(i) = (transfer(places(i), 0_c_intptr_t) - transfer(places(0), 0_c_intptr_t)) / element_bytes
      packed_stride = abs(argument%strides(i)) * max(extents(i), 1_c_int64_t)
    end do
    if (.not. present(name)) return
    do i = 1, min(len_trim(name), longest_name)
      argument%name(i) = name(i:i)
    end do
  end function

  ! Fortran has no generic code, so each element type has a copy of this function.
  recursive type(scan_argument) function argument_bool(a, name) result(argument)
    logical(c_bool), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis

    do axis = 0, last_probe(shape(a, c_int64_t))
      i = probe(shape(a, c_int64_t), axis)
      select rank (a)
      rank (0); places(axis) = c_loc(a)
      rank (1); places(axis) = c_loc(a(i(1)))
      rank (2); places(axis) = c_loc(a(i(1), i(2)))
      rank (3); places(axis) = c_loc(a(i(1), i(2), i(3)))
      rank (4); places(axis) = c_loc(a(i(1), i(2), i(3), i(4)))
      rank (5); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5)))
      rank (6); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6)))
      rank (7); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
      rank (8); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8)))
      end select
    end do
    argument = described(dtype_bool, storage_size(a) / 8, shape(a, c_int64_t), places, name)
  end function

  recursive type(scan_argument) function argument_i32(a, name) result(argument)
    integer(c_int32_t), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis

    do axis = 0, last_probe(shape(a, c_int64_t))
      i = probe(shape(a, c_int64_t), axis)
      select rank (a)
      rank (0); places(axis) = c_loc(a)
      rank (1); places(axis) = c_loc(a(i(1)))
      rank (2); places(axis) = c_loc(a(i(1), i(2)))
      rank (3); places(axis) = c_loc(a(i(1), i(2), i(3)))
      rank (4); places(axis) = c_loc(a(i(1), i(2), i(3), i(4)))
      rank (5); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5)))
      rank (6); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6)))
      rank (7); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
      rank (8); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8)))
      end select
    end do
    argument = described(dtype_i32, storage_size(a) / 8, shape(a, c_int64_t), places, name)
  end function

  recursive type(scan_argument) function argument_i64(a, name) result(argument)
    integer(c_int64_t), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis

    do axis = 0, last_probe(shape(a, c_int64_t))
      i = probe(shape(a, c_int64_t), axis)
      select rank (a)
      rank (0); places(axis) = c_loc(a)
      rank (1); places(axis) = c_loc(a(i(1)))
      rank (2); places(axis) = c_loc(a(i(1), i(2)))
      rank (3); places(axis) = c_loc(a(i(1), i(2), i(3)))
      rank (4); places(axis) = c_loc(a(i(1), i(2), i(3), i(4)))
      rank (5); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5)))
      rank (6); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6)))
      rank (7); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
      rank (8); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8)))
      end select
    end do
    argument = described(dtype_i64, storage_size(a) / 8, shape(a, c_int64_t), places, name)
  end function

  recursive type(scan_argument) function argument_f32(a, name) result(argument)
    real(c_float), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis

    do axis = 0, last_probe(shape(a, c_int64_t))
      i = probe(shape(a, c_int64_t), axis)
      select rank (a)
      rank (0); places(axis) = c_loc(a)
      rank (1); places(axis) = c_loc(a(i(1)))
      rank (2); places(axis) = c_loc(a(i(1), i(2)))
      rank (3); places(axis) = c_loc(a(i(1), i(2), i(3)))
      rank (4); places(axis) = c_loc(a(i(1), i(2), i(3), i(4)))
      rank (5); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5)))
      rank (6); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6)))
      rank (7); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
      rank (8); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8)))
      end select
    end do
    argument = described(dtype_f32, storage_size(a) / 8, shape(a, c_int64_t), places, name)
  end function

  recursive type(scan_argument) function argument_f64(a, name) result(argument)
    real(c_double), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis

    do axis = 0, last_probe(shape(a, c_int64_t))
      i = probe(shape(a, c_int64_t), axis)
      select rank (a)
      rank (0); places(axis) = c_loc(a)
      rank (1); places(axis) = c_loc(a(i(1)))
      rank (2); places(axis) = c_loc(a(i(1), i(2)))
      rank (3); places(axis) = c_loc(a(i(1), i(2), i(3)))
      rank (4); places(axis) = c_loc(a(i(1), i(2), i(3), i(4)))
      rank (5); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5)))
      rank (6); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6)))
      rank (7); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7)))
      rank (8); places(axis) = c_loc(a(i(1), i(2), i(3), i(4), i(5), i(6), i(7), i(8)))
      end select
    end do
    argument = described(dtype_f64, storage_size(a) / 8, shape(a, c_int64_t), places, name)
  end function
end module
