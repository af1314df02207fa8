/* A peer's side of its conversation with the harness, which starts one process for each case and variant.
 *
 *   harness: TASK LAYOUT TYPE VARIANT NX NY NZ DESCRIPTOR BYTES COUNT
 *            OFFSET EXTENT...         once for each argument, packed, in the shared memory DESCRIPTOR
 *   peer:    ready LABEL              or "none" for no such task or variant, or "absent REASON"
 *   harness: answer                   peer: done, once the outputs are in the shared memory
 *   harness: time CALLS               peer: took SECONDS
 *
 * Any other reply is an error message. The peer ends when its input does. The environment has the threads and the target. */
#ifndef BENCH_SERVE_HPP
#define BENCH_SERVE_HPP

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <vector>

namespace peer
{

/* Whether the benchmark keeps everyone from AVX-512. */
inline bool only_avx2()
{
    const char *target = std::getenv("SCAN_BENCH_TARGET");
    return target && std::string(target) == "avx2";
}

struct argument {
    void *data;
    std::vector<int64_t> shape;
};

struct request {
    std::string task;
    bool column_fastest, f32;
    size_t variant;
    int nx, ny, nz;
    std::vector<argument> args;
};

/* Empty when the peer has no such task or variant. */
struct offer {
    std::string label;
    std::function<void()> call;

    /* Only for a peer whose call does not work on the shared arrays. */
    std::function<void()> answer = nullptr;
};

/* An argument seen as a field over i, j and k. One of rank 2 has its columns split into the grid's nx x ny. */
struct field {
    void *data;
    int extents[3];
    int64_t strides[3];

    field(const request &r, size_t index) : data(r.args[index].data), extents{r.nx, r.ny, r.nz}
    {
        if (r.args[index].shape.size() == 3)
            extents[0] = static_cast<int>(r.args[index].shape[0]);
        int64_t stride = 1;
        for (int step = 0; step < 3; step++) {
            int axis = r.column_fastest ? step : 2 - step;
            strides[axis] = stride;
            stride *= extents[axis];
        }
    }
};

inline request read_request()
{
    request r{};
    std::string layout, type, line;
    int descriptor = -1;
    size_t bytes = 0, count = 0;
    if (!(std::cin >> r.task >> layout >> type >> r.variant >> r.nx >> r.ny >> r.nz >> descriptor >> bytes >> count))
        throw std::runtime_error("this program is for scanjit-bench to run");
    r.column_fastest = layout == "column";
    r.f32 = type == "f32";
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED)
        throw std::runtime_error("cannot map the shared arrays");
    while (r.args.size() < count && std::getline(std::cin >> std::ws, line)) {
        std::istringstream words(line);
        size_t offset = 0;
        words >> offset;
        r.args.push_back({static_cast<char *>(memory) + offset, {}});
        for (int64_t extent; words >> extent;)
            r.args.back().shape.push_back(extent);
    }
    return r;
}

inline void obey(const offer &chosen)
{
    for (std::string command; std::cin >> command;) {
        int calls = 0;
        if (command == "time" && std::cin >> calls) {
            auto start = std::chrono::steady_clock::now();
            for (int call = 0; call < calls; call++)
                chosen.call();
            std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
            std::cout << "took " << taken.count() << std::endl;
        } else {
            (chosen.answer ? chosen.answer : chosen.call)();
            std::cout << "done" << std::endl;
        }
    }
}

/* Holds the whole conversation, and gives main's status. */
inline int serve(offer (*prepare)(const request &))
{
    try {
        request r = read_request();
        offer chosen = prepare(r);
        std::cout << (chosen.call ? "ready " + chosen.label : "none") << std::endl;
        if (chosen.call)
            obey(chosen);
        return EXIT_SUCCESS;
    } catch (const std::exception &error) {
        std::cout << error.what() << std::endl;
        return EXIT_FAILURE;
    }
}

} // namespace peer

#endif
