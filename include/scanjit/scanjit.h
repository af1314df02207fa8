/* scanjit: column scans compiled to threaded vector code.
 *
 * Unless a function says otherwise:
 * - it returns SCAN_OK or a code, and scan_last_error() then has the message;
 * - it copies what it needs from its arguments, and on failure sets its `out` pointer to NULL;
 * - many threads may call it at once, as long as none of them changes or frees an object that another uses.
 * The library never exits, and prints only when SCAN_LOG, SCAN_DUMP or checking mode asks it to. */
#ifndef SCANJIT_SCANJIT_H
#define SCANJIT_SCANJIT_H

#include <scanjit/builder.h>
#include <scanjit/callers.h>
#include <scanjit/recognize.h>
#include <scanjit/types.h>

SCAN_BEGIN_DECLARATIONS

typedef struct scan_options scan_options;
typedef struct scan_parse_options scan_parse_options;
typedef struct scan_kernel scan_kernel;

/* The library's version, such as "0.2.0". */
SCAN_API const char *scan_version(void);

/* The message of this thread's latest failure, or "". It lasts until this thread's next call into the library. */
SCAN_API const char *scan_last_error(void);

/* Frees a string that the library handed over. NULL is allowed, as in every *_free function. */
SCAN_API void scan_text_free(char *text);

/* ---- Arrays ---- */

/* "bool", "i32", "i64", "f32" or "f64"; NULL for any other value. */
SCAN_API const char *scan_dtype_name(scan_dtype dtype);

/* The bytes of one element; 0 for a value that is no element type. */
SCAN_API size_t scan_dtype_size(scan_dtype dtype);

/* Each describes the caller's memory and copies nothing: `data`, `shape` and `strides` must outlive the result.
 * A const pointer is right for an input, since inputs are never written. */
SCAN_API scan_array scan_array_bool(const bool *data, int rank, const int64_t *shape, const int64_t *strides);
SCAN_API scan_array scan_array_i32(const int32_t *data, int rank, const int64_t *shape, const int64_t *strides);
SCAN_API scan_array scan_array_i64(const int64_t *data, int rank, const int64_t *shape, const int64_t *strides);
SCAN_API scan_array scan_array_f32(const float *data, int rank, const int64_t *shape, const int64_t *strides);
SCAN_API scan_array scan_array_f64(const double *data, int rank, const int64_t *shape, const int64_t *strides);

/* ---- Programs: checked and immutable. The caller frees each with scan_program_free. ---- */

SCAN_API scan_status scan_program_parse(const char *text, scan_program **out);

/* The same for `length` bytes, with `source_name` standing for the file in messages. */
SCAN_API scan_status scan_program_parse_named(const char *source_name, const char *text, size_t length,
                                              scan_program **out);
SCAN_API scan_status scan_program_parse_file(const char *path, scan_program **out);
SCAN_API void scan_program_free(scan_program *program);

/* The same with defines and more places to import from. `options` may be NULL. A file can import any file, while text
 * can import only the options' modules and the files within their folders. */
SCAN_API scan_status scan_program_parse_with(const char *source_name, const char *text, size_t length,
                                             const scan_parse_options *options, scan_program **out);
SCAN_API scan_status scan_program_parse_file_with(const char *path, const scan_parse_options *options,
                                                  scan_program **out);

SCAN_API scan_status scan_parse_options_new(scan_parse_options **out);
SCAN_API void scan_parse_options_free(scan_parse_options *options);

/* Replaces the value of the constant `name` with an expression, such as "false" or "2 * 9.81". The latest for a name
 * wins. Parsing fails if there is no such constant. */
SCAN_API scan_status scan_parse_options_define(scan_parse_options *options, const char *name, const char *value);

/* An import looks beside the importing file, then among these modules by its path, then in these folders in order. */
SCAN_API scan_status scan_parse_options_add_module(scan_parse_options *options, const char *name, const char *text,
                                                   size_t length);
SCAN_API scan_status scan_parse_options_add_import_path(scan_parse_options *options, const char *path);

/* Accepts a text that has no `program`, to check it. The result is called "<module>", and has only the parameters. */
SCAN_API scan_status scan_parse_options_set_program_optional(scan_parse_options *options, bool optional);

