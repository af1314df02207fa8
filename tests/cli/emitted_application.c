/* Solves two columns with an emitted header and source alone. As OpenCL, it then keeps the arrays on the device. */
#include <stdio.h>

#if __has_include("tridiag.h")
#include "tridiag.h"

static double a[] = {0, 1, 0, 1}, b[] = {2, 2, 4, 4}, c[] = {1, 0, 0, 0}, d[] = {4, 5, 8, 6}, x[4];

static scan_array field(double *data)
{
    static const int64_t shape[] = {2, 2};
    return (scan_array){data, SCAN_F64, 2, shape, NULL};
}

static void report(scan_status status)
{
    if (status == SCAN_OK)
        printf("%g %g %g %g\n", x[0], x[1], x[2], x[3]);
    else
        printf("%d: %s\n", (int)status, tridiag_last_error());
}

#ifdef CL_TARGET_OPENCL_VERSION
static void run_on_buffers(void)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    double doubled[] = {8, 10, 16, 12};
    cl_mem buffers[5] = {NULL};
    buffers[3] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof doubled, doubled, NULL);
    buffers[4] = clCreateBuffer(context, 0, sizeof x, NULL, NULL);
    scan_array args[] = {field(a), field(b), field(c), field(NULL), field(NULL)};
    scan_status status = tridiag_run_with(args, 5, queue, buffers);
    clEnqueueReadBuffer(queue, buffers[4], CL_TRUE, 0, sizeof x, x, 0, NULL, NULL);
    report(status);
    buffers[4] = buffers[3];
    report(tridiag_run_with(args, 5, queue, buffers));
    buffers[4] = clCreateBuffer(context, 0, sizeof x / 2, NULL, NULL);
    report(tridiag_run_with(args, 5, queue, buffers));
}
#endif

int main(void)
{
    report(tridiag_run(field(a), field(b), field(c), field(d), field(x)));
    report(tridiag_run(field(a), field(b), field(c), field(d), field(d)));
#ifdef CL_TARGET_OPENCL_VERSION
    run_on_buffers();
#endif
    return 0;
}
#endif
