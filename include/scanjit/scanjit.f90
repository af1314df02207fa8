! scanjit for Fortran 2018. Compile this file with the model, and link with -lscanjit.
!
! As with ALLOCATE, a failure stops the program with its message unless `stat` is present. Then `stat` is 0 or a
! scan_status of the C API, and `errmsg` gets the message. Many threads may run one kernel at once.
module scanjit
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: compiler_version, error_unit
  implicit none
  private
  public :: scan_kernel, scan_argument, scan_ranks, scan_load, scan_compile, scan_arg, scan_run, scan_free, scan_mpi

  integer, parameter :: max_rank = 8, longest_name = 255
  integer(c_int), parameter :: dtype_bool = 0, dtype_i32 = 1, dtype_i64 = 2, dtype_f32 = 3, dtype_f64 = 4
  integer, parameter :: element_bytes(dtype_bool:dtype_f64) = [1, 4, 8, 4, 8]
  integer(c_int), parameter :: order_fortran = 1, role_input = 1, error_usage = 1, error_argument = 5
  logical, parameter :: is_gfortran = index(compiler_version(), 'GCC') == 1

  ! Why scan_run refuses an argument.
  integer, parameter :: accepted = 0, too_many_axes = 1, assumed_size = 2, temporary = 3, component = 4
  character(*), parameter :: refusals(4) = [character(200) :: &
    'has more than 8 dimensions', &
    'is an assumed-size array; give its bounds, as in a(:, 1:n)', &
    'is a temporary copy that no longer exists, as an array expression, a vector subscript or a component such as ' &
    //'cells%t is; assign it to an array and pass that', &
    'points to a component of an array of structures; assign it to an array and pass that']

  ! Compiled code. Copies share it, so give just one of them to scan_free.
  type :: scan_kernel
    private
    type(c_ptr) :: handle = c_null_ptr, program = c_null_ptr
    type(c_ptr) :: group = c_null_ptr ! if there is one, the handle is a split kernel's
  end type

  ! What scan_mpi gives.
  type, bind(c) :: scan_ranks
    type(c_funptr) :: connect
    integer(c_int) :: communicator
  end type

  ! Points at the caller's array, which must outlive it.
  type :: scan_argument
    private
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: dtype = 0, rank = 0
    ! Of an element. A default logical is wider than a bool, and the kernel sees its first byte.
    integer :: bytes = 1
    integer(c_int64_t) :: shape(max_rank) = 0, strides(max_rank) = 0
    ! A scalar's bytes as scan_arg saw them, since an expression's temporary ends when scan_arg returns.
    integer(c_int64_t) :: copy = 0
    integer :: refusal = accepted
    character(kind=c_char, len=longest_name + 1) :: name = c_null_char
  end type

  ! The start of the descriptor in which gfortran passes an array. `span` is the bytes that a stride of 1 covers.
  type, bind(c) :: gfortran_descriptor
    integer(c_intptr_t) :: data, offset, dtype(2), span, stride, lower_bound
  end type

  type, bind(c) :: c_array
    type(c_ptr) :: data
    integer(c_int) :: dtype, rank
    type(c_ptr) :: shape, strides
  end type

  ! scan_arg(a [, name]) describes a scalar, an array or a section, without copying. a(i, k) is the program's
  ! a[i - 1, k - 1]. The standard asks that `a` be a TARGET, since scan_run reaches it through a pointer.
  interface scan_arg
    module procedure argument_bool, argument_logical, argument_i32, argument_i64, argument_f32, argument_f64
  end interface

  interface
    ! The ranks of a communicator, for scan_load. A program that calls it links with -lscanjit-mpi too.
    type(scan_ranks) function scan_mpi(communicator) bind(c, name='scan_fortran_communicator')
      import
      integer(c_int), value :: communicator
    end function
    integer(c_int) function c_parse(records, program) bind(c, name='scan_fortran_parse')
      import
      character(kind=c_char), intent(in) :: records(*)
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
    integer(c_int) function c_set_sleef_math(options, sleef_math) bind(c, name='scan_options_set_sleef_math')
      import
      type(c_ptr), value :: options
      logical(c_bool), value :: sleef_math
    end function
    integer(c_int) function c_set_check(options, check) bind(c, name='scan_options_set_check')
      import
      type(c_ptr), value :: options
      logical(c_bool), value :: check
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
    subroutine c_kernel_free(kernel) bind(c, name='scan_kernel_free')
      import
      type(c_ptr), value :: kernel
    end subroutine
    integer(c_int) function c_compile_split(group, program, options, sizes, kernel) bind(c, name='scan_group_compile')
      import
      type(c_ptr), value :: group, program, options
      character(kind=c_char), intent(in) :: sizes(*)
      type(c_ptr), intent(out) :: kernel
    end function
    integer(c_int) function c_run_split(kernel, args, count) bind(c, name='scan_split_kernel_run')
      import
      type(c_ptr), value :: kernel
      type(c_array) :: args(*)
      integer(c_size_t), value :: count
    end function
    subroutine c_split_kernel_free(kernel) bind(c, name='scan_split_kernel_free')
      import
      type(c_ptr), value :: kernel
    end subroutine
    subroutine c_group_free(group) bind(c, name='scan_group_free')
      import
      type(c_ptr), value :: group
    end subroutine
    integer(c_size_t) function c_argument_count(program) bind(c, name='scan_argument_count')
      import
      type(c_ptr), value :: program
    end function
    integer(c_int) function c_order(program, names, args, count, ordered) bind(c, name='scan_arguments_in_order')
      import
      type(c_ptr), value :: program
      type(c_ptr), intent(in) :: names(*)
      type(c_array) :: args(*), ordered(*)
      integer(c_size_t), value :: count
    end function
    integer(c_int) function c_argument_find(program, name, argument) bind(c, name='scan_argument_find')
      import
      type(c_ptr), value :: program
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), intent(inout) :: argument
    end function
    integer(c_int) function c_argument_role(program, argument) bind(c, name='scan_argument_role')
      import
      type(c_ptr), value :: program
      integer(c_size_t), value :: argument
    end function
    type(c_ptr) function c_last_error() bind(c, name='scan_last_error')
      import
    end function
    integer(c_size_t) function c_strlen(string) bind(c, name='strlen')
      import
      type(c_ptr), value :: string
    end function
    subroutine c_memcpy(to, from, bytes) bind(c, name='memcpy')
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end subroutine
    type(c_ptr) function c_malloc(bytes) bind(c, name='malloc')
      import
      integer(c_size_t), value :: bytes
    end function
    subroutine c_free(block) bind(c, name='free')
      import
      type(c_ptr), value :: block
    end subroutine
    integer(c_int) function c_page_bytes() bind(c, name='getpagesize')
      import
    end function
    integer(c_int) function c_mincore(page, bytes, resident) bind(c, name='mincore')
      import
      integer(c_intptr_t), value :: page
      integer(c_size_t), value :: bytes
      character(kind=c_char), intent(out) :: resident
    end function
  end interface

  abstract interface
    integer(c_int) function connect_ranks(communicator, group) bind(c)
      import
      integer(c_int), value :: communicator
      type(c_ptr), intent(out) :: group
    end function
    ! memcpy again. Without BIND(C), gfortran passes its own descriptor as the source.
    subroutine copy_descriptor(to, from, bytes)
      import
      type(gfortran_descriptor), intent(out) :: to
      type(*), intent(in) :: from(..)
      integer(c_size_t), value :: bytes
    end subroutine
  end interface

