"""The two solvers as GT4Py scan operators. GT4Py parses these functions; Python never runs them."""

# GT4Py's field types are built from values, which mypy cannot follow, and GT4Py need not be installed for linting.
# mypy: disable-error-code="import-not-found,valid-type,untyped-decorator,operator,call-overload,no-any-return"

from typing import TypeAlias

import gt4py.next as gtx
from gt4py.next.experimental import concat_where

IDim = gtx.Dimension("IDim")
JDim = gtx.Dimension("JDim")
KDim = gtx.Dimension("KDim", kind=gtx.DimensionKind.VERTICAL)

Field: TypeAlias = gtx.Field[gtx.Dims[IDim, JDim, KDim], gtx.float64]


@gtx.scan_operator(axis=KDim, forward=True, init=(0.0, 0.0))
def eliminate(state: tuple[float, float], a: float, b: float, c: float, d: float) -> tuple[float, float]:
    m = b - a * state[0]
    return c / m, (d - a * state[1]) / m


@gtx.scan_operator(axis=KDim, forward=False, init=0.0)
def substitute(above: float, cp: float, dp: float) -> float:
    return dp - cp * above


@gtx.field_operator
def solve(a: Field, b: Field, c: Field, d: Field) -> Field:
    cp, dp = eliminate(a, b, c, d)
    return substitute(cp, dp)


@gtx.program
def tridiag(a: Field, b: Field, c: Field, d: Field, x: Field) -> None:
    solve(a, b, c, d, out=x)


@gtx.scan_operator(axis=KDim, forward=True, init=(0.0, 0.0))
def eliminate_advection(state: tuple[float, float], a: float, c: float, d: float, dtr: float) -> tuple[float, float]:
    m = 1.0 / (dtr - a - c - a * state[0])
    return c * m, (d - a * state[1]) * m


@gtx.field_operator
def advect(tendency: Field, u: Field, u_pos: Field, utens: Field, wcon: Field, dtr: float, top: gtx.int32) -> Field:
    w = 0.125 * (wcon(IDim + 1) + wcon)
    a = concat_where(KDim < 1, 0.0, -w)
    c = concat_where(KDim < top, w(KDim + 1), 0.0)
    below = concat_where(KDim < 1, 0.0, u(KDim - 1) - u)
    above = concat_where(KDim < top, u(KDim + 1) - u, 0.0)
    cp, dp = eliminate_advection(a, c, dtr * u_pos + utens + tendency - a * below - c * above, dtr)
    return dtr * (substitute(cp, dp) - u_pos)


@gtx.program
def advection(tendency: Field, u: Field, u_pos: Field, utens: Field, wcon: Field, dtr: float, top: gtx.int32) -> None:
    advect(tendency, u, u_pos, utens, wcon, dtr, top, out=tendency)
