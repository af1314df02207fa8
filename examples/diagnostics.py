"""Column diagnostics as plain Python. Level 0 is the lowest, and the units are SI.

The benchmark gives the undecorated functions to Numba too.
"""

# mypy: disable-error-code="name-defined,valid-type"
import math
from typing import Any

import numpy as np

import scanjit
from scanjit import f64

G, RD, CP, EPS = 9.81, 287.0, 1004.5, 0.622
LAPSE = 0.0065
Column = Any


def saturation(t: float, p: float) -> float:
    e = 611.2 * math.exp(17.67 * (t - 273.15) / (t - 29.65))
    return EPS * e / (p - e)


def virtual(t: float, q: float) -> float:
    return t * (EPS + q) / (EPS * (1 + q))


def log_theta_e(t: float, t_lcl: float, q: float, log_p: float) -> float:
    """Bolton's (1980) pseudo-equivalent potential temperature. log_p is log(1000 hPa / p)."""
    return math.log(t) + RD / CP * (1 - 0.279 * q) * log_p + (3376 / t_lcl - 2.54) * q * (1 + 0.81 * q)


def moist_adiabat(target: float, p: float, t: float) -> float:
    """The temperature at p of saturated air with this log_theta_e, by Newton's method from t."""
    log_p, step = math.log(1e5 / p), 1.0
    while abs(step) > 1e-3:
        q = saturation(t, p)
        dq = q * (1 + q / EPS) * 17.67 * 243.5 / (t - 29.65) ** 2
        slope = 1 / t + (3376 / t - 2.54) * (1 + 1.62 * q) * dq - 3376 / t**2 * q
        step = (log_theta_e(t, t, q, log_p) - target) / slope
        t -= step
    return t


@scanjit.kernel
def cape(p: f64["z"], t: f64["z"], q: f64["z"], height: f64["z"]) -> f64:
    """Of the lowest parcel. As in wrf-python, the condensation level stands in for the first level above it, and the
    energy is counted from where it is least."""
    t_lcl = 2840 / (3.5 * math.log(t[0]) - math.log(max(1e-20, q[0] * p[0] / (EPS + q[0]) / 100)) - 4.805) + 55
    target = log_theta_e(t[0], t_lcl, q[0], math.log(1e5 / p[0]))
    gamma = G / (CP * (1 + 0.887 * q[0]))
    z_lcl = height[0] + max(t[0] - t_lcl, 0.0) / gamma
    parcel, below, z_below, is_wet = t[0], 0.0, height[0], z_lcl <= height[0]
    energy = base = result = 0.0
    for k in range(1, len(p)):
        was_wet, z, vapour, t_air, q_air = is_wet, height[k], q[0], t[k], q[k]
        if is_wet:
            parcel = moist_adiabat(target, p[k], parcel)
            vapour = saturation(parcel, p[k])
        elif z < z_lcl:
            parcel = t[0] - gamma * (z - height[0])
        else:
            w = (z_lcl - height[k - 1]) / (z - height[k - 1])
            t_air, q_air = t[k - 1] + w * (t_air - t[k - 1]), q[k - 1] + w * (q_air - q[k - 1])
            parcel, z, is_wet = t_lcl, z_lcl, True
        buoyancy = G * (virtual(parcel, vapour) / virtual(t_air, q_air) - 1)
        crosses = buoyancy * below < 0
        at_zero = energy + 0.5 * below**2 * (z - z_below) / (below - buoyancy) if crosses else energy
        energy += 0.5 * (buoyancy + below) * (z - z_below)
        if not was_wet:
            base = energy
        elif below <= 0 < buoyancy:
            base = min(base, at_zero)
        if is_wet and buoyancy >= 0:
            result = energy - base
        elif was_wet and crosses:
            result = at_zero - base
        below, z_below = buoyancy, z
    return result


