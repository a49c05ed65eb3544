"""`genhuber.plot`."""

import auxiliaries
import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import genhuber as gh
from genhuber.plot import curves


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_the_panels_are_rho_psi_and_the_weight():
    figure = curves(gh.Squared(), gh.GeneralizedHuber(*auxiliaries.EXPONENTIAL))
    r = figure.axes[0].lines[0].get_xdata()
    for axes, expected in zip(figure.axes, [r**2, 2 * r, 2], strict=True):
        assert_allclose(axes.lines[0].get_ydata(), expected)
    assert_allclose(figure.axes[1].lines[1].get_ydata(), np.tanh(r))
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["Squared()", "GeneralizedHuber"]


def test_an_infinite_weight_does_not_flatten_the_others():
    figure = curves(gh.Absolute(), gh.Squared())
    figure.canvas.draw()
    assert 2 < figure.axes[2].get_ylim()[1] < 5


@pytest.mark.parametrize("losses", [(), (gh.Huber,), ([gh.Huber()],)])
def test_anything_but_residual_losses_is_refused(losses):
    with pytest.raises(TypeError, match=r"^losses must"):
        curves(*losses)
    assert not pyplot.get_fignums()
