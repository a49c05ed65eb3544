"""genhuber beside its peers, in one process and on all cores. It checks the answers as it goes.

`python benches/compare.py` runs every section. Name sections to run only those.
"""

import argparse

import analysis
import centers
import cpuinfo
import fastest
import frameworks
import harness
import intervals
import losses
import points

import genhuber as gh

SECTIONS = {
    "medians": fastest.medians,
    "windows": fastest.windows,
    "every-loss": fastest.every_loss,
    "depths": fastest.depths,
    "cliffs": fastest.cliffs,
    "ties": fastest.ties,
    "familiar": centers.familiar,
    "groups": centers.groups,
    "spatial": points.spatial,
    "scaling": centers.scaling,
    "hardware": centers.hardware,
    "losses": losses.losses,
    "float32": points.single_precision,
    "analysis": analysis.analysis,
    "precision": intervals.precision,
    "coverage": intervals.coverage,
    "small-samples": intervals.small_samples,
    "differences": intervals.differences,
    "torch": frameworks.losses,
    "torch-classes": frameworks.classes,
    "torch-center": frameworks.centers,
    "jax": frameworks.jit,
    "gpu": frameworks.gpu,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--rounds", type=int, default=harness.ROUNDS, help="of each timing")
    arguments = parser.parse_args()
    report, harness.ROUNDS = harness.Report(), arguments.rounds
    print("Processor:", cpuinfo.get_cpu_info()["brand_raw"])
    gh.show_config()
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](report)
    print("\nMissed targets:", "; ".join(report.missed) or "none")
