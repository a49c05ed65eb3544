"""Stacks exposures of a star field that cosmic rays have hit.

The mean keeps every hit. The median removes them, but is noisier than it has to be. The robust
center removes them with less noise. Needs matplotlib.

    python examples/image_stack.py [picture.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

import genhuber as gh

EXPOSURES, SIZE, NOISE = 25, 96, 10.0
rng = np.random.default_rng(0)

y, x = np.mgrid[:SIZE, :SIZE]
sky = 30 * np.exp(-(((x + y - SIZE) / 45) ** 2) - ((x - y) / 16) ** 2)
for row, column in rng.uniform(0, SIZE, (25, 2)):
    sky += rng.uniform(15, 80) * np.exp(-((x - column) ** 2 + (y - row) ** 2) / 3)

stack = rng.normal(sky, NOISE, (EXPOSURES, SIZE, SIZE))
for exposure in stack:
    for start in rng.uniform(0, SIZE, (6, 2)):
        track = (start + np.outer(np.linspace(0, 1, 12), rng.normal(0, 4, 2))).astype(int) % SIZE
        exposure[tuple(track.T)] += rng.uniform(200, 1000)

images = {
    "one exposure": stack[0],
    "mean": stack.mean(axis=0),
    "median": np.median(stack, axis=0),
    "gh.center": gh.center(stack, axis=0),
}

figure = Figure(figsize=(9.5, 4.9), layout="constrained")
panels = figure.subplots(2, len(images), subplot_kw={"xticks": [], "yticks": []})
for (name, image), (top, bottom) in zip(images.items(), panels.T, strict=True):
    error = np.sqrt(np.mean((image - sky) ** 2))
    print(f"{name:>12}: RMS error {error:.2f}")
    shown = top.imshow(image, cmap="gray", vmin=-5, vmax=50, interpolation="nearest")
    missed = bottom.imshow(image - sky, cmap="RdBu_r", vmin=-12, vmax=12, interpolation="nearest")
    top.set_title(name)
    bottom.set_title(f"RMS error {error:.2f}")
figure.colorbar(shown, ax=panels[0], label="brightness", shrink=0.85)
figure.colorbar(missed, ax=panels[1], label="error", shrink=0.85)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "image_stack.png", dpi=90)