contains

  ! Compiles the program in the file `path`, for Fortran order. Each of `defines` is 'name=value', and each of `axes` is
  ! 'size' or 'size=argument,...'. With `ranks`, all of them call this, and the fields are cut along the sizes `split`.
  ! `tangent` and `adjoint` are active inputs, as 't,q'. With both, it is the tangent of the adjoint.
  recursive subroutine scan_load(kernel, path, strategy, threads, stat, errmsg, defines, import_path, axes, ranks, split, &
      sleef_math, tangent, adjoint, check)
    type(scan_kernel), intent(out) :: kernel
    character(*), intent(in) :: path
    character(*), intent(in), optional :: strategy, defines(:), import_path(:), axes(:), split, tangent, adjoint
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(scan_ranks), intent(in), optional :: ranks
    logical, intent(in), optional :: sleef_math, check

    call compile(kernel, 'F'//trim(path), strategy, threads, stat, errmsg, defines, import_path, axes, ranks, split, &
      sleef_math, tangent, adjoint, check)
  end subroutine

  ! The same for a program's text.
  recursive subroutine scan_compile(kernel, text, strategy, threads, stat, errmsg, defines, import_path, axes, ranks, split, &
      sleef_math, tangent, adjoint, check)
    type(scan_kernel), intent(out) :: kernel
    character(*), intent(in) :: text
    character(*), intent(in), optional :: strategy, defines(:), import_path(:), axes(:), split, tangent, adjoint
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(scan_ranks), intent(in), optional :: ranks
    logical, intent(in), optional :: sleef_math, check

    call compile(kernel, 'T'//text, strategy, threads, stat, errmsg, defines, import_path, axes, ranks, split, &
      sleef_math, tangent, adjoint, check)
  end subroutine

  ! `args` are the inputs and then the outputs that are not updated in place; or, if all have names, in any order.
  ! It is a list; only with an assumed rank does its descriptor show whether it is written in the call itself.
  recursive subroutine scan_run(kernel, args, stat, errmsg)
    type(scan_kernel), intent(in) :: kernel
    type(scan_argument), intent(in), target :: args(..)
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    integer(c_intptr_t), target :: copies_from

    ! The caller's temporaries are on the stack, above this variable.
    copies_from = huge(copies_from)
    if (refusal_of(args, storage_size(args) / 8) == temporary) copies_from = address(c_loc(copies_from))
    select rank (args)
    rank (1)
      if (are_accepted(args, copies_from, stat, errmsg)) then
        call run_list(kernel, args, copies_from, stat, errmsg)
      else
        call withdraw(kernel)
      end if
    rank default
      call fail(error_usage, 'scan_run takes a list of arguments, as in [scan_arg(x), scan_arg(y)]', stat, errmsg)
      call withdraw(kernel)
    end select
  end subroutine

  recursive subroutine scan_free(kernel)
    type(scan_kernel), intent(inout) :: kernel

    if (c_associated(kernel%group)) then
      call c_split_kernel_free(kernel%handle)
      call c_group_free(kernel%group)
    else
      call c_kernel_free(kernel%handle)
    end if
    call c_program_free(kernel%program)
    kernel = scan_kernel()
  end subroutine

  ! Adds to what scan_fortran_parse takes.
  recursive subroutine add_records(records, letter, items)
    character(:), allocatable, intent(inout) :: records
    character, intent(in) :: letter
    character(*), intent(in), optional :: items(:)
    integer :: i

    if (.not. present(items)) return
    do i = 1, size(items)
      if (items(i) /= '') records = records//letter//trim(adjustl(items(i)))//c_null_char
    end do
  end subroutine

  recursive subroutine compile(kernel, source, strategy, threads, stat, errmsg, defines, import_path, axes, ranks, split, &
      sleef_math, tangent, adjoint, check)
    type(scan_kernel), intent(inout) :: kernel
    character(*), intent(in) :: source
    character(*), intent(in), optional :: strategy, defines(:), import_path(:), axes(:), split, tangent, adjoint
    integer, intent(in), optional :: threads
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(scan_ranks), intent(in), optional :: ranks
    logical, intent(in), optional :: sleef_math, check
    procedure(connect_ranks), pointer :: connect
    character(:), allocatable :: records
    type(c_ptr) :: options
    integer(c_int) :: status, shared

    if (present(ranks) .neqv. present(split)) then
      call fail(error_usage, "a split kernel needs both, as in ranks=scan_mpi(MPI_COMM_WORLD), split='n'", stat, errmsg)
      return
    end if
    status = 0
    if (present(ranks)) then
      call c_f_procpointer(ranks%connect, connect)
      status = connect(ranks%communicator, kernel%group)
    end if
    records = source(:index(source//c_null_char, c_null_char) - 1)//c_null_char
    call add_records(records, 'D', defines)
    call add_records(records, 'I', import_path)
    call add_records(records, 'A', axes)
    if (present(adjoint)) records = records//'R'//trim(adjoint)//c_null_char
    if (present(tangent)) records = records//'L'//trim(tangent)//c_null_char
    options = c_null_ptr
    if (status == 0) status = c_parse(records//c_null_char, kernel%program)
    if (status == 0) status = c_options_new(options)
    if (status == 0) status = c_set_order(options, order_fortran)
    if (status == 0 .and. present(strategy)) status = c_set_strategy(options, trim(strategy)//c_null_char)
    if (status == 0 .and. present(threads)) status = c_set_threads(options, int(threads, c_int))
    if (status == 0 .and. present(sleef_math)) status = c_set_sleef_math(options, logical(sleef_math, c_bool))
    if (status == 0 .and. present(check)) status = c_set_check(options, logical(check, c_bool))
    if (status == 0 .and. .not. present(ranks)) status = c_compile(kernel%program, options, kernel%handle)
    call report(status, stat, errmsg)
    if (c_associated(kernel%group)) then
      ! A rank that has failed takes part without a program, so that the others fail too and do not wait for it.
      shared = c_compile_split(kernel%group, merge(kernel%program, c_null_ptr, status == 0), options, &
                               trim(split)//c_null_char, kernel%handle)
      if (status == 0) call report(shared, stat, errmsg)
    end if
    call c_options_free(options)
    if (.not. c_associated(kernel%handle)) call scan_free(kernel)
  end subroutine

  ! Makes a split call fail on the other ranks, which would otherwise wait for this one.
  recursive subroutine withdraw(kernel)
    type(scan_kernel), intent(in) :: kernel
    type(c_array) :: nothing(1)

    if (.not. c_associated(kernel%group)) return
    if (c_run_split(kernel%handle, nothing, 0_c_size_t) == 0) return
  end subroutine

  ! Reports the first argument that is refused, and lowers `copies_from` to any scalar that has been freed. It comes
  ! before anything is allocated, for the sake of is_freed.
  recursive logical function are_accepted(args, copies_from, stat, errmsg)
    type(scan_argument), intent(in) :: args(:)
    integer(c_intptr_t), intent(inout) :: copies_from
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(longest_name + 2) :: which
    integer(c_intptr_t) :: next_block(2)
    integer :: i, refusal

    next_block = 0
    refusal = accepted
    do i = 1, size(args)
      refusal = args(i)%refusal
      if (is_freed(args(i), next_block)) then
        if (args(i)%rank == 0) copies_from = min(copies_from, address(args(i)%data))
        if (args(i)%rank > 0) refusal = temporary
      end if
      if (refusal /= accepted) exit
    end do
    are_accepted = refusal == accepted
    if (are_accepted) return
    write (which, '(i0)') i
    if (is_named(args(i))) which = "'"//args(i)%name(:index(args(i)%name, c_null_char) - 1)//"'"
    call fail(error_argument, 'argument '//trim(which)//' '//trim(refusals(refusal)), stat, errmsg)
  end function

  recursive subroutine run_list(kernel, args, copies_from, stat, errmsg)
    type(scan_kernel), intent(in) :: kernel
    type(scan_argument), intent(in), target :: args(:)
    integer(c_intptr_t), intent(in) :: copies_from
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    type(c_array), allocatable :: ordered(:)
    type(c_array) :: arrays(size(args))
    type(c_ptr) :: names(size(args))
    integer(c_int) :: status
    logical :: by_name
    integer :: i

    by_name = .false.
    do i = 1, size(args)
      arrays(i) = c_array(args(i)%data, args(i)%dtype, args(i)%rank, c_loc(args(i)%shape), c_loc(args(i)%strides))
      if (takes_copy(kernel, args, i, copies_from)) arrays(i)%data = c_loc(args(i)%copy)
      names(i) = c_loc(args(i)%name(1:1))
      by_name = by_name .or. is_named(args(i))
    end do
    if (by_name .and. c_associated(kernel%program)) then
      allocate (ordered(c_argument_count(kernel%program)))
      status = c_order(kernel%program, names, arrays, size(args, kind=c_size_t), ordered)
      if (status /= 0) then
        call report(status, stat, errmsg)
        call withdraw(kernel)
        return
      end if
      status = run_arrays(kernel, ordered)
    else
      status = run_arrays(kernel, arrays)
    end if
    call report(status, stat, errmsg)
    do i = 1, size(args)
      if (status /= 0 .or. args(i)%bytes == element_bytes(args(i)%dtype)) cycle
      if (role_of(kernel, args, i) /= role_input) call widen(args(i), address(args(i)%data), args(i)%rank)
    end do
  end subroutine

  recursive integer(c_int) function run_arrays(kernel, arrays) result(status)
    type(scan_kernel), intent(in) :: kernel
    type(c_array) :: arrays(:)

    if (c_associated(kernel%group)) then
      status = c_run_split(kernel%handle, arrays, size(arrays, kind=c_size_t))
    else
      status = c_run(kernel%handle, arrays, size(arrays, kind=c_size_t))
    end if
  end function

  ! Makes each default logical on the axes up to `axis` what the kernel has written in its first byte.
  recursive subroutine widen(argument, first, axis)
    type(scan_argument), intent(in) :: argument
    integer(c_intptr_t), intent(in) :: first
    integer, intent(in) :: axis
    integer(c_int8_t), pointer :: byte
    logical, pointer :: element
    integer(c_int64_t) :: i

    if (axis == 0) then
      call c_f_pointer(transfer(first, c_null_ptr), byte)
      call c_f_pointer(transfer(first, c_null_ptr), element)
      element = byte /= 0
      return
    end if
    do i = 0, argument%shape(axis) - 1
      call widen(argument, first + i * argument%strides(axis), axis - 1)
    end do
  end subroutine

  ! 0 if the program has no such argument.
  recursive integer(c_int) function role_of(kernel, args, i) result(role)
    type(scan_kernel), intent(in) :: kernel
    type(scan_argument), intent(in) :: args(:)
    integer, intent(in) :: i
    integer(c_size_t) :: position

    role = 0
    position = i - 1
    if (is_named(args(i))) then
      if (c_argument_find(kernel%program, args(i)%name, position) /= 0) return
    end if
    role = c_argument_role(kernel%program, position)
  end function

  ! Whether args(i) is a scalar input whose copy is the value to use. Nothing tells a local variable from an
  ! expression's temporary. In a list that is written in the call the copy is right for both. In a list that is kept a
  ! variable may have changed since, so the address counts, unless it has held two values, as a reused temporary has.
  recursive logical function takes_copy(kernel, args, i, copies_from)
    type(scan_kernel), intent(in) :: kernel
    type(scan_argument), intent(in) :: args(:)
    integer, intent(in) :: i
    integer(c_intptr_t), intent(in) :: copies_from
    integer :: other

    takes_copy = .false.
    if (args(i)%rank /= 0 .or. .not. c_associated(args(i)%data)) return
    if (role_of(kernel, args, i) /= role_input) return
    takes_copy = address(args(i)%data) >= copies_from
    do other = 1, size(args)
      if (takes_copy) return
      if (args(other)%rank == 0 .and. c_associated(args(other)%data, args(i)%data)) &
        takes_copy = args(other)%copy /= args(i)%copy
    end do
  end function

  ! Whether the argument's memory has gone back to the allocator, as an allocatable function result's has. If so, a
  ! request for as many bytes nearly always gets it again, or it is no longer mapped. Neither is true of a live array.
  ! `next_block` keeps the size and address of the last request, since most arguments have the same size.
  recursive logical function is_freed(argument, next_block)
    type(scan_argument), intent(in) :: argument
    integer(c_intptr_t), intent(inout) :: next_block(2)
    integer(c_intptr_t), parameter :: block_alignment = 16, least_unmapped = 2**16
    integer(c_intptr_t) :: first, bytes, last
    character(kind=c_char) :: resident
    type(c_ptr) :: block
    integer :: axis

    is_freed = .false.
    first = address(argument%data)
    if (first == 0 .or. modulo(first, block_alignment) /= 0) return
    bytes = argument%bytes / element_bytes(argument%dtype)
    do axis = 1, argument%rank
      if (argument%strides(axis) /= bytes) return
      bytes = bytes * argument%shape(axis)
    end do
    bytes = bytes * element_bytes(argument%dtype)
    if (next_block(1) /= bytes) then
      block = c_malloc(int(bytes, c_size_t))
      next_block = [bytes, address(block)]
      call c_free(block)
    end if
    is_freed = next_block(2) /= 0 .and. abs(next_block(2) - first) < bytes
    if (is_freed .or. bytes < least_unmapped) return
    last = first + bytes - 1
    is_freed = c_mincore(last - modulo(last, int(c_page_bytes(), c_intptr_t)), 1_c_size_t, resident) /= 0
  end function

  recursive subroutine report(status, stat, errmsg)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg
    character(kind=c_char), pointer :: message(:)

    if (present(stat)) stat = status
    if (status == 0) return
    call c_f_pointer(c_last_error(), message, [c_strlen(c_last_error())])
    call fail(status, transfer(message, repeat(' ', size(message))), stat, errmsg)
  end subroutine

  recursive subroutine fail(status, message, stat, errmsg)
    integer(c_int), intent(in) :: status
    character(*), intent(in) :: message
    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg

    if (present(errmsg)) errmsg = message
    if (present(stat)) then
      stat = status
    else
      write (error_unit, '(2a)') 'scanjit: ', message
      error stop 1
    end if
  end subroutine

  recursive logical function is_named(argument)
    type(scan_argument), intent(in) :: argument

    is_named = argument%name(1:1) /= c_null_char
  end function

  recursive integer(c_intptr_t) function address(pointer)
    type(c_ptr), intent(in) :: pointer

    address = transfer(pointer, address)
  end function

  ! What gfortran's descriptor gives away. It numbers a temporary from 0 and a variable from 1, whatever the bounds
  ! that were declared. A pointer to a component has a span, but the address of its sections is wrong.
  recursive integer function refusal_of(a, bytes) result(refusal)
    type(*), intent(in) :: a(..)
    integer, intent(in) :: bytes
    procedure(copy_descriptor), pointer :: copy
    type(gfortran_descriptor) :: descriptor

    refusal = accepted
    if (.not. is_gfortran .or. rank(a) == 0) return
    call c_f_procpointer(c_funloc(c_memcpy), copy)
    call copy(descriptor, a, c_sizeof(descriptor))
    if (descriptor%span > bytes) refusal = component
    if (descriptor%lower_bound == 0) refusal = temporary
  end function

  ! Fills in all but what needs addresses. `probes` is the last probe to take: probe 0 is the first element, and
  ! probe d its neighbour along axis d.
  recursive subroutine describe(argument, a, extents, dtype, bytes, name, probes)
    type(scan_argument), intent(inout) :: argument
    type(*), intent(in) :: a(..)
    integer(c_int64_t), intent(in) :: extents(:)
    integer(c_int), intent(in) :: dtype
    integer, intent(in) :: bytes
    character(*), intent(in), optional :: name
    integer, intent(out) :: probes
    integer :: length

    probes = -1
    argument%dtype = dtype
    argument%bytes = bytes
    argument%rank = min(size(extents), max_rank)
    if (present(name)) then
      length = min(len_trim(name), longest_name)
      argument%name(:length) = name
      argument%name(length + 1:length + 1) = c_null_char
    end if
    argument%shape(:argument%rank) = extents(:argument%rank)
    if (size(extents) > max_rank) then
      argument%refusal = too_many_axes
    else if (any(extents < 0)) then
      argument%refusal = assumed_size
    else if (all(extents > 0)) then
      argument%refusal = refusal_of(a, bytes)
      if (argument%refusal == accepted) probes = size(extents)
    end if
  end subroutine

  recursive function probe(argument, axis) result(subscripts)
    type(scan_argument), intent(in) :: argument
    integer, intent(in) :: axis
    integer(c_int64_t) :: subscripts(max_rank)

    subscripts = 1
    if (axis > 0) subscripts(axis) = min(2_c_int64_t, argument%shape(axis))
  end function

  ! Measures the strides between the addresses of the probes.
  recursive subroutine locate(argument, places)
    type(scan_argument), intent(inout), target :: argument
    type(c_ptr), intent(in) :: places(:)
    integer(c_int64_t) :: packed_stride, distance
    integer :: axis, bytes

    bytes = element_bytes(argument%dtype)
    if (size(places) > 0) argument%data = places(1)
    if (argument%rank == 0 .and. c_associated(argument%data)) &
      call c_memcpy(c_loc(argument%copy), argument%data, int(argument%bytes, c_size_t))
    packed_stride = argument%bytes / bytes
    do axis = 1, argument%rank
      argument%strides(axis) = packed_stride
      if (size(places) > 0 .and. argument%shape(axis) > 1) then
        distance = address(places(axis + 1)) - address(places(1))
        if (modulo(distance, int(bytes, c_int64_t)) /= 0) argument%refusal = component
        argument%strides(axis) = distance / bytes
      end if
      packed_stride = abs(argument%strides(axis)) * max(argument%shape(axis), 1_c_int64_t)
    end do
  end subroutine

  ! Fortran has no generic code, so each element type has a copy of this function.
  recursive type(scan_argument) function argument_bool(a, name) result(argument)
    logical(c_bool), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis, probes

    call describe(argument, a, shape(a, c_int64_t), dtype_bool, storage_size(a) / 8, name, probes)
    do axis = 0, probes
      i = probe(argument, axis)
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
    call locate(argument, places(:probes))
  end function

  recursive type(scan_argument) function argument_logical(a, name) result(argument)
    logical, target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis, probes

    call describe(argument, a, shape(a, c_int64_t), dtype_bool, storage_size(a) / 8, name, probes)
    do axis = 0, probes
      i = probe(argument, axis)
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
    call locate(argument, places(:probes))
  end function

  recursive type(scan_argument) function argument_i32(a, name) result(argument)
    integer(c_int32_t), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis, probes

    call describe(argument, a, shape(a, c_int64_t), dtype_i32, storage_size(a) / 8, name, probes)
    do axis = 0, probes
      i = probe(argument, axis)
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
    call locate(argument, places(:probes))
  end function

  recursive type(scan_argument) function argument_i64(a, name) result(argument)
    integer(c_int64_t), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis, probes

    call describe(argument, a, shape(a, c_int64_t), dtype_i64, storage_size(a) / 8, name, probes)
    do axis = 0, probes
      i = probe(argument, axis)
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
    call locate(argument, places(:probes))
  end function

  recursive type(scan_argument) function argument_f32(a, name) result(argument)
    real(c_float), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis, probes

    call describe(argument, a, shape(a, c_int64_t), dtype_f32, storage_size(a) / 8, name, probes)
    do axis = 0, probes
      i = probe(argument, axis)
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
    call locate(argument, places(:probes))
  end function

  recursive type(scan_argument) function argument_f64(a, name) result(argument)
    real(c_double), target :: a(..)
    character(*), intent(in), optional :: name
    type(c_ptr) :: places(0:max_rank)
    integer(c_int64_t) :: i(max_rank)
    integer :: axis, probes

    call describe(argument, a, shape(a, c_int64_t), dtype_f64, storage_size(a) / 8, name, probes)
    do axis = 0, probes
      i = probe(argument, axis)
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
    call locate(argument, places(:probes))
  end function
end module
