/* The two ways in which loops fuse: a map is inlined where it is read, or sibling loops merge into one. */
#ifndef SCAN_REWRITE_FUSION_H
#define SCAN_REWRITE_FUSION_H

#include "rewrite/rewriter.h"

/* ---- inline.c ---- */

/* NULL if the loop's elements can be computed where they are read; otherwise why not. */
const char *why_not_inlined(const rewriter *rw, const ir_node *loop);

typedef enum inline_policy {
    INLINE_ONE,         /* the given loop */
    INLINE_SINGLE_USES, /* within it, the maps whose elements would each be computed once */
    INLINE_CHEAP,       /* those too that cost less to compute again than to store */
    INLINE_WEIGHED      /* the same, with the reads counted by the lengths of the loops, and not by their depth */
} inline_policy;

/* `loop` is NULL for the whole program. Returns whether anything was inlined. */
bool inline_maps(rewriter *rw, const ir_node *loop, inline_policy policy);

/* `names` with `more` added, for a loop that answers to both. */
const char *joined_names(arena *memory, const char *names, const char *more);

/* ---- groups.c ---- */

typedef struct member {
    ir_node *loop;
    int dims[SCAN_MAX_RANK]; /* its own dimension for each shared one */
} member;

/* Loops of one region that can run as one over `shared` dimensions, where the last of them is. */
typedef struct group {
    int shared;
    VEC(member) members;
    ir_nodes deferred; /* the nodes between them that need an earlier one, and so must follow the merged loop */
} group;

typedef VEC(group) groups;

/* Whether a group with its newest member is wanted. `depends` says that the member reads an earlier one. */
typedef bool group_filter(const rewriter *rw, const group *candidate, bool depends, void *context);

/* The group that starts at `first` and takes in each later loop that it legally can and the filter wants. It shares
 * at most the dimensions of `first` that are in `dims`, a bit each. */
group plan_group(rewriter *rw, arena *memory, ir_node *first, unsigned dims, group_filter *wanted, void *context);
bool group_has_state(const group *of);

/* ---- merge.c ---- */

/* The groups must not overlap. The merged loop has the identity of the last member. */
void merge_groups(rewriter *rw, const groups *planned);

#endif
