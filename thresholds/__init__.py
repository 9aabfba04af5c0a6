"""The exact confusion matrix at every threshold: plot it, pick a threshold, check that it holds.

>>> spam = th.load_example()
>>> th.sweep(spam["label"], spam["boosting"]).pick(min_precision=0.9).short_threshold
0.174

`__all__` is the public surface. Everything else is internal.
"""

from contextlib import suppress as _suppress
from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING as _TYPE_CHECKING

from thresholds.compat import restore_old_paths as _restore_old_paths
from thresholds.core.errors import DataWarning, InfeasibleError, InputError
from thresholds.core.errors import import_optional as _import_optional
from thresholds.core.stored import _blank  # noqa: F401 (pickles name it)
from thresholds.core.version import __version__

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
    "Monitor",
    "OperatingPoint",
    "Policy",
    "ReviewZone",
    "Sweep",
    "SweepCollection",
    "Triage",
    "Verdict",
    "ZoneVerdict",
    "__version__",
    "compare",
    "load_example",
    "load_plan",
    "load_policy",
    "load_triage",
    "monitor",
    "plan_labels",
    "sweep",
    "sweep_classes",
    "sweep_groups",
    "sweep_table",
    "triage",
]

_restore_old_paths()

# Each name loads on first use, from its module. Pickles hold those that `__all__` lacks.
_MODULES = {
    "Accumulator": "api.accumulator",
    "sweep_classes": "api.classes",
    "SweepCollection": "api.collection",
    "load_example": "api.example",
    "sweep_groups": "api.groups",
    "Sweep": "api.sweep",
    "sweep": "api.sweep",
    "Bootstrap": "decide.bootstrap",
    "GroupPick": "decide.group_pick",
    "GroupVerdict": "decide.group_verdict",
    "OperatingPoint": "decide.point",
    "Policy": "decide.policy",
    "load_policy": "decide.policy",
    "Verdict": "decide.verdict",
    "sweep_table": "sources.entry",
    "Interval": "stats.binomial",
    "Comparison": "comparing.comparison",
    "compare": "comparing.comparison",
    "LabelPlan": "labelling.plan",
    "PoolPoint": "labelling.plan",
    "load_plan": "labelling.plan",
    "plan_labels": "labelling.plan",
    "Monitor": "monitoring.result",
    "monitor": "monitoring.log",
    "ReviewZone": "triaging.zone",
    "ZoneVerdict": "triaging.zone",
    "load_triage": "triaging.zone",
    "Triage": "triaging.choosing",
    "triage": "triaging.choosing",
    "ThresholdClassifier": "estimator",
    "make_scorer": "estimator",
    "_NegatedDetector": "estimator",
    "_UncachedScorer": "estimator",
    "_objective_at_pick": "estimator",
}

# Without scikit-learn, `import *` leaves these out.
with _suppress(ImportError, ValueError):
    if _find_spec("sklearn"):
        __all__ += ["ThresholdClassifier", "make_scorer"]

if _TYPE_CHECKING:
    from thresholds.api.accumulator import Accumulator
    from thresholds.api.classes import sweep_classes
    from thresholds.api.collection import SweepCollection
    from thresholds.api.example import load_example
    from thresholds.api.groups import sweep_groups
    from thresholds.api.sweep import Sweep, sweep
    from thresholds.comparing.comparison import Comparison, compare
    from thresholds.decide.bootstrap import Bootstrap
    from thresholds.decide.group_pick import GroupPick
    from thresholds.decide.group_verdict import GroupVerdict
    from thresholds.decide.point import OperatingPoint
    from thresholds.decide.policy import Policy, load_policy
    from thresholds.decide.verdict import Verdict
    from thresholds.estimator import ThresholdClassifier, make_scorer
    from thresholds.labelling.plan import LabelPlan, load_plan, plan_labels
    from thresholds.monitoring.log import monitor
    from thresholds.monitoring.result import Monitor
    from thresholds.sources.entry import sweep_table
    from thresholds.stats.binomial import Interval
    from thresholds.triaging.choosing import Triage, triage
    from thresholds.triaging.zone import ReviewZone, ZoneVerdict, load_triage
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if _MODULES[name] == "estimator":
            _import_optional("sklearn", name)  # Its error says what to install.
        globals()[name] = getattr(_import_module(f"thresholds.{_MODULES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
