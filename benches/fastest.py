"""The center beside the fastest medians, on about 2²⁴ samples."""

import functools

import numpy as np
import pandas as pd
import polars as pl
import reducers
from checks import check
from harness import RACE, contaminated, duration, for_this_processor, seconds_in_turn

import genhuber as gh
from genhuber._genhuber import SIMD_LEVEL

SIZE = 2**24


def stack(depth, dtype):
    x = contaminated((depth, SIZE // depth))
    return (100 * x + 3e4).clip(0, 65535).astype(dtype) if dtype == np.uint16 else x.astype(dtype)


def checked_center(x, axis, loss=None, **options):
    """A call to time, whose answer holds in the first lanes."""
    center = functools.partial(gh.center, x, *[loss][: bool(loss)], axis=axis, **options)
    lanes = np.moveaxis(x, axis, 0).reshape(x.shape[axis], -1)[:, :1000]
    check(np.ravel(center())[:1000], lanes, loss=loss)
    return center


def layouts():
    """Each one's name, samples, axis, and the least speedup that we aim for."""
    for depth, dtype, target in [
        (5, np.float32, 5),
        (25, np.float32, 9),
        (100, np.float32, 4),
        (25, np.float64, 4.5),
        (25, np.uint16, 5),
    ]:
        yield (
            f"Stack of {depth}, {dtype.__name__}",
            stack(depth, dtype),
            0,
            for_this_processor(target),
        )
    for dtype, target in (np.float64, 1.6), (np.float32, 2.5):
        x = contaminated((SIZE // 1000, 1000)).astype(dtype)
        yield f"Rows of 1,000, {x.dtype}", x, 1, for_this_processor(target)
    for dtype, wide, narrow in (np.float64, 1.3, 0.7), (np.float32, 2, 1.1):
        x = contaminated(10**7).astype(dtype)
        yield f"10⁷ samples, {x.dtype}", x, 0, wide if SIMD_LEVEL == "avx512" else narrow


def medians(report):
    title = "The fastest medians, and two more losses as a speedup over our default"
    report.section(title, *RACE, "`Huber`", "`Absolute`")
    for name, x, axis, target in layouts():
        peer, median = "`reducers.median`", functools.partial(reducers.median, x, axis=axis)
        if x.ndim == 1:
            peer, median = "polars' median", pl.Series(x).median
        calls = [checked_center(x, axis, loss) for loss in (None, gh.Huber(), gh.Absolute())]
        theirs, ours, *others = seconds_in_turn(median, *calls)
        cells = [
            report.verdict(
                f"{name}, {loss}", f"{ours / time:.2f}×", ours / time >= for_this_processor(least)
            )
            for loss, time, least in zip(("Huber", "Absolute"), others, (0.9, 1.5), strict=True)
        ]
        goal = report.verdict(name, f"{target:.2g}×", theirs / ours >= target)
        report.row(
            name, duration(ours), peer, duration(theirs), f"{theirs / ours:.2f}×", goal, *cells
        )

    report.section("Error bars, and short calls", *RACE)
    for dtype in np.float32, np.float64:
        x = stack(25, dtype)
        peer = functools.partial(gh.center, x, axis=0), for_this_processor(0.6)
        report.race(
            f"`estimate`, stack of 25, {x.dtype}",
            functools.partial(gh.estimate, x, axis=0),
            {"`center`": peer},
        )
    x = contaminated(100)
    check(gh.center(x), x)
    report.race(
        "100 samples",
        lambda: gh.center(x),
        {"`np.median`": (lambda: np.median(x), for_this_processor(6))},
    )


def depths(report):
    forms = {
        "float32": lambda x: x.astype(np.float32),
        "float64": np.asarray,
        "float64, Fortran order": np.asfortranarray,
        "float64, every other lane": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    }
    report.section("Nanoseconds for each sample, by depth", "Depth", *forms)
    for depth in 2, 3, 8, 16, 33, 64, 128, 200, 256, 257, 400, 4000, 65_536, 70_000:
        x = contaminated((depth, SIZE // 4 // depth))
        times = seconds_in_turn(*(checked_center(form(x), 0) for form in forms.values()))
        report.row(f"{depth:,}", *(f"{1e9 * time / x.size:.1f}" for time in times))


def every_loss(report):
    losses = [
        gh.LogCosh(),
        gh.SmoothL1(),
        gh.PseudoHuber(),
        gh.AsymmetricLogExp(),
        gh.Barron(),
        gh.Barron(0),
    ]
    losses += [
        gh.Tukey(),
        gh.Cauchy(),
        gh.LogLinear(),
        gh.Piecewise(),
        gh.Squared(),
        gh.Quantile(0.9),
    ]
    shapes = {
        "Stack of 5": (5, 0),
        "Stack of 25": (25, 0),
        "Rows of 1,000": (SIZE // 1000, 1),
        "One lane": (1, 1),
    }
    speedups = []
    for depth, axis in shapes.values():
        x = stack(depth, np.float64)
        median, *ours = seconds_in_turn(
            functools.partial(np.median, x, axis),
            *(checked_center(x, axis, loss) for loss in losses),
        )
        speedups.append(median / ours)
    target = for_this_processor(2)
    report.section(
        f"The speedup over `np.median`. The target is {target:.2g}× on stacks", "Loss", *shapes
    )
    for loss, row in zip(losses, np.transpose(speedups), strict=True):
        cells = [
            report.verdict(
                f"{loss}, {name}",
                f"{speedup:.2f}×",
                speedup >= target or "Stack" not in name or loss == gh.Piecewise(),
            )
            for name, speedup in zip(shapes, row, strict=True)
        ]
        report.row(f"`{loss}`", *cells)


def windows(report):
    title = "`rolling_center` on 2²¹ samples, as the speedup over pandas' rolling median"
    report.section(
        title,
        "Data",
        "Window",
        "pandas' time",
        "`LogExp`",
        "Target",
        "`Huber`",
        "`Absolute`",
        "polars' median",
    )
    noise = contaminated(2**21)
    for name, x, target in ("Noise", noise, 2.5), ("Walk", np.cumsum(noise - noise.mean()), 1.3):
        target = for_this_processor(target)
        for window in 5, 21, 101, 1001, 10_001:
            ends, calls = np.linspace(window, x.size, 20, dtype=int), []
            lanes = np.stack([x[end - window : end] for end in ends], axis=1)
            for loss in gh.LogExp(), gh.Huber(), gh.Absolute():
                calls.append(functools.partial(gh.rolling_center, x, window, loss))
                check(calls[-1]()[ends - 1], lanes, loss=loss)
            polars = functools.partial(pl.Series(x).rolling_median, window)
            pandas, *times = seconds_in_turn(pd.Series(x).rolling(window).median, *calls, polars)
            ours, *others = (f"{pandas / time:.2f}×" for time in times)
            goal = report.verdict(
                f"{name}, {window}", f"{target:.2g}×", pandas / times[0] >= target
            )
            report.row(name, f"{window:,}", duration(pandas), ours, goal, *others)


def awkward_input():
    """Each case's name, call, ordinary and awkward arguments, and the most that it may cost."""
    x, rng = contaminated(SIZE // 4), np.random.default_rng(1)
    apart, rows = x + 1e6 * (np.arange(x.size) % 2), (-1, 1024)
    yield "Sorted", gh.center, x, np.sort(x), 3
    yield "Periodic", gh.center, x, np.resize(x[:1024], x.size), 3
    yield "Weighted", lambda w: gh.center(x, weights=w), None, rng.random(x.size), 3
    for name, shape, axis in ("one lane", -1, 0), ("rows", rows, 1), ("a stack", (16, -1), 0):
        center = functools.partial(gh.center, x.reshape(shape), axis=axis)
        for scale in 1e-3, 1e3:
            yield (
                f"`scale={scale:g}`, {name}",
                lambda s, call=center: call(scale=s),
                "auto",
                scale,
                5,
            )
        piecewise = functools.partial(gh.center, loss=gh.Piecewise(), axis=axis)
        mixed = rng.permutation(apart) if axis == 0 and shape != -1 else apart
        yield (
            f"`Piecewise` on far clusters, {name}",
            piecewise,
            x.reshape(shape),
            mixed.reshape(shape),
            5,
        )
    yield "Far clusters, `scale=1`", functools.partial(gh.center, scale=1), x, apart, 5
    noise = rng.normal(size=2**19)
    hampel = functools.partial(gh.hampel, window=10_001)
    yield (
        "`hampel` on two alternating levels",
        hampel,
        noise,
        noise + 40 * (np.arange(2**19) % 2),
        5,
    )
    for loss in gh.LogExp(), gh.Huber():
        rolling = functools.partial(gh.rolling_center, noise, 10_001, loss)
        name = f"`scale=100`, windows of `{type(loss).__name__}`"
        yield name, lambda s, call=rolling: call(scale=s), "auto", 100, 5
    rolling = functools.partial(gh.rolling_center, window=10_001)
    yield "Windows over steps", rolling, noise, noise + 100 * (np.arange(2**19) // 7000), 10
    tall = contaminated((2**18, 64))
    yield "A tall table", functools.partial(gh.center, axis=0), np.asfortranarray(tall), tall, 3
    tukey = functools.partial(gh.center, loss=gh.Tukey(), scale=100)
    yield (
        "`Tukey` on 0 to 9,999, `scale=100`",
        tukey,
        rng.uniform(0, 1e4, 10**4),
        np.arange(1e4),
        100,
    )


def cliffs(report):
    report.section("Awkward input", "Input", "Time", "Over ordinary input", "At most")
    for name, call, *inputs, limit in awkward_input():
        plain, taken = seconds_in_turn(*(functools.partial(call, each) for each in inputs))
        goal = report.verdict(name, f"{limit}×", taken <= limit * plain)
        report.row(name, duration(taken), f"{taken / plain:.2f}×", goal)


def ties(report):
    report.section(
        'The time of `scale="auto"` over that of `"mad"`',
        "Data",
        "A stack of 25",
        "Rows of 1,000",
        "One lane",
        "Windows of 101",
        "At most",
    )
    x = contaminated(SIZE // 25000 * 25000)
    for name, data, limit in (
        ("float64", x, 1.1),
        ("float32", x.astype(np.float32), 1.1),
        ("int16, full of ties", (3 * x).round().astype(np.int16), 1.3),
    ):
        cells = []
        for call in (
            functools.partial(gh.center, data.reshape(25, -1), axis=0),
            functools.partial(gh.center, data.reshape(-1, 1000), axis=1),
            functools.partial(gh.center, data),
            functools.partial(gh.rolling_center, data[: 2**20], 101),
        ):
            auto, mad = seconds_in_turn(call, functools.partial(call, scale="mad"))
            cells.append(
                report.verdict(f"auto on {name}", f"{auto / mad:.2f}×", auto <= limit * mad)
            )
        report.row(name, *cells, f"{limit}×")
