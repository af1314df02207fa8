// Uses the installed headers from C++.
#include <iostream>
#include <scanjit/scanjit.h>
#include <vector>

static bool succeeded(scan_status status)
{
    if (status != SCAN_OK)
        std::cerr << scan_last_error() << '\n';
    return status == SCAN_OK;
}

int main()
{
    const char *text = "program cumulative(x: f64[n, nz]) -> (y: f64[n, nz]) {"
                       "  y = map i in n { scan k in nz with (sum = 0.0) { sum = sum + x[i, k] } }"
                       "}";
    const std::vector<double> x = {1, 2, 3, 4, 5, 6}, expected = {1, 3, 6, 4, 9, 15};
    std::vector<double> y(x.size());
    const int64_t shape[] = {2, 3};
    const scan_array args[] = {scan_array_f64(x.data(), 2, shape, nullptr),
                               scan_array_f64(y.data(), 2, shape, nullptr)};

    scan_program *program = nullptr;
    scan_kernel *kernel = nullptr;
    bool ran = succeeded(scan_program_parse(text, &program)) &&
               succeeded(scan_jit_compile(program, nullptr, &kernel)) && succeeded(scan_kernel_run(kernel, args, 2));
    scan_kernel_free(kernel);
    scan_program_free(program);
    return ran && y == expected ? 0 : 1;
}
