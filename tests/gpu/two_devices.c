/* Calls the emitted OpenCL of examples/tridiag.scan on two contexts in turn, and counts the builds and the buffers. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <scanjit/scanjit.h>
#include <stdio.h>

scan_status tridiag_run_with(const scan_array *args, size_t count, cl_command_queue queue, const cl_mem *buffers);
const char *tridiag_last_error(void);
void tridiag_release(void);

static int builds, buffers;

/* The emitted source is compiled to call these two in the place of OpenCL's. */
cl_int counted_build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                     void (*notify)(cl_program, void *), void *context);
cl_mem counted_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error);

cl_int counted_build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                     void (*notify)(cl_program, void *), void *context)
{
    builds++;
    return clBuildProgram(program, count, devices, options, notify, context);
}

cl_mem counted_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    buffers++;
    return clCreateBuffer(context, flags, size, host, error);
}

static bool solves(cl_command_queue queue, int expected_builds, int expected_buffers)
{
    double values[5][2] = {{0, 1}, {2, 2}, {1, 0}, {4, 5}};
    const int64_t shape[] = {1, 2};
    scan_array args[5];
    for (int i = 0; i < 5; i++)
        args[i] = (scan_array){values[i], SCAN_F64, 2, shape, NULL};
    builds = buffers = 0;
    scan_status status = tridiag_run_with(args, 5, queue, NULL);
    printf("x = %g, %g after %d builds and %d buffers %s\n", values[4][0], values[4][1], builds, buffers,
           status == SCAN_OK ? "" : tridiag_last_error());
    return values[4][0] == 1 && values[4][1] == 2 && builds == expected_builds && buffers == expected_buffers;
}

int main(void)
{
    enum { SKIPPED = 77, COPIES = 5, KEPT = 3 };
    cl_platform_id platform;
    cl_device_id devices[2];
    cl_command_queue queues[2];
    cl_uint count = 0;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, &count)) {
        puts("there is no OpenCL device here");
        return SKIPPED;
    }
    for (cl_uint i = 0; i < 2; i++) {
        cl_device_id device = devices[i % count];
        queues[i] = clCreateCommandQueue(clCreateContext(NULL, 1, &device, NULL, NULL, NULL), device, 0, NULL);
    }
    bool is_right = true;
    for (int turn = 0; turn < 6; turn++)
        is_right = solves(queues[turn % 2], turn < 2, turn < 2 ? COPIES + KEPT : COPIES) && is_right;
    tridiag_release();
    return !(solves(queues[0], 1, COPIES + KEPT) && is_right);
}