/* What the program may do but most likely does by mistake, worded like an error. They are numbered from 0 in the order
 * of the text, and NULL comes after the last. The string belongs to the program. */
SCAN_API const char *scan_program_warning(const scan_program *program, size_t number);

/* One of the texts of a program. Together they stand alone: the defines are written into them, and their imports use
 * these names. So parsing the first, with the others as modules, gives the same program without any file. */
typedef struct scan_source {
    const char *name; /* has no folder, and differs from the others */
    const char *path; /* of the file that was read, or NULL */
    const char *text;
} scan_source;

/* Number 0 is the program's own text, and its modules follow. NULL past the last, and for a program that was not
 * parsed. The result belongs to the program. */
SCAN_API const scan_source *scan_program_source(const scan_program *program, size_t number);

typedef enum scan_role { SCAN_INPUT = 1, SCAN_OUTPUT = 2, SCAN_IN_PLACE = 3 } scan_role;

/* Arguments are numbered in call order: the inputs, the outputs that are not updated in place, and the parameters.
 * A record is one argument for each field, with a name such as "state.t".
 * These queries cannot fail: past the last argument or axis they give NULL, 0 or a rank of -1.
 * The strings belong to the program. */
SCAN_API const char *scan_program_name(const scan_program *program);
SCAN_API size_t scan_argument_count(const scan_program *program);
SCAN_API const char *scan_argument_name(const scan_program *program, size_t argument);
SCAN_API scan_role scan_argument_role(const scan_program *program, size_t argument);
SCAN_API scan_dtype scan_argument_dtype(const scan_program *program, size_t argument);
SCAN_API int scan_argument_rank(const scan_program *program, size_t argument);

/* An axis's declared extent, such as "nz", "nz + 1" or "3". */
SCAN_API const char *scan_argument_extent(const scan_program *program, size_t argument, int axis);

/* A parameter's default, as one element of its type; NULL for any other argument. A parameter's role is SCAN_INPUT. */
SCAN_API const void *scan_argument_default(const scan_program *program, size_t argument);

/* What the program says about an argument: "units", "long_name", "standard_name" or "positive". NULL if nothing. */
SCAN_API const char *scan_argument_attribute(const scan_program *program, size_t argument, const char *attribute);

/* Whether the program treats each index of the size alone, as a map does, and every output has it. Then calls on any
 * blocks of the arguments along it give the bits of one call. False may also mean that this could not be shown. */
SCAN_API bool scan_size_is_independent(const scan_program *program, const char *size);

/* The number of the argument called `name`. The message for an unknown name suggests the nearest. */
SCAN_API scan_status scan_argument_find(const scan_program *program, const char *name, size_t *argument);

/* Puts named arguments in call order, with the defaults of parameters that are left out. `ordered` has room for all. */
SCAN_API scan_status scan_arguments_in_order(const scan_program *program, const char *const *names,
                                             const scan_array *args, size_t count, scan_array *ordered);

/* Writes the shape that `argument` must have, given the others, to `shape`, which has room for its rank.
 * `args` is in call order, and an entry whose rank is negative is one that the caller does not have yet. */
SCAN_API scan_status scan_argument_shape(const scan_program *program, const scan_array *args, size_t count,
                                         size_t argument, int64_t *shape);

/* The same from sizes: the shape of `argument` when each of `names`, a size or an integer scalar input, has its
 * value in `values`. The message for a size that is needed and not given names it. */
SCAN_API scan_status scan_argument_shape_for(const scan_program *program, const char *const *names,
                                             const int64_t *values, size_t count, size_t argument, int64_t *shape);

typedef enum scan_order { SCAN_ORDER_C, SCAN_ORDER_FORTRAN } scan_order;

/* A new program that maps `program` over one more axis, whose extent is a new size called `size`. The axis comes first
 * in C order and last in Fortran order. Every output gains it, and so do the inputs in `names`, or every array if
 * `names` is NULL. The other inputs are shared. */
SCAN_API scan_status scan_program_add_axis(const scan_program *program, const char *size, scan_order order,
                                           const char *const *names, size_t count, scan_program **out);

