/* The things that are timed. An entrant, such as Halide, offers variants, such as its schedules; an opened variant
 * is a contender. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include "problem.h"

typedef enum open_result {
    OPEN_READY,
    OPEN_NONE,   /* no such variant for this case, nor any later one */
    OPEN_ABSENT, /* not installed; the message says what to do */
    OPEN_FAILED, /* the message says why */
} open_result;

typedef struct contender contender;

/* A function that fails sets the message. */
struct contender {
    bench_problem *problem;
    void *state;

    /* The seconds that `calls` calls took, or a negative number. */
    double (*time)(contender *self, int calls);

    /* Computes the problem's outputs from its inputs. NULL when one timed call does that. */
    bool (*answer)(contender *self);

    /* If set, it is called whatever opening gave. */
    void (*close)(contender *self);

    double tolerance;
    char label[MESSAGE_SIZE], message[MESSAGE_SIZE];
};

/* `detail` is a strategy for scanjit, and the peer's name for the others. */
typedef open_result contender_opener(contender *self, const char *detail, int variant);

contender_opener stream_open;    /* the streaming pass; it has no answer */
contender_opener jit_open;       /* scanjit running, or compiling with no cache */
contender_opener disk_hit_open;  /* scanjit loading from its disk cache */
contender_opener tuned_open;     /* scanjit running what scan_tune finds */
contender_opener reference_open; /* scanjit with no optimisation */
contender_opener nonlinear_open; /* the kernel that is differentiated; it has no answer either */
contender_opener plain_open;     /* the C in plain/ */
contender_opener fortran_open;   /* the Fortran beside the kernel */
contender_opener worker_open;    /* a program in peers/ */

#endif
