/* The kernels as GridTools stencils. Each has `run`, which takes the fields in the program's order. */
#ifndef BENCH_GRIDTOOLS_STENCILS_HPP
#define BENCH_GRIDTOOLS_STENCILS_HPP

#include <gridtools/stencil/cartesian.hpp>
#include <gridtools/stencil/global_parameter.hpp>

namespace stencils
{

using namespace gridtools::stencil;
using namespace gridtools::stencil::cartesian;

using levels = axis<1>::full_interval;
using one_below = extent<0, 0, 0, 0, -1, 0>;
using one_above = extent<0, 0, 0, 0, 0, 1>;

/* x holds the reduced right-hand side between the sweeps, which saves a temporary. */
template <class Real> struct tridiag {
    using real = Real;
    static constexpr int halo = 0, fields = 5, output = 4;

    struct eliminate {
        using a = in_accessor<0>;
        using b = in_accessor<1>;
        using c = in_accessor<2>;
        using d = in_accessor<3>;
        using cp = inout_accessor<4, one_below>;
        using dp = inout_accessor<5, one_below>;
        using param_list = make_param_list<a, b, c, d, cp, dp>;

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval, levels::first_level)
        {
            eval(cp()) = eval(c()) / eval(b());
            eval(dp()) = eval(d()) / eval(b());
        }

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval, levels::modify<1, 0>)
        {
            Real lower = eval(a()), m = eval(b()) - lower * eval(cp(0, 0, -1));
            eval(cp()) = eval(c()) / m;
            eval(dp()) = (eval(d()) - lower * eval(dp(0, 0, -1))) / m;
        }
    };

    struct substitute {
        using cp = in_accessor<0>;
        using x = inout_accessor<1, one_above>;
        using param_list = make_param_list<cp, x>;

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval, levels::modify<0, -1>)
        {
            eval(x()) -= eval(cp()) * eval(x(0, 0, 1));
        }
    };

    template <class Backend, class Grid, class Field> static void run(const Grid &grid, Field field, const void *)
    {
        auto spec = [](auto a, auto b, auto c, auto d, auto x) {
            GT_DECLARE_TMP(Real, cp);
            return multi_pass(execute_forward().stage(eliminate(), a, b, c, d, cp, x),
                              execute_backward().stage(substitute(), cp, x));
        };
        gridtools::stencil::run(spec, Backend(), grid, field(0), field(1), field(2), field(3), field(4));
    }
};

template <class Real> struct advection {
    using real = Real;
    static constexpr int halo = 0, fields = 5, output = 0;

    struct eliminate {
        using tendency = in_accessor<0>;
        using u = in_accessor<1, extent<0, 0, 0, 0, -1, 1>>;
        using u_pos = in_accessor<2>;
        using utens = in_accessor<3>;
        using wcon = in_accessor<4, extent<0, 1, 0, 0, 0, 1>>;
        using dtr = in_accessor<5>;
        using cp = inout_accessor<6, one_below>;
        using dp = inout_accessor<7, one_below>;
        using param_list = make_param_list<tendency, u, u_pos, utens, wcon, dtr, cp, dp>;

        template <bool HasBelow, bool HasAbove, class Eval> GT_FUNCTION static void step(Eval &eval)
        {
            Real diagonal = eval(dtr()), c = 0, d = diagonal * eval(u_pos()) + eval(utens()) + eval(tendency());
            if constexpr (HasAbove) {
                c = Real(0.125) * (eval(wcon(1, 0, 1)) + eval(wcon(0, 0, 1)));
                d -= c * (eval(u(0, 0, 1)) - eval(u()));
                diagonal -= c;
            }
            if constexpr (HasBelow) {
                Real a = Real(-0.125) * (eval(wcon(1, 0, 0)) + eval(wcon()));
                d = d - a * (eval(u(0, 0, -1)) - eval(u())) - a * eval(dp(0, 0, -1));
                diagonal = diagonal - a - a * eval(cp(0, 0, -1));
            }
            Real m = 1 / diagonal;
            eval(cp()) = c * m;
            eval(dp()) = d * m;
        }

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval, levels::first_level)
        {
            step<false, true>(eval);
        }

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval, levels::modify<1, -1>)
        {
            step<true, true>(eval);
        }

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval, levels::last_level)
        {
            step<true, false>(eval);
        }
    };

    struct substitute {
        using tendency = inout_accessor<0>;
        using u_pos = in_accessor<1>;
        using dtr = in_accessor<2>;
        using cp = in_accessor<3>;
        using x = inout_accessor<4, one_above>;
        using param_list = make_param_list<tendency, u_pos, dtr, cp, x>;

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval, levels::last_level)
        {
            eval(tendency()) = eval(dtr()) * (eval(x()) - eval(u_pos()));
        }

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval, levels::modify<0, -1>)
        {
            Real value = eval(x()) - eval(cp()) * eval(x(0, 0, 1));
            eval(x()) = value;
            eval(tendency()) = eval(dtr()) * (value - eval(u_pos()));
        }
    };

    template <class Backend, class Grid, class Field> static void run(const Grid &grid, Field field, const void *scalar)
    {
        auto spec = [](auto tendency, auto u, auto u_pos, auto utens, auto wcon, auto dtr) {
            GT_DECLARE_TMP(Real, cp, dp);
            return multi_pass(execute_forward().stage(eliminate(), tendency, u, u_pos, utens, wcon, dtr, cp, dp),
                              execute_backward().stage(substitute(), tendency, u_pos, dtr, cp, dp));
        };
        gridtools::stencil::run(spec, Backend(), grid, field(0), field(1), field(2), field(3),
                                field(4, std::true_type()), make_global_parameter(*static_cast<const Real *>(scalar)));
    }
};

/* Only the Laplacian is stored; the fluxes are cheaper to recompute. */
struct diffusion {
    using real = double;
    static constexpr int halo = 2, fields = 3, output = 2;

    struct laplacian {
        using f = in_accessor<0, extent<-1, 1, -1, 1>>;
        using lap = inout_accessor<1>;
        using param_list = make_param_list<f, lap>;

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval)
        {
            eval(lap()) = 4 * eval(f()) - (eval(f(1, 0)) + eval(f(-1, 0)) + eval(f(0, 1)) + eval(f(0, -1)));
        }
    };

    struct update {
        using f = in_accessor<0, extent<-1, 1, -1, 1>>;
        using lap = in_accessor<1, extent<-1, 1, -1, 1>>;
        using coeff = in_accessor<2>;
        using out = inout_accessor<3>;
        using param_list = make_param_list<f, lap, coeff, out>;

        template <class Eval> GT_FUNCTION static double outflow(Eval &eval, int i, int j)
        {
            double flux = eval(lap(i, j)) - eval(lap());
            return flux * (eval(f(i, j)) - eval(f())) > 0 ? 0 : flux;
        }

        template <class Eval> GT_FUNCTION static void apply(Eval &&eval)
        {
            eval(out()) = eval(f()) - eval(coeff()) * (outflow(eval, 1, 0) + outflow(eval, -1, 0) +
                                                       outflow(eval, 0, 1) + outflow(eval, 0, -1));
        }
    };

    template <class Backend, class Grid, class Field> static void run(const Grid &grid, Field field, const void *)
    {
        auto spec = [](auto f, auto coeff, auto out) {
            GT_DECLARE_TMP(double, lap);
            return execute_parallel().ij_cached(lap).stage(laplacian(), f, lap).stage(update(), f, lap, coeff, out);
        };
        gridtools::stencil::run(spec, Backend(), grid, field(0), field(1), field(2));
    }
};

} // namespace stencils

#endif
