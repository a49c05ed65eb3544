"""Simulations of the center's precision, and of how well the error bars and the tests hold."""

import warnings

import numpy as np
import scipy.stats
import statsmodels.api as sm

import genhuber as gh

TRIALS, POPULATION = 4000, 4 * 10**6
SIZES = 10, 100, 1000, 5000
VISITS = sm.datasets.randhie.load_pandas().data["mdvis"].to_numpy(float)
CONTINUOUS = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "Lognormal": lambda rng, shape: rng.lognormal(size=shape),
}
DRAWS = CONTINUOUS | {
    "Lognormal, rounded to 0.1": lambda rng, shape: rng.lognormal(size=shape).round(1),
    "Lognormal, rounded to 0.5": lambda rng, shape: (2 * rng.lognormal(size=shape)).round() / 2,
    "Poisson(0.3)": lambda rng, shape: rng.poisson(0.3, shape),
    "Poisson(3)": lambda rng, shape: rng.poisson(3, shape),
    "Ratings, mostly 5": lambda rng, shape: rng.choice(5, shape, p=[0.06, 0.04, 0.1, 0.2, 0.6]) + 1,
    "Doctor visits": lambda rng, shape: rng.choice(VISITS, shape),
}


def precision(report):
    report.section(
        "RMS error of 100 samples, in 20,000 trials", "Samples", "Mean", "Median", "`center`"
    )
    rng, shape = np.random.default_rng(0), (20_000, 100)
    wide = rng.normal(size=shape) * np.where(rng.random(shape) < 0.1, 10, 1)
    one_sided = rng.normal(size=shape) + 50 * (rng.random(shape) < 0.05)
    for name, x in {
        "Gaussian": rng.normal(size=shape),
        "Student t, 3 degrees of freedom": rng.standard_t(3, shape),
        "Cauchy": rng.standard_cauchy(shape),
        "Gaussian, 10% of them 10 times as wide": wide,
        "Gaussian, 5% of them shifted by 50": one_sided,
    }.items():
        report.row(
            name,
            *(
                f"{np.sqrt(np.mean(f(x, axis=1) ** 2)):.3f}"
                for f in (np.mean, np.median, gh.center)
            ),
        )


def unweighted(draw):
    return lambda rng, shape: (draw(rng, shape), None)


def surveyed(draw):
    return lambda rng, shape: (draw(rng, shape), rng.lognormal(0, 0.7, shape))


def of_known_variance(draw):
    """Continuous samples each have their own spread. Rounded ones stay on their grid."""

    def weighted(rng, shape):
        x, sigma = draw(rng, shape), rng.uniform(0.5, 2, shape)
        return x * sigma if draw in CONTINUOUS.values() else x, sigma**-2

    return weighted


