"""Losses inside users' own classes."""

import dataclasses
import gc
import pickle
import weakref

import numpy as np
import pytest

import genhuber as gh


class Mine(gh.Huber):
    pass


class Tukey(gh.Hinge):
    """Has the name of one loss and the formula of another."""


class Fixed(gh.Huber):
    def __init__(self):
        super().__init__(1.0)
        self.label = "fixed"


@dataclasses.dataclass(frozen=True)
class Labelled(gh.Huber):
    label: str = ""


@dataclasses.dataclass(frozen=True)
class LabelledGeneralized(gh.GeneralizedHuber):
    label: str = ""


@pytest.mark.parametrize("loss", [Mine(1.0), Fixed(), Labelled(1.0, "a")], ids=repr)
def test_a_subclass_has_its_parents_formula_and_pickles_whole(loss):
    loaded = pickle.loads(pickle.dumps(loss))
    assert loss.rho(2.0) == loaded.rho(2.0) == 1.5
    assert type(loaded) is type(loss)
    assert getattr(loaded, "label", None) == getattr(loss, "label", None)
    assert gh.center([0, 0.5, 1, 10], loss, scale=1) == pytest.approx(2.5 / 3)


def test_every_family_can_be_subclassed():
    assert Tukey().value(1, 0.25) == 0.75
    loss = LabelledGeneralized(np.exp, np.exp, np.exp, np.log, "a", convex=True)
    assert loss.psi(1.0) == pytest.approx(np.tanh(1))


def test_an_object_that_holds_a_loss_of_its_own_methods_is_collected():
    class Model:
        def __init__(self):
            self.loss = gh.GeneralizedHuber(self.f, self.f, self.f, np.log)

        def f(self, x):
            return np.exp(x)

    model = weakref.ref(Model())
    gc.collect()
    assert model() is None
