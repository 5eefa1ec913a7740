"""The Rust simulator on random circuits, against a plain NumPy one."""

import multiprocessing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from leakbench._engine import cpu_paths
from leakbench._engine import netlist as engine
from leakbench.captures.cores.netlist import GATES

RST, PDI_VALID, SDI_VALID, RDI_VALID, DO_READY = range(2, 7)
PDI, SDI, RDI = (list(range(first, first + 8)) for first in (7, 15, 23))
FIRST_FLIP_FLOP, WORDS = 31, 6
TABLES = np.array(list(GATES.values()))


class Circuit:
    """Random logic between flip-flops that also read each other directly. Its handshakes are always high."""

    def __init__(self, seed, flip_flops=24, gates=150, falling=0.0):
        self.random = random = np.random.default_rng(seed)
        self.first_gate = FIRST_FLIP_FLOP + flip_flops
        self.nets = self.first_gate + gates
        self.gates = [
            [random.integers(len(GATES)), *random.integers(max(0, net - 60), net, 3)]
            for net in range(self.first_gate, self.nets)
        ]
        sources = [(FIRST_FLIP_FLOP, self.first_gate), (0, self.nets)]
        self.flip_flops = [
            [
                random.integers(*sources[random.integers(2)]),
                random.choice([1, 1, random.integers(self.nets)]),
                random.choice([0, 0, random.integers(self.nets)]),
                *random.integers(0, 2, 2),
                int(random.random() < falling),
            ]
            for _ in range(flip_flops)
        ]
        self.weights = random.choice([1, 1, 2, 3, 7, 38], self.nets)
        self.outputs = random.integers(0, self.nets, 8).tolist()
        channels = [
            (PDI, PDI_VALID, 1),
            (SDI, SDI_VALID, 1),
            (RDI, RDI_VALID, 1),
            (self.outputs, 1, DO_READY),
        ]
        self.engine = engine.Simulator(
            29, self.flip_flops, self.gates, self.weights.tolist(), (RST, True), channels, 0
        )

    def inputs(self, rows):
        pdi, sdi = self.random.integers(0, 256, (2, rows, WORDS), dtype=np.uint8)
        pdi[:, 1], sdi[:, 2] = 0x5A, sdi[:, 2] & 0x0F
        return pdi, sdi

    def run(self, pdi, sdi, **options):
        words = np.full(len(pdi), WORDS, np.uint32)
        seeds = np.random.default_rng(0).integers(0, 256, (len(pdi), 16), dtype=np.uint8)
        return self.engine.run(
            (pdi, words), (sdi, words), words, stop_at_last=True, patience=99, noise_seeds=seeds, **options
        )

    def reference(self, pdi, sdi, glitches):
        """Return the output bytes, and the toggles as (cycles, nets, rows)."""
        (kinds, a, b, c), (data, enable, reset, value, initial, falling) = (
            np.array(self.gates).T,
            np.array(self.flip_flops).T,
        )
        state = np.zeros((self.nets, len(pdi)), np.int64)
        registers, logic = slice(FIRST_FLIP_FLOP, self.first_gate), slice(self.first_gate, None)
        state[[1, RST]], state[registers] = 1, initial[:, None]

        def settle():
            toggles = np.zeros_like(state)
            while (
                (new := TABLES[kinds, None] >> state[a] + 2 * state[b] + 4 * state[c] & 1) != state[logic]
            ).any():
                toggles[logic] += new ^ state[logic]
                state[logic] = new
            return toggles

        def edge(falls):
            loaded = np.where(state[enable], state[data], state[registers])
            loaded = np.where(state[reset], value[:, None], loaded)
            state[registers] = np.where(falling[:, None] == falls, loaded, state[registers])

        def toggles_since(before):
            at_edge = before ^ state
            afterwards = settle()
            return at_edge + afterwards if glitches else before ^ state

        settle()
        for falls in [True] + [False, True] * 3:
            edge(falls)
            settle()
        outputs, counts = [], []
        for cycle in range(WORDS + 2):
            before = state.copy()
            edge(False)
            state[RST], state[[RDI_VALID, DO_READY]], state[[PDI_VALID, SDI_VALID]] = 0, 1, cycle < WORDS
            for nets, stream in ((PDI, pdi), (SDI, sdi)):
                state[nets] = np.unpackbits(stream[None, :, cycle], axis=0) if cycle < WORDS else 0
            first_half, before = toggles_since(before), state.copy()
            edge(True)
            counts.append(first_half + toggles_since(before))
            outputs.append(np.packbits(state[self.outputs], axis=0)[0])
        return np.array(outputs[:WORDS]).T, np.array(counts)


