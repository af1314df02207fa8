"""Time examples/diagnostics.py beside parallel Numba and JAX, after checking that all three agree.

Numba compiles the same functions, and may rearrange their arithmetic. JAX gets its own, and arrays that it already
holds. Every call allocates its result. Each row runs in a new process, and the kernel cache is off.
"""

import argparse
import functools
import itertools
import multiprocessing
import os
import statistics
import sys
import time
import timeit
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numba
import numpy as np

import scanjit

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
sys.path.append(str(EXAMPLES))
import diagnostics  # noqa: E402
from diagnostics import CP, EPS, LAPSE, RD, G  # noqa: E402

Function = Callable[..., Any]
Order = Literal["C", "F"]
NAMES = "cape", "sea_level_pressure", "to_pressure_levels", "remap"
ORDERS: dict[str, Order] = {"column": "F", "level": "C"}
NUMBA = {"error_model": "numpy", "fastmath": {"afn", "arcp", "contract", "nsz", "reassoc"}}


def rebound(wrap: Function, **replaced: object) -> dict[str, Any]:
    """A copy of the example's module, in which each plain function is wrapped."""
    namespace = vars(diagnostics) | replaced
    for name, item in vars(diagnostics).items():
        if isinstance(function := getattr(item, "__wrapped__", item), types.FunctionType):
            namespace[name] = wrap(types.FunctionType(function.__code__, namespace))
    return namespace


def with_numba(name: str) -> Function:
    functions = rebound(numba.njit(**NUMBA))
    column = functions[{"to_pressure_levels": "interpolate", "remap": "average_over_layers"}.get(name, name)]

    def sounding(p: Any, t: Any, q: Any, height: Any) -> Any:
        out = np.empty(len(p))
        for i in numba.prange(len(p)):
            out[i] = column(p[i], t[i], q[i], height[i])
        return out

    def to_pressure_levels(field: Any, p: Any, levels: Any) -> Any:
        out = np.empty((len(p), len(levels)))
        for i in numba.prange(len(p)):
            column(field[i], p[i], levels, out[i])
        return out

    def remap(q: Any, old: Any, new: Any) -> Any:
        out = np.empty((len(q), new.shape[1] - 1))
        for i in numba.prange(len(q)):
            column(q[i], old[i], new[i], out[i])
        return out

    compiled: Function = numba.njit(parallel=True, **NUMBA)(locals().get(name, sounding))
    return compiled


def jax_cape(p: Any, t: Any, q: Any, height: Any) -> Any:
    functions = rebound(lambda function: function, math=jnp)
    saturation, virtual, log_theta_e = (functions[name] for name in ("saturation", "virtual", "log_theta_e"))
    t_lcl = 2840 / (3.5 * jnp.log(t[0]) - jnp.log(jnp.maximum(1e-20, q[0] * p[0] / (EPS + q[0]) / 100)) - 4.805) + 55
    target = log_theta_e(t[0], t_lcl, q[0], jnp.log(1e5 / p[0]))
    gamma = G / (CP * (1 + 0.887 * q[0]))
    z_lcl = height[0] + jnp.maximum(t[0] - t_lcl, 0.0) / gamma

    def level(state: Any, air: Any) -> Any:
        parcel, below, z_below, was_wet, energy, base, result = state
        pressure, z, t_air, q_air, z_before, t_before, q_before = air
        log_p = jnp.log(1e5 / pressure)

        def newton(guess: Any) -> Any:
            x, held = guess[0], saturation(guess[0], pressure)
            dq = held * (1 + held / EPS) * 17.67 * 243.5 / (x - 29.65) ** 2
            slope = 1 / x + (3376 / x - 2.54) * (1 + 1.62 * held) * dq - 3376 / x**2 * held
            step = (log_theta_e(x, x, held, log_p) - target) / slope
            return x - step, step

        moist = jax.lax.while_loop(lambda guess: abs(guess[1]) > 1e-3, newton, (parcel, 1.0 * was_wet))[0]
        condenses = ~was_wet & (z >= z_lcl)
        w, is_wet = jnp.where(condenses, (z - z_lcl) / (z - z_before), 0), was_wet | condenses
        parcel = jnp.where(was_wet, moist, jnp.where(condenses, t_lcl, t[0] - gamma * (z - height[0])))
        vapour, z = jnp.where(was_wet, saturation(parcel, pressure), q[0]), jnp.where(condenses, z_lcl, z)
        around = virtual(t_air + w * (t_before - t_air), q_air + w * (q_before - q_air))
        buoyancy = G * (virtual(parcel, vapour) / around - 1)
        crosses = buoyancy * below < 0
        at_zero = jnp.where(crosses, energy + 0.5 * below**2 * (z - z_below) / (below - buoyancy), energy)
        energy += 0.5 * (buoyancy + below) * (z - z_below)
        base = jnp.where(was_wet, jnp.where((below <= 0) & (buoyancy > 0), jnp.minimum(base, at_zero), base), energy)
        result = jnp.where(was_wet & crosses, at_zero - base, result)
        result = jnp.where(is_wet & (buoyancy >= 0), energy - base, result)
        return (parcel, buoyancy, z, is_wet, energy, base, result), None

    start = t[0], 0.0, height[0], z_lcl <= height[0], 0.0, 0.0, 0.0
    return jax.lax.scan(level, start, (p[1:], height[1:], t[1:], q[1:], height[:-1], t[:-1], q[:-1]))[0][-1]


