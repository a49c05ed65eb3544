"""`Scaler` is `zscore`, and `RobustCovariance` is `covariance`, by scikit-learn's conventions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.covariance import MinCovDet
from sklearn.utils.estimator_checks import parametrize_with_checks

import genhuber as gh
from genhuber.sklearn import RobustCovariance, Scaler

X = np.random.default_rng(0).normal(size=(600, 3)) * [1, 1e3, 1e-3]
X[:60] += [9, 9e3, 0]


@parametrize_with_checks([Scaler(), RobustCovariance()])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    # Without it scikit-learn skips its check of array API dispatch.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    if isinstance(estimator, RobustCovariance) and "array_api_input" in check.func.__name__:
        # Two columns of this check's X are sums of others.
        with pytest.raises(ValueError, match="on one hyperplane"):
            check(estimator)
    else:
        check(estimator)


def test_the_scaler_gives_z_scores_and_takes_them_back():
    frame = pd.DataFrame(X, np.arange(600)[::-1], list("abc")).assign(constant=7.0)
    frame = frame.assign(rare=np.r_[np.zeros(597), 5.5, 7.2, np.nan])
    scaler = Scaler().set_output(transform="pandas")
    scores = scaler.fit_transform(frame)
    pd.testing.assert_frame_equal(scores, gh.zscore(frame), rtol=1e-10)
    assert_allclose(scaler.inverse_transform(scores), frame, atol=1e-9)
    assert_allclose(Scaler(with_mean=False).fit_transform(frame), frame / scaler.scale_)


def test_the_covariance_has_the_attributes_of_min_cov_det():
    ours, theirs, found = (
        RobustCovariance().fit(X),
        MinCovDet(random_state=0).fit(X / X.std(0)),
        gh.covariance(X),
    )
    assert np.mean(ours.support_ == theirs.support_) > 0.97
    assert_allclose(ours.location_ / X.std(0), theirs.location_, atol=0.03)
    assert_allclose((ours.precision_ @ ours.covariance_).diagonal(), 1)
    assert_allclose(ours.mahalanobis(X), found.distances**2)
    assert_array_equal(ours.predict(X) < 0, found.outliers)
    assert ours.predict([[np.nan, 0, 0], [np.inf, 0, 0]]).tolist() == [1, -1]


def test_a_singular_frame_names_its_columns():
    with pytest.raises(ValueError, match="of the columns 'a', 'twice'"):
        RobustCovariance().fit(pd.DataFrame(X, columns=list("abc")).assign(twice=2 * X[:, 0]))
