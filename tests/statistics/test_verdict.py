import json
import os
import signal
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from leakbench.analysis.document import Plot
from leakbench.analysis.leakage.accumulator import TvlaAccumulator
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.analysis.leakage.run import run_tvla
from leakbench.analysis.leakage.thresholds import Level
from leakbench.analysis.render.figures import render_plot
from leakbench.base.errors import LeakbenchError
from leakbench.base.traces import UnequalLengthError, UnusableTracesError
from tests.arrays import ArrayTraces
from tests.reference_data import SAMPLES, needs_reference_data
from tests.statistics.two_pass import noise, tvla, two_pass_t

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def planted(effect=0.5, n_traces=6000):
    samples, labels = noise(n_traces, 40)
    samples[labels == 0, 7] += effect
    return samples, labels


class SmallBatches(ArrayTraces):
    is_in_memory = False

    def batch_size(self):
        return 500


def test_leak_free_traces_pass_and_a_planted_mean_is_found():
    clean, leaky = tvla(*planted(0), order=3), tvla(*planted(), order=3)
    assert (clean.verdict, clean.traces_to_detection, clean.two_set.fails) == (
        "no-leak-detected",
        None,
        False,
    )
    assert (leaky.verdict, leaky.peak_sample, leaky.two_set.n_crossings) == ("leak", 7, 1)
    assert np.argwhere(leaky.crossings).tolist() == [[0, 7]]
    assert leaky.max_abs_t == leaky.t[0, 7] > leaky.threshold
    assert leaky.mean_difference[7] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("order", [2, 3])
def test_a_leak_of_higher_order_needs_that_order(order):
    samples, labels = noise(20_000, 5)
    shares = np.random.default_rng(2).integers(0, 2, (20_000, order))
    shares[labels == 0, 0] = shares[labels == 0, 1:].sum(axis=1) % 2
    samples[:, 3] += 4 * shares.sum(axis=1)
    assert tvla(samples, labels, order=order - 1).verdict == "no-leak-detected"
    assert np.argwhere(tvla(samples, labels, order=order).crossings).tolist() == [[order - 1, 3]]


def test_thresholds_and_trace_counts_match_the_published_tables():
    for n_tests, expected in [(1, 4.417), (1000, 5.731), (24_400, 6.250), (1_000_000, 6.807)]:
        assert Level(1e-5, n_tests).threshold((10**7, 10**7)) == pytest.approx(expected, abs=1e-3)
    assert Level(1e-5, 1).traces_needed(0.04) == pytest.approx(91_870, rel=1e-3)
    assert Level(1e-5, 24_400).traces_needed(0.01) == pytest.approx(2_493_297, rel=1e-4)
    assert Level(0.01, 5).threshold((9, 30)) == pytest.approx(stats.t.isf(0.001, 8) * (9 / 8) ** 0.5)


def test_too_few_traces_are_inconclusive_until_the_number_named():
    samples, _ = noise(6000, 40)
    labels = (np.arange(6000) % 2).astype(np.uint8)
    needed = tvla(samples[:100], labels[:100]).traces_needed
    assert tvla(samples[: needed - 1], labels[: needed - 1]).verdict == "inconclusive"
    assert tvla(samples[:needed], labels[:needed]).verdict == "no-leak-detected"


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e200])
@pytest.mark.parametrize("trace", [0, 4321])
def test_one_broken_value_is_invalid_unless_excluded(value, trace):
    samples, labels = planted(0)
    samples[trace, 11] = value
    every_test = {"order": 3, "bivariate": True, "chi_squared": True}
    result = tvla(samples, labels, **every_test)
    assert result.verdict == "invalid" and "sample 11" in result.reason
    assert tvla(samples, labels, exclusions=["11:12=glitch"], **every_test).verdict == "no-leak-detected"


@pytest.mark.parametrize(
    "damage",
    [
        lambda x, labels: (np.zeros_like(x), labels),
        lambda x, labels: (np.tile(x[0] + 0.1, (len(x), 1)), labels),
        lambda x, labels: (np.tile(x[:, :1], 40), labels),
        lambda x, labels: (x * labels[:, None], labels),
        lambda x, labels: (x, np.zeros_like(labels)),
        lambda x, labels: (x[:0], labels[:0]),
        lambda x, labels: (x[:, :0], labels),
    ],
)
def test_flat_or_missing_traces_are_invalid(damage):
    result = tvla(*damage(*planted(0)))
    assert result.verdict == "invalid"
    assert result.blocks() and json.dumps(result.to_json(), allow_nan=False)


