/* What a call of emitted CUDA asks of the runtime. Each call's answer is compared with the interpreter's too. */
#include "cuda/emulated.h"
#include "emitted.h"

#include <dlfcn.h>

enum { COLUMNS = 2000, LEVELS = 20, GROUP = 32, GROUP_SCRATCH = GROUP * LEVELS * 2 * 8 };
enum { FIELD_BYTES = COLUMNS * LEVELS * 8, RESIDENT_GROUPS = EMULATED_UNITS * EMULATED_ITEMS / GROUP };

static test_call call, reference;
static emitted code;
static emulated_gpu *gpu;

static void set_sizes(scan_program *program, const char *sizes)
{
    call = random_call(program, sizes, (test_layout){.order = ORDER_FORTRAN}, 1, 2);
    reference = random_call(program, sizes, (test_layout){.order = ORDER_FORTRAN}, 1, 2);
}

static void resize(const char *sizes)
{
    scan_program *program = call.program;
    call_drop(&reference);
    call_drop(&call);
    set_sizes(program, sizes);
}

static void build_solver(void)
{
    set_sizes(program_from_case("core/tridiag.scan"), "n=2000 nz=20");
    code = emitted_new(AS_CUDA, &call, "mapGlobal(32); auto", NULL);
    gpu = dlsym(code.library, "emulated");
}

static void release(void)
{
    ((void (*)(void))emitted_entry(&code, "release"))();
}

static void expect_solved(void)
{
    for (size_t i = 0; i < call.count; i++)
        if (scan_argument_role(call.program, i) == SCAN_OUTPUT)
            array_fill(&call.args[i], 0, -1, 1);
    cr_assert_eq(expect_as_interpreted(&code, &call, &reference), SCAN_OK, "%s", code.message);
    cr_assert_eq(gpu->last_error, 0);
}

Test(cuda_calls, only_arrays_on_the_host_are_copied, .init = build_solver)
{
    for (gpu->arrays_are = ARRAYS_ON_DEVICE_0; gpu->arrays_are >= ARRAYS_ON_HOST; gpu->arrays_are--) {
        expect_solved();
        cr_assert_eq(gpu->copies, gpu->arrays_are == ARRAYS_ON_HOST ? 6 : 0);
    }
}

Test(cuda_calls, an_array_on_another_device_is_refused, .init = build_solver)
{
    gpu->arrays_are = ARRAYS_ON_DEVICE_0;
    gpu->device = 1;
    cr_assert_eq(emitted_run(&code, &call), SCAN_ERROR_ARGUMENT);
    cr_assert_str_eq(code.message, "argument 'a' is in the memory of device 0, but the current device is 1");
    cr_assert_eq(gpu->groups, 0);
    gpu->arrays_are = ARRAYS_MANAGED;
    expect_solved();
}

Test(cuda_calls, nothing_waits_before_the_first_launch, .init = build_solver)
{
    expect_solved();
    cr_assert_eq(gpu->waits_before_launch, 0);
    gpu->arrays_are = ARRAYS_MANAGED;
    gpu->waits = 0;
    expect_solved();
    cr_assert(gpu->waits_before_launch == 0 && gpu->waits == 1);
}

Test(cuda_calls, each_device_keeps_its_scratch_until_the_release, .init = build_solver)
{
    gpu->arrays_are = ARRAYS_MANAGED;
    for (int turn = 0; turn < 4; turn++) {
        gpu->device = turn % 2;
        gpu->allocations = 0;
        expect_solved();
        cr_assert_eq(gpu->allocations > 0, turn < 2);
    }
    release();
    cr_assert_eq(gpu->bytes, 0);
    expect_solved();
}

Test(cuda_calls, local_memory_takes_the_scratch_that_costs_no_occupancy, .init = build_solver)
{
    expect_solved();
    cr_assert_eq(gpu->groups, RESIDENT_GROUPS);
    cr_assert_eq(gpu->local_bytes, EMULATED_LOCAL_BYTES / (RESIDENT_GROUPS / EMULATED_UNITS));
    resize("n=60 nz=20");
    expect_solved();
    cr_assert(gpu->groups == EMULATED_UNITS && gpu->local_bytes == EMULATED_LOCAL_BYTES);
    resize("n=60 nz=5");
    expect_solved();
    cr_assert_eq(gpu->local_bytes, sizeof(double[GROUP][5][2]));
}

Test(cuda_calls, fewer_groups_run_when_memory_is_short, .init = build_solver)
{
    gpu->most_bytes = 5 * FIELD_BYTES + 3 * GROUP_SCRATCH;
    expect_solved();
    cr_assert(gpu->groups == 2 && gpu->bytes == 0);
    gpu->most_bytes = 5 * FIELD_BYTES + GROUP_SCRATCH / 2;
    cr_assert_eq(emitted_run(&code, &call), SCAN_ERROR_MEMORY);
    cr_assert_str_eq(code.message, "in 'tridiag', cudaMalloc failed: out of memory");
    cr_assert_eq(gpu->bytes, 0);
    gpu->most_bytes = 0;
    expect_solved();
    cr_assert_eq(gpu->groups, RESIDENT_GROUPS);
}

Test(cuda_calls, kept_scratch_makes_way_for_the_arrays, .init = build_solver)
{
    expect_solved();
    gpu->most_bytes = 5 * FIELD_BYTES + 3 * GROUP_SCRATCH;
    expect_solved();
}

Test(cuda_calls, a_fault_is_not_reported_again_by_the_next_call)
{
    set_sizes(program_from_text("program p(a: f64[n]) -> (y: f64[n]) { y = map x in a { a[i64(x)] } }"), "n=1");
    code = emitted_new(AS_CUDA, &call, "auto", NULL);
    gpu = dlsym(code.library, "emulated");
    cr_assert_eq(expect_as_interpreted(&code, &call, &reference), SCAN_ERROR_RUN);
    cr_assert_eq(gpu->waits_before_launch, 0);
    resize("n=2");
    expect_solved();
}
