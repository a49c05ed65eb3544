"""Centers in mpmath, from the definitions alone."""

import collections
import itertools
from fractions import Fraction

import mpmath
import numpy as np

import genhuber as gh

mp = mpmath.mp.clone()
mp.prec = 300
GAUSSIAN_MAD = mp.sqrt(2) * mp.erfinv(mp.mpf(1) / 2)


def weighted_median(values, weights):
    """The middle of all the cuts whose two sides differ by no more than 2ε × the total weight."""
    pairs = sorted(zip(values, map(Fraction, weights), strict=True))
    total = sum(weight for _, weight in pairs)
    slack = 2 * Fraction(np.finfo(float).eps) * total
    through = itertools.accumulate(weight for _, weight in pairs)
    excesses = [
        (value, 2 * below - total) for (value, _), below in zip(pairs, through, strict=True)
    ]
    lower = next(value for value, excess in excesses if excess >= -slack)
    upper = next(value for value, excess in excesses if excess > slack)
    return (lower + upper) / 2


def has_grid_around(value, others):
    distances = [abs(other - value) for other in others]
    steps = [distance / min(distances) for distance in distances]
    neighbors = sum(abs(each - 1) <= 1e-3 or abs(each - 2) <= 2e-3 for each in steps)
    return neighbors >= 2 or (min(distances) == 1 and value.denominator == 1)


def spread_mad(x, weights=None):
    """The scale "auto" of finite samples, in exact fractions. The weights are not counts."""
    runs = collections.defaultdict(list)
    for value, weight in zip(x, np.ones(len(x)) if weights is None else weights, strict=True):
        runs[Fraction(float(value))] += [Fraction(float(weight))] * bool(weight)
    values, points, shares = sorted(value for value in runs if runs[value]), [], []
    total = sum(map(sum, runs.values()))
    for at, value in enumerate(values):
        run, others = runs[value], values[:at] + values[at + 1 :]
        gaps = [abs(other - value) for other in others[max(at - 1, 0) : at + 1]]
        if not gaps or (2 * sum(run) > total and not has_grid_around(value, others)):
            gaps = [0]
        for place in range(len(run)):
            offset = Fraction(2 * place + 1 - len(run), 2 * len(run))
            points.append(value + offset * min(gaps[0 if offset < 0 else -1], 2 * min(gaps)))
        shares += [sum(run) / len(run)] * len(run)
    median = weighted_median(points, shares)
    return float(weighted_median([abs(point - median) for point in points], shares)) / float(
        GAUSSIAN_MAD
    )


def slope_parts(loss, u):
    """ψ(u) as a limit and a small rest, which no precision could add without losing the rest."""
    size = abs(u)
    if isinstance(loss, gh.Huber):
        limit, rest = (loss.delta, 0) if size >= loss.delta else (0, size)
    elif isinstance(loss, gh.LogExp):
        v = loss.a * size
        e = mp.exp(-v)
        total = 1 + loss.b * e + e * e
        limit, rest = (
            (1, -e * (loss.b + 2 * e) / total) if v > 5 else (0, -mp.expm1(-2 * v) / total)
        )
    else:
        root = mp.sqrt(1 + (size / loss.delta) ** 2)
        far = (loss.delta, -loss.delta / (root * (root + size / loss.delta)))
        limit, rest = far if size > 5 * loss.delta else (0, size / root)
    return mp.sign(u) * limit, mp.sign(u) * rest


def solve(x, loss, scale="mad", weights=None):
    """The center under LogExp, Huber or PseudoHuber, and the error that is allowed on it."""
    weights = np.ones(len(x)) if weights is None else np.asarray(weights, float)
    x = [mp.mpf(float(value)) for value, weight in zip(x, weights, strict=True) if weight > 0]
    weights = weights[weights > 0].tolist()
    median = weighted_median(x, weights)
    deviation = weighted_median([abs(value - median) for value in x], weights)
    s = deviation / GAUSSIAN_MAD if isinstance(scale, str) else mp.mpf(float(scale))
    resolution = deviation or min(s, max(x) - min(x))

    def gradient(c):
        parts = [slope_parts(loss, (c - value) / s) for value in x]
        return sum(mp.fdot(weights, part) for part in zip(*parts, strict=True))

    if not resolution or gradient(median) == 0:
        return float(median), float(resolution)
    direction, step = -mp.sign(gradient(median)), resolution
    while mp.sign(gradient(median + direction * step)) == -direction:
        step *= 16
    low, high = sorted([median, median + direction * step])
    while high - low > max(resolution * 1e-15, abs(low) * 1e-18):
        middle = (low + high) / 2
        low, high = (low, middle) if gradient(middle) > 0 else (middle, high)
    return float((low + high) / 2), float(resolution)


def assert_accurate(found, expected, resolution):
    """The promise: 4 ULP, or a share of the MAD that depends on the type."""
    found = np.asarray(found)
    share = 1e-5 if found.dtype == np.float32 else 1e-12
    expected = np.broadcast_to(expected, found.shape)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    # The spacing is not finite at the largest float, so it is taken just below.
    size = np.minimum(np.abs(expected[finite]), np.finfo(found.dtype).max / 2)
    ulp = np.spacing(size.astype(found.dtype)).astype(np.float64)
    error = np.abs(found[finite].astype(np.float64) - expected[finite])
    allowed = np.maximum(4 * ulp, share * np.broadcast_to(resolution, found.shape)[finite])
    assert np.isfinite(allowed).all(), "the resolution must be finite"
    assert np.all(error <= allowed), f"{found} is not {expected}: off by {error.max()}"


def in_every_shape(x, loss, weights=None, scale="mad", **options):
    """The center of `x` from each way of sharing out the work. Tiling does not move a MAD."""
    x = np.asarray(x)

    def center(repeats, columns=None):
        lane = np.tile(x, repeats)
        data = lane if columns is None else np.repeat(lane[:, None], columns, axis=1)
        tiled = None if weights is None else np.tile(weights, repeats)
        return gh.center(data, loss, axis=0, weights=tiled, scale=scale, **options)

    medium, long = 300 // len(x) + 1, 140_000 // len(x) + 1
    return np.hstack([center(1), center(1, 19), center(medium), center(medium, 3), center(long)])
