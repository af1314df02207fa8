/* A recipe as a function of the source: scan_exp_f64x4, say, and scan_general_exp_f64x4 for its rare arguments. */
#include "ir/recipes.h"
#include "emit/printer.h"

typedef struct source_writer {
    recipe_writer base;
    printer *p;
    ir_node like; /* has the type and the lanes */
    int count;
} source_writer;

static void *write_constant(recipe_writer *writer, scalar value)
{
    source_writer *w = (source_writer *)writer;
    expression each = spell_constant(w->p, &(ir_node){.dtype = w->like.dtype, .value = value});
    if (w->like.lanes == 1)
        return arena_format(w->p->memory, "%s", each.text);
    return arena_format(w->p->memory, "scan_splat_%s(%s)", part_type(w->p, &w->like), each.text);
}

/* A recipe need not use all that it asks for. */
static void *write_operation(recipe_writer *writer, ir_op op, void *const *operands)
{
    source_writer *w = (source_writer *)writer;
    ir_node node = recipe_step(&w->like, op, (ir_node *[OP_MOST_OPERANDS]){0});
    expression x[OP_MOST_OPERANDS];
    for (int i = 0; i < OP_MOST_OPERANDS; i++)
        x[i] = (expression){operands[i], BINDS_UNARY};
    char *name = arena_format(w->p->memory, "t%d", ++w->count);
    put_line(w->p, "SCAN_STEP %s %s = %s;", part_type(w->p, &node), name, spell_operation(w->p, &node, x).text);
    return name;
}

static const char *any_lane(const source_writer *w, const char *mask)
{
    return w->like.lanes > 1 ? arena_format(w->p->memory, "scan_any_boolx%d(%s)", w->like.lanes, mask) : mask;
}

/* Returns the names of the variables that take the values. */
static void *write_begin_if(recipe_writer *writer, void *condition, void *const *values, int count)
{
    source_writer *w = (source_writer *)writer;
    char **names = NEW_ARRAY(w->p->memory, char *, count);
    for (int i = 0; i < count; i++) {
        names[i] = arena_format(w->p->memory, "t%d", ++w->count);
        put_line(w->p, "%s %s = %s;", part_type(w->p, &w->like), names[i], (char *)values[i]);
    }
    put_line(w->p, "if (%s) {", any_lane(w, condition));
    return names;
}

static void write_end_if(recipe_writer *writer, void *begun, void **values, int count)
{
    printer *p = ((source_writer *)writer)->p;
    char **names = begun;
    for (int i = 0; i < count; i++) {
        put_line(p, "%s = %s;", names[i], (char *)values[i]);
        values[i] = names[i];
    }
    put_line(p, "}");
}

static void *write_unless_rare(recipe_writer *writer, void *is_rare, void *usual, ir_op op, void *const *operands)
{
    source_writer *w = (source_writer *)writer;
    arena *memory = w->p->memory;
    (void)operands;
    return arena_format(memory, "%s ? scan_general_%s_%s(x0%s) : %s", any_lane(w, is_rare), operation_word(memory, op),
                        part_type(w->p, &w->like), op_table[op].arity > 1 ? ", x1" : "", (char *)usual);
}

const char *recipe_function(source_file *file, ir_op op, scan_dtype dtype, int lanes, recipe_form form)
{
    printer p = {.memory = file->memory, .file = file, .language = file->request->language};
    p.widest_elements[lanes] = 1; /* the vector is one part already */
    source_writer w = {{write_constant, write_operation, write_unless_rare, write_begin_if, write_end_if, {0}},
                       &p,
                       {.dtype = dtype, .lanes = lanes},
                       0};
    const char *type = type_name(&p, dtype, lanes);
    const recipe_term x[] = {{.code = "x0"}, {.code = "x1"}};
    begin_function(&p);
    put_line(&p, "return %s;", (char *)recipe_apply(&w.base, op, dtype, file->request->machine->math, form, x).code);
    return arena_format(p.memory, "%s %s scan_%s%s_%s(%s x0%s)\n{\n%s}\n\n",
                        form == FORM_GENERAL || file->shares_recipes ? "SCAN_SHARED" : "SCAN_INLINE", type,
                        form == FORM_GENERAL ? "general_" : "", operation_word(p.memory, op), type, type,
                        op_table[op].arity > 1 ? arena_format(p.memory, ", %s x1", type) : "",
                        text_string(&p.in->body));
}
