"""Faults of the traces that hide a planted leak must not give a pass."""

import numpy as np
import pytest

import leakbench

COUNT, WIDTH = 6000, 400


@pytest.fixture(scope="module")
def leaking():
    random = np.random.default_rng(5)
    labels = random.integers(0, 2, COUNT)
    samples = 1e4 + 3 * random.normal(size=WIDTH) + random.normal(size=(COUNT, WIDTH))
    samples[labels == 1, 200] += 0.5
    assert leakbench.tvla(samples, labels).verdict == "leak"
    return samples, labels


def misaligned(samples):
    shifts = np.random.default_rng(6).integers(-40, 40, COUNT)
    return np.array([np.roll(row, shift) for row, shift in zip(samples, shifts, strict=True)])


def stale(samples):
    return np.repeat(samples[::30], 30, axis=0)


def with_dead_captures(samples):
    return samples * (np.arange(COUNT) % 1000 != 999)[:, None]


@pytest.mark.parametrize(
    ("fault", "named"), [(misaligned, "misaligned"), (stale, "distinct"), (with_dead_captures, "flat")]
)
def test_a_hidden_leak_is_inconclusive(leaking, fault, named):
    result = leakbench.tvla(fault(leaking[0]), leaking[1])
    assert result.verdict == "inconclusive" and named in result.reason


def test_one_duplicate_does_not_spoil_a_pass(leaking):
    samples = leaking[0][:, :150].copy()
    samples[7] = samples[6]
    result = leakbench.tvla(samples, leaking[1])
    assert result.verdict == "no-leak-detected" and "duplicates" in result.reason
