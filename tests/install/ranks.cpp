// Uses the installed headers for groups from C++: a running sum with one element on each rank.
#include <iostream>
#include <scanjit/mpi.h>
#include <scanjit/transport.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const char *text = "program sums(x: f64[n]) -> (y: f64[n]) { y = scan k in n with (s = 0.0) { s = s + x[k] } }";
    const int64_t shape[] = {1};
    double x = 2, y = 0;
    const scan_array args[] = {scan_array_f64(&x, 1, shape, nullptr), scan_array_f64(&y, 1, shape, nullptr)};

    scan_group *group = nullptr;
    scan_program *program = nullptr;
    scan_split_kernel *kernel = nullptr;
    bool failed = scan_group_from_mpi(MPI_COMM_WORLD, nullptr, 0, &group) || scan_program_parse(text, &program) ||
                  scan_group_compile(group, program, nullptr, "n", &kernel) || scan_split_kernel_run(kernel, args, 2);
    if (failed)
        std::cerr << scan_last_error() << '\n';
    bool is_right = y == x * static_cast<double>(scan_group_rank(group) + 1);
    scan_split_kernel_free(kernel);
    scan_program_free(program);
    scan_group_free(group);
    MPI_Finalize();
    return !failed && is_right ? 0 : 1;
}
