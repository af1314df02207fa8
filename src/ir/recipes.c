/* There are no tables, since gathers are slow, and no conversions to integers, which AVX2 lacks for f64. Errors are in
 * units in the last place (ulp), and tests/functions measures them. */
#include "ir/polynomials.h"
#include "ir/recipe_terms.h"

static const struct format {
    int most_exponent;
    double usual_exp;  /* below this size, exp(x) is far enough from the ends that its exponent can be added in */
    double finite_exp; /* above it, exp(x) is 0 or infinite */
} formats[] = {[SCAN_F32] = {127, 86, 105}, [SCAN_F64] = {1023, 708, 746}};

/* The unevaluated sum of a number and a much smaller one. */
typedef struct pair {
    term high, low;
} pair;

static pair split_constant(const expansion *e, double high, double low)
{
    return (pair){N(high), N(high - value_of(e, N(high)) + low)};
}

#define LN2 split_constant(e, M_LN2, 0x1.abc9e3b39803fp-56)
#define LOG2_E split_constant(e, M_LOG2E, 0x1.777d0ffda0d24p-56)
#define LOG10_E split_constant(e, M_LOG10E, 0x1.95355baaafad3p-57)
#define THIRD split_constant(e, 1.0 / 3, 0x1.5555555555555p-56)

/* From the last power of two up, floats are whole numbers. */
static double last_power(const expansion *e)
{
    return (double)(INT64_C(1) << dtype_fraction_bits(e->dtype));
}

/* a + b without error, if |a| >= |b|. */
static pair exact_sum(const expansion *e, term a, term b)
{
    term sum = ADD(a, b);
    return (pair){sum, ADD(SUB(a, sum), b)};
}

/* a * b + c, and what its rounding has lost, if c - (a * b + c) is exact. */
static pair exact_fma(const expansion *e, term a, term b, term c)
{
    term sum = FMA(a, b, c);
    return (pair){sum, FMA(a, b, SUB(c, sum))};
}

static pair exact_product(const expansion *e, term a, term b)
{
    term product = MUL(a, b);
    return (pair){product, FMA(a, b, NEG(product))};
}

/* The terms from number `first` up. Taking them in twos costs a square, and halves the latency of Horner's rule. */
static term series(const expansion *e, const polynomial *by_type, int first, term x)
{
    const double *c = by_type[e->dtype].coefficients + first;
    int at = by_type[e->dtype].count - first - 1;
    term sum = N(c[at]);
    if (at < 3) {
        while (at--)
            sum = FMA(sum, x, N(c[at]));
        return sum;
    }
    term square = MUL(x, x);
    if (at % 2)
        sum = FMA(sum, x, N(c[--at]));
    for (; at > 0; at -= 2)
        sum = FMA(sum, square, FMA(N(c[at - 1]), x, N(c[at - 2])));
    return sum;
}

static term with_sign_of(const expansion *e, term size, term x)
{
    return BINARY(BITS_XOR, size, BINARY(BITS_AND, x, N(-0.0)));
}

/* What a recipe gives. In the usual form that is right unless `is_rare` holds. */
typedef struct outcome {
    term value, is_rare;
} outcome;

/* ---- Exponentials: x = n log(2) + r, and exp(x) = 2^n exp(r) ---- */

/* A number to which this is added becomes whole, and stands in the sum's low bits. */
#define ROUNDER N(1.5 * last_power(e))

/* y 2^n, for `rounded` = n + ROUNDER. Near the ends of the range it takes two steps, of which only one rounds. */
static term scaled(const expansion *e, term y, term rounded)
{
    if (!e->is_general)
        return BINARY(BITS_ADD, y, UNARY(BITS_UP, rounded));
    term half = FMA(SUB(rounded, ROUNDER), N(0.5), ROUNDER), rest = ADD(SUB(rounded, half), ROUNDER);
    return MUL(BINARY(BITS_ADD, y, UNARY(BITS_UP, half)), BINARY(BITS_ADD, N(1), UNARY(BITS_UP, rest)));
}