@scanjit.kernel
def sea_level_pressure(p: f64["z"], t: f64["z"], q: f64["z"], height: f64["z"]) -> f64:
    """WRF's reduction, from the air 100 hPa above the ground. Its weight is a product of logarithms, as there."""
    reference, k = p[0] - 1e4, 1
    while k < len(p) - 1 and p[k] >= reference:
        k += 1
    weight = math.log(reference / p[k]) * math.log(p[k - 1] / p[k])
    above, below = t[k] * (1 + 0.608 * q[k]), t[k - 1] * (1 + 0.608 * q[k - 1])
    t_reference = above - (above - below) * weight
    z_reference = height[k] - (height[k] - height[k - 1]) * weight
    t_ground = t_reference * (p[0] / reference) ** (LAPSE * RD / G)
    limit = 290.66
    is_capped = t_ground <= limit <= t_reference + LAPSE * z_reference
    t_sea = limit if is_capped else limit - 0.005 * (t_ground - limit) ** 2
    return p[0] * math.exp(2 * G * height[0] / (RD * (t_sea + t_ground)))


def interpolate(field: Column, p: Column, levels: Column, out: Column) -> None:
    k = 0
    for j, wanted in enumerate(levels):
        while k < len(p) - 2 and p[k + 1] > wanted:
            k += 1
        if p[k] >= wanted >= p[k + 1]:
            out[j] = field[k] + (field[k + 1] - field[k]) * math.log(wanted / p[k]) / math.log(p[k + 1] / p[k])
        else:
            out[j] = math.nan


@scanjit.kernel
def to_pressure_levels(field: f64["z"], p: f64["z"], levels: f64["level"]) -> f64["level"]:
    """Linear in the logarithm of pressure, and NaN outside the column. The levels fall, as p does."""
    interpolated = np.empty(len(levels))
    interpolate(field, p, levels, interpolated)
    return interpolated


def average_over_layers(q: Column, old: Column, new: Column, out: Column) -> None:
    k = 0
    for j in range(len(out)):
        start, mass = new[j], 0.0
        while k < len(q) - 1 and old[k + 1] < new[j + 1]:
            mass += (old[k + 1] - start) * q[k]
            start = old[k + 1]
            k += 1
        out[j] = (mass + (new[j + 1] - start) * q[k]) / (new[j + 1] - new[j])


@scanjit.kernel
def remap(q: f64["z"], old: f64["z + 1"], new: f64["layer + 1"]) -> f64["layer"]:
    """Conservative, from the layers between the rising interfaces `old` to those between `new`."""
    remapped = np.empty(len(new) - 1)
    average_over_layers(q, old, new, remapped)
    return remapped


def made_up_atmosphere(rows: int, columns: int, levels: int) -> dict[str, Any]:
    """Fields [level, row, column] over hills, from stable and dry air to unstable and moist air."""
    y, x = np.meshgrid(np.linspace(0, 9, rows), np.linspace(0, 13, columns), indexing="ij")
    noise = np.random.default_rng(1).uniform(-1, 1, (2, rows, columns))
    ground = 1500 * np.maximum(np.sin(x) * np.cos(0.7 * y), 0) ** 2
    warmth, moisture = np.sin(0.5 * x + 0.3 * y) + 0.1 * noise[0], np.cos(0.4 * x - 0.8 * y) + 0.1 * noise[1]
    interfaces = ground + (18000 - ground) * np.linspace(0, 1, levels + 1)[:, None, None] ** 1.5
    height = 0.5 * (interfaces[1:] + interfaces[:-1])
    t = np.maximum(297 + 6 * warmth - LAPSE * height, 205)
    p = 101325 * np.exp(-np.cumsum(G * np.diff(height, axis=0, prepend=0) / (RD * t), axis=0))
    e = (0.7 + 0.2 * moisture) * np.exp(-height / 9000) * 611.2 * np.exp(17.67 * (t - 273.15) / (t - 29.65))
    return {"p": p, "t": t, "q": EPS * e / (p - e), "height": height, "interfaces": interfaces}
