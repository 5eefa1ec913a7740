import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from leakbench.analysis.leakage.chi_squared import Histograms
from tests.statistics.two_pass import noise, tvla


def test_statistic_and_p_agree_with_scipy():
    rng = np.random.default_rng(6)
    samples, labels = rng.integers(-4, 5, (4000, 6), np.int16), rng.integers(0, 2, 4000, np.uint8)
    samples[labels == 0, 2] = rng.choice([-4, 0, 1, 4], (labels == 0).sum())
    test = tvla(samples, labels, chi_squared=True).chi_squared
    for sample in range(6):
        expected = stats.chi2_contingency(stats.contingency.crosstab(labels, samples[:, sample]).count)
        assert (test.statistic[sample], test.degrees_of_freedom[sample]) == (
            pytest.approx(expected.statistic),
            8,
        )
        half = expected.statistic / 2  # with 8 degrees of freedom, p has a closed form that cannot underflow
        log_p = np.log(sum(half**k / special.factorial(k) for k in range(4))) - half
        assert test.strength[sample] == pytest.approx(-log_p / np.log(10))
    assert test.max_strength > 310


def test_a_change_of_shape_is_seen_where_mean_and_variance_are_equal():
    samples, labels = noise(8000, 20)
    assert tvla(samples, labels, order=2, chi_squared=True).verdict == "no-leak-detected"
    samples[labels == 0, 4] = np.random.default_rng(7).uniform(-(3**0.5), 3**0.5, (labels == 0).sum())
    assert tvla(samples, labels, order=2).verdict == "no-leak-detected"
    result = tvla(samples, labels, order=2, chi_squared=True)
    assert (result.verdict, result.chi_squared.peak_sample, result.n_tests) == ("leak", 4, 60)


@given(st.lists(st.floats(-1e30, 1e30, width=64), min_size=2, max_size=40), st.data())
def test_histograms_do_not_depend_on_batches_or_shards(values, data):
    samples, labels = np.array(values, np.float32)[:, None], np.arange(len(values)) % 2
    cut = data.draw(st.integers(1, len(values) - 1))
    whole, head, tail = (Histograms(np.arange(1)) for _ in range(3))
    whole.update(samples, labels)
    for trace in range(cut):
        head.update(samples[trace : trace + 1], labels[trace : trace + 1])
    tail.update(samples[cut:], labels[cut:])
    head.merge(tail)
    assert np.array_equal(head.bins, whole.bins) and whole.bins.sum() == len(values)
