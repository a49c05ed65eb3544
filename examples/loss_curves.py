"""Draws the figure of ρ, ψ and the weight: python examples/loss_curves.py [output.png]"""

import sys
from pathlib import Path

import genhuber as gh
from genhuber.plot import curves

path = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs" / "curves.png"
figure = curves(gh.LogExp(), gh.Huber(), gh.Absolute(), gh.Cauchy(), gh.Tukey())
figure.savefig(path, dpi=130)
print(f"wrote {path}")
