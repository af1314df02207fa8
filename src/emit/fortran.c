/* A Fortran module with one ordinary subroutine for a program. It carries the program's text, and needs only this
 * library. The subroutine names no intrinsic procedure, since an argument could hide it. */
#include "base/table.h"
#include "emit/emit.h"

#include <ctype.h>
#include <string.h>

/* The standard allows names of 63 characters, lines of 132 and statements of 256 lines. */
enum { LONGEST_STEM = 54, LINE_BYTES = 120, LITERAL_BYTES = 100, STATEMENT_LINES = 200 };

static const char *const type_names[] = {[SCAN_BOOL] = "logical(c_bool)",
                                         [SCAN_I32] = "integer(c_int32_t)",
                                         [SCAN_I64] = "integer(c_int64_t)",
                                         [SCAN_F32] = "real(c_float)",
                                         [SCAN_F64] = "real(c_double)"};

static const char declarations[] =
    "  type(c_ptr), save :: scan_kernel = c_null_ptr\n"
    "\n"
    "  type, bind(c) :: scan_array\n"
    "    type(c_ptr) :: data\n"
    "    integer(c_int) :: dtype, rank\n"
    "    type(c_ptr) :: shape, strides\n"
    "  end type\n"
    "\n"
    "  interface\n"
    "    integer(c_int) function scan_call(kernel, records, strategy, threads, args) "
    "bind(c, name='scan_fortran_call')\n"
    "      import\n"
    "      type(c_ptr), intent(inout) :: kernel\n"
    "      character(kind=c_char), intent(in) :: records(*), strategy(*)\n"
    "      integer(c_int), value :: threads\n"
    "      type(scan_array), intent(inout), optional :: args(*)\n"
    "    end function\n"
    "    integer(c_int64_t) function scan_distance(from, to) bind(c, name='scan_fortran_distance')\n"
    "      import\n"
    "      type(c_ptr), value :: from, to\n"
    "    end function\n"
    "    type(c_ptr) function scan_message() bind(c, name='scan_last_error')\n"
    "      import\n"
    "    end function\n"
    "    integer(c_size_t) function scan_length(string) bind(c, name='strlen')\n"
    "      import\n"
    "      type(c_ptr), value :: string\n"
    "    end function\n"
    "  end interface\n"
    "\n"
    "contains\n";

static const char start_up[] =
    "    character(*), intent(in), optional :: strategy\n"
    "    integer, intent(in), optional :: threads\n"
    "    integer, intent(out), optional :: stat\n"
    "    character(*), intent(inout), optional :: errmsg\n"
    "    character(:), allocatable :: chosen\n"
    "    integer(c_int) :: most\n"
    "    intrinsic :: int, present, trim\n"
    "\n"
    "    chosen = scan_strategy\n"
    "    if (present(strategy)) chosen = trim(strategy)//c_null_char\n"
    "    most = 0\n"
    "    if (present(threads)) most = int(threads, c_int)\n"
    "    call scan_report(scan_call(scan_kernel, scan_records, chosen, most), stat, errmsg)\n"
    "  end subroutine\n"
    "\n"
    "  recursive subroutine scan_report(status, stat, errmsg)\n"
    "    use, intrinsic :: iso_fortran_env, only: error_unit\n"
    "    integer(c_int), intent(in) :: status\n"
    "    integer, intent(out), optional :: stat\n"
    "    character(*), intent(inout), optional :: errmsg\n"
    "    character(kind=c_char), pointer :: message(:)\n"
    "    intrinsic :: present, repeat, size, transfer\n"
    "\n"
    "    if (present(stat)) stat = status\n"
    "    if (status == 0) return\n"
    "    call c_f_pointer(scan_message(), message, [scan_length(scan_message())])\n"
    "    if (present(errmsg)) errmsg = transfer(message, repeat(' ', size(message)))\n"
    "    if (present(stat)) return\n"
    "    write (error_unit, '(*(a))') 'scanjit: ', message\n"
    "    error stop 1\n"
    "  end subroutine\n";

static const char used_names[] = "c_bool c_char c_double c_float c_f_pointer c_int c_int32_t c_int64_t c_loc "
                                 "c_null_char c_null_ptr c_ptr c_size_t char";

