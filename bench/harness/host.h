/* Facts about the machine and this process. */
#ifndef BENCH_HOST_H
#define BENCH_HOST_H

#include <stddef.h>

void host_cpu_name(char *name, size_t size);
double host_available_bytes(void);

/* This process's resident memory that is neither shared nor a file's. */
double host_private_bytes(void);

#endif
