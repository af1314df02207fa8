/* Halide, scheduled by hand and compiled by its JIT for the host and for the case's exact sizes. */
#include "serve.hpp"

#include <Halide.h>

namespace
{

using namespace Halide;

const Var i("i"), j("j"), k("k"), tile("tile"), task("task"), lane("lane"), step("step");
const TailStrategy guard = TailStrategy::GuardWithIf;

Target chosen_target()
{
    Target target = get_host_target().with_feature(Target::NoAsserts).with_feature(Target::NoBoundsQuery);
    if (peer::only_avx2())
        target.set_features({Target::AVX512, Target::AVX512_KNL, Target::AVX512_Skylake, Target::AVX512_Cannonlake,
                             Target::AVX512_Zen4, Target::AVX512_Zen5, Target::AVX512_SapphireRapids, Target::AVX10_1},
                            false);
    return target;
}

/* A pipeline's arguments, bound to the shared arrays. */
struct bindings {
    const peer::request &r;
    bool exact_sizes = true;
    Type real = r.f32 ? Float(32) : Float(64);
    Target target = chosen_target();
    int lanes = target.natural_vector_size(real);
    std::vector<ImageParam> inputs = {};

    Buffer<> buffer(size_t index, Type type) const
    {
        const std::vector<int64_t> &shape = r.args[index].shape;
        std::vector<halide_dimension_t> axes(shape.size());
        int stride = 1;
        for (size_t n = 0; n < shape.size(); n++) {
            size_t axis = r.column_fastest ? n : shape.size() - 1 - n;
            axes[axis] = {0, static_cast<int>(shape[axis]), stride};
            stride *= axes[axis].extent;
        }
        return Buffer<>(type, r.args[index].data, static_cast<int>(axes.size()), axes.data());
    }

    /* A later output takes its bounds from the first. */
    void constrain(OutputImageParam parameter, const Buffer<> &like, bool with_bounds = true) const
    {
        for (int axis = 0; axis < like.dimensions(); axis++) {
            int stride = like.dim(axis).stride();
            if (with_bounds)
                parameter.dim(axis).set_min(like.dim(axis).min());
            parameter.dim(axis).set_stride(exact_sizes || stride == 1 ? Expr(stride) : Expr());
            if (with_bounds && exact_sizes)
                parameter.dim(axis).set_extent(like.dim(axis).extent());
        }
    }

    ImageParam input(size_t index, Type type)
    {
        Buffer<> data = buffer(index, type);
        inputs.emplace_back(type, data.dimensions());
        constrain(inputs.back(), data);
        inputs.back().set(data);
        return inputs.back();
    }

    peer::offer finish(Func out, std::vector<Buffer<>> outputs, const std::string &schedule) const
    {
        for (size_t n = 0; n < outputs.size(); n++)
            constrain(out.output_buffers()[n], outputs[n], n == 0);
        Pipeline pipeline(out);
        pipeline.compile_jit(target);
        std::string label =
            "Halide " + std::to_string(HALIDE_VERSION_MAJOR) + ", " + std::to_string(lanes) + " lanes, " + schedule;
        return {label, [pipeline, outputs, target = target]() mutable {
                    pipeline.realize(Realization(std::vector<Buffer<>>(outputs)), target);
                }};
    }
};

/* For the two solvers. A tile of `vectors` vectors of columns goes through both sweeps. */
struct column_schedule {
    int vectors;
    bool prefetch, transpose;
};

class solver
{
  public:
    /* The lanes run along `across`, of that extent. A last tile may repeat columns unless the output is in place. */
    solver(bindings &b, column_schedule s, const Var &across, int extent, bool in_place)
        : b(b), s(s), across(across), width(s.vectors * b.lanes)
    {
        bool whole_tiles = in_place ? extent % width == 0 : extent >= width;
        tile_tail = whole_tiles ? TailStrategy::ShiftInwards : guard;
        lane_tail = whole_tiles ? TailStrategy::RoundUp : guard;
        level_tail = b.r.nz >= b.lanes ? TailStrategy::ShiftInwards : guard;
        this->s.transpose &= whole_tiles && b.r.nz >= b.lanes;
    }

