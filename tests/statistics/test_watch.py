"""What the engine reads for the quality checks, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakbench._engine import moments
from leakbench.analysis.quality.probes import Probes


@st.composite
def batches(draw):
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    dtype = draw(st.sampled_from(["int8", "uint8", "int16", "uint16", "int32", "float32", "float64"]))
    shape = draw(st.integers(2, 9)), draw(st.sampled_from([1, 5, 64, 128, 129, 300]))
    traces = random.integers(-100, 100, (shape[0], 2 * shape[1])).astype(dtype)
    return draw(st.sampled_from([traces[:, ::2], traces[:, : shape[1]], np.asfortranarray(traces[:, ::2])]))


@given(batches())
def test_extremes(traces):
    bits = int(np.bitwise_or.reduce(traces, axis=None)) % 2**32 if traces.dtype.kind != "f" else 0
    assert moments.extremes(traces) == (traces.min(), traces.max(), bits)


@given(batches())
def test_roots_of_distances(traces):
    sums = np.zeros((3, traces.shape[1]), np.float32)
    moments.add_roots(traces, [(row, row + 1) for row in range(len(traces) - 1)], *sums)
    roots = np.sqrt(np.abs(np.diff(traces.astype(float), axis=0)))
    least = np.nan_to_num(np.where(roots > 0, roots, np.inf).min(axis=0), posinf=0)
    assert sums == pytest.approx(np.array([roots.sum(axis=0), (roots == 0).sum(axis=0), least]), rel=1e-5)


@given(batches())
def test_probes_go_on_from_batch_to_batch(traces):
    width, probes = traces.shape[1], Probes(traces.shape[1])
    columns = [part * (width - 16) // 7 + at for part in range(8) for at in range(16)] if width > 128 else ...
    values = traces[:, columns].astype(float)
    first, again = probes.read(traces), probes.read(traces[::-1])
    steps = np.diff(np.concatenate([values, values[::-1]]), axis=0)
    assert first.levels == pytest.approx(values.mean(axis=1))
    assert [*first.steps, *again.steps] == (steps**2).sum(axis=1).tolist()
    assert [*first.differing, *again.differing] == (steps != 0).sum(axis=1).tolist()
    assert first.is_flat.tolist() == (np.ptp(values, axis=1) == 0).tolist()
    assert first.hashes.tolist() == again.hashes[::-1].tolist()
    assert len(set(first.hashes)) == len(np.unique(values, axis=0))


def test_short_traces_of_few_values_get_hashes_of_their_own():
    traces = (np.arange(1 << 18)[:, None] >> np.arange(18) & 1).astype(np.uint8)
    assert len(np.unique(Probes(18).read(traces).hashes)) == len(traces)


@given(
    st.integers(0, 1000), st.sampled_from([97, 256, 1001]), st.sampled_from(["int16", "float32", "float64"])
)
def test_planted_shifts_are_found_and_noise_has_none(seed, width, dtype):
    random = np.random.default_rng(seed)
    signal, noise = random.normal(0, 300, width + 20), random.normal(5000, 60, (40, width))
    planted = np.where(np.arange(40) % 3, 0, random.integers(-10, 11, 40))
    traces = noise + [signal[10 - shift :][:width] for shift in planted]
    assert moments.clear_shifts(traces.astype(dtype)) == planted[::2].tolist()
    assert not any(moments.clear_shifts(noise.astype(dtype)))
