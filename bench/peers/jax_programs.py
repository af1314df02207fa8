"""Kernels in JAX, for their derivatives. Axes are in the reverse of the programs' order, so that scans slice planes.

Each takes the program's inputs by name, and gives its float outputs.
"""

# JAX need not be installed for linting.
# mypy: disable-error-code="import-not-found"

from typing import Any

import jax.numpy as jnp
from jax import lax

Array = Any
Fields = dict[str, Array]


def larger(a: Array, b: Array) -> Array:
    """jnp.maximum would share the derivative between equals."""
    return jnp.where(b > a, b, a)


def smaller(a: Array, b: Array) -> Array:
    return jnp.where(b < a, b, a)


def power(x: Array, y: float) -> Array:
    """Without the inner `where`, the gradient at 0 is NaN."""
    return jnp.where(x > 0, jnp.where(x > 0, x, 1) ** y, 0)


def padded(x: Array, before: int = 0, after: int = 0) -> Array:
    return jnp.pad(x, [(before, after)] + [(0, 0)] * (x.ndim - 1))


def thomas(a: Array, b: Array, c: Array, d: Array) -> Array:
    def eliminate(state: Array, level: Array) -> Array:
        (cp, dp), (a, b, c, d) = state, level
        m = 1 / (b - a * cp)
        return ((c * m, (d - a * dp) * m),) * 2

    _, swept = lax.scan(eliminate, (jnp.zeros_like(b[0]), jnp.zeros_like(d[0])), (a, b, c, d))
    return lax.scan(lambda x, level: (level[1] - level[0] * x,) * 2, jnp.zeros_like(d[0]), swept, reverse=True)[1]


def tridiag(a: Array, b: Array, c: Array, d: Array) -> Fields:
    return {"x": thomas(a, b, c, d)}


def advection(utens_stage: Array, u_stage: Array, u_pos: Array, utens: Array, wcon: Array, dtr: Array) -> Fields:
    w = 0.125 * (wcon[1:, :, 1:] + wcon[1:, :, :-1])
    a, c, flux = padded(-w, before=1), padded(w, after=1), w * (u_stage[1:] - u_stage[:-1])
    d = dtr * u_pos + utens + utens_stage - padded(flux, before=1) - padded(flux, after=1)
    return {"utens_stage": dtr * (thomas(a, dtr - a - c, c, d) - u_pos)}


def longwave(tau: Array, planck: Array, ground: Array, emissivity: Array) -> Fields:
    x, b = tau.swapaxes(0, 1) / 0.6096748751, planck.swapaxes(0, 1)
    t, mean = jnp.exp(-x), 0.5 * (b[1:] + b[:-1])
    f = jnp.where(x > 1e-4, (1 - t) / larger(x, 1e-4) - t, x * (0.5 + x * (-1 / 3 + x / 8)))

    def sweep(ray: Array, edge: Array, reverse: bool) -> Array:
        def step(ray: Array, level: Array) -> Array:
            ray = level[0] * ray + level[1]
            return ray, ray.sum(0)

        return lax.scan(step, ray, (t, (1 - t) * edge + 2 * f * (mean - edge)), reverse=reverse)

    reaching, down = sweep(jnp.zeros_like(ground), b[1:], False)
    leaving = (1 - emissivity) * reaching + emissivity * ground
    up = jnp.concatenate([sweep(leaving, b[:-1], True)[1], leaving.sum(0)[None]])
    return {"net": jnp.pi * (up - padded(down, before=1))}


def sedimentation(qr: Array, rho: Array, mass: Array, precip: Array, ktop: int, dt: Array) -> Fields:
    def fall(flux: Array, level: Array) -> Array:
        qr, rho, mass = level
        q = qr + flux / mass
        out = jnp.where(q > 1e-12, dt * rho * 14.34 * (rho * larger(q, 1e-12)) ** 0.1346 * jnp.sqrt(1.15 / rho), 0)
        q = q / (1 + out / mass)
        return out * q, q

    flux, q = lax.scan(fall, jnp.zeros_like(precip), (qr[:ktop], rho[:ktop], mass[:ktop]), reverse=True)
    return {"qr": qr.at[:ktop].set(q), "precip": precip + flux}


