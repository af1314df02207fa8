/* Each operation as ir/ops.c defines it, bit for bit. */
#include "jit/emitter.h"

#include <math.h>
#include <string.h>

enum { MOST_CALL_ARGUMENTS = 8 };

LLVMTypeRef emit_type(const emitter *e, scan_dtype dtype, int lanes)
{
    LLVMTypeRef types[] = {e->i1, e->i32, e->i64, LLVMFloatTypeInContext(e->context),
                           LLVMDoubleTypeInContext(e->context)};
    return lanes > 1 ? LLVMVectorType(types[dtype], (unsigned)lanes) : types[dtype];
}

LLVMValueRef emit_int(const emitter *e, int64_t value)
{
    return LLVMConstInt(e->i64, (uint64_t)value, true);
}

LLVMValueRef emit_constant(const emitter *e, scan_dtype dtype, scalar value)
{
    if (dtype_is_float(dtype))
        return LLVMConstReal(emit_type(e, dtype, 1), scalar_cast(value, dtype, SCAN_F64).f64);
    return LLVMConstInt(emit_type(e, dtype, 1), (uint64_t)value.i, dtype != SCAN_BOOL);
}

LLVMValueRef emit_intrinsic(emitter *e, const char *name, LLVMTypeRef *overloads, int overload_count,
                            LLVMValueRef *args, int count)
{
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(e->module, LLVMLookupIntrinsicID(name, strlen(name)), overloads,
                                                        (size_t)overload_count);
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, args, (unsigned)count, "");
}

void emit_attribute(LLVMValueRef function, int at, const char *name, uint64_t value)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    LLVMAddAttributeAtIndex(function, (LLVMAttributeIndex)at, LLVMCreateEnumAttribute(context, kind, value));
}

LLVMValueRef emit_declare(emitter *e, const char *name, LLVMTypeRef result, LLVMTypeRef *types, int count, bool pure)
{
    LLVMValueRef function = LLVMAddFunction(e->module, name, LLVMFunctionType(result, types, (unsigned)count, false));
    emit_attribute(function, LLVMAttributeFunctionIndex, "nounwind", 0);
    emit_attribute(function, LLVMAttributeFunctionIndex, "willreturn", 0);
    if (pure)
        emit_attribute(function, LLVMAttributeFunctionIndex, "memory", 0); /* with the value 0: it touches none */
    return function;
}

LLVMValueRef emit_call(emitter *e, const char *name, LLVMTypeRef result, LLVMValueRef *args, int count, bool pure)
{
    LLVMTypeRef types[MOST_CALL_ARGUMENTS];
    for (int i = 0; i < count; i++)
        types[i] = LLVMTypeOf(args[i]);
    LLVMValueRef function = LLVMGetNamedFunction(e->module, name);
    function = function ? function : emit_declare(e, name, result, types, count, pure);
    return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(function), function, args, (unsigned)count, "");
}

LLVMValueRef emit_lanes(emitter *e, LLVMValueRef a, LLVMValueRef b, int first, int count, int last)
{
    LLVMValueRef numbers[2 * MOST_LANES];
    for (int i = 0; i < count; i++)
        numbers[i] = LLVMConstInt(e->i32, (unsigned)(first + i < last ? first + i : last), false);
    return LLVMBuildShuffleVector(e->builder, a, b ? b : LLVMGetPoison(LLVMTypeOf(a)),
                                  LLVMConstVector(numbers, (unsigned)count), "");
}

LLVMValueRef emit_splat(emitter *e, LLVMValueRef value, int lanes)
{
    if (lanes == 1)
        return value;
    LLVMValueRef empty = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), (unsigned)lanes));
    return emit_lanes(e, LLVMBuildInsertElement(e->builder, empty, value, emit_int(e, 0), ""), NULL, 0, lanes, 0);
}

