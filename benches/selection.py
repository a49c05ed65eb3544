"""Runs the tables of a benchmark that the command line names, or else all."""

import sys

from harness import Report


def run_tables(*tables):
    report, by_name = Report(), {table.__name__: table for table in tables}
    for name in sys.argv[1:] or by_name:
        by_name[name](report)
    if report.missed:
        sys.exit(f"Missed: {', '.join(report.missed)}")
