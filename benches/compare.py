"""genhuber beside its peers, in one process and on all cores. It checks the answers as it goes.

`python benches/compare.py` runs every section. Name sections to run only those.
"""

import argparse

import analysis
import centers
import frameworks
import harness
import layouts
import losses
import points

import genhuber as gh

SECTIONS = {
    "layouts": layouts.layouts,
    "lanes": centers.lanes,
    "stacks": centers.stacks,
    "groups": centers.groups,
    "windows": centers.windows,
    "spatial": points.spatial,
    "cliffs": centers.cliffs,
    "ties": centers.ties,
    "scaling": centers.scaling,
    "hardware": centers.hardware,
    "errors": centers.errors,
    "losses": losses.losses,
    "float32": points.single_precision,
    "analysis": analysis.analysis,
    "coverage": analysis.coverage,
    "torch": frameworks.losses,
    "torch-classes": frameworks.classes,
    "torch-center": frameworks.centers,
    "jax": frameworks.jit,
    "gpu": frameworks.gpu,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--chart", metavar="FILE", help="where to draw the layouts' speedups")
    parser.add_argument("--rounds", type=int, default=harness.ROUNDS, help="of each timing")
    arguments = parser.parse_args()
    report, harness.ROUNDS = harness.Report(arguments.chart), arguments.rounds
    gh.show_config()
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](report)
    print("\nMissed targets:", "; ".join(report.missed) or "none")
