"""The center beside its peers: on one lane, stacks, groups, windows and awkward input."""

import functools

import bottleneck
import numpy as np
import pandas as pd
import polars as pl
import scipy.optimize
from astropy.stats import biweight_location, sigma_clip
from checks import check
from harness import (
    RACE,
    contaminated,
    duration,
    for_this_processor,
    in_fresh_process,
    in_turn,
    seconds_in_turn,
)
from statsmodels.robust.norms import HuberT, estimate_location
from statsmodels.robust.scale import mad

import genhuber as gh
from genhuber._genhuber import SIMD_LEVEL


def lanes(report):
    report.section("One lane", *RACE)
    x = contaminated(10**7)
    series, loss = pl.Series(x), gh.LogExp()
    check(gh.center(x), x)
    report.race(
        "`center`, 10⁷ samples",
        lambda: gh.center(x),
        {
            "polars `median`": series.median,
            "astropy biweight": lambda: biweight_location(x),
            "statsmodels, Huber": lambda: estimate_location(x, mad(x), HuberT()),
        },
    )
    check(gh.center(x, scale=1.0), x, scale=1.0)
    report.race(
        "The same, `scale=1.0`",
        lambda: gh.center(x, scale=1.0),
        {
            "`np.mean`": (x.mean, 1 / 1.8),
            "SciPy `brentq`": lambda: scipy.optimize.brentq(
                lambda c: np.tanh(0.83 * (c - x)).sum(), x.min(), x.max()
            ),
            "Algorithm 1": lambda: gh.centralizing_pair(x, loss),
            "Algorithm 2, ε = 1e-12": lambda: gh.bisect_center(x, loss, 1e-12),
        },
    )
    rows = x.reshape(10**4, 10**3)
    check(gh.center(rows, axis=1), rows, 1)
    report.race(
        "10⁴ × 10³, axis 1",
        lambda: gh.center(rows, axis=1),
        {
            "`np.partition`": lambda: np.partition(rows, 500, axis=1),
        },
    )
    for few in (x[:100], x[:100].astype(np.float32)):
        check(gh.center(few), few)
        peer = (functools.partial(np.median, few), for_this_processor(4))
        report.race(
            f"100 samples, {few.dtype}", functools.partial(gh.center, few), {"`np.median`": peer}
        )


def stacks(report):
    report.section("Stacks, along axis 0", *RACE)
    x = contaminated((25, 2**20))
    check(gh.center(x, axis=0)[:5000], x[:, :5000], 0)
    report.race(
        "25 × 2²⁰",
        lambda: gh.center(x, axis=0),
        {
            "bottleneck `median`": lambda: bottleneck.median(x, axis=0),
            "`np.sort`": lambda: np.sort(x, axis=0),
            "astropy sigma clipping": lambda: np.nanmean(
                sigma_clip(x, axis=0, masked=False), axis=0
            ),
        },
    )
    variants = {
        f"Depth {depth:,}": x.ravel()[:25_000_000].reshape(depth, -1) for depth in (100, 1000)
    }
    variants |= {
        "uint16": (100 * x + 3e4).clip(0, 65535).astype(np.uint16),
    }
    for name, stack in variants.items():
        check(gh.center(stack, axis=0)[:500], stack[:, :500], 0)
        report.race(
            name,
            functools.partial(gh.center, stack, axis=0),
            {"`np.median`": functools.partial(np.median, stack, axis=0)},
        )
    x[np.random.default_rng(1).random(x.shape) < 0.01] = np.nan
    omit = functools.partial(gh.center, x, axis=0, nan_policy="omit")
    check(omit()[:5000], x[:, :5000], 0)
    report.race(
        "1% NaN omitted", omit, {"bottleneck `nanmedian`": lambda: bottleneck.nanmedian(x, axis=0)}
    )


def groups(report):
    report.section("Groups", *RACE)
    x = contaminated(10**7)
    for count, power, target in [(10**4, "⁴", 1.2), (10**6, "⁶", None)]:
        labels = np.random.default_rng(1).integers(count, size=x.size)
        polars, pandas = pl.DataFrame({"k": labels, "x": x}), pd.DataFrame({"k": labels, "x": x})
        keys, centers = gh.group_center(x, labels)
        check(centers[7], x[labels == keys[7]])
        report.race(
            f"`group_center`, 10⁷ rows, 10{power} labels",
            functools.partial(gh.group_center, x, labels),
            {
                "polars group median": (lambda frame=polars: frame.group_by("k").median(), target),
                "pandas group median": lambda frame=pandas: frame.groupby("k").median(),
            },
        )


