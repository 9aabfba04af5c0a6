"""Public names load on first use, which must not depend on what was loaded before."""

import pkgutil
import subprocess
import sys

import pytest

import thresholds as th


def modules_after(code):
    program = f"import sys, thresholds as th\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_no_module_can_shadow_a_public_name():
    assert not {each.name for each in pkgutil.iter_modules(th.__path__)} & set(th.__all__)


@pytest.mark.parametrize("name", ["Accumulator", "Interval", "Policy", "Verdict", "sweep_table"])
def test_a_name_can_be_the_first_to_load(name):
    assert getattr(th, name).__module__ in modules_after(f"th.{name}")


def test_a_sweep_loads_no_reader_and_no_branch():
    loaded = modules_after("th.sweep([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8]).pick()")
    folders = {name.split(".")[1] for name in loaded if name.startswith("thresholds.")}
    assert folders <= {"analysis", "api", "compat", "core", "decide", "inputs", "stats"}


def test_a_pickle_names_only_the_package_whichever_way_its_class_was_loaded():
    code = """
import pickle
point = th.sweep_groups([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8], list("aabb")).overall.pick()
assert b"thresholds." not in pickle.dumps(point)
"""
    assert "thresholds.decide.point" in modules_after(code)
