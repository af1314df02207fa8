/* As much of CUDA as the emitted source uses, in plain C++, so that its logic can be tested without a GPU.
 * A block's threads run one after another from barrier to barrier, in alternating order, and an asynchronous copy
 * lands as late as it may. So a missing barrier or wait gives a wrong answer. New memory holds NaNs. There are no
 * memory pools. */
#ifndef SCAN_TESTS_CUDA_RUNTIME_H
#define SCAN_TESTS_CUDA_RUNTIME_H

#include "emulated.h"

#include <alloca.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads)
#define __shared__ thread_local
#define SCAN_KERNEL(name) emulator::handle_of(name)

typedef void *cudaStream_t;
enum cudaError_t {
    cudaSuccess,
    cudaErrorNoDevice,
    cudaErrorInsufficientDriver,
    cudaErrorNoKernelImageForDevice,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidValue,
    diverged
};
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum {
    cudaDevAttrMultiProcessorCount = EMULATED_UNITS,
    cudaDevAttrMaxSharedMemoryPerBlockOptin = EMULATED_LOCAL_BYTES
};
enum { cudaFuncAttributeMaxDynamicSharedMemorySize, cudaStreamNonBlocking };
enum { cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };

struct cudaPointerAttributes {
    int type, device;
};

struct cudaFuncAttributes {
    size_t sharedSizeBytes;
};

struct cudaDeviceProp {
    const char *name;
};

struct dim3 {
    unsigned x;
    dim3(unsigned count = 1) : x(count)
    {
    }
};

static dim3 threadIdx, blockIdx, blockDim, gridDim;

emulated_gpu emulated;
thread_local int64_t scan_locals[EMULATED_LOCAL_BYTES / 8];

namespace emulator
{
enum { STACK_BYTES = 1 << 16, MOST_COPIES = 4096 };

struct copy {
    void *to;
    const void *from;
    size_t bytes;
    int batch;
};

struct thread {
    ucontext_t context;
    bool has_ended, vote;
    int batches, first_copy, end_copy;
    copy copies[MOST_COPIES];
    char stack[STACK_BYTES];
};

struct kernel {
    void (*function)();
    void (*call)(void (*function)(), void **values);
};

struct allocation {
    allocation *next;
    char *start;
    size_t bytes;
    int device;
};

static allocation *allocations;
static copy queued[MOST_COPIES];
static int queue_length;
static size_t allowed_local_bytes;
static thread *threads;
static ucontext_t scheduler;
static kernel running;
static void **arguments;
static bool any_vote;

template <class... Parameters> static void call_with(void (*function)(), void **values)
{
    struct in_order {
        in_order(void (*typed)(Parameters...), Parameters... given)
        {
            typed(given...);
        }
    };
    in_order{(void (*)(Parameters...))function, *(Parameters *)*values++...};
}

template <class... Parameters> static const void *handle_of(void (*function)(Parameters...))
{
    running = {(void (*)())function, call_with<Parameters...>};
    return &running;
}

static void finish_copies()
{
    for (const copy *each = queued; each < queued + queue_length; each++)
        memcpy(each->to, each->from, each->bytes);
    queue_length = 0;
}

static allocation **link_to(const void *address)
{
    allocation **link = &allocations;
    while (*link && (size_t)((const char *)address - (*link)->start) >= (*link)->bytes)
        link = &(*link)->next;
    return link;
}

static void run_thread()
{
    running.call(running.function, arguments);
    threads[threadIdx.x].has_ended = true;
}

/* False if some threads end while others wait at a barrier. */
static bool run_block()
{
    for (unsigned i = 0; i < blockDim.x; i++) {
        thread &own = threads[i];
        own.has_ended = own.vote = false;
        own.batches = own.first_copy = own.end_copy = 0;
        getcontext(&own.context);
        own.context.uc_stack = {own.stack, 0, sizeof own.stack};
        own.context.uc_link = &scheduler;
        makecontext(&own.context, run_thread, 0);
    }
    unsigned ended = 0;
    for (unsigned round = blockIdx.x; !ended; round++) {
        bool votes = false;
        for (unsigned i = 0; i < blockDim.x; i++) {
            threadIdx.x = round % 2 ? blockDim.x - 1 - i : i;
            swapcontext(&scheduler, &threads[threadIdx.x].context);
            ended += threads[threadIdx.x].has_ended;
            votes = votes || threads[threadIdx.x].vote;
        }
        any_vote = votes;
    }
    return ended == blockDim.x;
}
} // namespace emulator

static int __syncthreads_or(bool vote)
{
    emulator::threads[threadIdx.x].vote = vote;
    swapcontext(&emulator::threads[threadIdx.x].context, &emulator::scheduler);
    return emulator::any_vote;
}

static void __syncthreads()
{
    __syncthreads_or(false);
}

static void __pipeline_memcpy_async(void *to, const void *from, size_t bytes)
{
    emulator::thread &own = emulator::threads[threadIdx.x];
    own.copies[own.end_copy++ % emulator::MOST_COPIES] = {memset(to, 0xFF, bytes), from, bytes, own.batches};
}

static void __pipeline_commit()
{
    emulator::threads[threadIdx.x].batches++;
}

