"""The emulator against Unicorn, register for register and byte for byte, and against itself."""

from functools import cache

import numpy as np
import pytest

from leakbench._engine import cpu_paths, emulator
from tests.emulator.assembly import WEIGHTS
from tests.emulator.encodings import compare_encodings, draw, patterns, unexplained_refusals
from tests.emulator.oracle import Pair
from tests.emulator.replay import compare_firmware
from tests.emulator.streams import compare_stream, random_stream

FEWEST_MNEMONICS = {"cortex-m0": 60, "cortex-m3": 150, "cortex-m4": 220, "cortex-a9": 400, "neorv32": 60}
pytestmark = pytest.mark.parametrize("core", emulator.CORES)


@cache
def encodings(core):
    random = np.random.default_rng(3)
    return compare_encodings(
        core, [draw(core, row, random) for row in patterns(core) for _ in range(25)], random
    )


def stream(core, seed, lanes):
    pair, random = Pair(core), np.random.default_rng(seed)
    state = pair.random_state(random, lanes)
    return pair, random_stream(pair, encodings(core), state, random, 120), state


def test_single_encodings_agree(core):
    tally = encodings(core)
    assert tally.wrong == []
    assert unexplained_refusals(core, tally) == []
    assert len(tally.agreed) >= FEWEST_MNEMONICS[core]


def test_streams_agree(core):
    for seed in range(5):
        pair, code, state = stream(core, seed, 6)
        assert len(code) > 300
        assert compare_stream(pair, code, state) == []


def test_the_comparison_notices_one_wrong_bit(core):
    pair, code, state = stream(core, 0, 2)
    pair.set_code(code)
    for part in ("registers", "ram"):
        ours = pair.ours(state)
        getattr(ours, part)[1, 5] ^= 1
        assert len(pair.differences(ours, pair.theirs(state))) == 1


def test_a_lane_is_the_same_in_any_company_and_on_every_cpu_path(core):
    lanes = 75
    pair, code, state = stream(core, 9, lanes)
    pair.set_code(code)
    shortest = int(pair.machine().run(lanes, pair.steps(state, record=True)).lengths.min())

    def observe(state, **options):
        machine, steps = pair.machine(**options), pair.steps(state, record=True)
        run, counts = (
            machine.run(len(state.ram), steps),
            machine.components(len(state.ram), steps, range(shortest)),
        )
        return np.hstack(
            [run.calls[0].registers, run.calls[0].cycles[:, None], run.reads[0], *counts.values()]
        )

    alone = np.vstack([observe(state.lane(lane)) for lane in range(lanes)])
    for path in cpu_paths():
        assert np.array_equal(observe(state, cpu_path=path, threads=2), alone)


def test_lanes_that_part_and_take_equally_long_keep_their_own_samples(core):
    pair, code, state = stream(core, 4, 100)
    pair.set_code(code)
    lengths = pair.machine().run(100, pair.steps(state, record=True)).lengths
    chosen = np.flatnonzero(lengths == np.bincount(lengths).argmax())

    def samples(lanes, **options):
        recording = emulator.Recording(WEIGHTS, noise=3, indices=lanes.astype(np.uint64))
        steps = pair.steps(state.lanes(lanes), record=True)
        return pair.machine(**options).run(len(lanes), steps, recording).samples

    assert len(chosen) > 3
    alone = np.vstack([samples(lane) for lane in chosen[:, None]])
    for path in cpu_paths():
        assert np.array_equal(samples(chosen, cpu_path=path), alone)


def test_firmware_agrees(core):
    strategy, board = {
        "cortex-m0": ("table4", "stm32f0"),
        "cortex-m3": ("portable", "stm32f1"),
        "cortex-m4": ("portable", "stm32f3"),
        "cortex-a9": ("neon", "zynq-a9"),
        "neorv32": ("portable", "neorv32"),
    }[core]
    assert compare_firmware(f"paef-forkskinny-128-288:{strategy}", board) >= 6
