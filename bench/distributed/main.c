/* Times P ranks of one thread against one process of P threads, in turns, and a masked prefix as its group grows.
 * scripts/mpirun-local P scanjit-bench-ranks [--quick] [PROGRAM] */
#include "../timing.h"
#include "fields.h"

#include <scanjit/mpi.h>
#include <string.h>
#include <unistd.h>

enum { TURNS = 9, CALLS = 5, SETTLING_MICROSECONDS = 20000, QUICK_DIVISOR = 8 };

static const problem problems[] = {
    {"tridiag", "n", 2, {"n", "nz"}, {65536, 80}, SCAN_ORDER_C},
    {"tridiag", "n", 2, {"n", "nz"}, {65536, 80}, SCAN_ORDER_FORTRAN},
    {"vertical_advection", "nx", 3, {"nx", "ny", "nz"}, {256, 256, 80}, SCAN_ORDER_C},
    {"vertical_advection", "ny", 3, {"nx", "ny", "nz"}, {256, 256, 80}, SCAN_ORDER_FORTRAN},
    {"horizontal_diffusion", "nx", 3, {"nx", "ny", "nz"}, {256, 256, 80}, SCAN_ORDER_C},
    {"horizontal_diffusion", "ny", 3, {"nx", "ny", "nz"}, {256, 256, 80}, SCAN_ORDER_FORTRAN},
    {"tridiag", "nz", 2, {"n", "nz"}, {65536, 80}, SCAN_ORDER_FORTRAN},
    {"horizontal_diffusion", "nx", 3, {"nx", "ny", "nz"}, {16, 8, 8}, SCAN_ORDER_C},
};

typedef struct contest {
    scan_kernel *threaded;
    scan_split_kernel *split;
    fields wholes, blocks;
    double times[2][TURNS * CALLS];
} contest;

static void abort_unless(bool holds, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "scanjit-bench-ranks: %s\n", otherwise ? otherwise : scan_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

/* A rank that spun here would take a core from the threads. */
static void wait_asleep(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE))
        usleep(SETTLING_MICROSECONDS);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The first call of each turn warms up. A split call ends with an agreement, so one rank's time is that of all. */
static void take_turns(contest *c, int rank, int turns)
{
    for (int turn = 0; turn < turns; turn++) {
        for (int side = 0; side < 2; side++) {
            for (int call = -1; call < CALLS && (side || rank == 0); call++) {
                double start = MPI_Wtime();
                abort_unless(!(side ? scan_split_kernel_run(c->split, c->blocks.args, c->blocks.count)
                                    : scan_kernel_run(c->threaded, c->wholes.args, c->wholes.count)),
                             NULL);
                if (call >= 0)
                    c->times[side][turn * CALLS + call] = MPI_Wtime() - start;
            }
            wait_asleep();
        }
    }
}

static void prepare(contest *c, scan_group *group, const problem *sizes)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.scan", BENCH_KERNELS, sizes->program);
    int ranks = (int)scan_group_size(group);
    scan_program *program = NULL;
    scan_options *options = NULL;
    abort_unless(!scan_program_parse_file(path, &program) && !scan_options_new(&options) &&
                     !scan_options_set_order(options, sizes->order) && !scan_options_set_threads(options, ranks) &&
                     !scan_jit_compile(program, options, &c->threaded) && !scan_options_set_threads(options, 1) &&
                     !scan_group_compile(group, program, options, sizes->split, &c->split),
                 NULL);
    abort_unless(fields_make(&c->wholes, program, sizes, 0, 1) &&
                     fields_make(&c->blocks, program, sizes, (int)scan_group_rank(group), ranks),
                 "out of memory");
    scan_options_free(options);
    scan_program_free(program);
    abort_unless(!scan_kernel_run(c->threaded, c->wholes.args, c->wholes.count) &&
                     !scan_split_kernel_run(c->split, c->blocks.args, c->blocks.count),
                 NULL);
    abort_unless(fields_match(&c->blocks, &c->wholes), "the ranks' bits are not those of one process");
    wait_asleep();
}

static void compare(scan_group *group, problem sizes, bool is_quick)
{
    char shape[64] = "";
    for (size_t i = 0; i < sizes.size_count; i++) {
        sizes.sizes[i] /= is_quick && sizes.sizes[i] > 64 ? QUICK_DIVISOR : 1;
        snprintf(shape + strlen(shape), sizeof shape - strlen(shape), "%s%d", i ? "x" : "", (int)sizes.sizes[i]);
    }
    contest c = {0};
    int turns = is_quick ? 1 : TURNS;
    prepare(&c, group, &sizes);
    take_turns(&c, (int)scan_group_rank(group), turns);
    double threads = median(c.times[0], turns * CALLS), ranks = median(c.times[1], turns * CALLS);
    if (scan_group_rank(group) == 0)
        printf("%-21s %-11s %-7s %-5s %10.3f %10.3f %6.2f\n", sizes.program, shape,
               sizes.order == SCAN_ORDER_C ? "C" : "Fortran", sizes.split, 1e3 * threads, 1e3 * ranks, ranks / threads);
    fields_free(&c.wholes);
    fields_free(&c.blocks);
    scan_kernel_free(c.threaded);
    scan_split_kernel_free(c.split);
}

static bool is_no_third(int64_t rank, const void *data, void *context)
{
    (void)data;
    (void)context;
    return rank % 3;
}

static void time_prefix(int64_t members)
{
    int64_t *values = calloc((size_t)members, sizeof *values), one = 1;
    scan_group *group = NULL;
    abort_unless(values && !scan_group_new(members, values, sizeof *values, &group), "out of memory");
    double times[CALLS];
    for (int call = 0; call < CALLS; call++) {
        double start = MPI_Wtime();
        abort_unless(!scan_group_inclusive_scan(group, &(scan_mask){is_no_third, NULL},
                                                &(scan_reduction){SCAN_I64, 1, .op = SCAN_OP_ADD}, &one, 0, 0),
                     NULL);
        times[call] = MPI_Wtime() - start;
    }
    double time = median(times, CALLS);
    printf("masked prefix over %8d members: %7.2f ms, %.1f ns each\n", (int)members, 1e3 * time,
           1e9 * time / (double)members);
    scan_group_free(group);
    free(values);
}

int main(int argc, char **argv)
{
    int provided;
    scan_group *group = NULL;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    abort_unless(!scan_group_from_mpi(MPI_COMM_WORLD, NULL, 0, &group), NULL);
    bool is_quick = argc > 1 && strcmp(argv[1], "--quick") == 0, is_first = scan_group_rank(group) == 0;
    const char *only = argv[1 + is_quick];
    bool is_known = !only || strcmp(only, "prefix") == 0;
    for (size_t i = 0; only && i < sizeof problems / sizeof *problems; i++)
        is_known = is_known || strcmp(only, problems[i].program) == 0;
    abort_unless(is_known, "it takes --quick, and then tridiag, vertical_advection, horizontal_diffusion or prefix");
    if (is_first)
        printf("%-21s %-11s %-7s %-5s %10s %10s %6s\n", "program", "sizes", "order", "split", "threads ms", "ranks ms",
               "ratio");
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
        if (!only || strcmp(only, problems[i].program) == 0)
            compare(group, problems[i], is_quick);
    for (int64_t members = 30000; is_first && (!only || strcmp(only, "prefix") == 0) && members <= 3000000;
         members *= 10)
        time_prefix(members);
    wait_asleep();
    scan_group_free(group);
    MPI_Finalize();
    return 0;
}