def seawater(t: Array, s: Array, depth: Array) -> Fields:
    def density(t: Array, s: Array, p: Array) -> Array:
        def series(*terms: float) -> Array:
            return terms[0] + t * series(*terms[1:]) if terms[1:] else terms[0]

        root = jnp.sqrt(s)
        surface = series(999.842594, 6.793952e-2, -9.095290e-3, 1.001685e-4, -1.120083e-6, 6.536332e-9) + s * (
            series(0.824493, -4.0899e-3, 7.6438e-5, -8.2467e-7, 5.3875e-9)
            + root * series(-5.72466e-3, 1.0227e-4, -1.6546e-6)
            + 4.8314e-4 * s
        )
        k0 = series(19652.21, 148.4206, -2.327105, 1.360477e-2, -5.155288e-5) + s * (
            series(54.6746, -0.603459, 1.09987e-2, -6.1670e-5) + root * series(7.944e-2, 1.6483e-2, -5.3009e-4)
        )
        a = series(3.239908, 1.43713e-3, 1.16092e-4, -5.77905e-7) + s * (
            series(2.2838e-3, -1.0981e-5, -1.6078e-6) + 1.91075e-4 * root
        )
        b = series(8.50935e-5, -6.12293e-6, 5.2787e-8) + s * series(-9.9348e-7, 2.0816e-8, 9.1697e-10)
        return surface / (1 - p / (k0 + p * (a + p * b)))

    p = 0.05 * (depth[:-1] + depth[1:])
    jump = density(t[1:], s[1:], p) - density(t[:-1], s[:-1], p)
    return {"rho": density(t, s, 0.1 * depth), "n2": padded(9.81 / 1026 * jump / (depth[1:] - depth[:-1]), after=1)}


def boundary_layer(**x: Array) -> Fields:
    g, cp, lv, karman = 9.80665, 1004.64, 2.501e6, 0.4
    z, rho, dt, tv = x["z"], x["rho"], x["dt"], x["th"] * (1 + 0.608 * x["qv"])
    square = x["u"] ** 2 + x["v"] ** 2 + 0.1
    wind = jnp.sqrt(square[0])
    ustar = karman * wind / jnp.log(z[0] / jnp.where(x["land"] != 0, 0.1, 2e-4))
    is_stable = (g * z * (tv - tv[0]) >= 0.25 * tv[0] * square).at[0].set(False).at[-1].set(True)
    h = jnp.take_along_axis(z, is_stable.argmax(0)[None], 0)[0]
    ws = jnp.cbrt(ustar**3 + 0.28 * g / tv[0] * larger(x["shf"], 0) / (rho[0] * cp) * h)
    zh = 0.5 * (z[:-1] + z[1:])
    ex = dt * (0.1 + karman * ws * zh * larger(1 - zh / h, 0) ** 2) * 0.5 * (rho[:-1] + rho[1:]) / (z[1:] - z[:-1])
    drag = -dt * rho[0] * ustar**2 / wind
    fluxes = {"th": dt * x["shf"] / cp, "qv": dt * x["lhf"] / lv, "u": drag * x["u"][0], "v": drag * x["v"][0]}
    below, above = padded(ex, before=1)[:, None], padded(ex, after=1)[:, None]
    known = jnp.stack([(x["mass"] * x[name]).at[0].add(flux) for name, flux in fluxes.items()], 1)
    solved = thomas(-below, x["mass"][:, None] + below + above, -above, known)
    return {name: solved[:, i] for i, name in enumerate(fluxes)}


