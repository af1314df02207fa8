/* The processors and GPUs that code can be generated for. Only these processors' names reach LLVM, which ends the
 * process on one that it does not know. */
#include "base/text.h"
#include "driver/options.h"
#include "jit/codegen.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define X86 "x86_64-unknown-linux-gnu"

enum { HOST, BASELINE, AVX2, AVX512, ZEN3, ZEN4, AARCH64, OPENCL, CUDA };

/* What every device of its kind has, less the word in which a group votes, and one that OpenCL's launch passes. */
enum { OPENCL_LOCAL_BYTES = (32 << 10) - 16, CUDA_LOCAL_BYTES = (48 << 10) - 8 };

#define GPU .vector_bytes = 8, .vector_registers = 64, .group_size = 128, .private_bytes = 512, .math = MATH_FUSED

/* Zen 3 is fitted to timings. The others differ from it as their makers' manuals and published tables say. */
static const machine_row haswell = {"haswell", 2.4, 400, 4, 2, 1.6, 6, 16, 64, 4096, {32 << 10, 256 << 10}},
                         skylake = {"skylake", 1.9, 520, 2.5, 0, 1.2, 6, 24, 64, 4096, {32 << 10, 1 << 20}},
                         zen3 = {"zen3", 2.8, 600, 7, 12, 1.5, 8, 16, 60, 4096, {32 << 10, 512 << 10}},
                         zen4 = {"zen4", 2.4, 680, 6, 0, 1, 10, 24, 60, 4096, {32 << 10, 1 << 20}},
                         neoverse = {"neoverse", 2.4, 480, 3, 6, 2, 8, 16, 60, 4096, {64 << 10, 1 << 20}};

#define WITH_AVX2 X86, "x86-64-v3", "", {"avx2128", "avx2"}, 32, 16, .masked_loads = true, .math = MATH_FUSED
#define WITH_AVX512                                                                                          \
    X86, "x86-64-v4", "", {"avx2128", "avx2", "avx512f"}, 64, 32, .masked_loads = true, .cheap_masks = true, \
        .math = MATH_FUSED
#define BY_AMD .slow_gathers = true, .streams_parts = true

static target targets[] = {
    [HOST] = {0},
    [BASELINE] = {"x86-64", X86, "x86-64", "", {"sse2"}, 16, 16, .math = MATH_PLAIN, .row = &haswell},
    [AVX2] = {"avx2", WITH_AVX2, .row = &haswell},
    [AVX512] = {"avx512", WITH_AVX512, .row = &skylake},
    [ZEN3] = {"zen3", WITH_AVX2, BY_AMD, .row = &zen3},
    [ZEN4] = {"zen4", WITH_AVX512, BY_AMD, .row = &zen4},
    [AARCH64] = {"aarch64",
                 "aarch64-unknown-linux-gnu",
                 "generic",
                 "+neon",
                 {"advsimd"},
                 16,
                 32,
                 .math = MATH_FUSED,
                 .row = &neoverse},
    [OPENCL] = {"opencl", GPU, .local_bytes = OPENCL_LOCAL_BYTES, .constant_bytes = 64 << 10},
    [CUDA] = {"cuda", GPU, .local_bytes = CUDA_LOCAL_BYTES},
};

static target with_sleef[COUNT_OF(targets)];
static int64_t tile_bytes, last_cache_bytes;

/* The measured best on Ice Lake, Zen 3 and Zen 5. Zen's third level is near enough to make up for a small second. */
static int64_t bytes_for_a_tile(int64_t second_level)
{
#ifdef __x86_64__
    if (__builtin_cpu_is("intel"))
        return second_level / 6;
    if (__builtin_cpu_is("amd") && second_level <= 512 << 10)
        return 2 * second_level;
#endif
    return second_level / 2;
}

static void look_at_host(void)
{
#ifdef __x86_64__
    targets[BASELINE].runs_here = true;
    targets[AVX2].runs_here = host_has_fma() && __builtin_cpu_supports("bmi2");
    targets[AVX512].runs_here = targets[AVX2].runs_here && __builtin_cpu_supports("avx512vl") &&
                                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    targets[ZEN3].runs_here = targets[AVX2].runs_here;
    targets[ZEN4].runs_here = targets[AVX512].runs_here;
    int widest = targets[AVX512].runs_here ? AVX512 : targets[AVX2].runs_here ? AVX2 : BASELINE;
    targets[HOST] = targets[widest != BASELINE && __builtin_cpu_is("amd") ? widest + ZEN3 - AVX2 : widest];
#else
    targets[AARCH64].runs_here = true;
    targets[HOST] = targets[AARCH64];
#endif
    targets[HOST].name = "host";
    codegen_name_host(&targets[HOST]);
#ifdef __aarch64__
    /* LLVM takes SVE for granted from the processor's name, even where the kernel does not let programs use it. */
    static char features[4096];
    if (!(getauxval(AT_HWCAP) & HWCAP_SVE)) {
        snprintf(features, sizeof features, "%.4000s,-sve", *targets[HOST].features ? targets[HOST].features : "+neon");
        targets[HOST].features = features;
    }
#endif
    for (int i = 0; i < COUNT_OF(targets); i++) {
        with_sleef[i] = targets[i];
        with_sleef[i].math |= MATH_SLEEF;
    }
    long second = sysconf(_SC_LEVEL2_CACHE_SIZE), third = sysconf(_SC_LEVEL3_CACHE_SIZE);
    tile_bytes = bytes_for_a_tile(second > 0 ? second : 512 << 10);
    /* A large last level is shared among many cores, or split into parts of which a core reaches one. */
    last_cache_bytes = third > 0 && third < 32 << 20 ? third : 32 << 20;
}

static void know_host(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_at_host);
}

const target *target_named(const char *name)
{
    know_host();
    suggestion nearest = {.wanted = name};
    for (int i = 0; i < COUNT_OF(targets); i++) {
        if (strcmp(targets[i].name, name) == 0)
            return &targets[i];
        suggestion_offer(&nearest, targets[i].name);
    }
    fail(SCAN_ERROR_USAGE,
         "there is no target '%s', only host, x86-64, avx2, avx512, zen3, zen4, aarch64, opencl and cuda%s", name,
         suggestion_phrase(&nearest));
}

const target *target_with_math(const char *name, bool sleef_math)
{
    const target *named = target_named(name);
    return sleef_math ? &with_sleef[named - targets] : named;
}

int64_t host_tile_bytes(void)
{
    know_host();
    return tile_bytes;
}

int64_t host_last_cache_bytes(void)
{
    know_host();
    return last_cache_bytes;
}
