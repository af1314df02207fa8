/* What the parts of the printer share. Names that end in an underscore or start with "scan_" are the printer's own in
 * the source, and no name from a program does either. */
#ifndef SCAN_EMIT_PRINTER_H
#define SCAN_EMIT_PRINTER_H

#include "base/table.h"
#include "emit/emit.h"
#include "ir/recipes.h"
#include "ir/schedule.h"
#include "ir/uses.h"
#include "passes/device/device.h"

enum { MOST_TEMPLATES = 5 };

/* All that differs between the languages, apart from their templates. */
struct dialect {
    const char *title, *how_to_build;
    const char *header_includes;
    const char *placement, *default_placement, *placement_names, *placement_help; /* where a call runs */
    const char *templates[MOST_TEMPLATES];                                        /* the first to have a piece wins */
    const char *kernel_templates[MOST_TEMPLATES]; /* if there are any, the kernels are a text that the host compiles */

    bool is_device;
    bool guards_products;                                /* only a function keeps a product from being contracted */
    const char *kernel_head;                             /* in a device's, %d is the size of a group */
    const char *kernel_handle;                           /* how the host refers to the kernel %s */
    const char *local_parameter;                         /* if a launch passes its local memory to the kernel */
    const char *global, *local, *constant, *no_aliasing; /* qualifiers */
};

/* How tightly an expression binds. */
typedef enum binding { BINDS_CHOICE, BINDS_LOGIC, BINDS_COMPARISON, BINDS_SUM, BINDS_PRODUCT, BINDS_UNARY } binding;

typedef struct expression {
    const char *text;
    binding binds;
} expression;

typedef struct printed_function {
    text prologue, body;
    int indent;
    VEC(const ir_node *) captured; /* what it uses and does not declare */
    bool on_device;
    const ir_node *parallel_loop; /* the one that it runs, or NULL */
    const ir_node *item_loop;     /* the enclosing loop over a group's items, or NULL */
    const char *on_fault;         /* the statement that leaves after a failed check */
    bool has_checks, has_item_scratch, has_group_scratch;
    const source *named_file; /* by its latest #line */
} printed_function;

/* Ends a function of C. emit_source adds the number of the next line, and the source's own name. */
#define OWN_LINES "#line\n"

typedef struct node_notes {
    const char *name;
    const printed_function *declared_in, *captured_by;
    const ir_node *user; /* the first that was met; NULL for a region's result */
    const ir_region *used_in;
    int uses, depth;
    bool is_inlined, is_read;
} node_notes;

/* What the parts of one file share. */
typedef struct source_file {
    arena *memory;
    const emit_request *request;
    const char *prefix;
    text kernels, messages;
    table message_numbers;
    int message_count;
    bool shares_recipes; /* there are too many to inline them all */
} source_file;

typedef struct printer {
    arena *memory;
    source_file *file;
    const dialect *language;
    const ir_graph *graph;
    node_notes *notes; /* by id */
    table names;
    printed_function *in;
    const source_origin *origin;               /* of the statement that is being printed; may be NULL */
    int widest_elements[LEVEL_MOST_LANES + 1]; /* in bytes, by a vector's lanes */
    barrier_marks barriers;
    ir_use_list *uses;
} printer;

/* ---- printer.c ---- */

printer *printer_new(source_file *file, const ir_graph *graph);

/* Makes a function the current one, and returns it. */
printed_function *begin_function(printer *p);

/* One indented line of the current function. A brace at its start closes a block, and one at its end opens one. */
void put_line(printer *p, const char *format, ...) PRINTF_LIKE(2, 3);

/* A name that nothing else in the file has, as like `wanted` as can be. */
const char *fresh_name(printer *p, const char *wanted);

/* A node's variable. Using one that the current function has not declared captures it. */
const char *declared_name(printer *p, const ir_node *node);
const char *used_name(printer *p, const ir_node *node);

/* A vector is printed as an array of parts that each fit a register; a part may be a scalar. */
int part_lanes(const printer *p, int lanes);
int part_count(const printer *p, const ir_node *node);

/* "f64", "f64x8" or "boolx8"; and the same in memory, where a bool is a "u8". */
const char *type_name(const printer *p, scan_dtype dtype, int lanes);
const char *stored_type_name(const printer *p, scan_dtype dtype, int lanes);
const char *part_type(const printer *p, const ir_node *node);

/* ---- names.c ---- */

/* An identifier that no dialect or system header reserves. */
const char *safe_name(arena *memory, const char *name);

/* `contents` as a string literal, and as words that cannot end a comment. */
const char *string_literal(arena *memory, const char *contents);
const char *comment_text(arena *memory, const char *contents);

/* ---- expressions.c ---- */

/* One part of a value, as an expression that binds at least that tightly. */
const char *spell_part(printer *p, const ir_node *node, int part, binding least);
const char *spell(printer *p, const ir_node *node);

/* What a pure node or a read computes, whether or not it has a variable. */
expression spell_definition(printer *p, const ir_node *node, int part);

/* An operation or cast on the operands `x` instead of its own. */
expression spell_operation(printer *p, const ir_node *node, const expression *x);
expression spell_constant(printer *p, const ir_node *node);
const char *integer_literal(arena *memory, int64_t number);

/* An operation's name without OP_, and the same in small letters, as the templates' functions have it. */
const char *operation_id(int op);
const char *operation_word(arena *memory, int op);

/* ---- accesses.c ---- */

expression read_expression(printer *p, const ir_node *node, int part);

/* A buffer, write, prefetch or transfer. */
void print_access(printer *p, const ir_node *node);

/* The type of an argument's or a buffer's variable, with the qualifiers that precede its name. */
const char *pointer_type(const printer *p, const ir_node *memory);

/* ---- statements.c ---- */

void print_statement(printer *p, const ir_node *node);
void print_region(printer *p, const ir_region *region);

/* How many iterations a loop has, and the index of one of them. */
const char *trip_count(printer *p, const ir_node *loop);
void print_index(printer *p, const ir_node *loop, const char *turn);

/* ---- kernels.c ---- */

/* Prints the loop as a function or kernel of its own, and starts that from the current function. */
void print_parallel_loop(printer *p, const ir_node *loop);

/* The member of a scalar that holds a value of this type. */
const char *scalar_member(scan_dtype dtype);

/* A region whose loops and branches run on a device's host, while its other statements become kernels. */
void print_host_region(printer *p, const ir_region *region);

/* The function that runs the loops, given a planned call's frame. */
void print_computation(text *out, source_file *file);

/* ---- descriptors.c ---- */

/* The number of a site's message, with or without the failing indices. */
int message_number(source_file *file, const ir_site *site, bool with_indices);

/* The call descriptor as constants, ending with `scan_code`. The code's own messages must have their numbers by now. */
void print_descriptor(text *out, source_file *file);

/* ---- recipes.c ---- */

const char *recipe_function(source_file *file, ir_op op, scan_dtype dtype, int lanes, recipe_form form);

/* ---- pieces.c ---- */

/* The pieces of these templates that `code` names, each after those that it names itself, preambles first. */
void print_pieces(text *out, const char *const *templates, source_file *file, const char *code);

/* The files of templates/, which the build turns into strings. */
extern const char template_call[], template_cuda[], template_device[], template_opencl[], template_opencl_kernels[],
    template_openmp[], template_scalars[], template_types[], template_vectors[], template_worker[];

#endif
