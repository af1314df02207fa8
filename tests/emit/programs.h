/* Programs that reach the corners of GPU code. */
#ifndef SCAN_TESTS_EMIT_PROGRAMS_H
#define SCAN_TESTS_EMIT_PROGRAMS_H

/* Rows with a halo, with several elements a level, updated in place, inside a loop over tracers, and of two sizes. One
 * state starts as the column's index. */
static const char rows_program[] =
    "program rows(t: f64[n, nz], v: f32[n, nz, 3], q: f64[n, m, nz]) -> (t: f64[n, nz], w: f32[n, nz, 3],\n"
    "    r: f64[n, m, nz]) {\n"
    "  t, w, r = map i in n {\n"
    "    own = scan k in nz with (s = 0.0, c = i) { s = 0.5 * s + t[i, k]; c = c + k; yield s + f64(c) }\n"
    "    wide = scan k in nz backward with (u = v[i, 0]) { u = [u[1] + v[i, k, 0], u[2] * v[i, k, 1], v[i, k, 2]] }\n"
    "    own, wide, map j in m {\n"
    "      scan k in 1..nz - 1 with (s = 1.0) { s = s / 3 + q[i, j, k + 1] - q[i, j, k - 1] }\n"
    "    }\n"
    "  }\n"
    "}\n";

/* Within a column, maps that read what other items have written, around a reduction that the whole group runs. */
static const char phases_program[] = "program phases(a: f64[n, m]) -> (y: f64[n, m], z: f64[n]) {\n"
                                     "  y, z = map i in n {\n"
                                     "    few = map j in 20 { a[i, j % m] / 3 }\n"
                                     "    all = map j in m { a[i, j] * few[(j + 7) % 20] }\n"
                                     "    total = reduce(add, 0.0) j in m { all[j] }\n"
                                     "    map j in m { all[m - 1 - j] / total }, total\n"
                                     "  }\n"
                                     "}\n";
static const char phases_strategy[] = "mapWorkGroup(8); toMem(few); toMem(all); repeat(mapLocal)";

/* A loop on the host, whose kernels and test need values that other kernels have made. */
static const char relaxation_program[] =
    "program relax(a: f64[n]) -> (y: f64[n], steps: i32) {\n"
    "  y, _, steps = while change > 0.5 with (u = a, change = 1.0, count = i32(0)) {\n"
    "    top = reduce(max, 0.0) i in n { abs(u[i]) }\n"
    "    next = map i in n { (u[i] + u[(i + 1) % n]) / (2 + top) }\n"
    "    u, change, count = next, top, count + 1\n"
    "  }\n"
    "}\n";

#endif
