"""Compares the boosters' defaults with the built-in objectives, in error and in time.

Run it with `python benches/boosting.py`, followed by any of `development`, `held_out`, `times` and
`rates` to print only those. It fails if a target is missed.
"""

import functools

import lightgbm as lgb
import numpy as np
import xgboost as xgb
from boosting_tables import DEVELOPMENT, HELD_OUT, split
from harness import duration, seconds_in_turn
from selection import run_tables

import genhuber as gh
import genhuber.lightgbm
import genhuber.xgboost

ROUNDS, RATE, SEEDS, SHARES = 200, 0.1, range(3), (0.0, 0.1)
MOST_IN_THE_MEAN, MOST_ON_ONE, MOST_SLOWDOWN, MOST_MISCALIBRATION = 1.0, 1.3, 1.5, 0.2
# Errors under this share of the largest label count as equal. That is a few steps of the float32 in
# which both libraries keep labels, and a table without noise is fitted that closely.
EXACT = 1e-6


def by_xgboost(objective, x, y):
    params, data = {"eta": RATE, "nthread": 1}, xgb.DMatrix(x, y, nthread=1)
    if objective is None:
        return genhuber.xgboost.train(params, data, ROUNDS).inplace_predict
    return xgb.train({**params, "objective": objective}, data, ROUNDS).inplace_predict


def by_lightgbm(objective, x, y):
    params, data = {"learning_rate": RATE, "num_threads": 1, "verbose": -1}, lgb.Dataset(x, y)
    if objective is None:
        return genhuber.lightgbm.train(params, data, ROUNDS).predict
    return lgb.train({**params, "objective": objective}, data, ROUNDS).predict


# Each library's squared, absolute and Huber objectives.
LIBRARIES = {
    "XGBoost": (by_xgboost, ("reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror")),
    "LightGBM": (by_lightgbm, ("l2", "l1", "huber")),
}


def mean_error(train, objective, splits):
    errors = [np.abs(train(objective, x, y)(rest) - truth).mean() for x, y, rest, truth in splits]
    return np.mean(errors)


def accuracy(report, title, tables):
    columns = [f"{name}, {share:.0%} corrupted" for name in LIBRARIES for share in SHARES]
    report.section(f"{title}: test MAE, and as a ratio to the best built-in's", "Table", *columns)
    ratios = []
    for name, load in tables.items():
        (x, y), cells = load(), []
        for train, built_in in LIBRARIES.values():
            for share in SHARES:
                splits = [split(x, y, share, seed) for seed in SEEDS]
                ours, *theirs = (mean_error(train, each, splits) for each in (None, *built_in))
                exact = EXACT * np.abs(y).max()
                ratios.append(max(ours, exact) / max(np.nanmin(theirs), exact))
                cell = f"{ours:.4g}, {ratios[-1]:.2f}"
                cells.append(report.verdict(name, cell, ratios[-1] <= MOST_ON_ONE))
        report.row(name, *cells)
    logs = np.log(ratios).reshape(len(tables), -1)
    report.row("Geometric mean", *(f"{mean:.2f}" for mean in np.exp(logs.mean(axis=0))))
    mean = np.exp(logs.mean())
    report.row("Of all four", report.verdict(title, f"{mean:.2f}", mean <= MOST_IN_THE_MEAN))


def development(report):
    accuracy(report, "Tables that the method was chosen on", DEVELOPMENT)


def held_out(report):
    accuracy(report, "Tables that were held out", HELD_OUT)


def times(report):
    columns = [f"{name}{part}" for name in LIBRARIES for part in ("", ", over its absolute loss")]
    report.section("Time to train on one thread, with 10% corrupted", "Table", *columns)
    gh.set_num_threads(1)
    for name, load in (DEVELOPMENT | HELD_OUT).items():
        (x, y, *_), cells = split(*load(), SHARES[-1], seed=0), []
        for train, (_, absolute, _) in LIBRARIES.values():
            calls = (functools.partial(train, each, x, y) for each in (None, absolute))
            ours, theirs = seconds_in_turn(*calls)
            holds = ours <= MOST_SLOWDOWN * theirs
            cells += [
                duration(ours),
                report.verdict(f"time on {name}", f"{ours / theirs:.2f}", holds),
            ]
        report.row(name, *cells)


def rates(report):
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(2, size=100_000), rng.normal(size=(100_000, 3))])
    groups, truths = [x[:, 0] == 0, x[:, 0] == 1], np.array([0.01, 0.1])
    y = rng.random(len(x)) < truths[x[:, 0].astype(int)]
    report.section("Mean predicted probability on 100,000 rows", "Model", "At 1%", "At 10%")
    for module, options in ((genhuber.xgboost, {}), (genhuber.lightgbm, {"verbose": -1})):
        for loss in (gh.Logistic(), gh.Focal(), gh.Focal(alpha=0.25)):
            found = module.Classifier(loss=loss, **options).fit(x, y).predict_proba(x)[:, 1]
            means, name = [found[group].mean() for group in groups], f"{module.__name__}, {loss}"
            holds = np.abs(means / truths - 1) <= MOST_MISCALIBRATION
            cells = zip((f"{mean:.2%}" for mean in means), holds, strict=True)
            report.row(name, *(report.verdict(name, *cell) for cell in cells))


if __name__ == "__main__":
    run_tables(development, held_out, times, rates)
