"""Data for the tests of the linear models."""

import numpy as np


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
