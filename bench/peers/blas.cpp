/* LAPACK's tridiagonal solver and OpenBLAS's matrix product. */
#include "serve.hpp"

#include <algorithm>
#include <cblas.h>
#include <dlfcn.h>

extern "C" {
void dgtsv_(const int *n, const int *nrhs, double *dl, double *d, double *du, double *b, const int *ldb, int *info);
void sgtsv_(const int *n, const int *nrhs, float *dl, float *d, float *du, float *b, const int *ldb, int *info);
}

namespace
{

/* OpenBLAS picks its kernels as it loads, so it is loaded by hand once the environment names them. */
template <class Function> Function *load(const char *name)
{
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    void *symbol = library ? dlsym(library, name) : nullptr;
    if (!symbol)
        throw std::runtime_error(std::string("cannot load ") + name + " from libopenblas.so.0");
    return reinterpret_cast<Function *>(symbol);
}

#define LOAD(name) load<decltype(name)>(#name)

/* An old OpenBLAS falls back to slow kernels on a processor that it does not know, so each set that the processor
 * can run is tried by name. The empty name is OpenBLAS's own choice. */
std::vector<std::string> core_types()
{
    std::vector<std::string> names{""};
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        names.insert(names.end(), {"Haswell", "Zen"});
    if (peer::only_avx2())
        names.erase(names.begin());
    else if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
             __builtin_cpu_supports("avx512dq"))
        names.emplace_back("SkylakeX");
#endif
    return names;
}

std::string version()
{
    std::string name, number;
    std::istringstream(LOAD(openblas_get_config)()) >> name >> number;
    return name + " " + number;
}

peer::offer matmul(const peer::request &r)
{
    std::vector<std::string> names = core_types();
    if (r.variant >= names.size())
        return {};
    unsetenv("OPENBLAS_CORETYPE");
    unsetenv("OPENBLAS_L2_SIZE");
    if (!names[r.variant].empty())
        setenv("OPENBLAS_CORETYPE", names[r.variant].c_str(), 1);
    auto *sgemm = LOAD(cblas_sgemm);
    return {version() + " sgemm, " + LOAD(openblas_get_corename)() + " kernels", [&r, sgemm] {
                sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, r.nx, r.ny, r.nz, 1,
                      static_cast<float *>(r.args[0].data), r.nz, static_cast<float *>(r.args[1].data), r.nz, 0,
                      static_cast<float *>(r.args[2].data), r.ny);
            }};
}

/* gtsv overwrites its arguments, so each column's diagonals are copied, and it is solved in place in x. */
template <class Real, class Solver> void solve_columns(const peer::request &r, Solver *gtsv)
{
    const int nz = r.nz, one = 1;
    auto column = [&](int argument, int64_t i) { return static_cast<Real *>(r.args[argument].data) + i * nz; };
#pragma omp parallel
    {
        std::vector<Real> lower(nz), diagonal(nz), upper(nz);
#pragma omp for schedule(static)
        for (int64_t i = 0; i < r.args[0].shape[0]; i++) {
            std::copy_n(column(0, i) + 1, nz - 1, lower.data());
            std::copy_n(column(1, i), nz, diagonal.data());
            std::copy_n(column(2, i), nz - 1, upper.data());
            std::copy_n(column(3, i), nz, column(4, i));
            int info;
            gtsv(&nz, &one, lower.data(), diagonal.data(), upper.data(), column(4, i), &nz, &info);
        }
    }
}

peer::offer prepare(const peer::request &r)
{
    if (r.task == "matmul")
        return matmul(r);
    if (r.task != "tridiag" || r.column_fastest || r.variant > 0)
        return {};
    if (r.f32)
        return {version() + " sgtsv for each column", [&r, gtsv = LOAD(sgtsv_)] { solve_columns<float>(r, gtsv); }};
    return {version() + " dgtsv for each column", [&r, gtsv = LOAD(dgtsv_)] { solve_columns<double>(r, gtsv); }};
}

} // namespace

int main()
{
    return peer::serve(prepare);
}
