"""Claims, each on a population whose truth is known. Each module lists its own as `CASES`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.populations import seeded


@dataclass(frozen=True)
class Case:
    """`trial(rng)` draws one sample. It returns whether the claim made of it was wrong, and its
    power there: a number, such as whether a true claim was made, or NaN where none applies.
    """

    claim: str
    population: str
    trial: Callable[[np.random.Generator], tuple[bool, float]]
    power: str = "{:.0%}"  # how the mean power is written, such as "recall {:.3f}"
    samples: int = 1000
    quick: int = 0  # how many samples the tests draw
    least_power: float = 0.0  # and the mean power that they ask for
    average: Callable[[np.ndarray], float] = np.mean  # of the power, as it is printed

    def run(self, samples):
        rng = seeded(f"{self.claim}: {self.population}")
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            wrong, power = np.array([self.trial(rng) for _ in range(samples)], float).T
        return wrong, power
