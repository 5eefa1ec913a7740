import numpy as np
import pytest

import leakbench
from leakbench import LeakbenchError
from leakbench.analysis.explain.alignment import align
from tests.explain.test_planted_leaks import explain, lopsided_seed


def test_a_chip_that_stalls_and_looks_nothing_like_the_model_is_aligned():
    random = np.random.default_rng(0)
    loops = [np.arange(start, start + size) for start, size in ((0, 7), (20, 9), (40, 13))]
    one_round = np.concatenate(
        [np.concatenate([np.tile(loop, 8), [100 + n, 110 + n]]) for n, loop in enumerate(loops)]
    )
    addresses = np.tile(one_round, 6)
    truth = np.repeat(np.arange(len(addresses)), np.where(np.isin(addresses, (3, 24, 45, 50)), 2, 1))
    stalled = np.diff(truth, prepend=-1) == 0
    levels = random.normal(size=(2, 120))[stalled.astype(int), addresses[truth]]
    measured = np.concatenate([random.normal(size=40), levels]) + random.normal(0, 0.2, 40 + len(truth))

    found = align(measured, random.normal(size=len(addresses)), addresses)
    assert found.method == "learned"
    assert np.mean(np.abs(found.cycles[40:] - truth) <= 3) > 0.95
    assert found.fit > 0.7
    assert align(random.normal(size=200), random.normal(size=len(addresses)), addresses).fit < 0.4


def test_a_measured_peak_gets_the_planted_line(tmp_path):
    filler = ["adds r6, r4, r5\n ldr r7, [r0, #16]\n nop"] * 8
    simulated, line = explain(tmp_path / "code", [*filler, "cmp r4, r2", "cmp r4, r3"], traces=2000)
    options = {"seed": lopsided_seed("fixed key"), "board": "stm32f0"}
    leakbench.capture(tmp_path / "code", out=tmp_path / "run.zarr", traces=2000, noise=2, **options)
    batch = leakbench.open_traces(tmp_path / "run.zarr").read(0, 2000)
    # As a scope would see it: inverted, three samples a cycle, and triggered early.
    scope = -np.repeat(np.hstack([batch.samples[:, :1].repeat(11, axis=1), batch.samples]), 3, axis=1)

    found = leakbench.explain(
        tmp_path / "code", measured=scope, labels=batch.labels, samples_per_cycle=3, at=[0], **options
    )
    assert (found.leaks[0].line, found.leaks[0].component) == (line, "port_b")
    assert found.leaks[0].sample // 3 == simulated.leaks[0].sample + 11
    assert (found.alignment.first_cycle, found.source, found.located[0].address) == (11, "imported", None)
    assert found.prediction.hit_rate == 1 and found.prediction.chance < 0.2

    assert leakbench.explain(tmp_path / "code", measured=tmp_path / "run.zarr").leaks[0].line == line
    with pytest.raises(LeakbenchError, match="another image"):
        leakbench.explain(tmp_path / "code", measured=tmp_path / "run.zarr", opt="0")
    with pytest.raises(LeakbenchError, match="--samples-per-cycle"):
        leakbench.explain(tmp_path / "code", measured=scope, labels=batch.labels)