def windows(report):
    report.section(
        "`rolling_center` on 10⁶ samples: the speedup over pandas' rolling median",
        *("Data", "Window", "pandas' time", "`LogExp()`", "`Huber()`", "bottleneck", "Targets"),
    )
    noise = contaminated(10**6)
    for name, x, targets in [("Noise", noise, (1.5, 1)), ("Walk", np.cumsum(noise), (0.7, 0.7))]:
        targets = for_this_processor(np.array(targets))
        for window in (5, 21, 101, 1001, 10_001, 100_001):
            ends, calls = np.linspace(window, x.size, 20, dtype=int), []
            lanes = np.stack([x[end - window : end] for end in ends], axis=1)
            for loss in (gh.LogExp(), gh.Huber()):
                calls.append(functools.partial(gh.rolling_center, x, window, loss))
                check(calls[-1]()[ends - 1], lanes, loss=loss)
            pandas, *ours, fastest = seconds_in_turn(
                pd.Series(x).rolling(window).median,
                *calls,
                functools.partial(bottleneck.move_median, x, window),
            )
            cells = [
                report.verdict(f"{name}, {window}", f"{pandas / own:.2f}×", pandas / own >= target)
                for own, target in zip(ours, targets, strict=True)
            ]
            goals = ", ".join(f"{target:.2g}×" for target in targets)
            report.row(
                name, f"{window:,}", duration(pandas), *cells, f"{pandas / fastest:.2f}×", goals
            )


def cliffs(report):
    report.section("Awkward input, 10⁷ samples", "Input", "Time", "Over the plain case", "Target")
    x = contaminated(10**7)
    cases = {
        "Sorted": (np.sort(x), {}),
        "Rounded": (np.round(x), {}),
        "Periodic": (np.resize(x[:1024], x.size), {}),
        "Weighted": (x, {"weights": np.random.default_rng(1).random(x.size)}),
        "Far clusters": (x + 1e6 * (np.arange(x.size) % 2), {}),
        "Far clusters, `scale=1.0`": (x + 1e6 * (np.arange(x.size) % 2), {"scale": 1.0}),
    }
    for name, (data, options) in cases.items():
        plain, taken = seconds_in_turn(
            lambda: gh.center(x), functools.partial(gh.center, data, **options)
        )
        goal = "" if name.startswith("Far") else report.verdict(name, "3×", taken <= 3 * plain)
        report.row(name, duration(taken), f"{taken / plain:.2f}×", goal)


def ties(report):
    report.section("The global search on 0 to 255, 1,000 times each", *RACE)
    even = np.tile(np.arange(256), 1000)
    random = np.random.default_rng(0).integers(256, size=even.size)
    search = functools.partial(gh.center, loss=gh.Tukey(), scale=5)
    check(search(even), even, scale=5, loss=gh.Tukey())
    report.race(
        "`Tukey()`, `scale=5`",
        lambda: search(even),
        {"The same on random integers": (lambda: search(random), 0.1)},
    )


def scaling(report):
    report.section(
        "Size",
        "Samples",
        "`center`, ns per sample",
        "`np.mean`, ns per sample",
        "Extra memory",
        "Target",
    )
    per_sample = []
    for shape in [(10**6,), (10**7,), (10**8,), (25, 2**20)]:
        x = contaminated(shape)
        calls = [functools.partial(f, x, axis=0) for f in (gh.center, np.mean)]
        per_sample.append(seconds_in_turn(*calls) / x.size)
        # Filled in place, so that no freed memory lies ready to hide what the call takes.
        memory = in_fresh_process(
            f"x = np.empty({shape}); np.random.default_rng(0).standard_normal(out=x)\n"
            "gh.Huber()(x.ravel()[:100_000], 0.0)  # starts the threads\n"
            "print(extra_memory(lambda: gh.center(x, axis=0), x))"
        )
        name = " × ".join(f"{length:,}" for length in shape)
        times = [f"{1e9 * taken:.2f}" for taken in per_sample[-1]]
        report.row(name, *times, f"{memory:.1%}", report.verdict(name, "10%", memory < 0.1))
    ours, means = np.divide(per_sample[2], per_sample[0])
    report.row(
        "Growth, 10⁶ to 10⁸",
        f"{ours:.2f}×",
        f"{means:.2f}×",
        "",
        report.verdict("growth", "`np.mean`'s", ours <= means),
    )


def hardware(report):
    report.section(
        "Threads and instruction sets", "Work", "Setting", "Time", "Over the default", "Target"
    )
    default = {"RAYON_NUM_THREADS": "2"}
    settings = {
        "1 thread, not 2": {"RAYON_NUM_THREADS": "1"},
        "AVX2": default | {"GENHUBER_SIMD": "avx2"},
        "Baseline": default | {"GENHUBER_SIMD": "baseline"},
    }
    if SIMD_LEVEL != "avx512":
        del settings["AVX2"]
    for work, shape in [("25 × 2²⁰", (25, 2**20)), ("10⁷", 10**7)]:
        code = f"x = contaminated({shape}); print(seconds(lambda: gh.center(x, axis=0), 0.7))"
        measures = [
            functools.partial(in_fresh_process, code, **environment)
            for environment in (default, *settings.values())
        ]
        plain, *others = in_turn(*measures)
        for setting, taken in zip(settings, others, strict=True):
            goal = ""
            if setting == "AVX2":
                goal = report.verdict(setting, "at most 2.5×", taken <= 2.5 * plain)
            elif setting == "1 thread, not 2" and shape != 10**7:
                goal = report.verdict(setting, "at least 1.6×", taken >= 1.6 * plain)
            report.row(work, setting, duration(taken), f"{taken / plain:.2f}×", goal)


def errors(report):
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
