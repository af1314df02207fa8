/* GridTools: cpu_ifirst for data with columns fastest, and cpu_kfirst for data with levels fastest. */
#include "gridtools_stencils.hpp"
#include "serve.hpp"

#include <gridtools/sid/simple_ptr_holder.hpp>
#include <gridtools/sid/synthetic.hpp>
#include <gridtools/stencil/cpu_ifirst.hpp>
#include <gridtools/stencil/cpu_kfirst.hpp>
#include <gridtools/storage/builder.hpp>
#include <gridtools/storage/cpu_ifirst.hpp>

#include <algorithm>
#include <memory>
#include <omp.h>

namespace
{

namespace gt = gridtools;
using field_list = std::vector<peer::field>;
using ifirst = gt::stencil::cpu_ifirst<>;
template <int N> using constant = gt::integral_constant<gt::int_t, N>;
template <int I, int J> using kfirst = gt::stencil::cpu_kfirst<constant<I>, constant<J>>;

const std::string name = "GridTools " GRIDTOOLS_VERSION " ";

/* A field from column (i, j) on, with its unit stride known to the compiler. Fields of one Kind share strides. */
template <class Real, class Backend, class Kind> auto as_sid(const peer::field &f, int i, int j)
{
    using gt::sid::property;
    auto stride = [&](int axis) { return static_cast<gt::int_t>(f.strides[axis]); };
    auto strides = [&] {
        if constexpr (std::is_same_v<Backend, ifirst>)
            return gt::tuple_util::make<gt::tuple>(constant<1>(), stride(1), stride(2));
        else
            return gt::tuple_util::make<gt::tuple>(stride(0), stride(1), constant<1>());
    }();
    Real *origin = static_cast<Real *>(f.data) + i * f.strides[0] + j * f.strides[1];
    return gt::sid::synthetic()
        .set<property::origin>(gt::sid::make_simple_ptr_holder(origin))
        .template set<property::strides>(strides)
        .template set<property::ptr_diff, gt::int_t>()
        .template set<property::strides_kind, Kind>();
}

/* Runs the stencil on `rows` rows of j at a time. */
template <class Stencil, class Backend> void run(const peer::request &r, const field_list &fields, int rows)
{
    const int halo = Stencil::halo;
    for (int j = halo; j < r.ny - halo; j += rows) {
        auto field = [&](int index, auto... staggered) {
            return as_sid<typename Stencil::real, Backend, gt::meta::list<decltype(staggered)...>>(fields[index], halo,
                                                                                                   j);
        };
        auto grid = gt::stencil::make_grid(r.nx - 2 * halo, std::min(rows, r.ny - halo - j), r.nz);
        Stencil::template run<Backend>(grid, field, r.args.back().data);
    }
}

template <class Real> void copy(const peer::field &from, const peer::field &to)
{
#pragma omp parallel for
    for (int64_t j = 0; j < from.extents[1]; j++)
        for (int64_t k = 0; k < from.extents[2]; k++)
            std::copy_n(static_cast<Real *>(from.data) + j * from.strides[1] + k * from.strides[2], from.extents[0],
                        static_cast<Real *>(to.data) + j * to.strides[1] + k * to.strides[2]);
}

/* cpu_ifirst's own storage runs i, k, j, with padded rows. Copying in and out is not timed. */
template <class Stencil>
peer::offer on_own_storage(const peer::request &r, const field_list &shared, int rows, const std::string &label)
{
    using real = typename Stencil::real;
    field_list own = shared;
    std::vector<std::shared_ptr<void>> stores;
    for (peer::field &f : own) {
        auto store = gt::storage::builder<gt::storage::cpu_ifirst>.template type<real>()
                         .dimensions(f.extents[0], f.extents[1], f.extents[2]).halos(Stencil::halo + 0, 0, 0).build();
        f.data = store->get_target_ptr();
        std::copy_n(store->strides().begin(), 3, f.strides);
        stores.push_back(store);
    }
    auto call = [&r, own, stores, rows] { run<Stencil, ifirst>(r, own, rows); };
    return {label + ", own i-k-j storage", call, [=] {
                for (size_t i = 0; i < own.size(); i++)
                    copy<real>(shared[i], own[i]);
                call();
                copy<real>(own[Stencil::output], shared[Stencil::output]);
            }};
}

/* cpu_ifirst's temporaries span a thread's whole share of j, so calls on a few rows keep them in cache. */
template <class Stencil> peer::offer with_ifirst(const peer::request &r, const field_list &fields)
{
    const int threads = omp_get_max_threads(), choices[] = {r.ny, threads * (Stencil::halo ? 16 : 1)};
    if (r.variant >= 2 * std::size(choices))
        return {};
    int rows = choices[r.variant / 2];
    std::string label = name + "cpu_ifirst" + (r.variant / 2 ? ", called on slabs of " + std::to_string(rows) : "");
    if (r.variant % 2)
        return on_own_storage<Stencil>(r, fields, rows, label);
    return {label, [&r, fields, rows] { run<Stencil, ifirst>(r, fields, rows); }};
}

template <class Stencil, int I, int J> peer::offer with_kfirst(const peer::request &r, const field_list &fields)
{
    return {name + "cpu_kfirst, blocks of " + std::to_string(I) + " x " + std::to_string(J),
            [&r, fields] { run<Stencil, kfirst<I, J>>(r, fields, r.ny); }};
}

template <class Stencil> peer::offer with_stencil(const peer::request &r)
{
    field_list fields;
    for (int i = 0; i < Stencil::fields; i++)
        fields.emplace_back(r, i);
    if (r.column_fastest)
        return with_ifirst<Stencil>(r, fields);
    switch (r.variant) {
    case 0: return with_kfirst<Stencil, 8, 8>(r, fields);
    case 1: return with_kfirst<Stencil, Stencil::halo ? 8 : 1, 64>(r, fields);
    default: return {};
    }
}

peer::offer prepare(const peer::request &r)
{
    using namespace stencils;
    if (r.task == "tridiag")
        return r.f32 ? with_stencil<tridiag<float>>(r) : with_stencil<tridiag<double>>(r);
    if (r.task == "advection")
        return r.f32 ? with_stencil<advection<float>>(r) : with_stencil<advection<double>>(r);
    return r.task == "diffusion" ? with_stencil<diffusion>(r) : peer::offer{};
}

} // namespace

int main()
{
    return peer::serve(prepare);
}
