"""Runs words through a netlist in the engine, and says which handshake stalled if no answer comes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakbench._engine import netlist as engine
from leakbench.base.ciphers import Bytes
from leakbench.base.errors import LeakbenchError, WrongOutputError
from leakbench.base.randomness import random_rows
from leakbench.captures.cores.delays import with_wire_delays
from leakbench.captures.cores.lwc_interface import Interface
from leakbench.captures.cores.lwc_words import Streams
from leakbench.captures.cores.netlist import Netlist

DEFAULT_PATIENCE = 50_000

_SEED_BYTES = 16
_INPUTS = ("rst", "pdi_data", "pdi_valid", "sdi_data", "sdi_valid", "do_ready")
_OUTPUTS = ("pdi_ready", "sdi_ready", "do_data", "do_valid")


class StalledError(LeakbenchError):
    """A core stopped taking or giving words."""


class _HangUnderStallsError(StalledError, WrongOutputError):
    """That is a failure of the core, since it runs without stalls."""


@dataclass(frozen=True)
class Recording:
    """A sample is (toggles weighted by fan-out + noise) / scale."""

    glitches: bool = True
    noise: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Conditions:
    """How the bench behaves. What is random depends on the seed and each operation's index."""

    masks: bool = True
    stalls: bool = False
    patience: int = DEFAULT_PATIENCE
    delays: int = 0  # the seed of extra wire delays, or 0 for none
    rdi_period: int = 1  # rdi offers a new word only in every so many cycles


@dataclass(frozen=True)
class Simulated:
    """One row per operation."""

    do: Bytes
    do_words: NDArray[np.uint32]
    cycles: NDArray[np.int64]  # 0 for a hang
    samples: NDArray[np.int16]
    probed: NDArray[np.bool_]  # (operations, cycles, probes)
    active: NDArray[np.bool_]  # (operations, nets), if asked for: the net left its value in reset
    moments: NDArray[np.uint64]  # see the engine's stub
    taped: bool  # the engine's fast path ran


class Simulation:
    """Every operation starts from reset, as on a FOBOS bench."""

    def __init__(self, netlist: Netlist, interface: Interface) -> None:
        check_ports(netlist)
        self._netlist, self._interface = netlist, interface
        self._engines = {0: _engine_for(netlist, interface, 0)}

    def run(
        self,
        streams: Sequence[Streams],
        indices: NDArray[np.uint64],
        seed: int,
        conditions: Conditions,
        recording: Recording | None = None,
        *,
        stop_at_last: bool = True,
        probes: Sequence[int] = (),
        stall_patterns: NDArray[np.uint64] | None = None,
        allow_hangs: bool = False,
        **observed: Any,
    ) -> Simulated:
        """Run the rows of all the streams side by side. `observed` are further arguments of the engine.

        Rows with the same number in `stall_patterns` pause alike, whatever the seed.
        """
        interface, delays = self._interface, conditions.delays if recording and recording.glitches else 0
        if delays not in self._engines:
            self._engines[delays] = _engine_for(self._netlist, interface, delays)
        simulator, numbers = self._engines[delays]
        pdi = _stacked([part.pdi for part in streams], interface.word_bytes * interface.pdi_shares)
        sdi = _stacked([part.sdi for part in streams], interface.word_bytes * interface.sdi_shares)
        do_words = np.repeat([part.do_words for part in streams], [len(part.pdi) for part in streams])

        def seeds(name: str, wanted: object) -> Bytes | None:
            return random_rows(seed, f"core {name}", indices, _SEED_BYTES) if wanted else None

        stall_seeds = seeds("stalls", conditions.stalls)
        if conditions.stalls and stall_patterns is not None:
            stall_seeds = random_rows(0, "core stalls", stall_patterns, _SEED_BYTES)
        try:
            arrays = simulator.run(
                pdi,
                sdi,
                do_words.astype(np.uint32),
                stop_at_last=stop_at_last,
                patience=conditions.patience,
                mask_seeds=seeds("masks", conditions.masks and interface.rdi_bits),
                stall_seeds=stall_seeds,
                rdi_period=conditions.rdi_period,
                noise_seeds=seeds("noise", recording),
                probes=numbers[list(probes)].tolist(),
                **(vars(recording) if recording else {}),
                **observed,
            )
        except OverflowError as error:
            raise LeakbenchError(
                f"The core is too deep to count its glitches: {error}. Use --no-glitches."
            ) from None
        progress = arrays["progress"]
        if not (allow_hangs or progress[:, 0].all()):
            row = int(progress[:, 0].argmin())
            raise _stalled(progress[row, 1:], (pdi[1][row], sdi[1][row], do_words[row]), conditions)
        cycles, probed = progress[:, 0].astype(np.int64), arrays["probed"].transpose(2, 0, 1)
        return Simulated(
            arrays["output"],
            progress[:, 3],
            cycles,
            arrays["samples"].T,
            probed,
            arrays["active"],
            arrays["moments"][:, numbers],
            arrays["taped"],
        )


