/* For what follows an emitted program in one file. There ENTRY(name) is one of its entry points, and the variable
 * local_scratch_limit is its SCAN_MAX_LOCAL_SCRATCH. */
namespace check
{
static cudaStream_t stream;

static void stop(const char *what, const char *why)
{
    printf("%s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

static void require(cudaError_t error, const char *what)
{
    if (error != cudaSuccess)
        stop(what, cudaGetErrorString(error));
}

#define REQUIRE(call) check::require(call, #call)

static void *new_on_device(size_t bytes)
{
    void *memory;
    REQUIRE(cudaMalloc(&memory, bytes ? bytes : 1));
    return memory;
}

/* Unlike the default stream, this one is ordered with no other, so a call must keep to it. */
static void open_stream()
{
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
}

static void copy(void *to, const void *from, size_t bytes, decltype(cudaMemcpyHostToDevice) kind)
{
    REQUIRE(cudaMemcpyAsync(to, from, bytes, kind, stream));
    REQUIRE(cudaStreamSynchronize(stream));
}
} // namespace check
