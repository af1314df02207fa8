"""The solvers and the diffusion as Cartesian stencils. GT4Py parses these functions; Python never runs them."""

# GTScript is not Python that mypy can follow, and GT4Py need not be installed for linting.
# mypy: ignore-errors
# ruff: noqa: ANN201, F821, F841

from gt4py.cartesian.gtscript import BACKWARD, FORWARD, PARALLEL, Field, computation, interval

Real = Field[float]


def tridiag(a: Real, b: Real, c: Real, d: Real, x: Real):
    with computation(FORWARD):
        with interval(0, 1):
            cp = c / b
            x = d / b
        with interval(1, None):
            m = b - a * cp[0, 0, -1]
            cp = c / m
            x = (d - a * x[0, 0, -1]) / m
    with computation(BACKWARD), interval(0, -1):
        x = x - cp * x[0, 0, 1]


def advection(tendency: Real, u: Real, u_pos: Real, utens: Real, wcon: Real, dtr: float):
    with computation(FORWARD):
        with interval(0, 1):
            c = 0.125 * (wcon[1, 0, 1] + wcon[0, 0, 1])
            m = 1.0 / (dtr - c)
            cp = c * m
            dp = (dtr * u_pos + utens + tendency - c * (u[0, 0, 1] - u)) * m
        with interval(1, -1):
            a = -0.125 * (wcon[1, 0, 0] + wcon)
            c = 0.125 * (wcon[1, 0, 1] + wcon[0, 0, 1])
            m = 1.0 / (dtr - a - c - a * cp[0, 0, -1])
            cp = c * m
            dp = (dtr * u_pos + utens + tendency - a * (u[0, 0, -1] - u + dp[0, 0, -1]) - c * (u[0, 0, 1] - u)) * m
        with interval(-1, None):
            a = -0.125 * (wcon[1, 0, 0] + wcon)
            m = 1.0 / (dtr - a - a * cp[0, 0, -1])
            dp = (dtr * u_pos + utens + tendency - a * (u[0, 0, -1] - u + dp[0, 0, -1])) * m
    with computation(BACKWARD):
        with interval(-1, None):
            tendency = dtr * (dp - u_pos)
        with interval(0, -1):
            dp = dp - cp * dp[0, 0, 1]
            tendency = dtr * (dp - u_pos)


def diffusion(f: Real, coeff: Real, out: Real):
    with computation(PARALLEL), interval(...):
        lap = 4.0 * f - (f[1, 0, 0] + f[-1, 0, 0] + f[0, 1, 0] + f[0, -1, 0])
        east = lap[1, 0, 0] - lap
        north = lap[0, 1, 0] - lap
        fx = 0.0 if east * (f[1, 0, 0] - f) > 0.0 else east
        fy = 0.0 if north * (f[0, 1, 0] - f) > 0.0 else north
        out = f - coeff * (fx - fx[-1, 0, 0] + fy - fy[0, -1, 0])
