"""The center under the residual losses, against exact pulls and against a grid."""

import mpmath as mp
import numpy as np
import pytest
from residual_references import case

import genhuber as gh

SMOOTH = [
    gh.LogExp(2.0, 9.0),
    gh.PseudoHuber(),
    gh.Barron(1.0, 0.5),
    gh.Barron(1.6, 2.0),
    gh.AsymmetricLogExp(),
    gh.AsymmetricLogExp(0.7, 5.0, 3.0, 1.0),
]
SAMPLES = {
    "outliers": [1.0, 2.0, 3.0, 4.5, 5.0, 7.0, 30.0, -1e6],
    "narrow": [1e-9, 2e-9, 4e-9, 9e-9],
    # In these, the limiting pulls cancel and only the tails decide.
    "even gap": [0.0, 1.0, 300.0, 303.0],
    "uneven gap": [0.0, 1.0, 3.0, 300.0],
}


@pytest.mark.parametrize("loss", SMOOTH, ids=repr)
@pytest.mark.parametrize("name", SAMPLES)
def test_the_center_is_where_the_exact_pulls_balance(loss, name):
    x, exact = SAMPLES[name], case(loss).exact
    found = float(gh.center(x, loss, scale=1.0))
    margin = max(4 * np.spacing(abs(found)), 1e-12 * gh.mad(x))
    with mp.workprec(1000):
        below, above = (
            sum(exact(mp.mpf(sample), mp.mpf(found) + step)[1] for sample in x)
            for step in (-margin, margin)
        )
    assert below < 0 < above


@pytest.mark.parametrize(
    "loss",
    [gh.Piecewise(), gh.LogLinear(), gh.Cauchy(), gh.Tukey(), gh.Barron(-2.0), gh.Barron(-np.inf)],
    ids=repr,
)
def test_the_center_of_a_non_convex_loss_beats_a_grid(loss):
    generator = np.random.default_rng(2)
    x = np.concatenate([generator.normal(mode, 1, n) for mode, n in [(-20, 9), (0, 5), (15, 11)]])
    best_on_grid = loss.rho(np.linspace(-25, 25, 5001)[:, None] - x).mean(axis=1).min()
    assert loss(x, gh.center(x, loss, scale=1.0)) <= best_on_grid * (1 + 1e-14)


@pytest.mark.parametrize("kind", [gh.Tukey, gh.Cauchy])
def test_a_narrow_loss_finds_the_mode_until_its_values_underflow(kind):
    x = [-5, 0, 1, 2, 2, 2, 9]
    assert gh.center(x, kind(1e-150), scale=1.0) == 2
    with pytest.raises(ValueError, match="loss underflows"):
        gh.center(x, kind(1e-170), scale=1.0)


@pytest.mark.parametrize(
    "loss", [gh.Barron(-2.0, 1e-277), gh.Barron(-2.0, 1e200), gh.Barron(1.5, 1e200)], ids=repr
)
def test_a_loss_whose_curvature_is_out_of_range_is_refused(loss):
    with pytest.raises(ValueError, match=r"loss (overflowed|underflows)"):
        gh.center([0.0, 2.0, 5.0], loss, weights=[3, 2, 2])
