/* What values cost to compute, and which ways of running a loop or a branch in lanes should pay. */
#include "ir/recipes.h"
#include "ir/uses.h"

/* A simple power is a root or a quotient at worst. */
int ir_node_cost(const ir_node *node)
{
    if (ir_is_op(node, OP_POW) && ir_exponent_class(node->args[1]) == EXPONENT_SIMPLE) {
        double y = scalar_cast(node->args[1]->value, node->dtype, SCAN_F64).f64;
        return op_table[y == 1 || y == 2 ? OP_MUL : y == 0.5 || y == 1.5 ? OP_SQRT : OP_DIV].cost;
    }
    switch (node->kind) {
    case IR_OP: return op_table[node->op].cost;
    case IR_CAST: return dtype_is_float(node->dtype) || dtype_is_float(node->args[0]->dtype);
    case IR_AFFINE:
    case IR_OPERAND:
    case IR_TRANSPOSE: return 0;
    default: return 1;
    }
}

static void add_cost(ir_node *node, void *total)
{
    *(int *)total += ir_node_cost(node);
}

int ir_region_cost(const ir_region *region)
{
    int total = 0;
    ir_visit(region, add_cost, &total);
    return total;
}

/* The waiting is lost time, so most of a step must be those accesses. */
bool ir_is_worth_aligning(const ir_node *loop, int accesses)
{
    enum { FOR_EACH_GATHER = 12, FOR_THE_LOOP = 12 };
    return accesses > 0 && ir_region_cost(ir_body(loop)) <= FOR_EACH_GATHER * accesses + FOR_THE_LOOP;
}

typedef struct side_walk {
    const ir_region *side;
    const ir_node *taken[32];
    int taken_count;
    double cost, accesses;
} side_walk;

static void note_operand(side_walk *walk, const ir_node *operand)
{
    bool is_new = dtype_is_float(operand->dtype) && !operand->rank && !ir_is_invariant(operand) &&
                  operand->kind != IR_BUFFER && !ir_encloses(walk->side, operand->region);
    for (int i = 0; is_new && i < walk->taken_count; i++)
        is_new = walk->taken[i] != operand;
    if (is_new && walk->taken_count < COUNT_OF(walk->taken))
        walk->taken[walk->taken_count++] = operand;
}

static void walk_side(side_walk *walk, const ir_region *region, double runs)
{
    enum { TRIPS = 3 };
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        bool accesses = node->kind == IR_LOAD || node->kind == IR_READ || node->kind == IR_WRITE;
        walk->cost += runs * ir_node_cost(node);
        walk->accesses += accesses && !ir_encloses(walk->side, node->args[0]->region) ? runs : 0;
        for (int i = 0; i < node->count; i++)
            note_operand(walk, node->args[i]);
        for (int side = 0; side < ir_region_count(node); side++)
            walk_side(walk, node->regions[side], node->kind == IR_LOOP && runs < 100 ? TRIPS * runs : runs);
    }
}

side_measure ir_measure_side(const ir_region *side)
{
    side_walk walk = {.side = side};
    walk_side(&walk, side, 1);
    return (side_measure){(int)walk.cost, (int)walk.accesses, walk.taken_count + side->results.count};
}

bool ir_is_worth_packing(const ir_region *side, int least)
{
    enum { CHEAPEST = 60, FOR_EACH_GATHER = 10 };
    side_measure found = ir_measure_side(side);
    return least == PACK_BY_ESTIMATE
               ? found.cost >= CHEAPEST && found.cost >= FOR_EACH_GATHER * (found.accesses + found.passed)
               : found.cost >= least;
}
