"""What a release promises to later ones: its public names, and its pickles.

Running this file adds what is new to `public_api.txt` and `pickles/`. It never changes the rest.
"""

import ast
import collections
import importlib
import inspect
import pathlib
import pickle
import pkgutil

import numpy as np
import pytest
from sklearn.base import clone

import genhuber as gh
import genhuber.lightgbm
import genhuber.torch
import genhuber.xgboost
from genhuber.boosting import Objective
from genhuber.sklearn import MMRegressor, RobustRegressor

API = pathlib.Path(__file__).with_name("public_api.txt")
PICKLES = pathlib.Path(__file__).with_name("pickles")
X, Y = np.arange(8.0)[:, None], np.array([1, 3, 5, 7, 9, 11, 13, 99.0])
FITTED = ["coef_", "coef_stderr_", "intercept_", "n_features_in_", "n_iter_", "scale_", "weights_"]
Parameter = collections.namedtuple("Parameter", "name kind default")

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
    "MMRegressor": MMRegressor(gh.Tukey(4), n_subsamples=50).fit(X, Y),
    "torch.Loss": genhuber.torch.Loss(gh.CrossEntropy(), reduction="sum", ignore_index=-1),
}
BOOSTERS = {
    "lightgbm": (genhuber.lightgbm, {"min_child_samples": 1, "min_data_in_bin": 1, "verbose": -1}),
    "xgboost": (genhuber.xgboost, {"min_child_weight": 0}),
}
for library, (module, options) in BOOSTERS.items():
    options |= {"n_estimators": 3, "n_jobs": 1}
    STORED[f"{library}.Regressor"] = module.Regressor(loss=gh.Huber(2), **options).fit(X, Y)
    STORED[f"{library}.Classifier"] = module.Classifier(**options).fit(X, Y > 6)