def covered(draw, n, loss, scale="auto"):
    """The percentage of 95% intervals that hold the center of the population. NaN is a miss."""
    rng = np.random.default_rng(n)
    x, weights = draw(rng, (TRIALS, n))
    with warnings.catch_warnings(action="ignore"):
        found = gh.estimate(x, loss, axis=1, weights=weights, scale=scale)
    # The adaptive scale grows with n, and its center with it.
    scale = np.median(found.scale) if scale == "adaptive" else scale
    x, weights = draw(rng, POPULATION // (1 if scale == "auto" else 4))
    truth, (low, high) = gh.center(x, loss, weights=weights, scale=scale), found.interval()
    return 100 * np.mean((low <= truth) & (truth <= high))


def coverage(report):
    def row(name, cases):
        cells = []
        for n in SIZES:
            shares = [covered(draw, n, *options) for draw, *options in cases]
            holds = min(shares) >= 87 if n < 100 else 92 <= min(shares) <= max(shares) <= 98
            shown = ", ".join(f"{share:.1f}" for share in shares)
            cells.append(report.verdict(f"{name}, {n}", shown, holds))
        report.row(name, *cells)

    columns = [f"n = {n:,}" for n in SIZES]
    weightings = {"no": unweighted, "survey": surveyed, "inverse-variance": of_known_variance}
    for kind, weigh in weightings.items():
        report.section(f"Coverage with {kind} weights: `LogExp`, `Huber`", "Data", *columns)
        for name, draw in DRAWS.items():
            row(name, [(weigh(draw), gh.LogExp()), (weigh(draw), gh.Huber())])
    report.section("Coverage on Gaussian and lognormal data", "Option", *columns)
    draws = list(map(unweighted, CONTINUOUS.values()))
    for loss in gh.Absolute(), gh.Quantile(0.9), gh.Piecewise(), gh.Tukey():
        row(f"`{loss}`", [(draw, loss) for draw in draws])
    for scale in "qn", "sn", "joint", "adaptive":
        row(f'`scale="{scale}"`', [(draw, gh.LogExp(), scale) for draw in draws])


def small_samples(report):
    sizes, rng = (5, 7, 10, 30), np.random.default_rng(0)
    title = "The errors' root mean square over the true spread: `LogExp`, `Huber`"
    report.section(title, "Data", *(f"n = {n}" for n in sizes))
    for name, draw in {
        "Gaussian": rng.standard_normal,
        "t(3)": lambda shape: rng.standard_t(3, shape),
    }.items():
        cells = []
        for x in (draw((10**5, n)) for n in sizes):
            fits = [gh.estimate(x, loss, axis=1) for loss in (gh.LogExp(), gh.Huber())]
            ratios = [np.sqrt(np.mean(fit.stderr**2)) / fit.center.std() for fit in fits]
            shown = ", ".join(f"{ratio:.2f}" for ratio in ratios)
            cells.append(report.verdict(name, shown, 0.8 <= min(ratios) <= max(ratios) <= 1.25))
        report.row(name, *cells)

    report.section("50 uint16 frames with noise of half a step", "Of", "RMS error", "Target")
    truth = rng.uniform(1000, 1001, 10**5)
    frames = rng.normal(truth, 0.5, (50, truth.size)).round().astype(np.uint16)
    mean, auto, mad = (
        np.sqrt(np.mean((found - truth) ** 2))
        for found in (
            frames.mean(0),
            gh.center(frames, axis=0),
            gh.center(frames, axis=0, scale="mad"),
        )
    )
    report.row("The mean", f"{mean:.3f}", "")
    report.row(
        "`center`", f"{auto:.3f}", report.verdict("frames", "1.25× that", auto <= 1.25 * mean)
    )
    report.row('`scale="mad"`', f"{mad:.3f}", "")


def revenue(rng, lift=1.0):
    """20,000 users in each trial, of whom 5% buy."""
    x = np.zeros((TRIALS // 2, 20_000))
    buys = rng.random(x.shape) < 0.05 * lift
    x[buys] = rng.lognormal(3, 1, buys.sum())
    return x


def differences(report):
    def rejected(pvalues):
        return 100 * np.mean(pvalues < 0.05)

    def false_alarms(name, pvalues):
        return report.verdict(name, f"{rejected(pvalues):.1f}", 3.5 <= rejected(pvalues) <= 6.5)

    rng, pairs = np.random.default_rng(0), [(50, 50), (50, 500), (500, 500), (500, 5000)]
    report.section(
        "`difference`: % rejected at 5%, with none", "Data", *(f"{a} and {b:,}" for a, b in pairs)
    )
    for name, draw in DRAWS.items():
        arms = ([draw(rng, (TRIALS, n)) for n in pair] for pair in pairs)
        report.row(
            name, *(false_alarms(name, gh.difference(*each, axis=1).pvalue) for each in arms)
        )

    report.section("Revenue: % rejected", "Data", '`scale="adaptive"`', "Welch's test")
    x, power = revenue(rng), None
    for name, lift in {
        "No lift": 1,
        "20% more buyers": 1.2,
        "The same, and two wild values": 1.2,
    }.items():
        y = revenue(rng, lift)
        if "wild" in name:
            x[:, :2] = 10**5
        ours = gh.difference(x, y, axis=1, scale="adaptive").pvalue
        welch = rejected(scipy.stats.ttest_ind(x, y, axis=1, equal_var=False).pvalue)
        if lift == 1:
            cell = false_alarms(name, ours)
        else:
            cell = report.verdict(
                name, f"{rejected(ours):.1f}", rejected(ours) >= (power / 2 if power else welch)
            )
            power = rejected(ours)
        report.row(name, cell, f"{welch:.1f}")
