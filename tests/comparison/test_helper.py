"""The second process that `compare` works with."""

import os
from contextlib import closing
from functools import partial

import pytest

import leakbench
from leakbench import LeakbenchError
from leakbench.jobs.shared.helper import Helper


def test_a_helper_returns_or_raises_what_the_call_does_and_says_if_it_dies():
    plan = partial(leakbench.plan, effect=0.1, samples=100)
    with closing(Helper(1)) as helper:
        assert helper.call(os.getpid) != os.getpid()
        assert helper.call(plan).to_json() == plan().to_json()
        with pytest.raises(LeakbenchError, match="Unknown"):
            helper.call(partial(leakbench.kat, "no-cipher:portable"))
        with pytest.raises(LeakbenchError, match="LEAKBENCH_THREADS=1"):
            helper.call(partial(os._exit, 1))
