"""How often each kind of 95% claim is wrong, and how much power it keeps.

    python -m benchmarks.claims [KIND ...] [--most SAMPLES]

The kinds are the modules of benchmarks/claim_cases. Every figure is seeded, so it is the same on
any machine. The tests run the cases marked `quick`.
"""

import argparse
import importlib
import pkgutil
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks import claim_cases
from benchmarks.harness import print_table

KINDS = [module.name for module in pkgutil.iter_modules(claim_cases.__path__)]


def cases_of(kind):
    return importlib.import_module(f"{claim_cases.__name__}.{kind}").CASES


def line(kind, most, place):
    case = cases_of(kind)[place]
    wrong, power = case.run(min(case.samples, most))
    rate, known = wrong.mean(), power[~np.isnan(power)]
    return {
        "Claim": case.claim,
        "Population": case.population,
        "Samples": f"{len(wrong):,}",
        "Wrong": f"{rate:.1%} ± {100 * np.sqrt(rate * (1 - rate) / len(wrong)):.1f}",
        "Power": case.power.format(case.average(known)) if len(known) else "",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("kinds", nargs="*", default=KINDS, metavar="KIND")
    parser.add_argument("--most", type=int, default=10**9, help="samples for any one line")
    asked = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for kind in asked.kinds:
            places = range(len(cases_of(kind)))
            print_table(kind.capitalize(), pool.map(partial(line, kind, asked.most), places))
