"""The noise is the documented stream, Gaussian, independent, and the same however it is computed."""

import numpy as np
import pytest
from scipy import stats

from leakbench._engine import cpu_paths, emulator
from tests.emulator.assembly import WEIGHTS, program

IDLE = "f: subs r0, #1; bne f; bx lr"  # 4 cycles a turn, and nothing on the memory buses
MASK = 0xFFFF_FFFF


def noise(lanes, turns, *, machine=None, **options):
    built = program("cortex-m0", IDLE)
    recording = emulator.Recording({"load_bus": 0.05}, **{"noise": 40, **options})
    samples = built.machine(**machine or {}).run(lanes, [built.call("f", turns)], recording).samples
    return samples * recording.scale / 40


def documented_noise(seed, index, length):
    """docs/simulator.md in double precision."""
    deviates = []
    for block in range(-(-length // 1024)):
        x, key = [index & MASK, index >> 32, block, 0], [seed & MASK, seed >> 32]
        for _ in range(10):
            first, second = 0xD2511F53 * x[0], 0xCD9E8D57 * x[2]
            x = [second >> 32 ^ x[1] ^ key[0], second & MASK, first >> 32 ^ x[3] ^ key[1], first & MASK]
            key = [key[0] + 0x9E3779B9 & MASK, key[1] + 0xBB67AE85 & MASK]
        (a, b, c, _), words = x, []
        for counter in range(1024):
            words.append(a + b + counter & MASK)
            a, b, c = b ^ b >> 9, 9 * c & MASK, (c << 21 | c >> 11) + words[-1] & MASK
        for u, v in zip(words[::2], words[1::2], strict=True):
            radius = np.sqrt(-2 * np.log((u // 2 + 0.5) / 2**31))
            angle = ((v + 2**29) % 2**30) / 2**30 * np.pi / 2
            deviates += [
                (-1) ** (v >> 31) * radius * np.sin(angle),
                (-1) ** (v >> 30) * radius * np.cos(angle),
            ]
    return np.array(deviates[:length])


@pytest.fixture(scope="module")
def field():
    return noise(1024, 1024, seed=7)


def test_noise_is_the_documented_stream():
    seed, indices = 2**63 + 12345, [0, 77, 2**40 + 3]
    ours = noise(3, 600, seed=seed, indices=np.array(indices, np.uint64))
    expected = [documented_noise(seed, index, ours.shape[1]) for index in indices]
    np.testing.assert_allclose(ours, expected, atol=1 / 64 + 1e-4, rtol=0)


def test_noise_is_gaussian_into_the_tails(field):
    steps = np.rint(field.ravel() * 32).astype(int).clip(-140, 140)
    observed = np.bincount(steps + 140)
    shares = np.diff(stats.norm.cdf([-np.inf, *(np.arange(-140, 140) + 0.5) / 32, np.inf]))
    assert stats.chisquare(observed, shares * steps.size).pvalue > 1e-3
    narrower = np.diff(stats.norm.cdf([-np.inf, *(np.arange(-140, 140) + 0.5) / 31.7, np.inf]))
    assert stats.chisquare(observed, narrower * steps.size).pvalue < 1e-9


@pytest.mark.parametrize("power", [1, 2])
def test_neither_values_nor_squares_correlate_at_any_distance(field, power):
    def largest_deviation(values):
        values = values**power
        spectrum = np.fft.rfft2((values - values.mean()) / values.std())
        correlations = np.fft.irfft2(abs(spectrum) ** 2, values.shape).ravel()[1:]
        return abs(correlations).max() / np.sqrt(values.size)

    part = field[:511, :2049]  # odd sizes, so that no circular distance counts its pairs twice
    assert largest_deviation(part) < 6
    assert largest_deviation(part + 0.1 * np.roll(part, 1024, axis=1)) > 6


def test_noise_depends_only_on_seed_trace_and_sample(field):
    indices = np.random.default_rng(0).permutation(1024)[:300].astype(np.uint64)
    for path in cpu_paths():
        for threads in (1, 3):
            machine = {"cpu_path": path, "threads": threads}
            part = noise(300, 500, machine=machine, seed=7, indices=indices, window=(1031, 1900))
            assert np.array_equal(part, field[indices, 1031:1900])

    assert not np.array_equal(noise(4, 1024, seed=8), field[:4])


def test_a_signal_finer_than_one_step_survives_rounding():
    built = program("cortex-m0", "f: .rept 2000; str r0, [r1]; str r2, [r1]; .endr; bx lr")
    recording = emulator.Recording({"memory_cell": 0.35}, noise=40)
    quiet, leaky = (
        built.machine().run(256, [built.call("f", x, 0x2000_0000)], recording).samples for x in (0, 1)
    )
    assert recording.scale > 2 * 0.35
    assert (leaky - quiet)[:, 1:8000:2].mean() * recording.scale == pytest.approx(0.35, abs=0.005)


def test_an_array_in_use_is_never_overwritten():
    built = program("cortex-m0", IDLE)
    machine, steps = built.machine(), [built.call("f", 10)]
    views = [
        machine.run(8, steps, emulator.Recording(WEIGHTS, noise=40, seed=s)).samples[2:].T for s in range(5)
    ]
    assert len({view.tobytes() for view in views}) == 5