static LLVMValueRef compare(emitter *e, ir_op op, bool is_float, LLVMValueRef a, LLVMValueRef b)
{
    static const LLVMRealPredicate reals[] = {LLVMRealOEQ, LLVMRealUNE, LLVMRealOLT,
                                              LLVMRealOLE, LLVMRealOGT, LLVMRealOGE};
    static const LLVMIntPredicate integers[] = {LLVMIntEQ, LLVMIntNE, LLVMIntSLT, LLVMIntSLE, LLVMIntSGT, LLVMIntSGE};
    return is_float ? LLVMBuildFCmp(e->builder, reals[op - OP_EQ], a, b, "")
                    : LLVMBuildICmp(e->builder, integers[op - OP_EQ], a, b, "");
}

static LLVMValueRef float_intrinsic(emitter *e, const char *name, LLVMValueRef *x, int count)
{
    return emit_intrinsic(e, name, (LLVMTypeRef[]){LLVMTypeOf(x[0])}, 1, x, count);
}

static LLVMValueRef is_nan(emitter *e, LLVMValueRef value)
{
    return LLVMBuildFCmp(e->builder, LLVMRealUNO, value, value, "");
}

static LLVMValueRef compare_with_infinity(emitter *e, ir_op op, const ir_node *node, LLVMValueRef value)
{
    LLVMValueRef infinity = emit_splat(e, LLVMConstReal(emit_type(e, node->args[0]->dtype, 1), INFINITY), node->lanes);
    return compare(e, op, true, float_intrinsic(e, "llvm.fabs", &value, 1), infinity);
}

/* The divisors 0 and -1 would trap, and with either the quotient is the product. */
static LLVMValueRef divide(emitter *e, const ir_node *node, LLVMValueRef a, LLVMValueRef divisor)
{
    LLVMBuilderRef b = e->builder;
    const ir_node *known = node->args[1]->kind == IR_SPLAT ? node->args[1]->args[0] : node->args[1];
    if (known->kind == IR_CONST && known->value.i > 0 && !(known->value.i & (known->value.i - 1))) {
        int64_t operand = node->op == OP_MOD ? known->value.i - 1 : __builtin_ctzll((uint64_t)known->value.i);
        return (node->op == OP_MOD ? LLVMBuildAnd : LLVMBuildAShr)(
            b, a, emit_splat(e, emit_constant(e, node->dtype, (scalar){operand}), node->lanes), "");
    }
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(a)),
                 one = emit_splat(e, emit_constant(e, node->dtype, (scalar){1}), node->lanes);
    LLVMValueRef traps = LLVMBuildICmp(b, LLVMIntULE, LLVMBuildAdd(b, divisor, one, ""), one, "");
    LLVMValueRef safe = LLVMBuildSelect(b, traps, one, divisor, ""), quotient = LLVMBuildSDiv(b, a, safe, "");
    LLVMValueRef rest = LLVMBuildSub(b, a, LLVMBuildMul(b, quotient, safe, ""), "");
    LLVMValueRef rounded_up = LLVMBuildAnd(b, compare(e, OP_NE, false, rest, zero),
                                           compare(e, OP_LT, false, LLVMBuildXor(b, rest, safe, ""), zero), "");
    if (node->op == OP_MOD)
        return LLVMBuildSelect(b, rounded_up, LLVMBuildAdd(b, rest, safe, ""), rest, "");
    return LLVMBuildSelect(b, traps, LLVMBuildMul(b, a, divisor, ""),
                           LLVMBuildSelect(b, rounded_up, LLVMBuildSub(b, quotient, one, ""), quotient, ""), "");
}

/* An operation of one operand has the length of the fraction for its second. */
static LLVMValueRef on_bits(emitter *e, const ir_node *node, LLVMOpcode operation, LLVMValueRef *x)
{
    scan_dtype real = node->args[0]->dtype, whole = real == SCAN_F32 ? SCAN_I32 : SCAN_I64;
    LLVMTypeRef type = emit_type(e, whole, node->lanes);
    LLVMValueRef a = LLVMBuildBitCast(e->builder, x[0], type, "");
    LLVMValueRef b = node->count > 1
                         ? LLVMBuildBitCast(e->builder, x[1], type, "")
                         : emit_splat(e, emit_constant(e, whole, (scalar){dtype_fraction_bits(real)}), node->lanes);
    if (operation == LLVMICmp)
        return compare(e, node->op == OP_BITS_EQ ? OP_EQ : OP_GT, false, a, b);
    return LLVMBuildBitCast(e->builder, LLVMBuildBinOp(e->builder, operation, a, b, ""), LLVMTypeOf(x[0]), "");
}

