"""The mean, the median and the robust center, on real data and then on a large array."""

import timeit

import numpy as np

import genhuber as gh

# Simon Newcomb's 66 measurements of 1882: the time that light took over 7,442 m, in nanoseconds
# above 24,800. Two of them, −44 and −2, are outliers. From the R package MASS.
# fmt: off
NEWCOMB = np.array([
    28, -44, 29, 30, 24, 28, 37, 32, 36, 27, 26, 28, 29, 26, 27, 22, 23, 20, 25, 25, 36, 23,
    31, 32, 24, 27, 33, 16, 24, 29, 36, 21, 28, 26, 27, 27, 32, 25, 28, 24, 40, 21, 31, 32,
    28, 26, 30, 27, 26, 24, 32, 29, 34, -2, 25, 19, 36, 29, 30, 22, 28, 33, 39, 25, 16, 23,
], dtype=float)
# fmt: on


def compare(title, x):
    print(f"\n{title}")
    for name, statistic in [("mean", np.mean), ("median", np.median), ("center", gh.center)]:
        seconds = min(timeit.repeat(lambda f=statistic: f(x), number=1, repeat=5))
        print(f"  {name:<7}{statistic(x):9.4f}   in {1e3 * seconds:8.3f} ms")


gh.show_config()
compare(
    f"Newcomb's data (without the outliers, the mean is {NEWCOMB[NEWCOMB > 0].mean()})", NEWCOMB
)

rng = np.random.default_rng(0)
large = rng.standard_t(3, 10_000_000)
large[rng.random(large.size) < 0.05] += 50
compare("10,000,000 samples around 0, of which 5% are off by 50", large)
