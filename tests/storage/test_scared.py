import numpy as np
import pytest

from leakbench import convert, to_scared, tvla


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    random = np.random.default_rng(6)
    labels, messages = random.integers(0, 2, 600), random.integers(0, 256, (600, 16), np.uint8)
    samples = random.normal(9000, 30, (600, 20)).astype(np.int16)
    samples[labels == 1, 7] += 25
    store = tmp_path_factory.mktemp("scared") / "a.zarr"
    convert(samples, store, labels=labels, field={"message": messages})
    return store, samples, messages


def test_a_header_set_slices_like_the_array(stored):
    store, samples, messages = stored
    header_set = to_scared(store)
    np.testing.assert_array_equal(header_set[[500, 3, 77]].samples[:, 2:9], samples[[500, 3, 77], 2:9])
    np.testing.assert_array_equal(header_set[10:50][4].samples[:], samples[14])
    np.testing.assert_array_equal(header_set[10:50].plaintext, messages[10:50])
    assert header_set.samples[5, 6] == samples[5, 6]


def test_scareds_t_test_agrees_with_ours(stored):
    import scared

    header_set, ours = to_scared(stored[0]), tvla(stored[0])
    theirs = scared.TTestAnalysis(precision="float64")
    theirs.run(scared.TTestContainer(*(header_set[np.flatnonzero(header_set.labels == c)] for c in (0, 1))))
    assert (ours.verdict, ours.peak_sample) == ("leak", 7)
    np.testing.assert_allclose(ours.t[0], theirs.result, atol=1e-7)
