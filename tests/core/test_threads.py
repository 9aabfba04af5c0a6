import multiprocessing
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import thresholds as th
from thresholds.core import blocks

MANY = 10**8


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2, 4, 6}, raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.fixture
def started(monkeypatch, four_cores):
    """The threads that are started during a test."""
    found, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: (found.append(self), start(self)))
    return found


def auc(n_rows):
    rng = np.random.default_rng(0)
    y = rng.random(n_rows) < 0.3
    return th.sweep(y, rng.normal(y)).roc_auc


@pytest.mark.parametrize(
    ("limit", "expected"),
    [("1", 1), (" 3 ", 3), ("2,1", 2), ("99", 4), ("", 4), ("0", 4), ("x", 4)],
)
def test_the_limit_is_the_affinity_and_the_usual_variable(four_cores, monkeypatch, limit, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert blocks.threads_for(MANY) == expected


def test_small_data_and_a_limit_of_one_start_no_thread(started, monkeypatch):
    auc(100_000)
    with monkeypatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        alone = auc(600_000)
    assert started == []
    assert auc(600_000) == alone
    assert started and not any(each.is_alive() for each in started)


def test_a_job_inside_another_starts_no_more(started):
    inner = blocks.in_parallel(lambda _: blocks.in_parallel(abs, [-1, -2], MANY), range(9), MANY)
    assert inner == [[1, 2]] * 9
    assert 1 <= len(started) <= 4
    assert blocks.in_parallel(blocks.threads_for, [MANY] * 9, MANY) == [1] * 9


def test_an_error_on_any_thread_reaches_the_caller(four_cores):
    with pytest.raises(ZeroDivisionError):
        blocks.in_parallel(lambda n: 1 / n, [3, 2, 1, 0], MANY)
    assert blocks.threads_for(MANY) == 4


def test_a_thread_that_outlives_the_main_one_can_still_work():
    program = """
import threading
from thresholds.core import blocks
blocks.n_cores = lambda: 4
def late():
    threading.main_thread().join()
    print(blocks.in_parallel(abs, [-1, -2], 10**8))
threading.Thread(target=late).start()
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert (done.stdout, done.stderr) == ("[1, 2]\n", "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_sweeps_after_its_parent(four_cores):
    expected = auc(600_000)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(auc, [600_000]).get(timeout=120) == expected
