/* Runs a trial's kernels on the arguments of one call, and holds them to the oracle's answer. */
#ifndef SCAN_TESTS_JUDGE_H
#define SCAN_TESTS_JUDGE_H

#include "arguments.h"
#include "oracle/oracle.h"
#include "runtime/probe.h"
#include "trial.h"

/* A way to run the program. Its kernel is compiled at its first call, for that call's layout. */
typedef struct subject {
    const char *name, *strategy; /* there is no such subject if the strategy is NULL */
    scan_backend backend;
    const test_layout *layouts;
    scan_program *program; /* NULL for the trial's own */
    bool has_added_axis;   /* of extent 1, on every array and output */
    bool checks;
    scan_kernel *kernel;
    scan_status status; /* of its latest call */
    const char *message;
} subject;

typedef struct trial_state {
    const trial *test;
    trial_notes *notes;
    arena *memory;
    verdict outcome;
    dice rolls;
    random_program generated;
    scan_builder *builder;
    scan_program *program;
    scan_options *options;
    const char *target;
    int64_t while_limit, sizes[NAMED_COUNT];
    test_layout layouts[MOST_ARGUMENTS];
    subject interpreter, tested, explained, fast_math_reference, reprinted, mapped, checked, checked_interpreter;
    bool checks_explanation, has_barriers;
    int threads;
    call_probe probe;
    oracle_answer answer;
    argument_list initial, expected, got;
} trial_state;

/* Ends the trial by unwinding, as each function here does when it finds something wrong. */
_Noreturn void conclude(trial_state *s, verdict outcome, const char *format, ...) PRINTF_LIKE(3, 4);

/* Notes what is about to happen, in case the process does not survive it. */
void describe_call(const trial_state *s, const subject *who);

/* Calls it on a copy of the initial arguments, which it leaves in `arguments`. Only stray writes count as wrong. */
void run_subject(trial_state *s, subject *who, argument_list *arguments);

/* The same, and its status and outputs must be ones that the language allows. The interpreter goes first. */
void judge(trial_state *s, subject *who);
void require_same_fault_on_other_threads(trial_state *s);

/* Checking mode must stop where the interpreter's does, and otherwise change nothing. */
void judge_checking_mode(trial_state *s);

/* In derivatives.c: the calls of a trial that is about derivatives. */
verdict try_derivatives(trial_state *s);

#endif
