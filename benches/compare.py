"""genhuber beside its peers, in one process and on all cores. It checks the answers as it goes.

`python benches/compare.py` runs every section. Name sections to run only those, and pass
`--chart FILE` to draw the speedups.
"""

import argparse
import functools
import os

import bottleneck
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import scipy.optimize
import scipy.special
from astropy.stats import biweight_location, sigma_clip
from harness import Report, contaminated, duration, in_fresh_process, in_turn, seconds_in_turn
from sklearn._loss import HalfBinomialLoss
from statsmodels.robust.norms import HuberT, estimate_location
from statsmodels.robust.scale import mad

import genhuber as gh
from genhuber._genhuber import SIMD_LEVEL

jax.config.update("jax_enable_x64", True)
RACE = ("Work", "Ours", "Peer", "Its time", "Speedup", "Target")


def check(centers, x, axis=None, scale=None):
    """Σψ changes sign within the promised distance of each center, by NumPy's own arithmetic."""
    share = 1e-5 if centers.dtype == np.float32 else 1e-12
    x, centers = x.astype(float), np.expand_dims(centers, axis or 0).astype(float)
    deviation = np.nanmedian(np.abs(x - np.nanmedian(x, axis, keepdims=True)), axis, keepdims=True)
    scale = scale or deviation / scipy.special.ndtri(0.75)
    for side in (-1, 1):
        trial = centers + side * np.maximum(share * deviation, 4 * np.spacing(np.abs(centers)))
        assert np.all(side * np.nansum(np.tanh(0.83 * (trial - x) / scale), axis) > 0)


def lanes(report):
    report.section("One lane", *RACE)
    x = contaminated(10**7)
    series, loss = pl.Series(x), gh.LogExp()
    check(gh.center(x), x)
    report.race(
        "`center`, 10⁷ samples",
        lambda: gh.center(x),
        {
            "`np.median`": (lambda: np.median(x), 7),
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
            "`np.median`": (lambda: np.median(rows, axis=1), 3),
            "`np.partition`": lambda: np.partition(rows, 500, axis=1),
        },
    )
    few = x[:100]
    check(gh.center(few), few)
    report.race(
        "100 samples", lambda: gh.center(few), {"`np.median`": (lambda: np.median(few), 1.5)}
    )