LLVMValueRef emit_operation_on(emitter *e, const ir_node *node, LLVMValueRef *x)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(x[0]));
    bool is_float = dtype_is_float(node->args[0]->dtype);
    switch ((ir_op)node->op) {
    case OP_ADD: return (is_float ? LLVMBuildFAdd : LLVMBuildAdd)(b, x[0], x[1], "");
    case OP_SUB: return (is_float ? LLVMBuildFSub : LLVMBuildSub)(b, x[0], x[1], "");
    case OP_MUL: return (is_float ? LLVMBuildFMul : LLVMBuildMul)(b, x[0], x[1], "");
    case OP_NEG: return (is_float ? LLVMBuildFNeg : LLVMBuildNeg)(b, x[0], "");
    case OP_DIV: return LLVMBuildFDiv(b, x[0], x[1], "");
    case OP_FLOOR_DIV:
    case OP_MOD: return divide(e, node, x[0], x[1]);
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_GT:
    case OP_GE: return compare(e, (ir_op)node->op, is_float, x[0], x[1]);
    case OP_AND: return LLVMBuildAnd(b, x[0], x[1], "");
    case OP_OR: return LLVMBuildOr(b, x[0], x[1], "");
    case OP_XOR: return LLVMBuildXor(b, x[0], x[1], "");
    case OP_NOT: return LLVMBuildNot(b, x[0], "");
    case OP_SELECT: return LLVMBuildSelect(b, x[0], x[1], x[2], "");
    case OP_MIN: return LLVMBuildSelect(b, compare(e, OP_LT, is_float, x[1], x[0]), x[1], x[0], "");
    case OP_MAX: return LLVMBuildSelect(b, compare(e, OP_LT, is_float, x[0], x[1]), x[1], x[0], "");
    case OP_ABS:
        return is_float ? float_intrinsic(e, "llvm.fabs", x, 1)
                        : LLVMBuildSelect(b, compare(e, OP_LT, false, x[0], zero), LLVMBuildNeg(b, x[0], ""), x[0], "");
    case OP_SQRT: return float_intrinsic(e, "llvm.sqrt", x, 1);
    case OP_FLOOR: return float_intrinsic(e, "llvm.floor", x, 1);
    case OP_CEIL: return float_intrinsic(e, "llvm.ceil", x, 1);
    case OP_TRUNC: return float_intrinsic(e, "llvm.trunc", x, 1);
    case OP_ROUND: return float_intrinsic(e, "llvm.roundeven", x, 1);
    case OP_FMA: return float_intrinsic(e, "llvm.fma", x, 3);
    case OP_COPYSIGN:
        x[1] = LLVMBuildSelect(b, is_nan(e, x[1]), zero, x[1], "");
        return float_intrinsic(e, "llvm.copysign", x, 2);
    case OP_FMOD: return emit_call_by_lane(e, node->dtype == SCAN_F32 ? "fmodf" : "fmod", node, x);
    case OP_ISNAN: return is_nan(e, x[0]);
    case OP_ISINF: return compare_with_infinity(e, OP_EQ, node, x[0]);
    case OP_ISFINITE: return compare_with_infinity(e, OP_LT, node, x[0]);
    case OP_BITS_ADD: return on_bits(e, node, LLVMAdd, x);
    case OP_BITS_SUB: return on_bits(e, node, LLVMSub, x);
    case OP_BITS_AND: return on_bits(e, node, LLVMAnd, x);
    case OP_BITS_XOR: return on_bits(e, node, LLVMXor, x);
    case OP_BITS_UP: return on_bits(e, node, LLVMShl, x);
    case OP_BITS_DOWN: return on_bits(e, node, LLVMLShr, x);
    case OP_BITS_EQ:
    case OP_BITS_GT: return on_bits(e, node, LLVMICmp, x);
    case OP_ORDINARY_POW:
    case OP_FAST_EXP:
    case OP_FAST_POW:
#define OP(...)
#define MATH1(id, ...) case OP_##id:
#define MATH2 MATH1
#include "runtime/ops.def"
        return emit_function(e, node, x);
    case OP_CHAIN:
    case OP_WITH_DERIVATIVE:
    case OP_RULE:
    case OP_PERTURBATION:
    case OP_HELD:
    case OP_COUNT: break;
    }
    fail(SCAN_ERROR_INTERNAL, "there is no operation %d", node->op);
}