    /* Both wrappers are inlined unless the input is transposed. Then one loads a square, and the other stores it. */
    Func input(size_t index)
    {
        ImageParam parameter = b.input(index, b.real);
        std::vector<Var> axes = parameter.dimensions() == 3 ? std::vector<Var>{i, j, k} : std::vector<Var>{i, k};
        Func rows, staged;
        rows(axes) = parameter(axes);
        staged(axes) = rows(axes);
        stages.emplace_back(rows, staged);
        return staged;
    }

    /* `sweeps` run on each tile, the forward one first. In each, update 1 is the loop over levels. */
    peer::offer finish(Func out, const Buffer<> &output, std::vector<std::pair<Func, RVar>> sweeps)
    {
        schedule_output(out);
        for (auto &[sweep, level] : sweeps) {
            sweep.compute_at(out, tile).store_in(MemoryType::Stack).reorder_storage(across, k);
            sweep.update(1).reorder(across, level);
            for (int n = 0; n < sweep.num_update_definitions(); n++)
                sweep.update(n).vectorize(across, b.lanes, lane_tail);
        }
        auto &[forward, level] = sweeps[0];
        for (ImageParam &parameter : b.inputs) {
            if (s.prefetch && b.r.column_fastest)
                forward.update(1).prefetch(parameter, level, level, 2, PrefetchBoundStrategy::NonFaulting);
            else if (s.prefetch)
                out.prefetch(parameter, tile, tile, 1, PrefetchBoundStrategy::NonFaulting);
        }
        for (auto &[rows, staged] : stages)
            if (s.transpose)
                schedule_transpose(rows, staged, out);
        return b.finish(out, {output},
                        "tiles of " + std::to_string(width) + (s.transpose ? ", transposed" : "") +
                            (s.prefetch ? ", prefetch" : ""));
    }

  private:
    void schedule_output(Func out) const
    {
        out.split(across, tile, across, width, tile_tail);
        if (out.dimensions() == 3) {
            const Var &other = b.r.column_fastest ? j : i;
            out.reorder(across, k, tile, other).parallel(other);
        } else {
            out.reorder(across, k, tile).split(tile, task, tile, std::max(1, 4096 / width), guard).parallel(task);
        }
        if (b.r.column_fastest)
            out.vectorize(across, b.lanes, lane_tail);
        else
            out.reorder(k, across).vectorize(k, b.lanes, level_tail);
    }

    void schedule_transpose(Func rows, Func staged, const Func &out) const
    {
        staged.compute_at(out, tile).store_in(MemoryType::Stack).reorder_storage(across, k);
        staged.tile(across, k, lane, step, b.lanes, b.lanes, TailStrategy::ShiftInwards).vectorize(lane).unroll(step);
        rows.compute_at(staged, across).reorder_storage(k, across).vectorize(k).unroll(across);
    }

