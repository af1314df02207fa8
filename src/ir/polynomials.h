/* The coefficients of recipes.c, from the constant term up. Each set is the minimax fit that makes the relative error
 * of its function least, for |r| <= 0.3478 or |s| <= 0.17158, with the later terms fitted again as each is rounded. */
#ifndef SCAN_IR_POLYNOMIALS_H
#define SCAN_IR_POLYNOMIALS_H

#include <scanjit/types.h>

typedef struct polynomial {
    int count;
    double coefficients[11];
} polynomial;

/* (exp(r) - 1 - r) / r^2 */
static const polynomial exp_series[] = {
    [SCAN_F32] = {5, {0x1.fffffcp-2, 0x1.55549p-3, 0x1.5558b4p-5, 0x1.123b24p-7, 0x1.6a4be8p-10}},
    [SCAN_F64] = {10,
                  {0x1.000000000000ap-1, 0x1.55555555554f8p-3, 0x1.55555555505f5p-5, 0x1.1111111128067p-7,
                   0x1.6c16c184bb94bp-10, 0x1.a01a0129bfd6cp-13, 0x1.a0199876b7e5cp-16, 0x1.71df247e389cp-19,
                   0x1.28aef3a4ce66ep-22, 0x1.ad84356075a98p-26}},
};

/* The same with a term fewer */
static const polynomial fast_exp_series[] = {
    [SCAN_F32] = {4, {0x1.fffdf6p-2, 0x1.5557bap-3, 0x1.572dp-5, 0x1.105f72p-7}},
    [SCAN_F64] = {9,
                  {0x1.ffffffffffec7p-2, 0x1.555555555058ep-3, 0x1.555555558a905p-5, 0x1.1111112624bd6p-7,
                   0x1.6c16c0c49764bp-10, 0x1.a0198bb1b7e3bp-13, 0x1.a01b81e58a5fap-16, 0x1.72eafe948737ep-19,
                   0x1.2705ed02d8334p-22}},
};

/* (2^r - 1) / r, for |r| <= 1/2 */
static const polynomial exp2_series[] = {
    [SCAN_F32] = {6, {0x1.62e43p-1, 0x1.ebfbdcp-3, 0x1.c6af7ap-5, 0x1.3b2dd2p-7, 0x1.5f0948p-10, 0x1.417a9cp-13}},
    [SCAN_F64] = {11,
                  {0x1.62e42fefa39efp-1, 0x1.ebfbdff82c59cp-3, 0x1.c6b08d704a0d4p-5, 0x1.3b2ab6fba11f1p-7,
                   0x1.5d87fe78b3beap-10, 0x1.4309130c02312p-13, 0x1.ffcbfbf8a097bp-17, 0x1.62bfcddba679dp-20,
                   0x1.b5260e038be04p-24, 0x1.e611a51514bb4p-28, 0x1.e80e3fc5af5f8p-32}},
};

/* (exp(r) - 1 - r - r^2 / 2) / r^3 */
static const polynomial expm1_series[] = {
    [SCAN_F32] = {5, {0x1.555556p-3, 0x1.5554f4p-5, 0x1.110ffcp-7, 0x1.6d3f56p-10, 0x1.a254f8p-13}},
    [SCAN_F64] = {10,
                  {0x1.5555555555559p-3, 0x1.5555555555559p-5, 0x1.111111110f618p-7, 0x1.6c16c16c147f1p-10,
                   0x1.a01a01b02cab1p-13, 0x1.a01a01b03aa7bp-16, 0x1.71ddf785f6371p-19, 0x1.27e4c5f1fde71p-22,
                   0x1.af604ce19b065p-26, 0x1.1f95914813f16p-29}},
};

/* (2 atanh(s) - 2 s) / s^3, in z = s^2 */
static const polynomial log_series[] = {
    [SCAN_F32] = {3, {0x1.55557ap-1, 0x1.995ed6p-2, 0x1.31e082p-2}},
    [SCAN_F64] = {7,
                  {0x1.5555555555592p-1, 0x1.999999997ff1ep-2, 0x1.24924941e10a9p-2, 0x1.c71c521481d51p-3,
                   0x1.74663ce6f7de9p-3, 0x1.39a1e90b8c1f8p-3, 0x1.2f03bb87ecb34p-3}},
};

/* The same with a term fewer */
static const polynomial fast_log_series[] = {
    [SCAN_F32] = {2, {0x1.5546d4p-1, 0x1.a5eafp-2}},
    [SCAN_F64] = {6,
                  {0x1.555555555395fp-1, 0x1.999999a294fefp-2, 0x1.24924176a969dp-2, 0x1.c72278b460d1cp-3,
                   0x1.732c105e4d2f1p-3, 0x1.58788be993317p-3}},
};

/* ((2 atanh(s) - 2 s) / s^3 - 2/3) / s^2, in z = s^2 */
static const polynomial long_log_series[] = {
    [SCAN_F32] = {3, {0x1.999ap-2, 0x1.24528p-2, 0x1.dfa10ap-3}},
    [SCAN_F64] = {8,
                  {0x1.9999999999996p-2, 0x1.2492492492f51p-2, 0x1.c71c71c5968f5p-3, 0x1.745d182956b8p-3,
                   0x1.3b1364c93a0aap-3, 0x1.11206f302c029p-3, 0x1.de3d7051fc2ddp-4, 0x1.eac5bf9727758p-4}},
};

#endif
