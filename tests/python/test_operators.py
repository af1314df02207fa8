"""Scan operators and field operators."""

import pickle
from typing import NamedTuple

import numpy as np
from support import Case, needs, system, thomas, uniform

import scanjit


@scanjit.scan_operator(axis=-1, forward=True, init=(0.0, 0.0))
def eliminate(below: tuple[float, float], a: float, b: float, c: float, d: float) -> tuple[float, float]:
    m = b - a * below[0]
    return c / m, (d - a * below[1]) / m


@scanjit.scan_operator(axis=-1, forward=False, init=0.0)
def substitute(above: float, cp: float, dp: float) -> float:
    return dp - cp * above


@scanjit.field_operator
def solve(a, b, c, d):
    cp, dp = eliminate(a, b, c, d)
    return substitute(cp, dp)


def add(total, q, weight=1):
    return total + weight * q


class Mean(NamedTuple):
    total: float
    count: int


class ScanOperators(Case):
    def test_any_axis_with_broadcasting(self):
        q, weight = uniform(3, 4, 5), uniform(4, 1)
        for axis in 0, 1, -1:
            integral = scanjit.scan_operator(axis=axis)(add)
            self.assertSame(integral(q, weight=weight), (weight * q).cumsum(axis))
            self.assertSame(integral(q[:1, :1, :1]), q[:1, :1, :1])
        self.assertSame(integral(weight, 2.0), 2 * weight)
        self.assertFails(scanjit.ProgramError, "no axis 1", scanjit.scan_operator(axis=1)(add), q[0, 0])
        self.assertFails(ValueError, "the shapes q (3, 4, 5), weight (4,)", integral, q, uniform(4))
        self.assertFails(scanjit.ArgumentError, "'q'", integral)

    def test_types_follow_annotations_or_else_the_fields(self):
        integral, q = scanjit.scan_operator(init=0)(add), np.arange(4)
        for kind in "f4", "f8", "i4", "i8":
            self.assertSame(integral(q.astype(kind)), q.cumsum(dtype=kind))
        self.assertSame(integral(np.ma.array(q, mask=q == 2)), [0, 1, np.nan, np.nan])
        self.assertSame(substitute(-1, q.astype("f4")), [6.0, 6.0, 5.0, 3.0])
        self.assertEqual(substitute.__wrapped__(2.0, 3.0, 7.0), 1)

    def test_passes_and_a_projection(self):
        @scanjit.scan_operator(
            forward=False,
            prologue=[lambda _, q: Mean(q, 1), lambda mean, q: mean],
            epilogue=lambda mean, q: Mean(-mean.total, mean.count),
            project=lambda mean: mean.total / mean.count,
        )
        def running(mean, q):
            return Mean(mean.total + q, mean.count + 1)

        for version in running, pickle.loads(pickle.dumps(running)):
            self.assertSame(version(np.array([[9.0, 7.0, 4.0, 100.0, 1.0]])), [[-4.0, 4.0, 2.5, 1.0, 1.0]])
        self.assertFails(scanjit.ArgumentError, "need 3", running, np.ones(2))

    def test_a_named_tuple_as_state(self):
        @scanjit.scan_operator(init=Mean(0.0, 0))
        def positive(mean: Mean, q) -> Mean:
            if q <= 0:
                return mean
            return Mean(mean.total + q, mean.count + 1)

        result = positive([1.0, -1.0, 2.0])
        self.assertSame(result.total, [1.0, 1.0, 3.0])
        self.assertSame(result.count, [1, 1, 2])

    def test_a_field_as_the_initial_state(self):
        q, top = uniform(3, 4, 5), uniform(3, 5)
        expected = np.concatenate([top[:, None], q], 1).cumsum(1)[:, 1:]
        self.assertSame(scanjit.scan_operator(axis=1)(add)(q, init=top), expected)

    def test_mistakes(self):
        def pair(state, q):
            return state, q

        def unset(state, q):
            return state + q  # here

        q = np.ones(3)
        self.assertFails(scanjit.ProgramError, "must return the form of init=", scanjit.scan_operator()(pair), q)
        message = self.assertFails(scanjit.ProgramError, "give init=", scanjit.scan_operator(prologue=unset)(unset), q)
        self.assertPointsAt(message, unset)
        self.assertFails(scanjit.ProgramError, "must take 2", scanjit.scan_operator(epilogue=add)(unset), q)
        self.assertFails(scanjit.ProgramError, "only numbers", substitute, 1.0, 2.0)
        self.assertFails(scanjit.ProgramError, "at least one field", scanjit.scan_operator(), lambda state: state)


class FieldOperators(Case):
    def test_two_sweeps_are_one_kernel(self):
        inputs = system(3, 40, 7)
        for version in solve, pickle.loads(pickle.dumps(solve)), scanjit.compile(solve.source):
            self.assertSame(version(*inputs), thomas(*inputs))
        self.assertSame(solve.__wrapped__(*inputs), thomas(*inputs))
        report = solve.explain(*inputs)
        self.assertIn("temporaries:", report)
        self.assertNotIn("shared scratch", report)

    def test_slices_reductions_and_scans_along_two_axes(self):
        across = scanjit.scan_operator(axis=0)(add)

        @scanjit.field_operator
        def f(interfaces, q, ground, dt: float):
            dz = interfaces[..., 1:] - interfaces[..., :-1]
            path = substitute(-1.0, np.where(q > 1, q * dz, 0.0))
            spread = across(path / path[..., :1].max(axis=0) + ground[..., None], dt)
            return spread, path[:, 0] - ground

        for rows, levels in (4, 5), (5, 5), (3, 8):
            inputs = uniform(rows, levels + 1).cumsum(1), uniform(rows, levels) + 0.4, uniform(rows), 0.5
            for actual, expected in zip(f(*inputs), f.__wrapped__(*inputs), strict=True):
                self.assertSame(actual, expected)

    def test_new_shapes_need_no_new_program(self):
        programs = {id(solve._select(system(rows, 9), {}, None)[0]) for rows in (2, 9, 30)}
        self.assertEqual(len(programs), 1)

    def test_a_kernel_can_call_operators(self):
        @scanjit.kernel
        def f(d: scanjit.f64["z"]):
            return solve(-1.0, 4.0, -1.0, d)

        self.assertSame(f(uniform(3, 6)), thomas(-1, 4, -1, uniform(3, 6)))

    def test_an_operator_leaves_its_arguments_alone(self):
        @scanjit.field_operator
        def f(q):
            q += 1
            return q

        self.assertFails(scanjit.ProgramError, "changes 'q'", f, np.ones(3))

    def test_derivatives(self):
        a, b, c, d = system(2, 3, 5)
        np.testing.assert_allclose(solve.tangent("d")(a, b, c, d, d_tl=b).result_tl, thomas(a, b, c, b), 1e-13)
        gradient = scanjit.scan_operator(axis=1)(add).adjoint("q")(d, 2.0, result_ad=np.ones_like(d)).q_ad
        self.assertSame(gradient[0, :, 0], [6.0, 4.0, 2.0])

    @needs("dask")
    def test_only_the_axis_of_the_scans_is_joined(self):
        import dask.array as da

        inputs = system(4, 6, 8)
        x = solve(*(da.from_array(each, 2) for each in inputs))
        self.assertEqual(x.chunksize, (2, 2, 8))
        self.assertSame(x.compute(), thomas(*inputs))