def shortwave(**x: Array) -> Fields:
    mu, mass, cloud = x["mu"], x["mass"][:, None], 150 * (x["qc"] * x["mass"])[:, None]
    absorption, rayleigh, cloud_ssa, solar = (x[n][:, None] for n in ("absorption", "rayleigh", "cloud_ssa", "solar"))
    tau = mass * (absorption * x["qv"][:, None] + rayleigh + 1e-7) + cloud
    scattering = mass * rayleigh + cloud_ssa * cloud
    ssa, g = scattering / tau, 0.46 * cloud_ssa * cloud / scattering
    g1, g2, g3 = 2 - ssa * (1.25 + 0.75 * g), 0.75 * ssa * (1 - g), 0.5 - 0.75 * mu * g
    g4 = 1 - g3
    a1, a2 = g1 * g4 + g2 * g3, g1 * g3 + g2 * g4
    k = jnp.sqrt(larger((g1 - g2) * (g1 + g2), 1e-12))
    beam, e = jnp.exp(-tau / mu), jnp.exp(-k * tau)
    d = 1 / (k + g1 + (k - g1) * e * e)
    f, less, more = ssa * d / (1 - k * mu * k * mu), 1 - k * mu, 1 + k * mu
    up = f * (less * (a2 + k * g3) - more * (a2 - k * g3) * e * e - 2 * k * e * (g3 - a2 * mu) * beam)
    down = f * (2 * k * e * (g4 + a1 * mu) - beam * (more * (a1 + k * g4) - less * (a1 - k * g4) * e * e))
    layers = g2 * (1 - e * e) * d, 2 * k * e * d, smaller(larger(up, 0), 1), smaller(larger(down, 0), 1), beam

    def add(albedos: Array, layer: Array) -> Array:
        (a, ab), (r, t, up, down, beam) = albedos, layer
        m = t / (1 - a * r)
        return (r + t * a * m, up + (beam * ab + down * a) * m), albedos

    def descend(light: Array, level: Array) -> Array:
        (direct, diffuse), ((r, t, _, down, beam), (a, ab)) = light, level
        direct, diffuse = direct * beam, (t * diffuse + direct * (down + beam * ab * r)) / (1 - a * r)
        return (direct, diffuse), (direct * (1 - ab) + diffuse * (1 - a)).sum(0)

    (_, top), under = lax.scan(add, (jnp.broadcast_to(x["albedo"], tau[0].shape),) * 2, layers)
    _, net = lax.scan(descend, (solar * mu, jnp.zeros_like(top)), (layers, under), reverse=True)
    return {"net": jnp.concatenate([net, (solar * mu * (1 - top)).sum(0)[None]])}


def fall_speed(qr: Array, rho: Array) -> Array:
    return 36.34 * power(qr * (0.001 * rho), 0.1364) * jnp.sqrt(rho[0] / rho)


def sub_steps(x: Fields) -> Array:
    crossing = 0.8 * (x["z"][1:] - x["z"][:-1]) / fall_speed(x["qr"], x["rho"])[:-1]
    return lax.stop_gradient(jnp.ceil(x["dt"] / jnp.minimum(crossing.min(0), x["dt"])))


def kessler(most_steps: int, **x: Array) -> Fields:
    """JAX cannot reverse a loop whose count depends on data, so it is told the largest count, and masks the rest."""
    latent, cp = 2.5e6, 1003.0
    rho, exner, dz, count = x["rho"], x["exner"], x["z"][1:] - x["z"][:-1], sub_steps(x)
    pc, tau = 3.8 / (1000 * exner ** (1 / 0.2875)), x["dt"] / count

    def advance(state: Array, step: Array) -> Array:
        th, v, c, r, total = state
        fall = fall_speed(r, rho)
        flux = rho * r * fall
        fallen = jnp.concatenate([(flux[1:] - flux[:-1]) / (rho[:-1] * dz), -r[-1:] * fall[-1:] / (0.5 * dz[-1:])])
        accreted = c - (c - tau * larger(0.001 * (c - 0.001), 0)) / (1 + 2.2 * tau * power(r, 0.875))
        c, r, t = larger(c - accreted, 0), larger(r + accreted + tau * fallen, 0), exner * th
        qs = pc * jnp.exp(17.27 * (t - 273) / (t - 36))
        excess, water = (v - qs) / (1 + qs * (237.3 * 17.27 * latent / cp) / (t - 36) ** 2), 0.001 * rho * r
        rate = (1.6 + 124.9 * power(water, 0.2046)) * power(water, 0.525) / (2.55e6 * pc / (3.8 * qs) + 5.4e5)
        most = smaller(smaller(tau * rate * larger(qs - v, 0) / (0.001 * rho * qs), larger(-excess - c, 0)), r)
        evaporated, condensed = jnp.where(r > 0, most, 0), larger(excess, -c)
        th, v = th + latent / (cp * exner) * (condensed - evaporated), larger(v - condensed + evaporated, 0)
        after = th, v, c + condensed, r - evaporated, total + flux[0] / 1000
        return [jnp.where(step < count, new, old) for new, old in zip(after, state, strict=True)], None

    start = [x["theta"], x["qv"], x["qc"], x["qr"], jnp.zeros_like(count)]
    (th, v, c, r, total), _ = lax.scan(advance, start, jnp.arange(most_steps))
    return {"theta": th, "qv": v, "qc": c, "qr": r, "rain": total / count}


KERNELS: dict[str, Any] = {
    f.__name__: f for f in (tridiag, advection, longwave, sedimentation, seawater, boundary_layer, shortwave, kessler)
}
