"""What every source of data is reduced to."""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Tally:
    """Running totals at each threshold, strictest first. All arrays have one length.

    `tp` and `fp` are int64, or float64 when weighted. Only weighted tallies have `rows`, the
    number of rows flagged. Only sampling weights need the running sums of squared weights.
    """

    thresholds: Array
    tp: Array
    fp: Array
    rows: Array | None = None
    tp_squares: Array | None = None
    fp_squares: Array | None = None

    def take(self, indices: Array) -> Self:
        """The same totals at fewer thresholds."""
        present = {name: array for name, array in vars(self).items() if array is not None}
        return type(self)(**{name: array[indices] for name, array in present.items()})
