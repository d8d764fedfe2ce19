"""Exact solutions of the diffusion equation with Robin walls, and helpers for `mivox fdot`."""

import functools

import numpy as np
from scipy import optimize, special

ROBIN = 2.758567  # for a refractive index of 1.37


def write_points(path, kind, points):
    rows = np.c_[np.arange(len(points)), points]
    np.savetxt(path, rows, "%d,%.6f,%.6f,%.6f", header=f"{kind},x_mm,y_mm,z_mm", comments="")
    return path


def layout(folder, sources, detectors):
    """Writes both tables, and gives their flags."""
    return [
        *("--sources", write_points(folder / "s.csv", "source", sources)),
        *("--detectors", write_points(folder / "d.csv", "detector", detectors)),
    ]


def read_table(path):
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))


def ring(radius, count, heights):
    angles = 2 * np.pi * np.arange(count) / count
    return np.array([[radius * np.cos(a), radius * np.sin(a), z] for z in heights for a in angles])


SOURCES, DETECTORS = ring(14, 24, [25]), ring(15, 48, range(16, 35, 3))


def bessel_steps(x, orders):
    """I[m + 1](x) / I[m](x), by a recurrence that is stable downwards and never underflows."""
    ratio, steps = np.zeros_like(x), []
    for m in range(orders + 200, 0, -1):
        ratio = x / (2 * m + x * ratio)
        steps.append(ratio)
    return np.array(steps[::-1][:orders])


class Cylinder:
    """A Fourier-Bessel series for the light of a point source, with `finest` axial modes a mm."""

    def __init__(self, radius, height, mua, musp, finest=9):
        self.radius, self.diffusion = radius, 1 / (3 * (mua + musp))
        self.reach = reach = 2 * ROBIN * self.diffusion

        def phase(k, n):
            return k * height + 2 * np.arctan(k * reach) - n * np.pi

        self.k = np.array(
            [optimize.brentq(phase, 0, 1e3, (n,), xtol=1e-15) for n in range(1, int(finest * height))]
        )
        self.norm = height / 2 + reach / (1 + (self.k * reach) ** 2)
        self.q = np.sqrt(self.k**2 + mua / self.diffusion)

    def sum_up(self, radial, point, others):
        def along(z):
            return np.sin(self.k * z + np.arctan(self.k * self.reach))

        m = np.arange(len(radial))
        turn = np.arctan2(others[:, 1], others[:, 0]) - np.arctan2(point[1], point[0])
        around = np.cos(turn[:, None] * m) * np.where(m, 2, 1)
        axial = along(others[:, 2:]) * along(point[2]) / self.norm
        return (around @ radial * axial).sum(axis=1) / (2 * np.pi * self.diffusion)

    def at_wall(self, source, points, orders=400):
        inner, outer = self.q * max(np.hypot(*source[:2]), 1e-9), self.q * self.radius
        steps, m = bessel_steps(outer, orders), np.arange(orders)[:, None]
        first = special.ive(0, inner) / special.ive(0, outer) * np.exp(inner - outer)
        decay = np.cumprod(np.vstack([first, (bessel_steps(inner, orders) / steps)[:-1]]), axis=0)
        radial = decay * self.reach / (self.radius + self.reach * (m + outer * steps))
        return self.sum_up(radial, source, points)

    def inside(self, point, sources, orders=60):
        """At a point well within the ring that all the sources lie on."""
        m = np.arange(orders)[:, None]
        near, far, wall = (self.q * r for r in (np.hypot(*point[:2]), np.hypot(*sources[0, :2]), self.radius))
        slope = self.reach * self.q
        falling = special.kve(m, wall) * (1 + slope * m / wall) - slope * special.kve(m + 1, wall)
        rising = special.ive(m, wall) * (1 + slope * m / wall) + slope * special.ive(m + 1, wall)
        echo = special.ive(m, far) / rising * falling * np.exp(2 * (far - wall))
        radial = special.ive(m, near) * (special.kve(m, far) - echo) * np.exp(near - far)
        return self.sum_up(radial, point, sources)


def rod(centre, radius, height):
    """Points and their volumes that stand for an upright rod, by Gauss quadrature."""
    levels, weights = np.polynomial.legendre.leggauss(2 if height < 3 else 6)
    volumes = np.repeat(weights, 4) * np.pi * radius**2 * height / 8
    return centre + ring(radius / np.sqrt(2), 4, levels * height / 2), volumes


@functools.cache
def far_light(mua, musp):
    """From each source to each detector: the light, and what a unit of yield everywhere adds.

    That is its derivative by the absorption alone, so the diffusion must stay as it is.
    """
    first, second = (
        Cylinder(15, 50, mua + change, musp - change).at_wall(SOURCES[0], DETECTORS).reshape(7, 48)
        for change in (0, 1e-5)
    )
    return [
        np.array([np.roll(one, 2 * s, axis=1).ravel() for s in range(24)])
        for one in (first, (first - second) / 1e-5)
    ]


def measure_points(
    folder, targets, amounts, noise, rng, background=0, leakage=0, optics=(0.03, 1), name="m.csv"
):
    """Writes what 24 sources and 336 detectors see of point targets in the 15x50 cylinder. Gives flags."""
    excitation, glow = far_light(*optics)
    exact = Cylinder(15, 50, *optics, finest=2.2)  # targets lie far from the wall
    emission = (
        background * glow
        + leakage * excitation
        + sum(
            amount * np.outer(exact.inside(target, SOURCES, 45), exact.at_wall(target, DETECTORS, 45))
            for target, amount in zip(targets, amounts, strict=True)
        )
    )
    s, d = np.nonzero(SOURCES[:, :2] @ DETECTORS[:, :2].T < -0.25 * 14 * 15)
    light = np.c_[excitation[s, d], emission[s, d]] * rng.normal(1, noise, (len(s), 2))
    header = "source,detector,excitation,emission"
    np.savetxt(folder / name, np.c_[s, d, light], "%d,%d,%.6e,%.6e", header=header, comments="")
    return [*layout(folder, SOURCES, DETECTORS), "--measurements", folder / name]


def two_layers(distances, thickness, top, bottom, depth):
    """Surface fluence by Hankel transform, for a source in the top layer. Layers are (mua, musp)."""
    s = np.linspace(0, 40, 400001)
    d1, d2 = (1 / (3 * sum(layer)) for layer in (top, bottom))
    a1, a2 = np.sqrt(s**2 + top[0] / d1), np.sqrt(s**2 + bottom[0] / d2)
    mirror = (d1 * a1 - d2 * a2) / (d1 * a1 + d2 * a2)
    echo = mirror * np.exp(-2 * a1 * thickness)
    at_source = np.exp(-a1 * depth) + mirror * np.exp(-a1 * (2 * thickness - depth))
    spectrum = at_source / (d1 * a1 * (1 - echo) + (1 + echo) / (2 * ROBIN))
    return np.array([np.trapezoid(spectrum * special.j0(s * r) * s, s) / (2 * np.pi) for r in distances])
