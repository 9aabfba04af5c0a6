"""Student's t interval and test, for an estimate that is assumed to be nearly normal."""

import math
from statistics import NormalDist
from typing import NamedTuple


class Spread(NamedTuple):
    """The variance of an estimate, and the degrees of freedom with which that is known."""

    variance: float
    freedom: float = math.inf

    def among(self, size: float) -> "Spread":
        """Limit the degrees of freedom to those of a sample of this size."""
        return Spread(self.variance, min(self.freedom, max(size - 1, 1)))

    def margin(self, alpha: float) -> float:
        """Return half the width of a two-sided interval."""
        if math.isinf(self.freedom):  # which spares the usual case SciPy's slow import
            return NormalDist().inv_cdf(1 - alpha / 2) * math.sqrt(self.variance)
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 1 - alpha / 2)) * math.sqrt(self.variance)

    def pvalue(self, estimate: float) -> float:
        """Return the two-sided p-value of the hypothesis that the true value is zero."""
        from scipy.special import stdtr

        return 2 * float(stdtr(self.freedom, -abs(estimate) / math.sqrt(self.variance)))