def jax_sea_level_pressure(p: Any, t: Any, q: Any, height: Any) -> Any:
    reference = p[0] - 1e4
    k = jnp.clip(jnp.searchsorted(-p, -reference, side="right"), 1, len(p) - 1)
    weight = jnp.log(reference / p[k]) * jnp.log(p[k - 1] / p[k])
    above, below = t[k] * (1 + 0.608 * q[k]), t[k - 1] * (1 + 0.608 * q[k - 1])
    t_reference = above - (above - below) * weight
    z_reference = height[k] - (height[k] - height[k - 1]) * weight
    t_ground = t_reference * (p[0] / reference) ** (LAPSE * RD / G)
    is_capped = (t_ground <= 290.66) & (t_reference + LAPSE * z_reference >= 290.66)
    t_sea = jnp.where(is_capped, 290.66, 290.66 - 0.005 * (t_ground - 290.66) ** 2)
    return p[0] * jnp.exp(2 * G * height[0] / (RD * (t_sea + t_ground)))


def jax_to_pressure_levels(field: Any, p: Any, levels: Any) -> Any:
    return jnp.interp(-jnp.log(levels), -jnp.log(p), field, jnp.nan, jnp.nan)


def jax_remap(q: Any, old: Any, new: Any) -> Any:
    mass = jnp.concatenate([jnp.zeros(1), jnp.cumsum(q * jnp.diff(old))])
    return jnp.diff(jnp.interp(new, old, mass)) / jnp.diff(new)


def with_jax(name: str, inputs: list[Any]) -> Function:
    axes = [None if each.ndim == 1 else int(each.flags.f_contiguous) for each in inputs]
    held = [jnp.asarray(each.T if axis else each) for each, axis in zip(inputs, axes, strict=True)]
    compiled = jax.jit(jax.vmap(globals()[f"jax_{name}"], axes))
    return lambda: compiled(*held).block_until_ready()


def inputs_of(name: str, columns: int, levels: int, order: Order) -> list[Any]:
    """A grid of 50 by 500 columns, repeated."""
    air = diagnostics.made_up_atmosphere(50, 500, levels)
    p, t, q, height, old = (each.reshape(len(each), -1).T for each in air.values())
    fields = {"to_pressure_levels": [t, p], "remap": [q, old, np.linspace(old[:, 0], old[:, -1], 41).T]}
    rows = np.arange(columns) % len(p)
    inputs = [np.asarray(each[rows], order=order) for each in fields.get(name, [p, t, q, height])]
    return inputs + [np.linspace(1e5, 1e4, 19)] * (name == "to_pressure_levels")


def timed(call: Function) -> tuple[float, Any]:
    time.sleep(0.02)  # the last contender's threads stop spinning
    start = time.perf_counter()
    result = call()
    return 1e3 * (time.perf_counter() - start), result


def compare(name: str, order: Order, options: argparse.Namespace) -> tuple[list[float], list[float]]:
    """For scanjit, Numba and JAX: the milliseconds of the first call, with translation, and of the quickest."""
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    inputs = inputs_of(name, options.columns, options.levels, order)
    translated = functools.cache(lambda: scanjit.kernel(getattr(diagnostics, name).__wrapped__))
    threaded = with_numba(name)
    calls: list[Function] = [lambda: translated()(*inputs), lambda: threaded(*inputs), with_jax(name, inputs)]
    first, results = zip(*map(timed, calls), strict=True)
    for result in results[1:]:
        np.testing.assert_allclose(result, results[0], 1e-6, 1e-9 * np.nanmax(results[0]))
    # A call that follows another contender's can pay for the memory that the other has freed.
    samples = [[min(timed(call)[0], timed(call)[0]) for call in calls] for _ in range(options.rounds)]
    return list(first), list(map(min, zip(*samples, strict=True)))


def small_calls() -> None:
    @scanjit.scan_operator()
    def integral(total: float, q: float, dp: float) -> float:
        return total + q * dp

    air = inputs_of("cape", 1, 10, "C")
    for name, kernel, inputs in [
        ("tridiag.scan", scanjit.load(EXAMPLES / "tridiag.scan"), air),
        ("sea_level_pressure", diagnostics.sea_level_pressure, air),
        ("a scan operator", integral, air[:2]),
    ]:
        seconds = statistics.median(timeit.repeat(functools.partial(kernel, *inputs), number=1000, repeat=9))
        print(f"A call of {name} on one column of 10 levels: {seconds * 1e3:.1f} µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--columns", type=int, default=250_000)
    parser.add_argument("--levels", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    os.environ["SCAN_CACHE_DIR"] = "off"
    print(f"{'ms':19} fastest   scanjit    Numba      JAX  best peer / scanjit | first call: scanjit    Numba      JAX")
    ratios = []
    for name, (fastest, order) in itertools.product(options.kernel, ORDERS.items()):
        with multiprocessing.get_context("spawn").Pool(1) as process:
            first, later = process.apply(compare, (name, order, options))
        ratios.append(min(later[1:]) / later[0])
        quickest, firsts = "".join(f"{each:9.1f}" for each in later), "".join(f"{each:9.0f}" for each in first)
        print(f"{name:19} {fastest:8}{quickest} {ratios[-1]:20.2f} | {'':10}{firsts}", flush=True)
    print(f"Best peer / scanjit: geometric mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")
    small_calls()


if __name__ == "__main__":
    main()
