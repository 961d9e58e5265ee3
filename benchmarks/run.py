"""Benchmarks with Markdown output: `python benchmarks/run.py [SUITE ...] [--seed N]`."""

import argparse
import importlib

import numpy as np

SUITES = ("real_data", "baselines", "widget_latency", "relative_cost", "compact", "compact_speed")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    unknown_suites = set(options.suites) - set(SUITES)
    if unknown_suites:
        parser.error(f"unknown suite: {unknown_suites.pop()}")
    # Import all suites first: `widget_latency` must be imported before anything starts Qt.
    modules = [importlib.import_module(suite) for suite in options.suites or SUITES]
    for module in modules:
        module.run_benchmarks(np.random.default_rng(options.seed))