@given(st.integers(0, 2**32), st.booleans(), st.sampled_from([1, 3, 70]), st.sampled_from([0, 0.3]))
def test_every_path_counts_what_numpy_counts(seed, glitches, rows, falling):
    circuit = Circuit(seed, falling=falling)
    for _ in range(2):  # the second job must not be served by a tape that assumed too much
        pdi, sdi = circuit.inputs(rows)
        output, toggles = circuit.reference(pdi, sdi, glitches)
        for path in cpu_paths():
            for tapes in (False, True):
                results = circuit.run(pdi, sdi, glitches=glitches, cpu_path=path, tapes=tapes)
                assert results["taped"] == tapes
                assert np.array_equal(results["output"], output)
                assert np.array_equal(results["samples"], np.einsum("cnr,n->cr", toggles, circuit.weights))


def test_a_tape_is_made_once_enough_traces_have_asked_for_it():
    circuit = Circuit(4)
    assert [circuit.run(*circuit.inputs(1000))["taped"] for _ in range(4)] == [False, False, True, True]


def test_toggle_sums_by_net_and_class_over_several_words():
    circuit = Circuit(1)
    pdi, sdi = circuit.inputs(1100)
    labels = circuit.random.integers(0, 2, 1100)
    results = circuit.run(pdi, sdi, glitches=True, attributed_cycles=[4, 1], labels=labels.tolist())
    toggles = circuit.reference(pdi, sdi, glitches=True)[1][[4, 1]]
    assert toggles.max() > 2
    for label in (0, 1):
        for power in (1, 2):
            expected = (toggles[:, :, labels == label] ** power).sum(axis=2)
            assert np.array_equal(results["moments"][:, :, label, power - 1], expected)


def test_noise_is_gaussian_independent_and_the_same_on_every_path():
    circuit = Circuit(2)
    pdi, sdi = circuit.inputs(20_000)
    masks = {"mask_seeds": circuit.random.integers(0, 256, (20_000, 16), dtype=np.uint8)}
    noisy = circuit.run(pdi, sdi, noise=1000.0, **masks)["samples"]
    noise = (noisy - circuit.run(pdi, sdi, **masks)["samples"]) / 1000
    assert stats.kstest(noise.ravel(), "norm").pvalue > 1e-3
    for values in (noise, noise**2):
        assert np.abs(np.corrcoef(values) - np.eye(len(noise))).max() < 0.03
    for path in cpu_paths():
        assert np.array_equal(
            circuit.run(pdi, sdi, noise=1000.0, cpu_path=path, tapes=False, **masks)["samples"], noisy
        )


def test_a_coarse_scale_keeps_the_mean():
    circuit = Circuit(3)
    pdi, sdi = (np.repeat(stream, 20_000, axis=0) for stream in circuit.inputs(1))
    exact, coarse = (
        circuit.run(pdi, sdi, scale=scale)["samples"].mean(axis=1) * scale for scale in (1.0, 16.0)
    )
    assert (exact % 16).any()
    assert np.abs(exact - coarse).max() < 0.25


def test_masks_are_uniform_and_fresh_in_every_cycle_and_trace():
    circuit = Circuit(4)
    pdi, sdi = circuit.inputs(8192)
    seeds = circuit.random.integers(0, 256, (8192, 16), dtype=np.uint8)
    bits = circuit.run(pdi, sdi, mask_seeds=seeds, probes=RDI)["probed"].reshape(-1, 8192)
    assert np.abs(bits.mean(axis=1) - 0.5).max() < 0.025
    assert np.abs(np.corrcoef(bits) - np.eye(len(bits))).max() < 0.055
    assert not circuit.run(pdi, sdi, probes=RDI)["probed"].any()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_simulate_after_its_parent_has():
    circuit = Circuit(5)
    inputs = circuit.inputs(1100)
    circuit.run(*inputs)
    child = multiprocessing.get_context("fork").Process(target=circuit.run, args=inputs, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_gate_that_reads_a_later_net_is_refused():
    channels = [(PDI, PDI_VALID, 1), (SDI, SDI_VALID, 1), (RDI, RDI_VALID, 1), (PDI, 1, DO_READY)]
    with pytest.raises(ValueError, match="come after"):
        engine.Simulator(29, [], [[2, 5, 10**6, 0]], [1] * 32, (RST, True), channels, 0)