/* An exponential of x, in units of log(2) or of 1, is 0 or infinite out there. Leaving those lanes out of the
 * arithmetic spares them the processor's slow handling of underflow. */
static term is_finite_exp(const expansion *e, term x, double unit)
{
    return BINARY(LT, UNARY(ABS, x), N(formats[e->dtype].finite_exp * unit));
}

static term exp_operand(const expansion *e, term operand, term x, double unit)
{
    return e->is_general ? SELECT(is_finite_exp(e, x, unit), operand, N(0)) : operand;
}

static outcome exp_outcome(const expansion *e, term y, term x, double unit)
{
    if (!e->is_general)
        return (outcome){y, UNARY(NOT, BINARY(LT, UNARY(ABS, x), N(formats[e->dtype].usual_exp * unit)))};
    return (outcome){.value =
                         SELECT(is_finite_exp(e, x, unit), y, SELECT(BINARY(LT, x, N(0)), N(0), MUL(x, N(INFINITY))))};
}

typedef struct reduced {
    term rounded, n, r; /* r is exact, and lacks the low part of n log(2) */
} reduced;

static reduced reduce_exp(const expansion *e, term x)
{
    term rounded = FMA(x, LOG2_E.high, ROUNDER), n = SUB(rounded, ROUNDER);
    return (reduced){rounded, n, FMA(n, NEG(LN2.high), x)};
}

/* Within 0.96 ulp with exp_series. */
static term exp_by(const expansion *e, const polynomial *terms, term x, bool halved)
{
    reduced at = reduce_exp(e, x);
    term r = FMA(at.n, NEG(LN2.low), at.r);
    return scaled(e, FMA(FMA(series(e, terms, 0, r), r, N(1)), r, N(1)), halved ? SUB(at.rounded, N(1)) : at.rounded);
}

/* exp(y l), within 0.7 ulp. y times the low part of l is at most 0.001. */
static term exp_of_product(const expansion *e, term y, pair l)
{
    pair x = exact_product(e, y, l.high);
    reduced at = reduce_exp(e, x.high);
    term low = FMA(y, l.low, FMA(at.n, NEG(LN2.low), x.low)), r = ADD(at.r, low);
    pair linear = exact_sum(e, N(1), at.r);
    return scaled(e, ADD(linear.high, FMA(MUL(r, r), series(e, exp_series, 0, r), ADD(linear.low, low))), at.rounded);
}

static outcome exp_recipe(const expansion *e, const term *x)
{
    return exp_outcome(e, exp_by(e, exp_series, exp_operand(e, *x, *x, 1), false), *x, 1);
}

static outcome fast_exp_recipe(const expansion *e, const term *x)
{
    return exp_outcome(e, exp_by(e, fast_exp_series, exp_operand(e, *x, *x, 1), false), *x, 1);
}

static outcome exp2_recipe(const expansion *e, const term *x)
{
    term power = exp_operand(e, *x, *x, M_LOG2E), rounded = ADD(power, ROUNDER), r = SUB(power, SUB(rounded, ROUNDER));
    term slope = FMA(series(e, exp2_series, 1, r), r, N(exp2_series[e->dtype].coefficients[0]));
    return exp_outcome(e, scaled(e, FMA(slope, r, N(1)), rounded), *x, M_LOG2E);
}

/* Beyond this size, exp(-x) is lost beside 1. */
#define NEGLIGIBLE_EXP (0.75 * (dtype_fraction_bits(e->dtype) + 3))

/* exp(x) - 1 = (2^n - 1) + 2^n (exp(r) - 1), for a usual x. Only the cubic and higher terms are rounded. */
static pair expm1_pair(const expansion *e, term x, bool may_be_large)
{
    reduced at = reduce_exp(e, x);
    term r = at.r, power = BINARY(BITS_ADD, N(1), UNARY(BITS_UP, at.rounded)), whole = SUB(power, N(1));
    pair quadratic = exact_fma(e, MUL(r, N(0.5)), r, r);
    term low = FMA(MUL(MUL(r, r), r), series(e, expm1_series, 0, r), quadratic.low);
    low = FMA(MUL(at.n, NEG(LN2.low)), ADD(ADD(quadratic.high, N(1)), low), low);
    pair sum = exact_fma(e, power, quadratic.high, whole);
    term lost = may_be_large ? ADD(sum.low, SUB(SUB(power, whole), N(1))) : sum.low;
    return (pair){sum.high, FMA(power, low, lost)};
}