def check_ports(netlist: Netlist) -> None:
    """Refuse a top level that lacks the API's ports."""
    if missing := [name for name in (*_INPUTS, *_OUTPUTS) if name not in netlist.ports]:
        raise LeakbenchError(
            f"The top level lacks the LWC API's ports {', '.join(missing)}. Give a design whose top is LWC or "
            "LWC_SCA, or a CryptoCore on its own. To prove a gadget with other ports, name a design TOML like this:\n"
            '  [rtl]\n  sources = ["gadget.v"]\n  [block]\n  cycles = 2\n'
            '  secrets = { a = ["a[0]", "a[1]"], b = ["b[0]", "b[1]"] }\n  random = ["r"]'
        )


def _engine_for(
    netlist: Netlist, interface: Interface, delays: int
) -> "tuple[engine.Simulator, NDArray[np.int64]]":
    """Return a simulator, and its number for each net."""
    gates, numbers = with_wire_delays(netlist, delays)
    ports = {name: numbers[nets].tolist() for name, nets in netlist.ports.items()}
    # A core without `rdi` is given the unused clock net to drive instead.
    rdi = (
        ports.get("rdi_data", []),
        ports.get("rdi_valid", ports[interface.clock])[0],
        ports.get("rdi_ready", [1])[0],
    )
    pdi, sdi, do = (
        (ports[f"{n}_data"], ports[f"{n}_valid"][0], ports[f"{n}_ready"][0]) for n in ("pdi", "sdi", "do")
    )
    flip_flops = [[*numbers[cell[:3]].tolist(), *cell[3:]] for cell in netlist.flip_flops]
    weights = np.zeros(netlist.first_gate + len(gates), np.int64)
    weights[numbers] = netlist.weights()
    weights[ports[interface.clock]] = 0
    reset, last = (ports["rst"][0], not interface.active_low_reset), ports.get("do_last", [0])[0]
    try:
        simulator = engine.Simulator(
            netlist.inputs, flip_flops, gates, weights.tolist(), reset, [pdi, sdi, rdi, do], last
        )
    except ValueError as error:
        raise LeakbenchError(f"The top level's ports are not those of the LWC API: {error}.") from None
    return simulator, numbers


def _stacked(parts: Sequence[Bytes], word_bytes: int) -> tuple[Bytes, NDArray[np.uint32]]:
    widths = [part.shape[1] for part in parts]
    words = (np.repeat(widths, [len(part) for part in parts]) // word_bytes).astype(np.uint32)
    if len(parts) == 1:
        return np.ascontiguousarray(parts[0]), words
    return np.concatenate([np.pad(part, ((0, 0), (0, max(widths) - part.shape[1]))) for part in parts]), words


def _stalled(moved: NDArray[np.uint32], due: tuple[Any, ...], conditions: Conditions) -> StalledError:
    waiting = [
        f"{port}_ready" for port, done, total in zip(("pdi", "sdi"), moved, due, strict=False) if done < total
    ]
    return (_HangUnderStallsError if conditions.stalls else StalledError)(
        f"The core hangs: {' and '.join([*waiting, 'do_valid'])} stayed low for {conditions.patience:,} cycles. "
        f"It had taken {moved[0]} of {due[0]} words on pdi and {moved[1]} of {due[1]} on sdi, and given {moved[2]} of "
        f"{due[2]} on do. Check its reset and handshakes; if it is only slow, raise --bench-option patience=CYCLES."
    )
