"""Data, timing and reporting for the benchmarks."""

import functools
import os
import subprocess
import sys
import time

import numpy as np

from genhuber._genhuber import SIMD_LEVEL

ROUNDS = 5
RACE = ("Work", "Ours", "Peer", "Its time", "Speedup", "Target")


def for_this_processor(target):
    """A speedup that we aim for with AVX-512, or 70% of it with narrower vectors."""
    return target * (1.0 if SIMD_LEVEL == "avx512" else 0.7)


def contaminated(shape, seed=0):
    """Student t with 3 degrees of freedom, and 5% outliers around 50."""
    rng = np.random.default_rng(seed)
    x = rng.standard_t(3, shape)
    outliers = rng.random(shape) < 0.05
    x[outliers] = rng.normal(50, 10, outliers.sum())
    return x


def seconds(call, budget=0.25):
    """The median time of as many calls as fit the budget, after one to warm up."""
    # Some peers' threads spin for a while after a call, which would slow whoever comes next.
    time.sleep(0.2)
    start = time.perf_counter()
    call()
    first = time.perf_counter() - start
    if first > budget:
        return first
    times, deadline = [], time.perf_counter() + budget
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def in_turn(*measures):
    """The median of each measure over rounds of them all, so that a slow spell hits all alike."""
    return np.median([[measure() for measure in measures] for _ in range(ROUNDS)], axis=0)


def seconds_in_turn(*calls):
    return in_turn(*(functools.partial(seconds, call) for call in calls))


def in_fresh_process(code, **environment):
    """The number that `code` prints."""
    prelude = "import numpy as np, genhuber as gh\nfrom harness import *\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + code],
        env=os.environ | environment,
        cwd=os.path.dirname(__file__),
        stdout=subprocess.PIPE,
        check=True,
    )
    return float(done.stdout)


def extra_memory(call, x):
    """The peak memory that `call` adds beyond its result, as a share of `x`. Linux only."""

    def resident(field):
        with open("/proc/self/status") as status:
            return next(1024 * int(line.split()[1]) for line in status if line.startswith(field))

    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")
    # The library's own code is paged in as it first runs, and is no memory that the call uses.
    before = resident("VmRSS") - resident("RssFile")
    result = call()
    return (resident("VmHWM") - resident("RssFile") - before - result.nbytes) / x.nbytes


class Report:
    """Prints Markdown rows, and keeps the names of the targets that were missed."""

    def __init__(self):
        self.missed = []

    def section(self, title, *columns):
        print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")

    def row(self, *cells):
        print(f"| {' | '.join(cells)} |", flush=True)

    def verdict(self, name, target, holds):
        if not holds:
            self.missed.append(name)
        return target + ("" if holds else " (missed)")

    def race(self, work, ours, peers):
        """`peers` maps a name to a call, or to a call and the least speedup that we aim for."""
        entries = [entry if isinstance(entry, tuple) else (entry, None) for entry in peers.values()]
        calls, targets = zip(*entries, strict=True)
        own, *others = seconds_in_turn(ours, *calls)
        for index, (peer, theirs, target) in enumerate(zip(peers, others, targets, strict=True)):
            goal = ""
            if target:
                goal = self.verdict(work, f"{target:.2g}×", theirs / own >= target)
            first = (work, duration(own)) if index == 0 else ("", "")
            self.row(*first, peer, duration(theirs), f"{theirs / own:.2f}×", goal)


def duration(time_taken):
    return (
        f"{time_taken * 1e6:.3g} µs"
        if time_taken < 1e-4
        else f"{time_taken * 1e3:,.{2 if time_taken < 0.01 else 1 if time_taken < 0.1 else 0}f} ms"
    )