static outcome expm1_recipe(const expansion *e, const term *x)
{
    pair sum = expm1_pair(e, BINARY(MAX, *x, N(-NEGLIGIBLE_EXP)), true);
    term y = SELECT(BINARY(EQ, *x, N(0)), *x, ADD(sum.high, sum.low));
    term is_large = BINARY(GT, *x, N(formats[e->dtype].usual_exp));
    return (outcome){e->is_general ? SELECT(is_large, exp_recipe(e, x).value, y) : y, is_large};
}

/* a + b without error, if neither is negative. */
static pair sum_of_sizes(const expansion *e, term a, term b)
{
    return exact_sum(e, BINARY(MAX, a, b), BINARY(MIN, a, b));
}

/* u / (u + c), with one correction of the quotient. */
static pair ratio(const expansion *e, pair u, double c)
{
    pair divisor = sum_of_sizes(e, u.high, N(c));
    term reciprocal = BINARY(DIV, N(1), divisor.high), q = MUL(u.high, reciprocal);
    term rest = ADD(FMA(NEG(q), divisor.high, u.high), FMA(NEG(q), ADD(divisor.low, u.low), u.low));
    return (pair){q, MUL(rest, reciprocal)};
}

/* u / (u + 2) for u = exp(2 |x|) - 1. No argument is rare. */
static outcome tanh_recipe(const expansion *e, const term *x)
{
    term size = BINARY(MIN, UNARY(ABS, *x), N(NEGLIGIBLE_EXP / 2));
    pair u = expm1_pair(e, ADD(size, size), false), y = ratio(e, exact_sum(e, u.high, u.low), 2);
    return (outcome){.value = with_sign_of(e, ADD(y.high, y.low), *x)};
}

/* With u = exp(size) - 1 and w = u / (u + 1), 2 sinh is u + w and 2 cosh is 2 + u - w. */
static outcome hyperbolic(const expansion *e, term size, bool is_sinh)
{
    pair u = expm1_pair(e, size, true);
    u = exact_sum(e, u.high, u.low);
    pair w = ratio(e, u, 1), sum = exact_sum(e, u.high, is_sinh ? w.high : NEG(w.high));
    term low = ADD(sum.low, is_sinh ? ADD(u.low, w.low) : SUB(u.low, w.low));
    if (!is_sinh) {
        sum = sum_of_sizes(e, sum.high, N(2));
        low = ADD(low, sum.low);
    }
    term y = MUL(ADD(sum.high, low), N(0.5)), is_large = BINARY(GT, size, N(formats[e->dtype].usual_exp));
    if (e->is_general)
        y = SELECT(is_large, exp_outcome(e, exp_by(e, exp_series, size, true), size, 1).value, y);
    return (outcome){y, is_large};
}

static outcome sinh_recipe(const expansion *e, const term *x)
{
    outcome size = hyperbolic(e, UNARY(ABS, *x), true);
    return (outcome){with_sign_of(e, size.value, *x), size.is_rare};
}

static outcome cosh_recipe(const expansion *e, const term *x)
{
    return hyperbolic(e, UNARY(ABS, *x), false);
}

/* ---- Logarithms: x = 2^k (1 + f) with 1 + f from sqrt(1/2) to sqrt(2), and log(1 + f) = 2 atanh(f / (2 + f)) ----
 * No branch comes before a logarithm, so compilers share it among the powers of one base, and move it out of loops. */

typedef struct factored {
    term k, f, s, z; /* s = f / (2 + f) and z = s^2 */
} factored;

static term least_normal(const expansion *e)
{
    return N(e->dtype == SCAN_F32 ? 0x1p-126 : 0x1p-1022);
}

