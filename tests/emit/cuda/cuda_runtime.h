/* As much of CUDA as the emitted source uses, in plain C++, so that its logic can be tested without a GPU.
 * A block's threads run one after another from barrier to barrier, in alternating order, and an asynchronous copy
 * lands as late as it may. So a missing barrier or wait gives a wrong answer. New memory holds NaNs. */
#ifndef SCAN_TESTS_CUDA_RUNTIME_H
#define SCAN_TESTS_CUDA_RUNTIME_H

#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads)
#define __shared__ static

typedef void *cudaStream_t;
enum cudaError_t { cudaSuccess, cudaErrorNoDevice, cudaErrorInsufficientDriver, cudaErrorMemoryAllocation, diverged };
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum { cudaDevAttrMultiProcessorCount = 2, cudaDevAttrMaxThreadsPerMultiProcessor = 64 }; /* also their values */
enum { cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };

struct cudaPointerAttributes {
    int type;
};

struct dim3 {
    unsigned x;
    dim3(unsigned count = 1) : x(count)
    {
    }
};

static dim3 threadIdx, blockIdx, blockDim, gridDim;

/* Set by a test: the caller's arrays count as managed memory. And the copies to and from the device so far. */
int emulated_memory_is_managed, emulated_copies;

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

/* The test puts `emulator::typed() <<` in the place of the cast that would lose a kernel's parameters. */
struct typed {
    template <class... Parameters> const void *operator<<(void (*function)(Parameters...))
    {
        running = {(void (*)())function, call_with<Parameters...>};
        return &running;
    }
};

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

static cudaError_t cudaLaunchKernel(const void *, dim3 blocks, dim3 size, void **values, size_t, cudaStream_t)
{
    bool in_step = true;
    gridDim = blocks;
    blockDim = size;
    emulator::arguments = values;
    emulator::threads = (emulator::thread *)malloc(size.x * sizeof(emulator::thread));
    for (blockIdx.x = blocks.x; in_step && blockIdx.x-- > 0;)
        in_step = emulator::run_block();
    free(emulator::threads);
    return in_step ? cudaSuccess : diverged;
}

static cudaError_t cudaMallocAsync(void **memory, size_t bytes, cudaStream_t)
{
    *memory = malloc(bytes);
    return *memory && memset(*memory, 0xFF, bytes) ? cudaSuccess : cudaErrorMemoryAllocation;
}

static void cudaFreeAsync(void *memory, cudaStream_t)
{
    free(memory);
}

static cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int, cudaStream_t)
{
    emulated_copies += bytes > sizeof(double);
    memcpy(to, from, bytes);
    return cudaSuccess;
}

static cudaError_t cudaStreamSynchronize(cudaStream_t)
{
    return cudaSuccess;
}

static cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

static cudaError_t cudaDeviceGetAttribute(int *value, int attribute, int)
{
    *value = attribute;
    return cudaSuccess;
}

static cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *about, const void *)
{
    about->type = emulated_memory_is_managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
    return cudaSuccess;
}

static const char *cudaGetErrorString(cudaError_t error)
{
    return error == diverged ? "some threads have missed a barrier" : "out of memory";
}

#endif