def stacks(report):
    report.section("Stacks, along axis 0", *RACE)
    x = contaminated((25, 2**20))
    check(gh.center(x, axis=0)[:5000], x[:, :5000], 0)
    report.race(
        "25 × 2²⁰",
        lambda: gh.center(x, axis=0),
        {
            "`np.median`": (lambda: np.median(x, axis=0), 8),
            "bottleneck `median`": lambda: bottleneck.median(x, axis=0),
            "`np.sort`": lambda: np.sort(x, axis=0),
            "astropy sigma clipping": lambda: np.nanmean(
                sigma_clip(x, axis=0, masked=False), axis=0
            ),
        },
    )
    variants = {
        f"Depth {depth:,}": x.ravel()[:25_000_000].reshape(depth, -1) for depth in (5, 100, 1000)
    }
    variants |= {
        "float32": x.astype(np.float32),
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


def tables(report):
    report.section("Groups and windows", *RACE)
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
    x = x[: 10**6]
    check(
        gh.rolling_center(x, 101)[100:5000],
        np.lib.stride_tricks.sliding_window_view(x[:5000], 101),
        1,
    )
    report.race(
        "`rolling_center`, 10⁶, window 101",
        lambda: gh.rolling_center(x, 101),
        {
            "pandas rolling median": (pd.Series(x).rolling(101).median, 1.2),
            "bottleneck `move_median`": lambda: bottleneck.move_median(x, 101),
        },
    )


def log_cosh_derivatives(xp, y_true, y_pred):
    slope = xp.tanh(y_pred - y_true)
    return slope, 1 - slope * slope


def log_cosh_mean(y_true, y_pred):
    r = y_pred - y_true
    return jnp.mean(jnp.logaddexp(r, -r) - jnp.log(2).astype(r.dtype))


def losses(report):
    report.section("Losses, 10⁶ samples", *RACE)
    for dtype in (np.float64, np.float32):
        losses_in(report, dtype)


def losses_in(report, dtype):
    name, tolerance = dtype.__name__, 100 * np.finfo(dtype).eps
    y_true, y_pred = (contaminated(10**6, seed).astype(dtype) for seed in (1, 2))
    out, on_device = (
        (np.empty_like(y_true), np.empty_like(y_true)),
        jax.device_put((y_true, y_pred)),
    )
    log_cosh, logistic = gh.LogCosh(), gh.Logistic()

    derivatives = jax.jit(functools.partial(log_cosh_derivatives, jnp))
    np.testing.assert_allclose(
        log_cosh.gradient_hessian(y_true, y_pred), derivatives(*on_device), atol=tolerance
    )
    report.race(
        f"Log-cosh gradient and Hessian, {name}",
        lambda: log_cosh.gradient_hessian(y_true, y_pred, out=out),
        {
            "JAX under jit": (lambda: jax.block_until_ready(derivatives(*on_device)), 1.3),
            "NumPy": lambda: log_cosh_derivatives(np, y_true, y_pred),
        },
    )
    mean = jax.jit(log_cosh_mean)
    np.testing.assert_allclose(log_cosh(y_true, y_pred), mean(*on_device), rtol=tolerance)
    report.race(
        f"Log-cosh mean, {name}",
        lambda: log_cosh(y_true, y_pred),
        {
            "JAX under jit": (lambda: mean(*on_device).block_until_ready(), 2),
        },
    )

    labels = (y_true > 0).astype(dtype)
    peer = functools.partial(
        HalfBinomialLoss().gradient_hessian, labels, y_pred, None, *out, os.cpu_count()
    )
    np.testing.assert_allclose(logistic.gradient_hessian(labels, y_pred), peer(), atol=tolerance)
    report.race(
        f"Logistic gradient and Hessian, {name}",
        lambda: logistic.gradient_hessian(labels, y_pred, out=out),
        {
            "`sklearn._loss`": (peer, 3),
        },
    )


def cliffs(report):
    report.section("Awkward input, 10⁷ samples", "Input", "Time", "Over the plain case", "Target")
    x = contaminated(10**7)
    cases = {
        "Sorted": (np.sort(x), {}),
        "Rounded": (np.round(x), {}),
        "Periodic": (np.resize(x[:1024], x.size), {}),
        "Weighted": (x, {"weights": np.random.default_rng(1).random(x.size)}),
        "`Huber()`": (x, {"loss": gh.Huber()}),
        "`LogExp(b=1)`": (x, {"loss": gh.LogExp(b=1)}),
        "Far clusters": (x + 1e6 * (np.arange(x.size) % 2), {}),
        "Far clusters, `scale=1.0`": (x + 1e6 * (np.arange(x.size) % 2), {"scale": 1.0}),
    }
    for name, (data, options) in cases.items():
        plain, taken = seconds_in_turn(
            lambda: gh.center(x), functools.partial(gh.center, data, **options)
        )
        goal = "" if name.startswith("Far") else report.verdict(name, "3×", taken <= 3 * plain)
        report.row(name, duration(taken), f"{taken / plain:.2f}×", goal)


def search(report):
    report.section("The global search, 10⁶ samples", "Loss", "Local", "Global", "Ratio", "Target")
    x = contaminated(10**6)
    for loss in (
        gh.Cauchy(),
        gh.Tukey(),
        gh.LogLinear(),
        gh.Barron(-2),
        gh.LogExp(b=-1),
        gh.Piecewise(),
    ):
        calls = [functools.partial(gh.center, x, loss, search=kind) for kind in ("local", "global")]
        assert loss(x / gh.mad(x), calls[1]() / gh.mad(x)) <= loss(
            x / gh.mad(x), calls[0]() / gh.mad(x)
        ) * (1 + 1e-14)
        local, whole = seconds_in_turn(*calls)
        goal = report.verdict(repr(loss), "5×", whole <= 5 * local)
        report.row(f"`{loss}`", duration(local), duration(whole), f"{whole / local:.2f}×", goal)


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


def draw(speedups, path):
    figure, axes = plt.subplots(figsize=(8, 0.45 * len(speedups) + 1), layout="constrained")
    bars = axes.barh([name.replace("`", "") for name in speedups], list(speedups.values()))
    axes.bar_label(bars, fmt="%.1f×", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="The peer's time over genhuber's (above 1, genhuber is faster)")
    axes.tick_params(axis="y", labelsize=8)
    axes.margins(x=0.08, y=0.01)
    axes.invert_yaxis()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    sections = {
        f.__name__: f
        for f in (lanes, stacks, tables, losses, cliffs, search, scaling, hardware, errors)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--chart", metavar="FILE")
    arguments, report = parser.parse_args(), Report()
    gh.show_config()
    for name in arguments.sections or sections:
        sections[name](report)
    print("\nMissed targets:", "; ".join(report.missed) or "none")
    if arguments.chart:
        draw(report.speedups, arguments.chart)