/* All four are finite and none is subnormal, whatever the bits of x are. */
static factored factor(const expansion *e, term x)
{
    double wrap = 2 * (formats[e->dtype].most_exponent + 1); /* flipping this bit makes k's two's complement unsigned */
    term bias = N(last_power(e) + wrap), flip = bias;
    if (e->is_general) {
        term is_subnormal = BINARY(LT, x, least_normal(e));
        x = MUL(x, SELECT(is_subnormal, N(last_power(e)), N(1)));
        bias = SELECT(is_subnormal, ADD(bias, N(dtype_fraction_bits(e->dtype))), bias);
    }
    term offset = BINARY(BITS_SUB, x, N(M_SQRT1_2));
    term m = BINARY(BITS_SUB, x, BINARY(BITS_AND, offset, N(-INFINITY))), f = SUB(m, N(1));
    term s = BINARY(DIV, f, ADD(m, N(1)));
    return (factored){SUB(BINARY(BITS_XOR, UNARY(BITS_DOWN, offset), flip), bias), f, s, MUL(s, s)};
}

/* Whether x is NaN, or not from `least` up to `end`. It takes one comparison, of bits that wrap around. */
static term is_outside(const expansion *e, term x, term least, term end)
{
    term shift = BINARY(BITS_SUB, N(-0.0), least);
    return BINARY(BITS_GT, BINARY(BITS_ADD, x, shift),
                  BINARY(BITS_SUB, BINARY(BITS_ADD, end, shift), (term){.value = {1}}));
}

static term log_unless_special(const expansion *e, term y, term x)
{
    term special = SELECT(BINARY(EQ, x, N(0)), N(-INFINITY), SELECT(BINARY(LT, x, N(0)), N(NAN), x));
    return SELECT(BINARY(AND, BINARY(GT, x, N(0)), BINARY(LT, x, N(INFINITY))), y, special);
}

static outcome log_outcome(const expansion *e, term y, term x)
{
    if (e->is_general)
        return (outcome){.value = log_unless_special(e, y, x)};
    return (outcome){y, is_outside(e, x, least_normal(e), N(INFINITY))};
}

/* Since 2 s = f - s f, the rounding of s touches only a small part of the result. */
static outcome log_recipe(const expansion *e, const term *x)
{
    factored at = factor(e, *x);
    term small = FMA(at.s, FMA(NEG(at.z), series(e, log_series, 0, at.z), at.f), MUL(at.k, NEG(LN2.low)));
    return log_outcome(e, FMA(at.k, LN2.high, SUB(at.f, small)), *x);
}

static term fast_log(const expansion *e, term x)
{
    factored at = factor(e, x);
    return FMA(MUL(at.s, at.z), series(e, fast_log_series, 0, at.z), FMA(at.k, LN2.high, ADD(at.s, at.s)));
}

static outcome fast_log_recipe(const expansion *e, const term *x)
{
    return log_outcome(e, fast_log(e, *x), *x);
}

/* f - s (2 + f). Over 1 + s, it is what the rounding of s takes from the logarithm. */
static term residual(const expansion *e, factored at)
{
    return FMA(NEG(at.s), at.f, SUB(at.f, ADD(at.s, at.s)));
}

/* The error is 0.02 ulp of 1/2 at most. The high part stops at the cubic term, so that an exponential can start on it
 * while the series is summed. */
static pair log_pair(const expansion *e, factored at)
{
    term twice = ADD(at.s, at.s), cube = MUL(at.s, at.z), rest = residual(e, at);
    term high = FMA(cube, N(log_series[e->dtype].coefficients[0]), FMA(at.k, LN2.high, twice));
    term small = FMA(at.k, LN2.low, FMA(rest, SUB(at.z, at.s), rest));
    term low = ADD(ADD(FMA(at.k, LN2.high, NEG(high)), twice), small);
    return (pair){high, FMA(cube, series(e, log_series, 0, at.z), low)};
}

