/* A finished program: its graph, its arguments, and what each call must check before it starts. */
#ifndef SCAN_IR_PROGRAM_H
#define SCAN_IR_PROGRAM_H

#include "ir/prove.h"
#include "runtime/call.h"

#include <scanjit/scanjit.h>
#include <stdatomic.h>

enum { ATTRIBUTE_COUNT = 4 };
extern const char *const attribute_names[ATTRIBUTE_COUNT];

typedef struct program_argument {
    const char *name;
    scan_role role;
    bool bounds_loop; /* an i64 scalar whose magnitude each call checks like a size's */
    const char *extents[SCAN_MAX_RANK];
    const char *attributes[ATTRIBUTE_COUNT]; /* each may be NULL */
    bool is_parameter;                       /* these come after all other arguments */
    int64_t fallback;                        /* holds a parameter's default, as an element of its type */
} program_argument;

typedef struct program_size {
    const char *name;
    int argument; /* the scalar input that gives it, or -1 if shapes do */
} program_size;

struct scan_program {
    arena *memory;
    atomic_int owners;
    const char *name;
    source file; /* the name is NULL if there is no text */
    VEC(scan_source) sources;
    VEC(const char *) warnings;
    const scan_program *unmapped;  /* if this is that program with one more axis at the end, which is the last size */
    const scan_program *nonlinear; /* if this is a derivative of that */
    const char *derivation;        /* and then how, as a record for scan_fortran_parse */
    bool prints;                   /* `graph` has the print statements */
    ir_graph *graph;
    /* For transformations and for printing: `graph` with all its checks and prints. The site of a proved one has no
     * number. */
    ir_graph *written;
    VEC(program_argument) arguments;
    VEC(program_size) sizes;
    VEC(const ir_site *) sites;
    ir_violations violations;
    call_signature signature;
};

/* One more owner, who calls scan_program_free. */
scan_program *program_share(const scan_program *program);

/* Whether a list of `count` arguments lacks some parameters, and nothing else. */
bool program_lacks_parameters(const scan_program *program, size_t count);

/* Copies such a list to `all`, and adds the defaults. */
void program_add_defaults(const scan_program *program, const scan_array *args, size_t count, scan_array *all);

/* A program with the name, arguments and sizes of `source`, which it keeps alive, and no graph yet. Its arena is under
 * `parent` until it is detached. */
scan_program *program_derived_from(arena *parent, const scan_program *source);

/* Sorts the arguments of a derived program and of its graph into inputs, outputs and parameters. */
void program_restore_call_order(scan_program *program, ir_graph *graph);

/* Gives the program its graphs, sites and signature, from a graph that has every check. */
void program_finish(arena *scratch, scan_program *program, const ir_graph *made);

/* Takes the checks out of the graph that are proved, or that the sizes alone decide; those become violations. */
void program_settle_checks(scan_program *program);

/* Fills in the signature, once every site has its number. If asked, each check that has stayed in the graph but reads
 * no data gets a search. */
void program_describe(arena *memory, scan_program *program, bool with_searches);

/* Room for what checking one call's shapes finds out. */
call_facts program_facts(arena *memory, const scan_program *program);

/* The size that an extent is, give or take `offset`; -1 if it is anything else. */
int extent_size(ir_node *extent, int64_t *offset);

/* What a failed check says, with marks for call_report to fill in. It takes the place of this thread's message. */
const char *program_wording(const scan_program *program, const ir_site *site, bool with_indices);

/* Prints a print statement's line, or keeps an operation's values for this thread's next wording. `operands` are the
 * check's, from its indices on. */
void site_show(const ir_site *site, const scalar *operands);

/* What compiled code calls instead. It means the site of the program that this thread has named last. */
void scan_show_site(int64_t number, const scalar *operands);
void program_use_sites(const scan_program *program);

#endif
