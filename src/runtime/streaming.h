/* Stores that bypass the caches. */
#ifndef SCAN_RUNTIME_STREAMING_H
#define SCAN_RUNTIME_STREAMING_H

#include <string.h>

typedef long long quarter_line __attribute__((vector_size(16)));

/* `to` lies on a boundary of the value's size, here and below. */
static inline void stream_quarter_line(void *to, quarter_line value)
{
#ifdef __clang__
    __builtin_nontemporal_store(value, (quarter_line *)to);
#elif defined(__SSE2__)
    __builtin_ia32_movntdq((quarter_line *)to, value);
#else
    memcpy(to, &value, sizeof value);
#endif
}

#ifdef __x86_64__
__attribute__((target("avx512f"))) static inline void stream_line(void *to, const void *from)
{
    typedef long long whole_line __attribute__((vector_size(64)));
    whole_line value;
    memcpy(&value, from, sizeof value);
#ifdef __clang__
    __builtin_nontemporal_store(value, (whole_line *)to);
#else
    __builtin_ia32_movntdq512((whole_line *)to, value);
#endif
}
#endif

#endif