/* The relative error is 2^-12 ulp, since the cubic term is in two parts too. */
static pair long_log_pair(const expansion *e, factored at)
{
    term tail = series(e, long_log_series, 0, at.z), z_low = exact_product(e, at.s, at.s).low;
    pair cube = exact_product(e, at.s, at.z), factor = exact_fma(e, at.z, tail, MUL(THIRD.high, N(2)));
    cube.low = FMA(at.s, z_low, cube.low);
    factor.low = ADD(factor.low, FMA(z_low, tail, MUL(THIRD.low, N(2))));
    pair cubic = exact_product(e, cube.high, factor.high), sum = exact_sum(e, ADD(at.s, at.s), cubic.high);
    cubic.low = FMA(cube.high, factor.low, FMA(cube.low, factor.high, cubic.low));
    term small = FMA(at.k, LN2.low, ADD(cubic.low, BINARY(DIV, residual(e, at), ADD(at.s, N(1)))));
    term high = FMA(at.k, LN2.high, sum.high);
    return (pair){high, ADD(ADD(FMA(at.k, LN2.high, NEG(high)), sum.high), ADD(sum.low, small))};
}

static outcome log_times(const expansion *e, term x, pair unit)
{
    pair l = log_pair(e, factor(e, x));
    return log_outcome(e, FMA(l.high, unit.high, FMA(l.low, unit.high, MUL(l.high, unit.low))), x);
}

static outcome log2_recipe(const expansion *e, const term *x)
{
    return log_times(e, *x, LOG2_E);
}

static outcome log10_recipe(const expansion *e, const term *x)
{
    return log_times(e, *x, LOG10_E);
}

/* log(w) + (1 + x - w) / w, for w = 1 + x as rounded. Where the second part is not small, two terms of the series do.
 */
static outcome log1p_recipe(const expansion *e, const term *x)
{
    pair w = exact_sum(e, N(1), *x), l = log_pair(e, factor(e, w.high));
    term y = ADD(l.high, ADD(l.low, BINARY(DIV, w.low, w.high)));
    term is_tiny = BINARY(LT, UNARY(ABS, *x), N(256 / last_power(e)));
    return log_outcome(e, SELECT(is_tiny, FMA(MUL(*x, N(-0.5)), *x, *x), y), w.high);
}

/* ---- Powers: x^y = exp(y log(x)) ---- */

/* Up to this size of y, log_pair costs a power 0.3 ulp at most. */
enum { LARGEST_ORDINARY_EXPONENT = 16 };

/* These exponents need no logarithm. Each formula rounds once, but for a correction that is far below an ulp. */
static const double simple_exponents[] = {-1, 0.5, 1, 1.5, 2, 3, 4};

exponent_class exponent_class_of(double y)
{
    for (int i = 0; i < COUNT_OF(simple_exponents); i++)
        if (y == simple_exponents[i])
            return EXPONENT_SIMPLE;
    return fabs(y) <= LARGEST_ORDINARY_EXPONENT ? EXPONENT_ORDINARY : EXPONENT_ANY;
}

/* It holds for them all, and for a few more. */
static term may_be_simple(const expansion *e, term y)
{
    term to_halves = N(0.75 * last_power(e)), is_near = BINARY(LE, UNARY(ABS, SUB(y, N(1.5))), N(2.5));
    return BINARY(AND, is_near, BINARY(EQ, SUB(ADD(y, to_halves), to_halves), y));
}

static term corrected_product(const expansion *e, term a, term b, term correction)
{
    return FMA(a, b, SELECT(UNARY(ISFINITE, correction), correction, N(0)));
}

static term simple_power(const expansion *e, term x, double y)
{
    if (y == -1 || y == 1 || y == 2)
        return y == -1 ? BINARY(DIV, N(1), x) : y == 1 ? x : MUL(x, x);
    if (y == 3 || y == 4) {
        pair square = exact_product(e, x, x);
        term slope = y == 3 ? x : ADD(square.high, square.high);
        return corrected_product(e, square.high, y == 3 ? x : square.high, MUL(square.low, slope));
    }
    term size = UNARY(ABS, x), root = SELECT(BINARY(EQ, x, N(-INFINITY)), size, UNARY(ABS, UNARY(SQRT, x)));
    return y == 0.5 ? root : corrected_product(e, size, root, MUL(FMA(NEG(root), root, size), MUL(root, N(0.5))));
}