/* The tangent-linear program, NAME_tl. Beside the arguments of `program`, it reads a_tl for each float input or
 * parameter `a` in `active`, and writes y_tl for each float output `y`. A record stands for its float fields. */
SCAN_API scan_status scan_program_tangent(const scan_program *program, const char *const *active, size_t count,
                                          scan_program **out);

/* The adjoint program, NAME_ad. It reads y_ad for each float output `y`, and overwrites a_ad for each `a` in `active`.
 * In both, a name that is read and written is updated in place, and the new inputs and outputs follow the old. */
SCAN_API scan_status scan_program_adjoint(const scan_program *program, const char *const *active, size_t count,
                                          scan_program **out);

/* ---- Options. NULL stands for the defaults wherever options are read. ---- */

typedef enum scan_backend {
    SCAN_BACKEND_JIT,
    SCAN_BACKEND_INTERPRETER,
    SCAN_BACKEND_C,     /* emitted source, built with the machine's C compiler */
    SCAN_BACKEND_OPENCL /* the same; each call copies its arrays to a new process, which runs the kernels */
} scan_backend;

SCAN_API scan_status scan_options_new(scan_options **out);
SCAN_API void scan_options_free(scan_options *options);

/* The strategy; NULL or "" means "auto". SCAN_STRATEGY and SCAN_STRATEGY_<name> override it. */
SCAN_API scan_status scan_options_set_strategy(scan_options *options, const char *strategy);

/* A strategy that the environment does not override. */
SCAN_API scan_status scan_options_force_strategy(scan_options *options, const char *strategy);
SCAN_API scan_status scan_options_set_backend(scan_options *options, scan_backend backend);

/* The most threads that a call may use; 0, the default, asks OpenMP at each call. */
SCAN_API scan_status scan_options_set_threads(scan_options *options, int threads);

/* The most iterations of one `while` loop; one million by default. */
SCAN_API scan_status scan_options_set_while_limit(scan_options *options, int64_t iterations);

/* The layout to compile first: every array packed in one order (C by default), or laid out like `args`, whose data
 * is not read. A call with any other layout compiles that one and keeps it. */
SCAN_API scan_status scan_options_set_order(scan_options *options, scan_order order);
SCAN_API scan_status scan_options_set_layout(scan_options *options, const scan_array *args, size_t count);

/* The value that one of the program's sizes will have in most calls, so that `auto` chooses for it at once, and no call
 * compiles for its own sizes. The code still serves every size. 0 is a usual value, and a name that a program lacks is
 * ignored. */
SCAN_API scan_status scan_options_set_size(scan_options *options, const char *name, int64_t value);

/* The disk cache's folder, or "off". SCAN_CACHE_DIR overrides it. */
SCAN_API scan_status scan_options_set_cache_dir(scan_options *options, const char *path);

/* Fail with SCAN_ERROR_NOT_CACHED instead of compiling. SCAN_CACHE_ONLY=1 does the same. */
SCAN_API scan_status scan_options_set_cache_only(scan_options *options, bool cache_only);

/* The instruction set: "host" (the default), "x86-64", "avx2", "avx512", "zen3", "zen4" or "aarch64"; or a GPU's
 * language, "opencl" or "cuda". SCAN_TARGET overrides it. scan_explain and scan_emit take any of them; scan_jit_compile
 * refuses one that this machine cannot run. */
SCAN_API scan_status scan_options_set_target(scan_options *options, const char *target);

/* Take every elementary function from SLEEF, which is slower and gives the bits of version 0.1. SCAN_SLEEF_MATH, as 1
 * or 0, overrides it. */
SCAN_API scan_status scan_options_set_sleef_math(scan_options *options, bool sleef_math);

/* Checking mode: a call fails with SCAN_ERROR_RUN at the first operation that makes a NaN or an infinity from finite
 * operands, and the program's print statements write to standard error. The strategy is not used. SCAN_CHECK, as 1 or
 * 0, overrides it. */
SCAN_API scan_status scan_options_set_check(scan_options *options, bool check);

/* ---- Kernels. A kernel outlives its program and options, and many threads may run it at once. ---- */

SCAN_API scan_status scan_jit_compile(const scan_program *program, const scan_options *options, scan_kernel **out);
SCAN_API void scan_kernel_free(scan_kernel *kernel);