static LLVMValueRef operation(emitter *e, const ir_node *node)
{
    LLVMValueRef x[OP_MOST_OPERANDS] = {0};
    for (int i = 0; i < node->count; i++)
        x[i] = emit_value(e, node->args[i]);
    return emit_operation_on(e, node, x);
}

static LLVMValueRef real_like(emitter *e, const ir_node *like, double value)
{
    return emit_splat(e, LLVMConstReal(emit_type(e, like->dtype, 1), value), like->lanes);
}

static LLVMValueRef int_like(emitter *e, const ir_node *like, int64_t value)
{
    return emit_splat(e, emit_constant(e, like->dtype, (scalar){value}), like->lanes);
}

/* LLVM's own saturating conversion takes a vector apart, so this one clamps the float. Only f64 has i32's greatest. */
static LLVMValueRef saturate(emitter *e, const ir_node *node, LLVMValueRef value)
{
    LLVMBuilderRef b = e->builder;
    const ir_node *from = node->args[0];
    double edge = node->dtype == SCAN_I32 ? 0x1p31 : 0x1p63;
    double below = from->dtype == SCAN_F32 ? nextafterf((float)edge, 0) : floor(nextafter(edge, 0));
    LLVMValueRef least = real_like(e, from, -edge), most = real_like(e, from, below);
    LLVMValueRef x = LLVMBuildSelect(b, is_nan(e, value), LLVMConstNull(LLVMTypeOf(value)), value, "");
    x = LLVMBuildSelect(b, compare(e, OP_LT, true, x, least), least, x, "");
    x = LLVMBuildSelect(b, compare(e, OP_LT, true, most, x), most, x, "");
    x = LLVMBuildFPToSI(b, x, emit_type(e, node->dtype, node->lanes), "");
    if (from->dtype == SCAN_F64 && node->dtype == SCAN_I32)
        return x;
    return LLVMBuildSelect(b, compare(e, OP_GE, true, value, real_like(e, from, edge)),
                           int_like(e, node, node->dtype == SCAN_I32 ? INT32_MAX : INT64_MAX), x, "");
}

/* With AVX2 but not AVX-512, x86 converts between floats and i64 a lane at a time. */
static bool converts_by_lane(const emitter *e, const ir_node *node)
{
    return node->lanes > 1 && e->machine->masked_loads && !e->machine->cheap_masks;
}

/* Most such values are indices, which fit an i32. */
static LLVMValueRef truncate_to_i64(emitter *e, const ir_node *node, LLVMValueRef value)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef size = float_intrinsic(e, "llvm.fabs", &value, 1), sides[2];
    LLVMValueRef is_large = LLVMBuildFCmp(b, LLVMRealUGE, size, real_like(e, node->args[0], 0x1p31), "");
    LLVMBasicBlockRef blocks[] = {emit_block(e, "large"), emit_block(e, "")}, after = emit_block(e, "");
    emit_mark_unlikely(
        e, LLVMBuildCondBr(b, LLVMBuildIsNotNull(b, emit_lane_bits(e, is_large), ""), blocks[0], blocks[1]));
    for (int side = 0; side < 2; side++) {
        LLVMPositionBuilderAtEnd(b, blocks[side]);
        sides[side] = side == 0 ? saturate(e, node, value)
                                : LLVMBuildSExt(b, LLVMBuildFPToSI(b, value, emit_type(e, SCAN_I32, node->lanes), ""),
                                                LLVMTypeOf(sides[0]), "");
        LLVMBuildBr(b, after);
    }
    LLVMPositionBuilderAtEnd(b, after);
    LLVMValueRef result = LLVMBuildPhi(b, LLVMTypeOf(sides[0]), "");
    LLVMAddIncoming(result, sides, blocks, 2);
    return result;
}