/* `power` is that of |x|, and `product` is y log(|x|), for what is finite. */
static outcome general_power(const expansion *e, term power, term product, term x, term y)
{
    term size = UNARY(ABS, x), half = MUL(y, N(0.5)), is_whole = BINARY(EQ, UNARY(TRUNC, y), y);
    power = exp_outcome(e, power, product, 1).value;
    power = SELECT(BINARY(OR, BINARY(EQ, size, N(1)), BINARY(EQ, y, N(0))), N(1), power);
    power = SELECT(BINARY(AND, is_whole, BINARY(NE, UNARY(TRUNC, half), half)), with_sign_of(e, power, x), power);
    term is_negative = BINARY(AND, BINARY(LT, x, N(0)), BINARY(GT, x, N(-INFINITY)));
    return (outcome){.value = SELECT(BINARY(AND, is_negative, UNARY(NOT, is_whole)), N(NAN), power)};
}

/* A known exponent turns the test of the product into a narrower one of the base. A base of 0 with a positive exponent
 * is no rarity: it is most of the points in microphysics. */
static outcome usual_power(const expansion *e, term power, term product, term x, term y)
{
    double reach = formats[e->dtype].most_exponent - 4;
    bool is_narrowed = e->writer && !y.code && fabs(value_of(e, y)) < reach;
    reach = is_narrowed ? floor(reach / fmax(fabs(value_of(e, y)), 1)) : reach;
    term is_rare = is_outside(e, x, N(exp2(-reach)), N(exp2(reach)));
    if (!is_narrowed)
        is_rare = BINARY(OR, is_rare, exp_outcome(e, power, product, 1).is_rare);
    term is_zero = BINARY(AND, BINARY(BITS_EQ, x, N(0)), BINARY(GT, y, N(0)));
    return (outcome){SELECT(is_zero, N(0), power), BINARY(AND, is_rare, UNARY(NOT, is_zero))};
}

/* An exponent that is known to be whole needs no general form for a negative base. */
static term base_of(const expansion *e, const term *x)
{
    bool is_whole = !x[1].code && value_of(e, x[1]) == trunc(value_of(e, x[1]));
    return e->is_general || is_whole ? UNARY(ABS, *x) : *x;
}

static outcome power_outcome(const expansion *e, term power, term product, const term *x)
{
    if (e->is_general)
        return general_power(e, power, product, x[0], x[1]);
    outcome usual = usual_power(e, power, product, base_of(e, x), x[1]);
    if (!x[1].code && fabs(fmod(value_of(e, x[1]), 2)) == 1)
        usual.value = with_sign_of(e, usual.value, *x);
    return usual;
}

static term power_product(const expansion *e, term y, term logarithm, term base)
{
    return MUL(y, e->is_general ? log_unless_special(e, logarithm, base) : logarithm);
}

static outcome power_from(const expansion *e, pair l, const term *x)
{
    term product = power_product(e, x[1], l.high, base_of(e, x));
    return power_outcome(e, exp_of_product(e, exp_operand(e, x[1], product, 1), l), product, x);
}

static pair power_logarithm(const expansion *e, term base, bool is_fast)
{
    if (e->writer && e->writer->logarithm[0] && !e->is_general)
        return (pair){{.code = e->writer->logarithm[0]}, {.code = e->writer->logarithm[1]}};
    return is_fast ? (pair){fast_log(e, base), N(0)} : log_pair(e, factor(e, base));
}

void recipe_write_logarithm(recipe_writer *writer, ir_op op, scan_dtype dtype, void *base)
{
    const expansion *e = &(expansion){writer, dtype, false};
    pair l = power_logarithm(e, (term){.code = base}, op == OP_FAST_POW);
    writer->logarithm[0] = l.high.code;
    writer->logarithm[1] = code_of(e, l.low);
}

