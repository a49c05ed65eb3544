"""What a release promises to later ones: its public names, and its pickles.

Running this file adds what is new to `public_api.txt` and `pickles/`. It never changes the rest.
"""

import importlib
import inspect
import pathlib
import pickle
import pkgutil

import numpy as np
import pytest

import genhuber as gh
from genhuber.boosting import Objective
from genhuber.sklearn import RobustRegressor

API = pathlib.Path(__file__).with_name("public_api.txt")
PICKLES = pathlib.Path(__file__).with_name("pickles")
X, Y = np.arange(8.0)[:, None], np.array([1, 3, 5, 7, 9, 11, 13, 99.0])

STORED = {
    "Absolute": gh.Absolute(),
    "AbsolutePercentage": gh.AbsolutePercentage(),
    "AsymmetricLogExp": gh.AsymmetricLogExp(2, 3, 0.5, 4),
    "Barron": gh.Barron(-np.inf, 2),
    "Cauchy": gh.Cauchy(2),
    "CrossEntropy": gh.CrossEntropy(),
    "Exponential": gh.Exponential(),
    "Focal": gh.Focal(1.5, 0.25),
    "GeneralizedHuber": gh.GeneralizedHuber(np.exp, np.exp, np.exp, np.log, convex=True),
    "Hinge": gh.Hinge(),
    "Huber": gh.Huber(2),
    "LogCosh": gh.LogCosh(),
    "LogExp": gh.LogExp(2, 1),
    "LogLinear": gh.LogLinear(2, 5),
    "Logistic": gh.Logistic(),
    "Piecewise": gh.Piecewise(2),
    "PseudoHuber": gh.PseudoHuber(2),
    "Quantile": gh.Quantile(0.9),
    "SmoothL1": gh.SmoothL1(2),
    "SoftmaxFocal": gh.SoftmaxFocal(1.5, (1, 2)),
    "Squared": gh.Squared(),
    "SquaredLog": gh.SquaredLog(),
    "Tukey": gh.Tukey(3),
    "Objective": Objective(gh.Huber(2), scale=3.0),
    "RobustRegressor": RobustRegressor(gh.Tukey(), max_iter=500).fit(X, Y),
}


def signature(function):
    """Without annotations, which may change freely."""
    found = inspect.signature(function)
    parameters = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    return str(found.replace(parameters=parameters, return_annotation=found.empty))


def public_api():
    submodules = [each.name for each in pkgutil.iter_modules(gh.__path__) if each.name[0] != "_"]
    for module in [gh, *(importlib.import_module(f"genhuber.{name}") for name in submodules)]:
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path + (signature(value) if callable(value) else "")
            for member, method in vars(value).items() if isinstance(value, type) else ():
                is_public = member == "__call__" or not member.startswith(("_", "set_"))
                if is_public and isinstance(method, property):
                    yield f"{path}.{member}"
                elif is_public and inspect.isfunction(method):
                    yield f"{path}.{member}{signature(method)}"


def test_the_public_names_and_signatures_are_those_on_record():
    assert set(public_api()) == set(API.read_text().splitlines())


def test_every_loss_has_a_pickle():
    classes = [value for value in vars(gh).values() if isinstance(value, type)]
    names = {each.__name__ for each in classes if issubclass(each, gh.Loss)}
    assert {path.stem for path in PICKLES.iterdir()} >= names - {"Loss", "ResidualLoss"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", STORED)
def test_stored_pickles_load_whole(name):
    stored = (PICKLES / f"{name}.pickle").read_bytes()
    loaded, fresh = pickle.loads(stored), STORED[name]
    assert b"genhuber._" not in stored
    if name == "RobustRegressor":
        assert loaded.get_params() == fresh.get_params()
        assert vars(loaded).keys() == vars(fresh).keys()
        np.testing.assert_allclose(loaded.predict([[10.0]]), 21)
    elif name == "Objective":
        assert loaded == fresh
        np.testing.assert_array_equal(loaded(Y, X[:, 0]), fresh(Y, X[:, 0]))
    else:
        y_pred = [[0.5, 3.0]] if name in ("CrossEntropy", "SoftmaxFocal") else [3.0]
        assert loaded == fresh
        assert loaded([1], y_pred) == fresh([1], y_pred)


if __name__ == "__main__":
    known = API.read_text().splitlines() if API.exists() else []
    API.write_text("".join(f"{line}\n" for line in sorted({*known, *public_api()})))
    PICKLES.mkdir(exist_ok=True)
    for name, value in STORED.items():
        if not (path := PICKLES / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(value, protocol=4))
