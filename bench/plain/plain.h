/* The kernels in C as a modeller writes them: loops in the order that suits the layout, left to the compiler to
 * vectorise, with no intrinsics. They take the arguments of the programs in kernels/, packed. */
#ifndef BENCH_PLAIN_H
#define BENCH_PLAIN_H

#include <scanjit/scanjit.h>

/* One thread's temporaries. They are kept between calls, as a model would keep them. */
typedef struct plain_workspace {
    void *memory;
    size_t bytes;
} plain_workspace;

/* One thread's part of a call. */
typedef struct plain_job {
    const scan_array *args;
    int64_t width; /* of a tile; 0 for no tiling */
    int part, parts;
    plain_workspace *workspace;
} plain_job;

typedef struct plain_range {
    int64_t begin, end;
    int64_t width; /* of a tile: at least 1, and no more than the range needs */
} plain_range;

/* This thread's share of `count` items, with its ends at multiples of `grain`. */
plain_range plain_share(const plain_job *job, int64_t count, int64_t grain);

/* At least `bytes` of the workspace, on a cache line. Ends the process when memory runs out. */
void *plain_scratch(const plain_job *job, int64_t bytes);

static inline int64_t plain_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

typedef void plain_kernel(const plain_job *job);

/* For data with columns fastest. */
plain_kernel tridiag_planes_f64, tridiag_planes_f32, advection_rows_f64, advection_rows_f32;
plain_kernel diffusion_by_level, nabla_by_level, remap_planes, longwave_planes, fill_mask_planes, species_planes;

/* For data with levels fastest. */
plain_kernel tridiag_columns_f64, tridiag_columns_f32, tridiag_groups_f64, tridiag_groups_f32;
plain_kernel advection_columns_f64, advection_columns_f32, advection_groups_f64, advection_groups_f32;
plain_kernel diffusion_by_slab, nabla_by_vertex, remap_columns, longwave_columns, matmul_rows;
plain_kernel fill_mask_rows, species_columns;

/* For either. */
plain_kernel kessler_columns;

#endif
