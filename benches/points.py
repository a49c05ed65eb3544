"""The benchmark's sections on centers of points, and on losses in float32."""

import functools

import numpy as np
from harness import RACE, contaminated, for_this_processor, in_fresh_process

import genhuber as gh


def check_spatial(x):
    """The pulls on the geometric median and on the center cancel, by NumPy's own arithmetic."""
    tolerance = 100 * np.finfo(x.dtype).eps

    def distances_if_balanced(center, slope):
        gaps = center.astype(float) - x
        distances = np.linalg.norm(gaps, axis=1)
        assert np.linalg.norm(slope(distances) / distances @ gaps) < tolerance * len(x)
        return distances

    scale = np.median(distances_if_balanced(gh.spatial_center(x, gh.Absolute()), np.sign))
    distances_if_balanced(gh.spatial_center(x), lambda r: np.tanh(0.83 * r / scale))


def spatial(report):
    report.section("Points", *RACE)
    for name, shape, dtype, target in [
        ("50 × 10⁶ float32", (50, 10**6), np.float32, 1),
        ("10⁶ × 3", (10**6, 3), np.float64, 0.5),
    ]:
        x = contaminated(shape).astype(dtype)
        check_spatial(x)
        report.race(
            f"`spatial_center`, {name}",
            functools.partial(gh.spatial_center, x),
            {
                "`np.median(axis=0)`": (
                    functools.partial(np.median, x, axis=0),
                    for_this_processor(target),
                )
            },
        )

    # Filled in place, so that no freed memory lies ready to hide what the call takes.
    memory = in_fresh_process(
        "x = np.empty((50, 10**6), np.float32)\n"
        "np.random.default_rng(0).standard_normal(out=x, dtype=np.float32)\n"
        "gh.Huber()(x[0], 0.0)  # starts the threads\n"
        "print(extra_memory(lambda: gh.spatial_center(x), x))"
    )
    work = "Extra memory, 50 × 10⁶ float32"
    report.row(work, f"{memory:.1%}", "", "", "", report.verdict(work, "10%", memory < 0.1))


def derivatives_into_out(loss, y_true, y_pred, dtype):
    y_true, y_pred = y_true.astype(dtype), y_pred.astype(dtype)
    out = np.empty_like(y_pred), np.empty_like(y_pred)
    return functools.partial(loss.gradient_hessian, y_true, y_pred, out=out)


def single_precision(report):
    report.section("Gradient and Hessian in float32, 10⁶ samples", *RACE)
    tolerance = 100 * np.finfo(np.float32).eps
    y_true, y_pred = (contaminated(10**6, seed).astype(np.float32) for seed in (1, 2))

    for loss in (gh.Huber(), gh.PseudoHuber(), gh.Cauchy(), gh.Tukey(), gh.Focal()):
        truths = y_true > 0 if isinstance(loss, gh.Focal) else y_true
        single, double = (
            derivatives_into_out(loss, truths, y_pred, dtype) for dtype in (np.float32, np.float64)
        )
        np.testing.assert_allclose(single(), double(), atol=tolerance)
        report.race(
            f"`{type(loss).__name__}`", single, {"Our float64": (double, for_this_processor(1.5))}
        )
