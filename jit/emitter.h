/* Spells lowered code as LLVM IR. Every choice has been made by now. */
#ifndef SCAN_JIT_EMITTER_H
#define SCAN_JIT_EMITTER_H

#include "base/table.h"
#include "passes/outline.h"

#include <llvm-c/Core.h>

enum { MOST_LANES = 64 };

typedef struct emitted_function {
    int number; /* in the outline */
    LLVMValueRef function, launch, frame, shared, scratch;
    LLVMValueRef records[2]; /* of the entry, and of the parallel loop */
    LLVMBasicBlockRef entry; /* it has the stack buffers, and ends last */
    LLVMBuilderRef inputs;  /* loads from the frame and from callers' slots: in `entry`, but a part loads at each use */
    LLVMValueRef addresses; /* room for one vector of them; NULL until it is needed */
    LLVMValueRef shown;     /* likewise, for the operands of a check that shows them */
} emitted_function;

typedef struct emitter {
    arena *memory;
    const ir_graph *graph;
    const outline *plan;
    const target *machine;
    scan_dtype mask_dtype;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder, entry_builder;
    LLVMTypeRef i1, i8, i32, i64, pointer;
    emitted_function in;
    LLVMValueRef *values;   /* by id. Modules share the table, and each uses only its own functions' entries */
    LLVMDIBuilderRef lines; /* NULL unless they are wanted */
    const char *lines_folder;
    table inlined_calls;
} emitter;

/* ---- emit_control.c ---- */

/* Fills the module with the outline's functions first..end. */
void emit_module(emitter *e, int first, int end);

/* A value to use, or as it is kept. Both may add instructions, so a phi's operands must be fetched in the blocks that
 * they come from. */
LLVMValueRef emit_kept(emitter *e, const ir_node *node);
LLVMValueRef emit_value(emitter *e, const ir_node *node);
LLVMBasicBlockRef emit_block(emitter *e, const char *name);
void emit_mark_unlikely(const emitter *e, LLVMValueRef branch);

/* ---- emit_arithmetic.c ---- */

LLVMTypeRef emit_type(const emitter *e, scan_dtype dtype, int lanes);
LLVMValueRef emit_int(const emitter *e, int64_t value);
LLVMValueRef emit_constant(const emitter *e, scan_dtype dtype, scalar value);
LLVMValueRef emit_intrinsic(emitter *e, const char *name, LLVMTypeRef *overloads, int overload_count,
                            LLVMValueRef *args, int count);
LLVMValueRef emit_splat(emitter *e, LLVMValueRef value, int lanes);
LLVMValueRef emit_declare(emitter *e, const char *name, LLVMTypeRef result, LLVMTypeRef *types, int count, bool pure);
LLVMValueRef emit_call(emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *args, int count, bool pure);

/* `at` is LLVMAttributeFunctionIndex, or 1 + a parameter's number. */
void emit_attribute(LLVMValueRef function, int at, const char *name, uint64_t value);

/* Lane i of the result is lane first + i of `a` followed by `b`, or lane `last` where that is further on. */
LLVMValueRef emit_lanes(emitter *e, LLVMValueRef a, LLVMValueRef b, int first, int count, int last);

/* A node that only computes. */
LLVMValueRef emit_arithmetic(emitter *e, const ir_node *node);

/* An operation on the operands `x` instead of its own. */
LLVMValueRef emit_operation_on(emitter *e, const ir_node *node, LLVMValueRef *x);

/* ---- emit_functions.c ---- */

/* An elementary function of `x`. It may end the current block. */
LLVMValueRef emit_function(emitter *e, const ir_node *node, LLVMValueRef *x);
LLVMValueRef emit_call_by_lane(emitter *e, const char *name, const ir_node *node, LLVMValueRef *x);

/* ---- emit_lines.c. Without the first call, the others do nothing. ---- */

/* Relative names of files start from `folder`. */
void emit_begin_lines(emitter *e, const char *folder);
void emit_function_lines(emitter *e, const char *name);

/* Gives the next instructions the node's place, and returns the builder's location from before. */
LLVMMetadataRef emit_line_of(emitter *e, const ir_node *node);

/* ---- emit_masks.c ---- */

/* The type of a mask's lanes between basic blocks. */
scan_dtype emit_mask_dtype(const ir_graph *graph, const target *machine);

/* Convert a node's value to and from the form in which it is kept. Only masks change. */
LLVMValueRef emit_to_keep(emitter *e, const ir_node *node, LLVMValueRef value);
LLVMValueRef emit_to_use(emitter *e, const ir_node *node, LLVMValueRef kept);

/* An operation on masks, in their kept form; NULL for any other node. */
LLVMValueRef emit_mask_logic(emitter *e, const ir_node *node);

/* A vector of bools as an i64 with a bit for each lane. */
LLVMValueRef emit_lane_bits(emitter *e, LLVMValueRef mask);

/* Whether any lane is true, or every lane. */
LLVMValueRef emit_vote(emitter *e, const ir_node *mask, bool unanimous);

/* ---- emit_memory.c ---- */

LLVMValueRef emit_table(emitter *e, const ir_node *node, bool with_contents);

/* Loads a node of the top region from the frame, unless it is a table. */
LLVMValueRef emit_invariant(emitter *e, const ir_node *node);

/* Through the value's slot. A buffer's slot is its memory. */
void emit_export(emitter *e, const ir_node *node);
LLVMValueRef emit_import(emitter *e, const ir_node *node);

/* A buffer, read, write, prefetch, address or transfer. */
LLVMValueRef emit_access(emitter *e, const ir_node *node);

#endif
