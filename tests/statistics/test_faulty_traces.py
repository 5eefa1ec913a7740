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


def copied(samples):
    return np.tile(samples[:200], (COUNT // 200, 1))


def with_a_wild_capture(samples):
    return samples * np.where(np.arange(COUNT) == 77, 1.1, 1)[:, None]


def driven_to(rail, dtype):
    """The leaking sample lies beyond the converter's range."""

    def fault(samples):
        counts = np.rint(4 * (samples - 1e4) + 128)
        counts[:, 200] += 4 * (rail - 128)
        return counts.clip(0, 255).astype(dtype)

    return fault


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        (misaligned, "misaligned"),
        (stale, "distinct"),
        (copied, "distinct"),
        (with_dead_captures, "flat"),
        (with_a_wild_capture, "wild"),
        *(
            (driven_to(rail, dtype), "clipped at sample 200")
            for rail in (0, 255)
            for dtype in (np.uint8, float)
        ),
    ],
)
def test_a_hidden_leak_is_inconclusive(leaking, fault, named):
    result = leakbench.tvla(fault(leaking[0]), leaking[1])
    assert result.verdict == "inconclusive" and named in result.reason


def test_clipping_outside_the_window_does_not_spoil_a_pass(leaking):
    clipped = driven_to(255, np.uint8)(leaking[0])
    assert leakbench.tvla(clipped, leaking[1], window="0:200").verdict == "no-leak-detected"


def test_specific_tests_see_the_faults_too(leaking):
    options = {"value": "secret", "bit": 0, "field": {"secret": leaking[1].astype(np.uint8)[:, None]}}
    assert leakbench.specific(leaking[0], **options).verdict == "leak"
    assert leakbench.specific(leaking[0], window="0:200", **options).verdict == "no-leak-detected"
    assert leakbench.specific(misaligned(leaking[0]), **options).verdict == "inconclusive"


@pytest.mark.parametrize("width", [4, 32, 64, 300])
def test_sound_traces_of_common_kinds_pass(width):
    random, count = np.random.default_rng(width), 3500
    labels, noise = random.integers(0, 2, count), random.normal(size=(count, width))
    signal, mask = random.normal(size=width), random.integers(0, 256, (count, 1), np.uint8)
    shares = np.zeros((count, width), np.uint8)
    for sample, share in (
        (1, mask),
        (2, mask ^ random.integers(0, 256, (count, 1), np.uint8) * labels[:, None]),
    ):
        shares[:, sample] = np.unpackbits(share.astype(np.uint8), axis=1).sum(axis=1)
    kinds = {
        "white": noise,
        "8 bits": np.rint(128 + 20 * signal + 5 * noise).astype(np.uint8),
        "a flickering last bit": np.rint(128 + 0.2 * noise).astype(np.uint8),
        "clock": 5 * np.sin(np.arange(width)) + noise,
        "padded": np.hstack([1e3 + 3 * signal + noise, np.zeros((count, 9))]),
        "an odd first trace": np.vstack([np.roll(3 * signal, 3), 3 * signal + noise[1:]]),
        "two shares without noise": shares,
        "the same among constants": shares + random.integers(0, 30, width).astype(np.int16),
    }
    verdicts = {name: leakbench.tvla(samples, labels).verdict for name, samples in kinds.items()}
    assert verdicts == dict.fromkeys(kinds, "no-leak-detected")


def test_one_duplicate_does_not_spoil_a_pass(leaking):
    samples = leaking[0][:, :150].copy()
    samples[7] = samples[6]
    result = leakbench.tvla(samples, leaking[1])
    assert result.verdict == "no-leak-detected" and "duplicates" in result.reason


def test_a_delay_in_mid_trace_is_misalignment():
    random = np.random.default_rng(8)
    labels, samples = (
        random.integers(0, 2, 400),
        3 * random.normal(size=2048) + random.normal(size=(400, 2048)),
    )
    samples[labels == 1, 1800] += 1.5
    assert leakbench.tvla(samples, labels, effect=1).verdict == "leak"
    assert leakbench.tvla(samples, labels, effect=1, window="0:1700").verdict == "no-leak-detected"
    for row, delay in zip(samples, random.integers(0, 30, 400), strict=True):
        row[1500:] = np.roll(row[1500:], delay)
    assert leakbench.tvla(samples, labels, effect=1).verdict == "inconclusive"
