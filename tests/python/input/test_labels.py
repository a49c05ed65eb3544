"""Labels of any type make the groups that pandas makes."""

import numpy as np
import pandas as pd
import pytest
from processes import run_python

import genhuber as gh

FORMS = {
    "dense": lambda n: n - 7,
    "dense bytes": lambda n: (n % 256 - 128).astype("i1"),
    "sparse": lambda n: n * 10**9,
    "floats": lambda n: np.where(n % 5, n / 3, np.nan),
    "dates": lambda n: n.astype("M8[s]"),
    "text": lambda n: n.astype(str),
    "objects": lambda n: np.where(n % 5, n.astype(str).astype(object), None),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("distinct", [3, 3000])
@pytest.mark.parametrize("masked", [False, True])
def test_labels_in_many_blocks_group_as_in_pandas(form, distinct, masked, monkeypatch):
    monkeypatch.setattr(
        "genhuber._input.codes.blocks",
        lambda length: [slice(at, at + 256) for at in range(0, length, 256)],
    )
    rng = np.random.default_rng(distinct)
    x, labels = rng.normal(size=5000), form(rng.integers(distinct, size=5000))
    # Whole blocks are masked too.
    mask = masked & ((rng.random(5000) < 0.2) | (np.arange(5000) < 600))
    keys, centers = gh.group_center(x, np.ma.array(labels, mask=mask), gh.Absolute())
    expected = pd.Series(x[~mask]).groupby(labels[~mask]).median()
    assert keys.dtype == labels.dtype
    np.testing.assert_array_equal(keys, expected.index)
    np.testing.assert_allclose(centers, expected, rtol=1e-15)


def test_a_key_with_a_missing_part_is_dropped():
    index = pd.MultiIndex.from_tuples([("a", 1.0), ("a", np.nan), ("a", np.nan), ("a", 1.0)])
    keys, centers = gh.group_center([1, 50, 60, 3], index)
    assert (keys.tolist(), centers.tolist()) == ([("a", 1)], [2])


# Python runs a signal's handler only between steps. This one acts as Ctrl-C once the codes have
# begun to fill, and the memory in use then tells how much work was done without a break.
INTERRUPTED = """
import signal, psutil

def megabytes(process=psutil.Process()):
    return process.memory_info().rss >> 20

def interrupt(*_):
    if (grown := megabytes() - before) > 16:
        signal.setitimer(signal.ITIMER_PROF, 0)
        raise KeyboardInterrupt(grown)

signal.signal(signal.SIGPROF, interrupt)
x = np.broadcast_to(1.0, 10**8)
for label in (np.int8(3), 3, 2**63, 0.5, "a", np.datetime64("2026")):
    for function in (gh.group_center, gh.impurity.best_split):
        before = megabytes()
        signal.setitimer(signal.ITIMER_PROF, 0.002, 0.002)
        try:
            function(x, np.broadcast_to(label, x.shape))
        except KeyboardInterrupt as stop:
            print(stop)
"""


def test_ctrl_c_is_heard_early_in_the_numbering_of_a_huge_view():
    grown = run_python(INTERRUPTED).split()
    assert len(grown) == 12
    # One NumPy call on all the labels would fill 800 MB.
    assert max(map(int, grown)) < 200
