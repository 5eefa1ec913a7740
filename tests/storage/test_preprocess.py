from dataclasses import replace

import numpy as np
import pytest

from leakbench import LeakbenchError, open_traces
from tests.storage.waveforms import TRACES


def processed(samples, **steps):
    return open_traces(samples, **steps).read(0, len(samples))


def test_decimation_averages_and_loses_no_sample():
    expected = np.hstack([TRACES[:, 2:38].reshape(12, 9, 4).mean(axis=2), TRACES[:, 38:39]])
    np.testing.assert_array_equal(processed(TRACES, crop=(2, 39), decimate=4).samples, expected)


@pytest.mark.parametrize(
    ("band", "kept"), [("lowpass:0.05", 0), ("highpass:10MHz", 1), ("bandpass:0.2:0.4", 1)]
)
def test_filters_keep_their_band_in_place(band, kept):
    waves = np.sin(2 * np.pi * np.array([[0.01], [0.3]]) * np.arange(1000))
    traces = open_traces(waves.sum(axis=0))
    traces.info = replace(traces.info, sample_rate=100e6)
    np.testing.assert_allclose(
        processed(traces, filter=band).samples[0, 200:800], waves[kept, 200:800], atol=0.01
    )


def test_alignment_undoes_known_shifts():
    random = np.random.default_rng(1)
    signal, shifts = random.normal(size=400), [0, 7, -20, 33, 1]
    traces = np.array([np.roll(signal, shift) + shift + random.normal(0, 0.3, 400) for shift in shifts])
    batch = processed(traces, align="100:200", max_shift=40)
    assert batch.fields["shift"].tolist() == shifts
    np.testing.assert_array_equal(batch.samples[3, 100:200], traces[3, 133:233])


def test_a_crop_is_declared_coverage_but_does_not_excuse_an_earlier_loss():
    traces = open_traces(TRACES)
    info = open_traces(traces, crop=":10").info
    assert (info.coverage, info.coverage_declared) == (0.25, True)
    traces.info = replace(traces.info, coverage=0.5)
    info = open_traces(traces, crop=":10").info
    assert (info.coverage, info.coverage_declared) == (0.125, False)


@pytest.mark.parametrize(
    "step",
    [
        {"crop": "9:3"},
        {"crop": "0:41"},
        {"decimate": 0},
        {"filter": "lowpass:0.5"},
        {"filter": "low"},
        {"max_shift": 3},
    ],
)
def test_bad_steps_are_named(step):
    with pytest.raises(LeakbenchError, match=next(iter(step))):
        open_traces(TRACES, **step)
