"""The center beside the usual tools and in groups, and how it scales with size and hardware."""

import functools

import bottleneck
import numpy as np
import pandas as pd
import polars as pl
from astropy.stats import biweight_location, sigma_clip
from checks import check
from harness import (
    RACE,
    contaminated,
    duration,
    in_fresh_process,
    in_turn,
    seconds_in_turn,
)
from statsmodels.robust.norms import HuberT, estimate_location
from statsmodels.robust.scale import mad

import genhuber as gh
from genhuber._genhuber import SIMD_LEVEL


def familiar(report):
    report.section("What people use today", *RACE)
    x, loss = contaminated(10**7), gh.LogExp()
    check(gh.center(x), x)
    peers = {
        "`np.median`": lambda: np.median(x),
        "astropy biweight": lambda: biweight_location(x),
        "statsmodels, Huber": lambda: estimate_location(x, mad(x), HuberT()),
    }
    report.race("10⁷ samples", lambda: gh.center(x), peers)
    check(gh.center(x, scale=1.0), x, scale=1.0)
    peers = {"`np.mean`": x.mean, "The paper's Algorithm 1": lambda: gh.centralizing_pair(x, loss)}
    report.race("The same, `scale=1`", lambda: gh.center(x, scale=1.0), peers)

    stack = contaminated((25, 2**20))
    check(gh.center(stack, axis=0)[:5000], stack[:, :5000])
    peers = {
        "`np.median`": lambda: np.median(stack, axis=0),
        "astropy sigma clipping": lambda: np.nanmean(sigma_clip(stack, axis=0, masked=False), 0),
    }
    report.race("25 × 2²⁰, axis 0", lambda: gh.center(stack, axis=0), peers)
    stack[np.random.default_rng(1).random(stack.shape) < 0.01] = np.nan
    omit = functools.partial(gh.center, stack, axis=0, nan_policy="omit")
    check(omit()[:5000], stack[:, :5000])
    peers = {"bottleneck `nanmedian`": lambda: bottleneck.nanmedian(stack, axis=0)}
    report.race("The same, 1% NaN", omit, peers)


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
    for shape in [(10**6,), (10**7,), (10**8,), (25, 2**20), (1000, 10**4), (2**18, 64)]:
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
