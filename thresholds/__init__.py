"""The exact confusion matrix at every threshold: plot it, pick a threshold, check that it holds.

>>> spam = th.load_example()
>>> th.sweep(spam["label"], spam["boosting"]).pick(min_precision=0.9).short_threshold
0.174

`__all__` is the public surface. Everything else is internal.
"""

from contextlib import suppress as _suppress
from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING as _TYPE_CHECKING

from thresholds.api.accumulator import Accumulator
from thresholds.api.classes import sweep_classes
from thresholds.api.collection import SweepCollection
from thresholds.api.example import load_example
from thresholds.api.groups import sweep_groups
from thresholds.api.sweep import Sweep, sweep
from thresholds.comparing.comparison import Comparison, compare
from thresholds.compat import restore_old_paths as _restore_old_paths
from thresholds.core.errors import DataWarning, InfeasibleError, InputError
from thresholds.core.stored import _blank  # noqa: F401 (pickles name it)
from thresholds.core.version import __version__
from thresholds.decide.bootstrap import Bootstrap
from thresholds.decide.groups.pick import GroupPick
from thresholds.decide.groups.verdict import GroupVerdict
from thresholds.decide.point import OperatingPoint
from thresholds.decide.policy import Policy, load_policy
from thresholds.decide.verdict import Verdict
from thresholds.labelling.plan import LabelPlan, load_plan, plan_labels
from thresholds.sources.entry import sweep_table
from thresholds.stats.binomial import Interval

__all__ = [
    "Accumulator",
    "Bootstrap",
    "Comparison",
    "DataWarning",
    "GroupPick",
    "GroupVerdict",
    "InfeasibleError",
    "InputError",
    "Interval",
    "LabelPlan",
    "OperatingPoint",
    "Policy",
    "Sweep",
    "SweepCollection",
    "Verdict",
    "__version__",
    "compare",
    "load_example",
    "load_plan",
    "load_policy",
    "plan_labels",
    "sweep",
    "sweep_classes",
    "sweep_groups",
    "sweep_table",
]

_restore_old_paths(globals())

# skops records a class's module, and only this one is sure to stay.
Accumulator.__module__ = OperatingPoint.__module__ = Sweep.__module__ = __name__

# These load scikit-learn, so they wait to be asked for. Without it, `import *` leaves them out.
_NEED_SKLEARN = (
    "ThresholdClassifier",
    "make_scorer",
    "_objective_at_pick",
    "_NegatedDetector",
    "_UncachedScorer",
)
with _suppress(ImportError, ValueError):
    if _find_spec("sklearn"):
        __all__ += ["ThresholdClassifier", "make_scorer"]

if _TYPE_CHECKING:
    from thresholds.estimator import ThresholdClassifier, make_scorer
else:

    def __getattr__(name: str) -> object:
        if name not in _NEED_SKLEARN:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from thresholds.core.errors import import_optional

        import_optional("sklearn", name)
        from thresholds import estimator

        return getattr(estimator, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