/* The kernel's program, for the argument queries. It belongs to the kernel. */
SCAN_API const scan_program *scan_kernel_program(const scan_kernel *kernel);

/* Runs on `args`, in call order. The list may end before any parameter, and the rest then have their defaults.
 * SCAN_ERROR_ARGUMENT leaves the outputs untouched. After SCAN_ERROR_RUN their contents are unspecified inside the
 * ranges that the program writes. */
SCAN_API scan_status scan_kernel_run(scan_kernel *kernel, const scan_array *args, size_t count);

/* The same with the arguments in any order: args[i] is the one called names[i]. Any parameter may be left out. */
SCAN_API scan_status scan_kernel_run_named(scan_kernel *kernel, const char *const *names, const scan_array *args,
                                           size_t count);

/* ---- Looking inside. The caller frees each text with scan_text_free. ---- */

/* The rules that fired, the loops with their names and modes, the temporaries, and a strategy that repeats it all. */
SCAN_API scan_status scan_explain(const scan_program *program, const scan_options *options, char **out);

/* The program as text that parses to the same bits: "scan". Or a Fortran module that calls it: "fortran". Or at a stage
 * of compilation: "ir", "rewritten", "loops", "lanes", "llvm" or "asm". Or source that needs nothing of this library:
 * "c", "opencl" or "cuda", and its header: "c-header", "opencl-header" or "cuda-header". */
SCAN_API scan_status scan_emit(const scan_program *program, const scan_options *options, const char *language,
                               char **out);

/* Every rule and named strategy, a line each. */
SCAN_API scan_status scan_list_rules(char **out);

/* Called after each candidate with the share of the search that is done, from 0 to 1. */
typedef void scan_tune_progress(double done, void *context);

/* Times strategies on copies of `args`, which are not written, for about `seconds`, and drops any whose bits differ
 * from those of `id`. Gives the fastest one's string and a table of them all; `progress` and `table` may be NULL. */
SCAN_API scan_status scan_tune(const scan_program *program, const scan_options *options, const scan_array *args,
                               size_t count, double seconds, scan_tune_progress *progress, void *context,
                               char **strategy, char **table);

/* ---- The kernel cache ---- */

typedef enum scan_counter {
    SCAN_COUNT_COMPILES,
    SCAN_COUNT_MEMORY_HITS,
    SCAN_COUNT_DISK_HITS,
    SCAN_COUNT_DISK_WRITES,
    SCAN_COUNT_DISK_FAULTS, /* entries that were damaged or could not be written */
    SCAN_COUNT_EVICTIONS    /* from memory or disk */
} scan_counter;

/* How often that has happened in this process; 0 for an unknown counter. */
SCAN_API uint64_t scan_cache_count(scan_counter counter);

/* The disk cache's folder, state, entries and size, as text to free with scan_text_free. */
SCAN_API scan_status scan_cache_info(const scan_options *options, char **out);

/* Removes the disk cache's entries, and the code in memory that no kernel uses. */
SCAN_API scan_status scan_cache_clear(const scan_options *options);

/* ---- For the Fortran module and those that scan_emit generates ---- */

/* `records` is strings one after another, each with its zero byte, and an empty one at the end. A first letter says
 * what each is: F a program's file; N the name of the next text; T a program's text, or a later one a module's; I a
 * folder; D "name=value"; A "size" or "size=argument,...", an axis to add at the end; L and R "name,...", the
 * tangent and the adjoint; S, for scan_fortran_call, scan_options_set_sleef_math. */
SCAN_API scan_status scan_fortran_parse(const char *records, scan_program **out);

/* Compiles into *kernel, which is never freed, unless a call on any thread has done so. Then runs it, unless `args` is
 * NULL. That has all the arguments, and a parameter without data gets its default. */
SCAN_API scan_status scan_fortran_call(scan_kernel **kernel, const char *records, const char *strategy, int threads,
                                       scan_array *args);

/* `to - from` in bytes, for measuring strides. Fortran can subtract addresses only through `transfer`, for which flang
 * allocates. */
SCAN_API int64_t scan_fortran_distance(const void *from, const void *to);

SCAN_END_DECLARATIONS

#endif