static outcome ordinary_pow_recipe(const expansion *e, const term *x)
{
    return power_from(e, power_logarithm(e, base_of(e, x), false), x);
}

/* The bits depend on the exponent's value alone, and not on whether it is known. */
static outcome pow_recipe(const expansion *e, const term *x)
{
    term y = x[1], is_large = UNARY(NOT, BINARY(LE, UNARY(ABS, y), N(LARGEST_ORDINARY_EXPONENT)));
    if (!y.code && exponent_class_of(value_of(e, y)) == EXPONENT_SIMPLE)
        return (outcome){.value = simple_power(e, *x, value_of(e, y))};
    pair l = power_logarithm(e, base_of(e, x), false);
    term parts[] = {l.high, l.low};
    optional_steps steps = begin_optional(e, is_large, parts, 2);
    if (steps.is_written) {
        pair longer = long_log_pair(e, factor(e, base_of(e, x)));
        parts[0] = SELECT(is_large, longer.high, l.high);
        parts[1] = SELECT(is_large, longer.low, l.low);
    }
    end_optional(e, steps, parts, 2);
    outcome power = power_from(e, (pair){parts[0], parts[1]}, x);
    if (!y.code)
        return power;
    steps = begin_optional(e, may_be_simple(e, y), &power.value, 1);
    for (int i = 0; i < COUNT_OF(simple_exponents); i++)
        power.value =
            SELECT(BINARY(EQ, y, N(simple_exponents[i])), simple_power(e, *x, simple_exponents[i]), power.value);
    end_optional(e, steps, &power.value, 1);
    return power;
}

static outcome fast_pow_recipe(const expansion *e, const term *x)
{
    term base = base_of(e, x), product = power_product(e, x[1], power_logarithm(e, base, true).high, base);
    return power_outcome(e, exp_by(e, fast_exp_series, exp_operand(e, product, product, 1), false), product, x);
}

static outcome cbrt_recipe(const expansion *e, const term *x)
{
    term size = UNARY(ABS, *x), is_own_root = BINARY(EQ, size, N(0));
    pair l = log_pair(e, factor(e, size));
    l.low = FMA(l.high, MUL(THIRD.low, N(3)), l.low);
    if (e->is_general)
        is_own_root = BINARY(OR, is_own_root, UNARY(NOT, BINARY(LT, size, N(INFINITY))));
    term y = SELECT(is_own_root, *x, with_sign_of(e, exp_of_product(e, THIRD.high, l), *x));
    return (outcome){y, BINARY(AND, log_outcome(e, y, size).is_rare, UNARY(NOT, is_own_root))};
}

/* ---- Around SLEEF ---- */

/* SLEEF's sinh, cosh and log1p give infinity above a limit, where the true values are still finite. There the argument
 * is scaled down first. `shift` is `power` * log(2) to within 2^-53 or 2^-24, and a multiple of the ulp of what it
 * meets, so it costs about half an ulp. */
static const struct {
    double hyperbolic_limit, log1p_limit, shift;
    int power;
} scaling[] = {[SCAN_F32] = {0x1.62e42ep+6, 0x1.2ced32p+126, 0x1.62e43p+3, 16},
               [SCAN_F64] = {0x1.62e42fefa39efp+9, 1e307, 0x1.52417db067f38p+6, 122}};

static outcome sleef_hyperbolic(const expansion *e, ir_op sleef, term x)
{
    term is_large = BINARY(GT, UNARY(ABS, x), N(scaling[e->dtype].hyperbolic_limit));
    term smaller = SUB(x, with_sign_of(e, N(scaling[e->dtype].shift), x));
    term y = apply(e, sleef, SELECT(is_large, smaller, x), N(0), N(0));
    return (outcome){.value = SELECT(is_large, MUL(y, N(ldexp(1, scaling[e->dtype].power))), y)};
}

static outcome sleef_sinh_recipe(const expansion *e, const term *x)
{
    return sleef_hyperbolic(e, OP_SLEEF_SINH, *x);
}

