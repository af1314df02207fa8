/* Groups of members, the collectives over them, and kernels that are split across them.
 * The conventions of <scanjit/scanjit.h> hold here too. docs/distributed.md is the manual.
 *
 * The members are either all in this process and share its threads (scan_group_new), or one in each of several
 * processes (<scanjit/mpi.h>). In the second case:
 * - every process makes the same calls on a group, in the same order, from one thread at a time;
 * - an error in one process is returned in all of them, with the same status and message. Only a null group, task or
 *   kernel is an error that the others cannot learn of. */
#ifndef SCANJIT_GROUP_H
#define SCANJIT_GROUP_H

#include <scanjit/scanjit.h>

SCAN_BEGIN_DECLARATIONS

typedef struct scan_group scan_group;
typedef struct scan_task scan_task;
typedef struct scan_split_kernel scan_split_kernel;

/* ---- Groups ---- */

/* A group in this process. Member r's data is the `bytes` bytes at data + r * bytes. That memory stays the caller's,
 * and must outlive the group and its selections; it may be NULL if `bytes` is 0. */
SCAN_API scan_status scan_group_new(int64_t members, void *data, size_t bytes, scan_group **out);

/* The group's tasks must have ended, and its kernels been freed. Its selections may outlive it. */
SCAN_API void scan_group_free(scan_group *group);

/* The count of members; 0 for NULL. */
SCAN_API int64_t scan_group_size(const scan_group *group);

/* This process's rank in a group of processes. -1 if it is no member, or if the group is one of threads. */
SCAN_API int64_t scan_group_rank(const scan_group *group);

/* Chooses the members that take part in a collective; a NULL mask chooses all. `admits` may be called on any thread,
 * and calls no collective. The struct never grows. */
typedef struct scan_mask {
    bool (*admits)(int64_t rank, const void *data, void *context);
    void *context;
} scan_mask;

/* A group of the members that the mask admits now, with the same data, and ranks from 0 in the same order. In a process
 * that is not among them, its collectives return at once and write nothing. */
SCAN_API scan_status scan_group_select(scan_group *group, const scan_mask *mask, scan_group **out);

/* ---- Steps ---- */

/* Runs for one member, perhaps while it runs for others. It may start collectives on the group or its selections. Such
 * a nested collective is that member's alone: the others need not call it, and it reaches their data while they run,
 * so it must not race with them. Across processes it works on copies of the data, and pointers in those are void. */
typedef scan_status scan_member_function(int64_t rank, void *data, void *context);

/* Runs the function for every member, and waits. If it fails for some, it still runs for the rest, and the error is
 * that of the lowest rank. */
SCAN_API scan_status scan_group_step(scan_group *group, const scan_mask *mask, scan_member_function *function,
                                     void *context);

/* The same on another thread, without waiting. Both contexts must last until scan_task_wait. */
SCAN_API scan_status scan_group_map(scan_group *group, const scan_mask *mask, scan_member_function *function,
                                    void *context, scan_task **out);

/* Waits for every member, frees the task, and returns what scan_group_step would have. Call it once for each task. */
SCAN_API scan_status scan_task_wait(scan_task *task);

/* A member function whose context is a scan_kernel. The member's data must begin with its scan_array arguments. */
SCAN_API scan_status scan_member_run_kernel(int64_t rank, void *data, void *kernel);

/* For a member function to return: sets this thread's message, and gives `status` back. */
SCAN_API scan_status scan_member_fail(scan_status status, const char *message);

/* ---- Collectives on a field of the members' data, which is named by its offset in bytes ---- */

/* Sets `left` to left combined with right. It must be associative, need not commute, and calls no collective. */
typedef void scan_combiner(void *left, const void *right, void *context);

/* How values of `count` elements combine: by `combine`, or if that is NULL, element by element with `op`, which is ADD,
 * MUL, MIN, MAX, AND or OR. Operands keep their rank order. Floats are also combined strictly from left to right, so
 * threads and processes give the same bits. The struct never grows. */
typedef struct scan_reduction {
    scan_dtype dtype;
    size_t count;
    scan_op op;
    scan_combiner *combine;
    void *context;
} scan_reduction;

/* Combines `result`, which holds the initial value, with each member's field. Every process gets the result. */
SCAN_API scan_status scan_group_reduce(scan_group *group, const scan_mask *mask, const scan_reduction *how, size_t from,
                                       void *result);

/* Each member's field `to` becomes `initial` combined with the fields `from` of the members before it, and for an
 * inclusive scan with its own. The two may be one field. */
SCAN_API scan_status scan_group_inclusive_scan(scan_group *group, const scan_mask *mask, const scan_reduction *how,
                                               const void *initial, size_t from, size_t to);
SCAN_API scan_status scan_group_exclusive_scan(scan_group *group, const scan_mask *mask, const scan_reduction *how,
                                               const void *initial, size_t from, size_t to);

/* Copies member r's field of `bytes` bytes to result + r * bytes, in every process. */
SCAN_API scan_status scan_group_gather(scan_group *group, const scan_mask *mask, size_t bytes, size_t from,
                                       void *result);

/* Both fields have a slot of `bytes` bytes for each rank, and must not overlap. Slot s of member r's `from` is copied
 * to slot r of member s's `to`, if the mask admits both. */
SCAN_API scan_status scan_group_all_to_all(scan_group *group, const scan_mask *mask, size_t bytes, size_t from,
                                           size_t to);

/* ---- Kernels split across a group ---- */

/* Compiles a program to run on fields that are split into blocks along one to three of its sizes. `sizes` is such as
 * "n", or "nx=2, ny" for a grid: each size has that many parts, one count may be left out, and rank order is C order.
 * What cannot be split that way is refused with SCAN_ERROR_STRATEGY and the reason. The group must outlive the kernel.
 */
SCAN_API scan_status scan_group_compile(scan_group *group, const scan_program *program, const scan_options *options,
                                        const char *sizes, scan_split_kernel **out);
SCAN_API void scan_split_kernel_free(scan_split_kernel *kernel);

/* Gives the bits that scan_kernel_run gives on the whole fields. `args` has `count` arguments in call order for each
 * member in this process, one member after another. A member passes its own block of each array that has a split size,
 * with no halo, and its own copy of every other argument. The blocks' shapes say where the fields are cut, and may be
 * uneven or empty. The last part has the extra element of an extent such as `nz + 1`.
 * SCAN_ERROR_ARGUMENT leaves the outputs untouched. One such kernel runs one call at a time. */
SCAN_API scan_status scan_split_kernel_run(scan_split_kernel *kernel, const scan_array *args, size_t count);

/* The phases of a call, with what each exchanges, as text to free with scan_text_free. It does not communicate. */
SCAN_API scan_status scan_split_kernel_explain(const scan_split_kernel *kernel, char **out);

SCAN_END_DECLARATIONS

#endif
