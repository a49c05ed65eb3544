"""What a release promises to later ones: its public names, and its pickles.

Running this file adds what is new to `public_api.txt` and `pickles/`. A signature on record is
replaced only by hand, along with its upgrade step in CHANGELOG.md. A pickle never is.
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
import genhuber.torch
from genhuber.boosting import Objective
from genhuber.sklearn import MMRegressor, RobustCovariance, RobustRegressor, Scaler

API = pathlib.Path(__file__).with_name("public_api.txt")
PICKLES = pathlib.Path(__file__).with_name("pickles")
X, Y = np.arange(8.0)[:, None], np.array([1, 3, 5, 7, 9, 11, 13, 99.0])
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
    "GeneralizedCrossEntropy": gh.GeneralizedCrossEntropy(0.5),
}
# As they were before they were fitted, and with any default that has changed since.
ESTIMATORS = {
    "RobustRegressor": RobustRegressor(
        gh.Tukey(), max_iter=500, cov_type="huber", weight_kind="counts"
    ),
    "MMRegressor": MMRegressor(gh.Tukey(4), n_subsamples=50, weight_kind="counts"),
    "Scaler": Scaler(gh.Squared(), scale=2.0),
    "RobustCovariance": RobustCovariance(0.75),
}
BOOSTERS = {"Regressor": gh.Huber(2), "Classifier": gh.Focal()}
RESULTS = {
    "Estimate": gh.Estimate(2.0, 3.0, 1.0, 2),
    "Estimate.df": gh.Estimate(2.0, 3.0, 1.0, 5, df=1.0),
    "Filtered": gh.Filtered(np.ones(1), np.ones(1, bool)),
    "Difference": gh.Difference(2.0, 1.0, 1.0, 0.3),
    "Scatter": gh.Scatter(np.ones(1), np.eye(1), np.ones(1), np.ones(1, bool)),
}


def load(name):
    stored = (PICKLES / f"{name}.pickle").read_bytes()
    assert b"genhuber._" not in stored
    return pickle.loads(stored)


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
    ours = [base for base in cls.__mro__ if base.__module__.startswith("genhuber._")]
    private = [base for base in ours if base.__name__ not in gh.__all__]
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


@pytest.mark.parametrize("name", STORED)
def test_stored_losses_load_whole(name):
    loaded, fresh = load(name), STORED[name]
    y_pred = [[0.5, 3.0]] if "CrossEntropy" in name or name == "SoftmaxFocal" else [3.0]
    assert loaded == fresh
    np.testing.assert_array_equal(
        loaded(np.ones(1), np.array(y_pred)), fresh(np.ones(1), np.array(y_pred))
    )


@pytest.mark.parametrize("name", RESULTS)
def test_stored_results_load_whole(name):
    loaded = load(name)
    assert (type(loaded), loaded) == (type(RESULTS[name]), RESULTS[name])
    if hasattr(loaded, "interval"):
        # Student's t on 1 degree of freedom.
        assert loaded.interval() == pytest.approx((2 - 12.7062047, 2 + 12.7062047))


def test_stored_layers_load_whole():
    loaded = load("torch.Loss")
    assert (loaded.loss, loaded.reduction, loaded.ignore_index, loaded.scale) == (
        gh.CrossEntropy(),
        "sum",
        -1,
        1,
    )
    assert load("torch.AdaptiveLoss").scale.tolist() == pytest.approx([3, 3])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore:.*so the scale is 0")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_stored_estimators_load_whole(name):
    loaded, fresh = load(name), clone(ESTIMATORS[name]).fit(X, Y)
    assert loaded.get_params() == fresh.get_params()
    assert vars(loaded).keys() == vars(fresh).keys()
    method, expected = {"Scaler": ("transform", 3.25), "RobustCovariance": ("predict", -1)}.get(
        name, ("predict", 21)
    )
    for model in loaded, fresh:
        np.testing.assert_allclose(getattr(model, method)([[10.0]]), expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.filterwarnings("ignore:(?s).*older version of XGBoost")
@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("kind", BOOSTERS)
def test_stored_boosters_load_whole(library, kind):
    """learning/test_estimators.py holds their predictions to those of the release."""
    loaded, y = load(f"{library}.{kind}"), Y > 6 if kind == "Classifier" else Y
    assert (loaded.loss, loaded.n_estimators) == (BOOSTERS[kind], 3)
    for model in loaded, clone(loaded).fit(X, y):
        assert model.predict(X)[0] < model.predict(X)[-1]


if __name__ == "__main__":
    known = API.read_text("utf-8").splitlines()
    API.write_text("".join(f"{line}\n" for line in sorted({*known, *public_api()})), "utf-8")
    values = STORED | RESULTS | {name: each.fit(X, Y) for name, each in ESTIMATORS.items()}
    values["torch.AdaptiveLoss"] = genhuber.torch.AdaptiveLoss(2, scale=3.0)
    for name, value in values.items():
        if not (path := PICKLES / f"{name}.pickle").exists():
            path.write_bytes(pickle.dumps(value, protocol=4))