def test_constant_samples_are_no_evidence_if_equal_and_certain_if_different():
    samples, labels = planted(0)
    samples[:, 3] = 0.1
    result = tvla(samples, labels, order=4, bivariate=True, chi_squared=True)
    assert result.verdict == "no-leak-detected" and not result.t[:, 3].any()
    samples[labels == 1, 3] = 0.3
    result = tvla(samples, labels, order=4)
    assert (result.verdict, result.peak_sample, result.t[0, 3]) == ("leak", 3, -np.inf)
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["max_abs_t"] > result.threshold


@pytest.mark.parametrize("counts", [(1, 1), (1, 500), (2, 2), (3, 4), (8, 8), (20, 20), (30, 3000)])
@pytest.mark.parametrize("share_of_ones", [0.5, 0.05])
def test_few_discrete_traces_raise_no_false_alarm(counts, share_of_ones):
    samples = (np.random.default_rng(3).random((sum(counts), 600)) < share_of_ones).astype(np.int8)
    labels = np.repeat([0, 1], counts).astype(np.uint8)
    assert tvla(samples, labels, order=4, bivariate=True, chi_squared=True).verdict == "inconclusive"


def test_two_valued_samples_raise_no_false_alarm_at_order_three():
    rng = np.random.default_rng(4)
    samples, labels = rng.integers(0, 2, (6000, 3000), np.int8), rng.integers(0, 2, 6000, np.uint8)
    result = tvla(samples, labels, order=4)
    assert np.abs(result.t[2]).max() > result.threshold > result.max_abs_t
    assert result.verdict == "no-leak-detected" and "exact variance" in result.warnings[0]
    samples[labels == 0, 5] = rng.random((labels == 0).sum()) < 0.3
    assert tvla(samples, labels, order=3).crossings[2, 5]


def test_partial_coverage_must_be_declared():
    def verdict(effect, declared=False, **options):
        traces = ArrayTraces(*planted(effect))
        traces.info = replace(traces.info, coverage=0.4, coverage_declared=declared)
        return run_tvla(traces, TvlaOptions(**options)).verdict

    assert [verdict(0), verdict(0.5)] == ["inconclusive", "leak"]
    assert verdict(0, declared=True) == verdict(0, window="0:40") == "no-leak-detected"


def test_windows_exclusions_and_regions():
    assert tvla(*planted(), window="8:40").verdict == "no-leak-detected"
    assert tvla(*planted(), window=(7, 8)).verdict == "leak"
    result = tvla(*planted(), exclusions=["5:10=nonce is loaded"], regions={"tail": (10, 40), "gone": "6:8"})
    assert (result.verdict, result.n_samples_tested, result.n_tests) == ("no-leak-detected", 35, 35)
    assert [region.n_crossings for region in result.regions] == [0, 0, 1]
    assert result.regions[1].peak_sample is None and result.regions[2].peak_sample == 7
    assert "5:10" in result.warnings[0] and "35 of 40" in result.reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 0}, "1 to 4"),
        ({"order": "two"}, "1 to 4"),
        ({"alpha": 1}, "alpha"),
        ({"effect": float("nan")}, "effect"),
        ({"window": "9:3"}, "START:STOP"),
        ({"window": "0:41"}, "within 0:40"),
        ({"regions": ["0:4"]}, "NAME=START:STOP"),
        ({"exclusions": "0:4"}, "REASON"),
        ({"exclusions": ["0:40=all"]}, "no sample"),
        ({"memory_limit": "lots"}, "512M"),
        ({"bivariate": True, "window": "3:4"}, "two samples"),
    ],
)
def test_bad_options_name_their_remedy(options, message):
    with pytest.raises(LeakbenchError, match=message):
        tvla(*noise(10, 40), **options)


@pytest.mark.parametrize("labels", [None, np.full(10, 2), np.zeros(9)])
def test_bad_labels_are_refused(labels):
    with pytest.raises(LeakbenchError, match="labels"):
        tvla(noise(10, 4)[0], labels)