typedef struct module_writer {
    text *out;
    arena *memory;
    const scan_program *program;
    table names; /* in lower case */
    const char **dummies;
} module_writer;

static bool take_name(module_writer *w, const char *name)
{
    char *lower = arena_string(w->memory, name);
    for (char *at = lower; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    return table_add(&w->names, lower, strlen(lower));
}

/* "state.t" becomes "state_t". A name that differs from an earlier one only in case gets a number. */
static const char *new_name(module_writer *w, const char *wanted)
{
    bool may_start = *wanted > 0 && isalpha(*wanted) && strncasecmp(wanted, "scan_", strlen("scan_")) != 0;
    char *stem = arena_format(w->memory, "%s%.*s", may_start ? "" : "v", LONGEST_STEM, wanted);
    for (unsigned char *at = (unsigned char *)stem; *at; at++)
        *at = *at <= 'z' && isalnum(*at) ? *at : '_';
    const char *name = stem;
    for (int number = 2; !take_name(w, name); number++)
        name = arena_format(w->memory, "%s_%d", stem, number);
    return name;
}

static size_t column(const text *out)
{
    return (size_t)(out->bytes + out->length - (const char *)memrchr(out->bytes, '\n', out->length));
}

/* Adds to a statement, on a new line if it has to. */
static void add_words(text *out, const char *words)
{
    text_printf(out, "%s%s", column(out) + strlen(words) > LINE_BYTES ? " &\n      " : "", words);
}

/* One line of a constant: a run of plain characters, or some other bytes. Gives how many bytes it took. */
static size_t write_piece(text *out, const unsigned char *bytes, size_t count)
{
    size_t taken = 0, start = out->length;
    text_printf(out, "'");
    for (; taken < count && out->length - start < LITERAL_BYTES; taken++) {
        if (bytes[taken] < ' ' || bytes[taken] > '~' || bytes[taken] == '\\')
            break;
        text_printf(out, "%c%s", bytes[taken], bytes[taken] == '\'' ? "'" : "");
    }
    text_printf(out, "'");
    if (taken < count && out->length - start < LITERAL_BYTES)
        text_printf(out, "//char(%d)", bytes[taken++]);
    return taken;
}

/* A variable, since a compiler may copy a constant at each call. */
static void write_string(text *out, const char *name, const char *bytes, size_t length)
{
    int parts = 0;
    for (size_t at = 0; at < length;) {
        text_printf(out, "  character(*), parameter :: %s_%d =", name, ++parts);
        for (int line = 0; line < STATEMENT_LINES && at < length; line++) {
            text_printf(out, "%s &\n    ", line ? "//" : "");
            at += write_piece(out, (const unsigned char *)bytes + at, length - at);
        }
        text_printf(out, "\n");
    }
    text_printf(out, "  character(%zu), save :: %s = ", length, name);
    for (int part = 1; part <= parts; part++)
        add_words(out, arena_format(out->memory, "%s_%d%s", name, part, part < parts ? "//" : ""));
    text_printf(out, "\n");
}

static const char *assumed_shape(arena *memory, int rank)
{
    return rank ? arena_format(memory, "(%.*s)", 3 * rank - 2, ":, :, :, :, :, :, :, :") : "";
}

/* An output that is written only in part keeps the rest, so it is `inout`. */
static const char *intent_of(const scan_program *program, int number)
{
    const ir_node *argument = program->graph->arguments.at[number];
    scan_role role = program->arguments.at[number].role;
    if (role != SCAN_OUTPUT)
        return role == SCAN_INPUT ? "in" : "inout";
    ir_node *const *result = program->graph->body->results.at;
    for (int i = 0; i < number; i++)
        result += program->arguments.at[i].role != SCAN_INPUT;
    for (int bound = 0; bound < 2 * argument->rank; bound++)
        if ((*result)->range[bound] != argument->range[bound])
            return "inout";
    return "out";
}

static void write_dummy(const module_writer *w, int number)
{
    const ir_node *argument = w->program->graph->arguments.at[number];
    const program_argument *declared = &w->program->arguments.at[number];
    bool is_logical = argument->dtype == SCAN_BOOL;
    text_printf(w->out, "    %s, intent(%s)%s%s :: ", is_logical ? "logical" : type_names[argument->dtype],
                intent_of(w->program, number), declared->is_parameter ? ", optional" : "",
                is_logical ? "" : ", target");
    add_words(w->out, arena_format(w->memory, "%s%s", w->dummies[number], assumed_shape(w->memory, argument->rank)));
    for (int axis = 0; axis < argument->rank && column(w->out) + strlen(declared->extents[axis]) < LINE_BYTES; axis++)
        text_printf(w->out, "%s%.*s", axis ? ", " : " ! ", (int)strcspn(declared->extents[axis], "\r\n"),
                    declared->extents[axis]);
    text_printf(w->out, "\n");
}

/* A default logical is wider than a bool, so it is copied. An absent parameter stays unallocated, and so is absent. */
static void write_subroutine(module_writer *w, const char *name)
{
    const ir_nodes *arguments = &w->program->graph->arguments;
    text *out = w->out;
    text_printf(out, "\n  recursive subroutine %s(", name);
    for (int i = 0; i < arguments->count; i++)
        add_words(out, arena_format(w->memory, "%s, ", w->dummies[i] = new_name(w, w->program->arguments.at[i].name)));
    const char *stat = new_name(w, "stat"), *errmsg = new_name(w, "errmsg");
    add_words(out, arena_format(w->memory, "%s, %s)", stat, errmsg));
    text_printf(out, "\n");
    for (int i = 0; i < arguments->count; i++)
        write_dummy(w, i);
    text_printf(out,
                "    integer, intent(out), optional :: %s\n    character(*), intent(inout), optional :: %s\n"
                "    type(scan_array) :: scan_args(%d)\n    integer(c_int64_t), target :: scan_axes(%d, %d)\n",
                stat, errmsg, arguments->count + !arguments->count, 2 * SCAN_MAX_RANK, arguments->count);
    text before = {.memory = w->memory}, after = {.memory = w->memory};
    for (int i = 0; i < arguments->count; i++) {
        const ir_node *argument = arguments->at[i];
        const char *passed = w->dummies[i];
        if (argument->dtype == SCAN_BOOL) {
            passed = arena_format(w->memory, "scan_bools_%d", i + 1);
            text_printf(out, "    logical(c_bool), allocatable, target :: %s%s\n", passed,
                        assumed_shape(w->memory, argument->rank));
            text_printf(&before, "    call scan_narrow_%d(%s, %s)\n", argument->rank, w->dummies[i], passed);
            if (w->program->arguments.at[i].role != SCAN_INPUT)
                text_printf(&after, "    %s = %s\n", w->dummies[i], passed);
        }
        text_printf(&before, "    call scan_%s_%d(%s, scan_args(%d), scan_axes(1, %d))\n",
                    scan_dtype_name(argument->dtype), argument->rank, passed, i + 1, i + 1);
    }
    text_printf(
        out,
        "\n%s    call scan_report(scan_call(scan_kernel, scan_records, scan_strategy, 0, scan_args), %s, %s)\n%s"
        "  end subroutine\n",
        text_string(&before), stat, errmsg, text_string(&after));
}

/* Such as "(1, 2)", the neighbour of the first element along axis `moved`. */
static const char *subscripts(arena *memory, int rank, int moved)
{
    text list = {.memory = memory};
    for (int axis = 0; axis < rank; axis++)
        text_printf(&list, "%s%s%s", axis ? ", " : "(", axis == moved ? "2" : "1", axis + 1 == rank ? ")" : "");
    return text_string(&list);
}

/* Strides are measured between addresses, which works with any compiler's descriptors. */
static void write_describer(text *out, scan_dtype dtype, int rank)
{
    const char *shape = assumed_shape(out->memory, rank), *first = subscripts(out->memory, rank, -1);
    text_printf(out,
                "\n  recursive subroutine scan_%s_%d(a, array, axes)\n"
                "    %s, intent(in), optional, target :: a%s\n"
                "    type(scan_array), intent(inout) :: array\n" /* flang would initialise an `out` one */
                "    integer(c_int64_t), intent(out), target :: axes(%d, 2)\n"
                "    intrinsic :: max, present, size\n\n"
                "    array = scan_array(c_null_ptr, %d, %d, c_loc(axes(1, 1)), c_loc(axes(1, 2)))\n",
                scan_dtype_name(dtype), rank, type_names[dtype], shape, SCAN_MAX_RANK, (int)dtype, rank);
    for (int axis = 1; axis <= rank; axis++) {
        text_printf(out, "    axes(%d, 1) = size(a, %d, c_int64_t)\n", axis, axis);
        if (axis == 1)
            text_printf(out, "    axes(1, 2) = 1\n");
        else
            text_printf(out, "    axes(%d, 2) = axes(%d, 2) * max(axes(%d, 1), 1_c_int64_t)\n", axis, axis - 1,
                        axis - 1);
    }
    text_printf(out, "    if (%s) return\n    array%%data = c_loc(a%s)\n",
                rank ? "size(a, kind=c_int64_t) == 0" : ".not. present(a)", first);
    for (int axis = 1; axis <= rank; axis++)
        text_printf(out,
                    "    if (axes(%d, 1) > 1) axes(%d, 2) = &\n"
                    "      scan_distance(array%%data, c_loc(a%s)) / %zu\n",
                    axis, axis, subscripts(out->memory, rank, axis - 1), scan_dtype_size(dtype));
    text_printf(out, "  end subroutine\n");
    if (dtype == SCAN_BOOL)
        text_printf(out,
                    "\n  recursive subroutine scan_narrow_%d(a, copy)\n"
                    "    logical%s :: a%s\n"
                    "    logical(c_bool), allocatable, intent(out) :: copy%s\n"
                    "    intrinsic :: logical, present\n\n"
                    "    %sallocate (copy, source=logical(a, c_bool))\n"
                    "  end subroutine\n",
                    rank, rank ? "" : ", optional", shape, shape, rank ? "" : "if (present(a)) ");
}

void emit_fortran(text *out, const scan_program *program, const char *strategy, bool sleef_math)
{
    arena *memory = out->memory;
    module_writer w = {
        out, memory, program, {.memory = memory}, NEW_ARRAY(memory, const char *, program->arguments.count)};
    for (char *rest = arena_string(memory, used_names); rest;)
        take_name(&w, strsep(&rest, " "));
    const char *name = new_name(&w, program->name);
    text_printf(
        out,
        "! Generated by scanjit %s. Link with -lscanjit. A failure stops the program unless `stat` is present.\n"
        "module %s_scan\n  use, intrinsic :: iso_c_binding, only: c_bool, c_char, c_double, c_float, c_f_pointer, "
        "c_int, c_int32_t, &\n"
        "    c_int64_t, c_loc, c_null_char, c_null_ptr, c_ptr, c_size_t\n"
        "  implicit none\n  private\n  public :: %s\n  public :: %s_compile\n\n",
        scan_version(), name, name, name);
    take_name(&w, arena_format(memory, "%s_scan", name));
    text records = {.memory = memory};
    emit_records(&records, program);
    if (sleef_math)
        text_append(&records, "S", sizeof "S");
    write_string(out, "scan_records", text_string(&records), records.length + 1);
    write_string(out, "scan_strategy", strategy, strlen(strategy) + 1);
    text_printf(out, "%s", declarations);
    write_subroutine(&w, name);
    text_printf(out,
                "\n  ! Compiles now, and not in the first call. It does nothing once the program is compiled.\n"
                "  recursive subroutine %s_compile(strategy, threads, stat, errmsg)\n%s",
                name, start_up);
    bool written[SCAN_F64 + 1][SCAN_MAX_RANK + 1] = {{false}};
    vec_each (argument, program->graph->arguments) {
        if (!written[(*argument)->dtype][(*argument)->rank])
            write_describer(out, (*argument)->dtype, (*argument)->rank);
        written[(*argument)->dtype][(*argument)->rank] = true;
    }
    text_printf(out, "end module\n");
}
