#include "emit/printer.h"

const dialect c_dialect = {
    .title = "C with OpenMP",
    .how_to_build = "cc -O2 -march=native -fno-math-errno -fopenmp -c on that processor, and link with -lsleef -lm",
    .header_includes = "",
    .placement = "int threads",
    .placement_names = "threads",
    .default_placement = "SCAN_THREADS",
    .placement_help = "on at most that many threads; 0 asks OpenMP",
    .templates = {template_openmp, template_vectors, template_scalars, template_call},
    .kernel_head = "static int",
    .global = "",
    .constant = "static const",
    .no_aliasing = "restrict",
};

const dialect opencl_dialect = {
    .title = "OpenCL",
    .how_to_build = "cc -O2 -c, and link with -lOpenCL -lm",
    .header_includes = "#ifndef CL_TARGET_OPENCL_VERSION\n#define CL_TARGET_OPENCL_VERSION 120\n#endif\n"
                       "#include <CL/cl.h>\n\n",
    .placement = "cl_command_queue queue, const cl_mem *buffers",
    .placement_names = "queue, buffers",
    .default_placement = "NULL, NULL",
    .placement_help = "on an in-order queue. Where buffers[i] is set, array i is in that\n"
                      " * buffer from its first byte and is not copied. Either may be NULL",
    .templates = {template_opencl, template_device, template_scalars, template_call},
    .kernel_templates = {template_opencl_kernels, template_device, template_scalars},
    .is_device = true,
    .kernel_head = "__kernel __attribute__((reqd_work_group_size(%d, 1, 1))) void",
    .kernel_handle = "\"%s\"",
    .local_parameter = ", __local i64 *scan_locals",
    .global = "__global ",
    .local = "__local ",
    .constant = "__constant",
    .no_aliasing = "restrict",
};

const dialect cuda_dialect = {
    .title = "CUDA",
    .how_to_build = "nvcc -O2 -arch=native -c, in a file that ends in .cu",
    .header_includes = "#include <cuda_runtime_api.h>\n\n",
    .placement = "cudaStream_t stream",
    .placement_names = "stream",
    .default_placement = "0",
    .placement_help = "on a stream. In both, arrays in device or managed memory are not copied",
    .templates = {template_cuda, template_device, template_scalars, template_call},
    .is_device = true,
    .guards_products = true,
    .kernel_head = "static __global__ void __launch_bounds__(%d)",
    .kernel_handle = "SCAN_KERNEL(%s)",
    .local_parameter = "",
    .global = "",
    .local = "__shared__ ",
    .constant = "static __device__ const",
    .no_aliasing = "__restrict__",
};