@pytest.mark.parametrize(
    ("error", "verdict"),
    [(UnusableTracesError("Wrong outputs."), "invalid"), (UnequalLengthError(90, 95), "leak")],
)
def test_a_campaign_that_breaks_midway_never_passes(error, verdict):
    class Breaking(SmallBatches):
        def read(self, start, stop):
            if start >= 5500:
                raise error
            return super().read(start, stop)

    result = run_tvla(Breaking(*planted(0)))
    assert (result.verdict, result.reason, result.n_traces) == (verdict, str(error), 5500)


def test_growth_equals_tests_of_the_first_traces():
    samples, labels = planted()
    result = tvla(samples, labels, order=2)
    for point in result.growth[3:]:
        first = samples[: point.n_traces], labels[: point.n_traces]
        assert point.max_abs_t == pytest.approx([np.abs(two_pass_t(*first, order)).max() for order in (1, 2)])
    found = result.traces_to_detection
    before = max(point.n_traces for point in result.growth if point.n_traces < found)
    assert [tvla(samples[:n], labels[:n]).verdict for n in (before, found)] == ["inconclusive", "leak"]


@pytest.mark.parametrize("kind", ["mean", "variance", "pair"])
def test_traces_at_another_noise_are_what_that_noise_takes(kind):
    samples, labels = noise(60_000, 3)
    fixed = labels == 0
    if kind == "pair":
        samples[fixed, 1] = samples[fixed, 0]
    else:
        samples[fixed, 1] = 0.3 + samples[fixed, 1] if kind == "mean" else 1.5 * samples[fixed, 1]
    options = TvlaOptions(order=2, bivariate=True)
    quiet = ArrayTraces(samples * 8, labels)
    quiet.info = replace(quiet.info, scale=1 / 8)
    noisy = tvla(samples + 2 * noise(60_000, 3, seed=9)[0], labels, order=2, bivariate=True)
    needed = noisy.n_traces * (noisy.threshold / noisy.max_abs_t) ** 2
    assert run_tvla(quiet, options).traces_at_noise(2) == pytest.approx(needed, rel=0.25)
    assert tvla(*planted(0)).traces_at_noise(2) is None


def test_an_interrupted_run_continues_to_the_same_result(monkeypatch):
    traces, accumulator, seen = SmallBatches(*planted()), TvlaAccumulator(40), []
    update = accumulator.update

    def interrupted(batch):
        if batch.start == 1500:
            os.kill(os.getpid(), signal.SIGINT)
        update(batch)

    monkeypatch.setattr(accumulator, "update", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_tvla(
                traces, on_progress=lambda now: seen.append(now.result().n_traces), accumulator=accumulator
            )
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (seen, accumulator.next_trace) == ([500, 1000, 1500], 2000)
    assert np.array_equal(run_tvla(traces, accumulator=accumulator).t, run_tvla(traces).t)


def test_memory_does_not_grow_with_traces():
    class Repeating(SmallBatches):
        def read(self, start, stop):
            return replace(super().read(0, stop - start), start=start)

    def peak_bytes(n_traces):
        traces = Repeating(*noise(500, 4000))
        traces.info = replace(traces.info, n_traces=n_traces)
        tracemalloc.start()
        run_tvla(traces, TvlaOptions(order=3))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_bytes(500)
    assert peak_bytes(100_000) < 1.2 * peak_bytes(2000)


def test_every_plot_draws_whatever_the_regions_are_called():
    samples, labels = planted()
    samples[:, 20] = labels
    result = tvla(samples, labels, order=2, bivariate=True, chi_squared=True, regions=[r"$\bad{$ <b>=2:9"])
    plots = [block for block in result.blocks() if isinstance(block, Plot)]
    assert len(plots) == 5 and all(render_plot(plot).startswith(b"\x89PNG") for plot in plots)


@needs_reference_data
def test_measured_traces_leak_where_they_are_known_to():
    folder = SAMPLES / "traces" / "cw-husky-sam4s"
    labels = (np.load(folder / "lab3_1_textin.npy")[:, 0] != 0).astype(np.uint8)
    result = tvla(np.load(folder / "lab3_1_traces.npy"), labels)
    assert (result.verdict, result.peak_sample, result.class_counts) == ("leak", 524, (44, 56))