static outcome sleef_cosh_recipe(const expansion *e, const term *x)
{
    return sleef_hyperbolic(e, OP_SLEEF_COSH, *x);
}

static outcome sleef_log1p_recipe(const expansion *e, const term *x)
{
    term is_large = BINARY(GT, *x, N(scaling[e->dtype].log1p_limit));
    term y = UNARY(SLEEF_LOG1P, SELECT(is_large, MUL(*x, N(ldexp(1, -scaling[e->dtype].power))), *x));
    return (outcome){.value = SELECT(is_large, ADD(y, N(scaling[e->dtype].shift)), y)};
}

/* By operation, and then by whether the family is one of MATH_SLEEF. */
static outcome (*const recipes[OP_COUNT][2])(const expansion *e, const term *x) = {
    [OP_EXP] = {exp_recipe},
    [OP_EXP2] = {exp2_recipe},
    [OP_EXPM1] = {expm1_recipe},
    [OP_TANH] = {tanh_recipe},
    [OP_LOG] = {log_recipe},
    [OP_LOG2] = {log2_recipe},
    [OP_LOG10] = {log10_recipe},
    [OP_LOG1P] = {log1p_recipe, sleef_log1p_recipe},
    [OP_POW] = {pow_recipe},
    [OP_ORDINARY_POW] = {ordinary_pow_recipe, ordinary_pow_recipe},
    [OP_CBRT] = {cbrt_recipe},
    [OP_FAST_EXP] = {fast_exp_recipe, fast_exp_recipe},
    [OP_FAST_LOG] = {fast_log_recipe},
    [OP_FAST_POW] = {fast_pow_recipe, fast_pow_recipe},
    [OP_SINH] = {sinh_recipe, sleef_sinh_recipe},
    [OP_COSH] = {cosh_recipe, sleef_cosh_recipe},
};

bool op_has_recipe(ir_op op, math_family family)
{
    return recipes[op][(family & MATH_SLEEF) != 0];
}

__attribute__((noinline)) term recipe_apply(recipe_writer *writer, ir_op op, scan_dtype dtype, math_family family,
                                            recipe_form form, const term *operands)
{
    const expansion *e = &(expansion){writer, dtype, form == FORM_GENERAL};
    if (!op_has_recipe(op, family))
        fail(SCAN_ERROR_INTERNAL, "'%s' has no recipe", op_table[op].spelling);
    outcome made = recipes[op][(family & MATH_SLEEF) != 0](e, operands);
    if (writer && !e->is_general && made.is_rare.code) {
        void *own[] = {code_of(e, operands[0]), op_table[op].arity > 1 ? code_of(e, operands[1]) : NULL};
        return (term){.code = writer->unless_rare(writer, made.is_rare.code, code_of(e, made.value), op, own)};
    }
    if (!e->is_general && made.is_rare.value.i)
        return recipe_apply(writer, op, dtype, family, FORM_GENERAL, operands);
    return writer ? (term){.code = code_of(e, made.value)} : made.value;
}

static outcome evaluate_common(ir_op op, scan_dtype dtype, const term *x)
{
    const expansion *e = &(expansion){.dtype = dtype};
    return op == OP_EXP ? exp_recipe(e, x) : op == OP_LOG ? log_recipe(e, x) : pow_recipe(e, x);
}

/* The commonest recipes are compiled for values alone, which makes them several times as fast in the interpreter. */
__attribute__((flatten)) scalar recipe_evaluate(ir_op op, scan_dtype dtype, math_family family, const scalar *operands)
{
    const term x[] = {{.value = operands[0]}, {.value = operands[op_table[op].arity - 1]}};
    if (op != OP_EXP && op != OP_LOG && op != OP_POW)
        return recipe_apply(NULL, op, dtype, family, FORM_USUAL, x).value;
    outcome made = dtype == SCAN_F32 ? evaluate_common(op, SCAN_F32, x) : evaluate_common(op, SCAN_F64, x);
    return (made.is_rare.value.i ? recipe_apply(NULL, op, dtype, family, FORM_GENERAL, x) : made.value).value;
}
