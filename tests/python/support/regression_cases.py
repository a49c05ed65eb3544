"""Data for the tests of the linear models."""

import numpy as np
import pytest

# For tests of something else, whose data happen to be fitted exactly.
MAY_FIT_EXACTLY = pytest.mark.filterwarnings("ignore:.*so the scale is 0:RuntimeWarning")


def problem(seed=0, rows=200):
    """A plane with unit noise, and a tenth of its targets far too high."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    y = 5 + x @ [1, -2, 3] + rng.normal(size=rows)
    y[: rows // 10] += 100
    return x, y


def parameters(model):
    return np.array([model.intercept_, *model.coef_])


def errors(model):
    return np.array([model.intercept_stderr_, *model.coef_stderr_])


def net_pulls(model, x, y):
    """The gradient of a fit's objective over the scale, which is 0 at a minimum."""
    pulls = model.loss.psi((model.predict(x) - y) / model.scale_) / model.loss.psi_prime(0.0)
    ridge = getattr(model, "alpha", 0) * model.coef_ / model.scale_
    return np.append(x.T @ pulls + ridge, pulls.sum() * model.fit_intercept)


def fit_exactly(model, x, y):
    """Fits data whose scale is 0, which warns and leaves no errors."""
    with pytest.warns(RuntimeWarning, match="over half of the rows exactly"):
        model.fit(x, y)
    assert np.isnan([*errors(model), *model.pvalues_, *model.predict_stderr(x)]).all()
    return model
