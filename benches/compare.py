"""genhuber beside its peers, in one process and on all cores. It checks the answers as it goes.

`python benches/compare.py` runs every section. Name sections to run only those.
"""

import argparse

import centers
import layouts
import losses
from harness import Report

import genhuber as gh

SECTIONS = {
    "layouts": layouts.layouts,
    "lanes": centers.lanes,
    "stacks": centers.stacks,
    "groups": centers.groups,
    "windows": centers.windows,
    "cliffs": centers.cliffs,
    "ties": centers.ties,
    "scaling": centers.scaling,
    "hardware": centers.hardware,
    "errors": centers.errors,
    "losses": losses.losses,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--chart", metavar="FILE", help="where to draw the layouts' speedups")
    arguments = parser.parse_args()
    report = Report(arguments.chart)
    gh.show_config()
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](report)
    print("\nMissed targets:", "; ".join(report.missed) or "none")