    bindings &b;
    column_schedule s;
    Var across;
    int width;
    TailStrategy tile_tail, lane_tail, level_tail;
    std::vector<std::pair<Func, Func>> stages;
};

peer::offer tridiag(bindings &b, column_schedule schedule)
{
    solver s(b, schedule, i, b.r.nx * b.r.ny, false);
    Func lower = s.input(0), diagonal = s.input(1), upper = s.input(2), rhs = s.input(3), down, up, x;
    Expr top = b.inputs[0].dim(1).extent() - 1;
    RDom r(1, top);
    down(i, k) = {undef(b.real), undef(b.real)};
    down(i, 0) = {upper(i, 0) / diagonal(i, 0), rhs(i, 0) / diagonal(i, 0)};
    Expr m = diagonal(i, r) - lower(i, r) * down(i, r - 1)[0];
    down(i, r) = {upper(i, r) / m, (rhs(i, r) - lower(i, r) * down(i, r - 1)[1]) / m};
    up(i, k) = undef(b.real);
    up(i, top) = down(i, top)[1];
    up(i, top - r) = down(i, top - r)[1] - down(i, top - r)[0] * up(i, top - r + 1);
    x(i, k) = up(i, k);
    return s.finish(x, b.buffer(4, b.real), {{down, r.x}, {up, r.x}});
}

/* In place is safe here: a tile reads all its old values before it writes, and guarded tails repeat no column. */
peer::offer advection(bindings &b, column_schedule schedule)
{
    solver s(b, schedule, b.r.column_fastest ? i : j, b.r.column_fastest ? b.r.nx : b.r.ny, true);
    Func old = s.input(0), u = s.input(1), u_pos = s.input(2), utens = s.input(3), wcon = s.input(4), down, up, out;
    const void *scalar = b.r.args[5].data;
    Expr dtr = b.r.f32 ? Expr(*static_cast<const float *>(scalar)) : Expr(*static_cast<const double *>(scalar));
    Expr zero = cast(b.real, 0);
    int top = b.r.nz - 1;
    auto eliminate = [&](const Expr &level, bool has_below, bool has_above) {
        Expr c = zero, diagonal = dtr, d = dtr * u_pos(i, j, level) + utens(i, j, level) + old(i, j, level);
        if (has_above) {
            c = 0.125f * (wcon(i + 1, j, level + 1) + wcon(i, j, level + 1));
            d -= c * (u(i, j, level + 1) - u(i, j, level));
            diagonal -= c;
        }
        if (has_below) {
            Expr a = -0.125f * (wcon(i + 1, j, level) + wcon(i, j, level));
            d = d - a * (u(i, j, level - 1) - u(i, j, level)) - a * down(i, j, level - 1)[1];
            diagonal = diagonal - a - a * down(i, j, level - 1)[0];
        }
        Expr m = strict_float(1 / diagonal);
        down(i, j, level) = {c * m, d * m};
    };
    RDom inner(1, top - 1), r(1, top);
    down(i, j, k) = {undef(b.real), undef(b.real)};
    eliminate(0, false, true);
    eliminate(inner, true, true);
    eliminate(top, true, false);
    up(i, j, k) = undef(b.real);
    up(i, j, top) = down(i, j, top)[1];
    up(i, j, top - r) = down(i, j, top - r)[1] - down(i, j, top - r)[0] * up(i, j, top - r + 1);
    out(i, j, k) = dtr * (up(i, j, k) - b.inputs[2](i, j, k));
    return s.finish(out, b.buffer(0, b.real), {{down, inner.x}, {up, r.x}});
}

peer::offer diffusion(bindings &b)
{
    ImageParam f = b.input(0, b.real), coeff = b.input(1, b.real);
    Func lap, out;
    lap(i, j, k) = 4 * f(i, j, k) - (f(i + 1, j, k) + f(i - 1, j, k) + f(i, j + 1, k) + f(i, j - 1, k));
    auto outflow = [&](int di, int dj) {
        Expr flux = lap(i + di, j + dj, k) - lap(i, j, k);
        return select(flux * (f(i + di, j + dj, k) - f(i, j, k)) > 0, cast(b.real, 0), flux);
    };
    out(i, j, k) = f(i, j, k) - coeff(i, j, k) * (outflow(1, 0) + outflow(-1, 0) + outflow(0, 1) + outflow(0, -1));

    const bool by_level = b.r.column_fastest, stored = b.r.variant > 0;
    const Var &fastest = by_level ? i : k, &sliding = by_level ? j : i;
    if (by_level) {
        out.rename(k, task);
    } else {
        out.split(j, task, j, b.r.variant == 2 ? 16 : 64, guard).reorder(k, j, i, task);
        lap.reorder_storage(k, j, i).reorder(k, j, i);
    }
    out.parallel(task).vectorize(fastest, b.lanes, guard);
    if (stored)
        lap.store_at(out, task).compute_at(out, sliding).vectorize(fastest, b.lanes, guard);
    Buffer<> inside = b.buffer(2, b.real);
    inside.crop({{2, b.r.nx - 4}, {2, b.r.ny - 4}});
    std::string strips = by_level ? "" : b.r.variant == 2 ? ", strips of 16" : ", strips of 64";
    return b.finish(out, {inside}, (stored ? "sliding Laplacian" : "all inlined") + strips);
}

/* As in plain C, each vertex's neighbours and weights are found once for all its levels. */
peer::offer nabla(bindings &b, int width)
{
    ImageParam p = b.input(0, b.real), normal = b.input(1, b.real), volume = b.input(2, b.real);
    ImageParam e2v = b.input(3, Int(32)), v2e = b.input(4, Int(32));
    Expr edge = unsafe_promise_clamped(max(v2e(i, j), 0), 0, e2v.dim(0).extent() - 1), outward = e2v(edge, 0) == i;
    Expr scale = cast(b.real, select(v2e(i, j) < 0, 0.0f, outward, 0.5f, -0.5f)) / volume(i);
    Func spoke, out;
    spoke(i, j) = {select(outward, e2v(edge, 1), e2v(edge, 0)), scale * normal(edge, 0), scale * normal(edge, 1)};
    Expr x = cast(b.real, 0), y = x;
    for (int slot = 0; slot < b.r.args[4].shape[1]; slot++) {
        Expr sum = p(i, k) + p(unsafe_promise_clamped(spoke(i, slot)[0], 0, p.dim(0).extent() - 1), k);
        x += sum * spoke(i, slot)[1];
        y += sum * spoke(i, slot)[2];
    }
    out(i, k) = {x, y};
    out.split(i, tile, i, width, guard).reorder(i, k, tile).parallel(tile);
    if (b.r.column_fastest)
        out.vectorize(i, b.lanes, guard);
    else
        out.reorder(k, i).vectorize(k, b.lanes, guard);
    spoke.compute_at(out, tile);
    return b.finish(out, {b.buffer(5, b.real), b.buffer(6, b.real)}, "tiles of " + std::to_string(width));
}

/* Like scanjit's kernel, this one serves every size. */
peer::offer compile_tridiag(const peer::request &r)
{
    bindings b{r, false};
    return tridiag(b, {r.column_fastest ? 32 : 1, false, false});
}

peer::offer prepare(const peer::request &r)
{
    static const std::vector<column_schedule> column_fastest = {{8, false, false},   {32, false, false},
                                                                {128, false, false}, {8, true, false},
                                                                {16, true, false},   {32, true, false}};
    static const std::vector<column_schedule> level_fastest = {{1, false, false}, {2, false, false}, {2, true, false},
                                                               {2, false, true},  {4, false, true},  {2, true, true}};
    const std::vector<column_schedule> &schedules = r.column_fastest ? column_fastest : level_fastest;
    bindings b{r};
    if (r.task == "tridiag" && r.variant < schedules.size())
        return tridiag(b, schedules[r.variant]);
    if (r.task == "advection" && r.variant < schedules.size())
        return advection(b, schedules[r.variant]);
    if (r.task == "diffusion" && r.variant < (r.column_fastest ? 2 : 3))
        return diffusion(b);
    if (r.task == "nabla" && r.variant < 3)
        return nabla(b, 256 << 2 * r.variant);
    if (r.task == "compile" && r.variant == 0)
        return {compile_tridiag(r).label, [&r] { compile_tridiag(r); }, [&r] { compile_tridiag(r).call(); }};
    return {};
}

} // namespace

int main()
{
    return peer::serve([](const peer::request &r) {
        try {
            return prepare(r);
        } catch (const Halide::Error &error) {
            throw std::runtime_error(error.what());
        }
    });
}
