"""How far an estimate that is nearly normal may be off."""

import math
from statistics import NormalDist
from typing import NamedTuple


class Spread(NamedTuple):
    """The variance of an estimate, and the degrees of freedom with which that is known."""

    variance: float
    freedom: float = math.inf

    def among(self, size: float) -> "Spread":
        """With no more degrees of freedom than a sample of `size` has."""
        return Spread(self.variance, min(self.freedom, max(size - 1, 1)))

    def margin(self, alpha: float) -> float:
        """Half the width of a two-sided interval."""
        if math.isinf(self.freedom):  # which spares the usual case SciPy's slow import
            return NormalDist().inv_cdf(1 - alpha / 2) * math.sqrt(self.variance)
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 1 - alpha / 2)) * math.sqrt(self.variance)

    def pvalue(self, estimate: float) -> float:
        """The chance of one as far from zero, if zero is the truth."""
        from scipy.special import stdtr

        return 2 * float(stdtr(self.freedom, -abs(estimate) / math.sqrt(self.variance)))