/* Each half becomes the low bits of a float, and only their sum rounds. */
static LLVMValueRef i64_to_f64(emitter *e, const ir_node *node, LLVMValueRef value)
{
    LLVMBuilderRef b = e->builder;
    const ir_node *from = node->args[0];
    LLVMTypeRef type = emit_type(e, SCAN_F64, node->lanes);
    LLVMValueRef low = LLVMBuildOr(b, LLVMBuildAnd(b, value, int_like(e, from, UINT32_MAX), ""),
                                   int_like(e, from, (scalar){.f64 = 0x1p52}.i), "");
    LLVMValueRef high = LLVMBuildXor(b, LLVMBuildLShr(b, value, int_like(e, from, 32), ""),
                                     int_like(e, from, (scalar){.f64 = 0x1p84 + 0x1p63}.i), "");
    high = LLVMBuildFSub(b, LLVMBuildBitCast(b, high, type, ""), real_like(e, node, 0x1p84 + 0x1p63 + 0x1p52), "");
    return LLVMBuildFAdd(b, high, LLVMBuildBitCast(b, low, type, ""), "");
}

static LLVMValueRef cast(emitter *e, const ir_node *node)
{
    scan_dtype from = node->args[0]->dtype;
    LLVMValueRef value = emit_value(e, node->args[0]);
    LLVMTypeRef type = emit_type(e, node->dtype, node->lanes);
    if (node->dtype == SCAN_BOOL)
        return compare(e, OP_NE, dtype_is_float(from), value, LLVMConstNull(LLVMTypeOf(value)));
    if (converts_by_lane(e, node) && dtype_is_float(from) && node->dtype == SCAN_I64)
        return truncate_to_i64(e, node, value);
    if (converts_by_lane(e, node) && from == SCAN_I64 && node->dtype == SCAN_F64)
        return i64_to_f64(e, node, value);
    if (dtype_is_float(from))
        return dtype_is_float(node->dtype) ? LLVMBuildFPCast(e->builder, value, type, "") : saturate(e, node, value);
    if (dtype_is_float(node->dtype))
        return (from == SCAN_BOOL ? LLVMBuildUIToFP : LLVMBuildSIToFP)(e->builder, value, type, "");
    return LLVMBuildIntCast2(e->builder, value, type, from != SCAN_BOOL, "");
}

/* Outermost terms first, so that the partial sums leave the inner loops; the constant last, to fold into an address. */
static LLVMValueRef sum(emitter *e, const ir_node *node)
{
    LLVMValueRef total = NULL;
    for (int i = 0; i < node->count; i++) {
        LLVMValueRef term = emit_value(e, node->args[i]);
        bool subtracts = total && node->coefficients[i] == -1;
        if (node->coefficients[i] != 1 && !subtracts)
            term = LLVMBuildMul(e->builder, term, emit_int(e, node->coefficients[i]), "");
        total = total ? (subtracts ? LLVMBuildSub : LLVMBuildAdd)(e->builder, total, term, "") : term;
    }
    return node->value.i ? LLVMBuildAdd(e->builder, total, emit_int(e, node->value.i), "") : total;
}

LLVMValueRef emit_arithmetic(emitter *e, const ir_node *node)
{
    LLVMValueRef numbers[MOST_LANES];
    switch (node->kind) {
    case IR_OP: return operation(e, node);
    case IR_CAST: return cast(e, node);
    case IR_AFFINE: return sum(e, node);
    case IR_SPLAT: return emit_splat(e, emit_value(e, node->args[0]), node->lanes);
    case IR_LEAST: {
        LLVMValueRef vector = emit_value(e, node->args[0]);
        return emit_intrinsic(e, "llvm.vector.reduce.smin", (LLVMTypeRef[]){LLVMTypeOf(vector)}, 1, &vector, 1);
    }
    case IR_ANY: return emit_vote(e, node->args[0], false);
    case IR_IOTA:
        for (int lane = 0; lane < node->lanes; lane++)
            numbers[lane] = emit_int(e, lane);
        return LLVMConstVector(numbers, (unsigned)node->lanes);
    default: fail(SCAN_ERROR_INTERNAL, "the JIT has no code for a node of kind %d", (int)node->kind);
    }
}