static void __pipeline_wait_prior(int unfinished)
{
    for (emulator::thread &own = emulator::threads[threadIdx.x]; own.first_copy < own.end_copy; own.first_copy++) {
        const emulator::copy &each = own.copies[own.first_copy % emulator::MOST_COPIES];
        if (each.batch >= own.batches - unfinished)
            break;
        memcpy(each.to, each.from, each.bytes);
    }
}

static unsigned atomicAdd(unsigned *count, unsigned more)
{
    return (*count += more) - more;
}

static cudaError_t cudaLaunchKernel(const void *, dim3 blocks, dim3 size, void **values, size_t local_bytes,
                                    cudaStream_t)
{
    if (local_bytes > emulator::allowed_local_bytes)
        return emulated.last_error = cudaErrorInvalidValue, cudaErrorInvalidValue;
    bool in_step = true;
    emulator::finish_copies();
    emulated.waits_before_launch = emulated.waits;
    emulated.groups = (int)blocks.x;
    emulated.local_bytes = local_bytes;
    gridDim = blocks;
    blockDim = size;
    emulator::arguments = values;
    emulator::threads = (emulator::thread *)malloc(size.x * sizeof(emulator::thread));
    for (blockIdx.x = blocks.x; in_step && blockIdx.x-- > 0;) {
        memset(scan_locals, 0xFF, sizeof scan_locals);
        in_step = emulator::run_block();
        for (size_t i = local_bytes / 8; i < EMULATED_LOCAL_BYTES / 8; i++)
            in_step = in_step && scan_locals[i] == -1;
    }
    free(emulator::threads);
    return in_step ? cudaSuccess : diverged;
}

static cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *, int size,
                                                                 size_t local_bytes)
{
    const int by_threads = size < EMULATED_ITEMS ? EMULATED_ITEMS / size : 1;
    *blocks = by_threads * local_bytes > EMULATED_LOCAL_BYTES ? (int)(EMULATED_LOCAL_BYTES / local_bytes) : by_threads;
    return cudaSuccess;
}

static cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *about, const void *)
{
    *about = {0};
    return cudaSuccess;
}

static cudaError_t cudaFuncSetAttribute(const void *, int, int bytes)
{
    emulator::allowed_local_bytes = (size_t)bytes;
    return cudaSuccess;
}

static cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    if (emulated.most_bytes && emulated.bytes + bytes > emulated.most_bytes)
        return emulated.last_error = cudaErrorMemoryAllocation, cudaErrorMemoryAllocation;
    *memory = memset(malloc(bytes), 0xFF, bytes);
    emulator::allocations = new emulator::allocation{emulator::allocations, (char *)*memory, bytes, emulated.device};
    emulated.bytes += bytes;
    emulated.allocations++;
    return cudaSuccess;
}

static cudaError_t cudaFree(void *memory)
{
    emulator::allocation **link = emulator::link_to(memory), *own = *link;
    *link = own->next;
    emulated.bytes -= own->bytes;
    emulated.waits++;
    free(memory);
    delete own;
    return cudaSuccess;
}

static cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int kind, cudaStream_t)
{
    if (!*emulator::link_to(to) != (kind == cudaMemcpyDeviceToHost) ||
        !*emulator::link_to(from) != (kind == cudaMemcpyHostToDevice))
        return cudaErrorInvalidValue;
    emulated.copies += bytes > sizeof(double);
    if (emulator::queue_length == emulator::MOST_COPIES)
        emulator::finish_copies();
    emulator::queued[emulator::queue_length++] = {to, from, bytes, 0};
    return cudaSuccess;
}

static cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t)
{
    memset(memory, value, bytes);
    return cudaSuccess;
}

static cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, int)
{
    *stream = stream;
    return cudaSuccess;
}

static cudaError_t cudaStreamSynchronize(cudaStream_t)
{
    emulator::finish_copies();
    emulated.waits++;
    return cudaSuccess;
}

static cudaError_t cudaGetDevice(int *device)
{
    *device = emulated.device;
    return cudaSuccess;
}

static cudaError_t cudaGetDeviceProperties(cudaDeviceProp *about, int)
{
    about->name = "the stand-in, which is no GPU";
    return cudaSuccess;
}

static cudaError_t cudaDeviceGetAttribute(int *value, int attribute, int)
{
    *value = attribute;
    return cudaSuccess;
}

static cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *about, const void *address)
{
    const emulator::allocation *own = *emulator::link_to(address);
    const int callers[] = {cudaMemoryTypeHost, cudaMemoryTypeManaged, cudaMemoryTypeDevice};
    *about = {own ? cudaMemoryTypeDevice : callers[emulated.arrays_are], own ? own->device : 0};
    return cudaSuccess;
}

static cudaError_t cudaGetLastError()
{
    const cudaError_t error = (cudaError_t)emulated.last_error;
    emulated.last_error = cudaSuccess;
    return error;
}

static const char *cudaGetErrorString(cudaError_t error)
{
    return error == diverged                    ? "some threads have missed a barrier, or written past local memory"
           : error == cudaErrorMemoryAllocation ? "out of memory"
                                                : "invalid argument";
}

#endif