def parse(line):
    """A name, and its parameters with their defaults as text. They are `None` for a property."""
    name, bracket, rest = line.partition("(")
    if not bracket:
        return name, None
    given = ast.parse(f"def _({rest}: ...").body[0].args
    positional = [(each, "position") for each in given.posonlyargs]
    positional += [(each, "either") for each in given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    named = positional + [(each, "keyword") for each in given.kwonlyargs]
    parameters = [
        Parameter(each.arg, kind, default and ast.unparse(default))
        for (each, kind), default in zip(named, defaults, strict=True)
    ]
    catch_alls = [kind for kind, each in [("*", given.vararg), ("**", given.kwarg)] if each]
    return name, parameters + [Parameter(kind, kind, "") for kind in catch_alls]


def keeps_calls_working(old, new):
    """Whether each call that suits the `old` parameters means the same with the `new` ones."""
    if old is None or new is None:
        return old is new
    by_position, by_name = (
        [each for each in new if each.kind in ("position", "either")],
        {each.name: each for each in new if each.kind != "position"},
    )
    successors = []
    for at, before in enumerate(old):
        at_its_place = by_position[at] if at < len(by_position) else None
        after = at_its_place if before.kind == "position" else by_name.get(before.name)
        is_moved = before.kind == "either" and after != at_its_place
        is_shifted = before.kind == "*" and any(each not in successors for each in by_position)
        if after is None or is_moved or is_shifted or before.default not in (None, after.default):
            return False
        successors.append(after)
    return all(each in successors or each.default is not None for each in new)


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
            for member, method in members(value).items() if isinstance(value, type) else ():
                is_public = member == "__call__" or not member.startswith(("_", "set_"))
                if is_public and isinstance(method, property):
                    yield f"{path}.{member}"
                elif is_public and (inspect.isfunction(method) or isinstance(method, classmethod)):
                    yield f"{path}.{member}{signature(getattr(value, member))}"


def members(cls):
    """With those of its private bases, which have no lines of their own."""
    private = [base for base in cls.__mro__ if base.__module__.startswith("genhuber._")]
    return collections.ChainMap(*map(vars, [cls, *private]))


def test_every_call_on_record_keeps_working():
    current = dict(map(parse, public_api()))
    for line in API.read_text("utf-8").splitlines():
        name, parameters = parse(line)
        assert name in current, f"{name} is gone"
        assert keeps_calls_working(parameters, current[name]), f"{line} no longer holds"


def test_every_public_name_is_on_record():
    recorded = dict(map(parse, API.read_text("utf-8").splitlines()))
    assert dict(map(parse, public_api())).keys() == recorded.keys()


@pytest.mark.parametrize(
    ("old", "new", "holds"),
    [
        ("a, *, b=1", "a, *, c=None, b=1", True),
        ("a, b=1", "a=0, b=1, c=2, *rest, **more", True),
        ("a, /, *, b", "renamed, b", True),
        ("a, b=1", "a, b=2", False),
        ("a, b=1", "a, b", False),
        ("a, b=1", "a, c=0, b=1", False),
        ("a, b=1", "a, *, b=1", False),
        ("a", "a, /", False),
        ("a", "renamed", False),
        ("a", "a, *, b", False),
        ("a, *, b=1", "a", False),
        ("a, **more", "a", False),
        ("a, *rest", "a, b=1, *rest", False),
    ],
)
def test_only_changes_that_keep_old_calls_working_are_accepted(old, new, holds):
    assert keeps_calls_working(parse(f"f({old})")[1], parse(f"f({new})")[1]) == holds


@pytest.mark.parametrize("name", ["Huber", "Objective"])
def test_a_pickle_of_a_later_format_says_to_upgrade(name):
    stored = (PICKLES / f"{name}.pickle").read_bytes()
    later = stored.replace(b"format\x94K\x01", b"format\x94K\x63")
    with pytest.raises(pickle.UnpicklingError, match=r"format 99.*upgrade genhuber"):
        pickle.loads(later)


def test_every_loss_has_a_pickle():
    classes = [value for value in vars(gh).values() if isinstance(value, type)]
    names = {each.__name__ for each in classes if issubclass(each, gh.Loss)}
    assert {path.stem for path in PICKLES.iterdir()} >= names - {"Loss", "ResidualLoss"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore:(?s).*older version of XGBoost")
@pytest.mark.parametrize("name", STORED)
def test_stored_pickles_load_whole(name):
    stored = (PICKLES / f"{name}.pickle").read_bytes()
    loaded, fresh = pickle.loads(stored), STORED[name]
    assert b"genhuber._" not in stored
    if name in ("RobustRegressor", "MMRegressor"):
        assert loaded.get_params() == fresh.get_params()
        assert all(vars(loaded)[name] is not None for name in FITTED)
        np.testing.assert_allclose(clone(loaded).fit(X, Y).predict([[10.0]]), 21)
        np.testing.assert_allclose(loaded.predict([[10.0]]), 21)
    elif name.startswith(tuple(BOOSTERS)):
        predict = "predict_proba" if name.endswith("Classifier") else "predict"
        assert loaded.get_params()["loss"] == fresh.get_params()["loss"]
        for model in (loaded, clone(loaded).fit(X, Y > 6 if name.endswith("Classifier") else Y)):
            found, expected = (getattr(each, predict)(X) for each in (model, fresh))
            np.testing.assert_allclose(found, expected, rtol=1e-5)
    elif name == "torch.Loss":
        assert (loaded.loss, loaded.reduction, loaded.ignore_index) == (
            gh.CrossEntropy(),
            "sum",
            -1,
        )
    elif name == "Objective":
        assert loaded == fresh
        np.testing.assert_array_equal(loaded(Y, X[:, 0]), fresh(Y, X[:, 0]))
    else:
        y_pred = [[0.5, 3.0]] if name in ("CrossEntropy", "SoftmaxFocal") else [3.0]
        assert loaded == fresh
        assert loaded([1], y_pred) == fresh([1], y_pred)


if __name__ == "__main__":
    known = API.read_text("utf-8").splitlines()
    API.write_text("".join(f"{line}\n" for line in sorted({*known, *public_api()})), "utf-8")
    for name, value in STORED.items():
        if not (path := PICKLES / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(value, protocol=4))
