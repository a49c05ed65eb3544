"""Averages model updates from 50 clients, of which 10 are hostile.

One hostile client can put the mean anywhere. The robust averages stay near the true update.
`center` treats each parameter alone, while `spatial_center` judges a client by its whole update, so
it also sees a shift that is small in every parameter. With Tukey's loss, a far client has no say.
"""

import numpy as np

import genhuber as gh

CLIENTS, HOSTILE, PARAMETERS = 50, 10, 20_000
rng = np.random.default_rng(0)

truth = rng.standard_normal(PARAMETERS)
honest = rng.normal(truth, 1.0, (CLIENTS, PARAMETERS))
attacks = {
    "none": honest[:HOSTILE],
    "noise": rng.normal(0.0, 100.0, (HOSTILE, PARAMETERS)),
    "reversal": -10 * honest[:HOSTILE],
    "small shift": honest[:HOSTILE] + 3,
}
averages = {
    "mean": lambda updates: updates.mean(axis=0),
    "median": lambda updates: np.median(updates, axis=0),
    "center": lambda updates: gh.center(updates, axis=0),
    "spatial_center": gh.spatial_center,
    "spatial, Tukey": lambda updates: gh.spatial_center(updates, gh.Tukey(2.5)),
}

print("RMS error of the averaged update")
print(f"{'attack':<12}", *(f"{name:>15}" for name in averages))
for attack, forged in attacks.items():
    updates = np.concatenate([forged, honest[HOSTILE:]])
    errors = [np.sqrt(np.mean((average(updates) - truth) ** 2)) for average in averages.values()]
    print(f"{attack:<12}", *(f"{error:>15.3f}" for error in errors))
