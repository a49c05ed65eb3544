"""The mean, the median and the robust center, on real rounded data and on a large array."""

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

# How many of 200 corps-years of the Prussian army had 0 to 4 deaths by horse kick (Bortkiewicz,
# 1898). Over half had none, so the median and the textbook MAD are 0.
KICKS = np.repeat([0, 1, 2, 3, 4], [109, 65, 22, 3, 1])


def compare(title, x):
    print(f"\n{title}")
    for name, statistic in [("mean", np.mean), ("median", np.median), ("center", gh.center)]:
        seconds = min(timeit.repeat(lambda f=statistic: f(x), number=1, repeat=5))
        print(f"  {name:<7}{statistic(x):9.4f}   in {1e3 * seconds:8.3f} ms")


gh.show_config()
compare(
    f"Newcomb's data (without the outliers, the mean is {NEWCOMB[NEWCOMB > 0].mean()})", NEWCOMB
)
compare("Deaths by horse kick in a year, with one typo of 100", np.append(KICKS, 100))
low, high = gh.estimate(np.append(KICKS, 100)).interval()
print(f"  The center's 95% interval is {low:.2f} to {high:.2f}.")
print(f"  Without the typo, the mean is {KICKS.mean()}.")

rng = np.random.default_rng(0)
large = rng.standard_t(3, 10_000_000)
large[rng.random(large.size) < 0.05] += 50
compare("10,000,000 samples around 0, of which 5% are off by 50", large)
