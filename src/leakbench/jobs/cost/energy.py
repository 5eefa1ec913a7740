"""Turns a software operation into time and energy, under stated conditions."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator

from leakbench.analysis.cost.event_energy import CORE, EventModel, nearest_model
from leakbench.analysis.cost.result import LengthCost
from leakbench.base.notation import named_values
from leakbench.base.notices import Notice, Notices
from leakbench.base.validation import Options, listed, within
from leakbench.captures.benches.base import Bench, Operations
from leakbench.captures.builds.boards import find_board
from leakbench.captures.subject import Subject
from leakbench.jobs.cost.profile import events_of

_ANY_BOARD = "*"


def _by_board(items: Any) -> dict[str, Any]:
    if not isinstance(items, dict):
        items = named_values([item if "=" in str(item) else f"{_ANY_BOARD}={item}" for item in listed(items)])
    return {name if name == _ANY_BOARD else find_board(name).name: value for name, value in items.items()}


class EnergyOptions(Options):
    """How energy is estimated."""

    nj_per_cycle: Annotated[dict[str, Annotated[float, within(1e-6, 1e6)]], BeforeValidator(_by_board)] = {}
    """Your part's energy per cycle in nJ, or BOARD=NUMBER for one board."""


@dataclass(frozen=True)
class Conditions:
    """Energy comes from the `model` if there is one, and else from `nj_per_cycle`."""

    clock_hz: float | None
    nj_per_cycle: float | None
    basis: str
    model: EventModel | None = None
    notices: Notices = ()

    @classmethod
    def of(cls, subject: Subject, bench: Bench, options: EnergyOptions) -> "Conditions":
        board, asked = bench.build.board, subject.bench_options
        usual = None if board.kind == "host" else board.usual_clock_hz
        clock = asked.clock or bench.info.settings.get("clock") or usual
        if own := options.nj_per_cycle.get(board.name) or options.nj_per_cycle.get(_ANY_BOARD):
            return cls(clock, own, f"{own:g} nJ a cycle, your own figure")
        if clock and board.core == CORE and bench.processor and not subject.as_release_1:
            model = nearest_model(clock, asked.wait_states)
            text = f"No energy was published for this clock and these wait states, so it comes from {model.basis()}."
            exact = (model.clock_hz, model.wait_states) == (clock, asked.wait_states)
            return cls(
                clock, None, model.basis(), model, () if exact else (Notice("energy-conditions", text),)
            )
        basis = f"{board.nj_per_cycle:g} nJ a cycle ({board.energy_basis})" if board.nj_per_cycle else ""
        return cls(clock, board.nj_per_cycle, basis)

    def cost(self, bench: Bench, size: tuple[int, int], operations: Operations, cycles: float) -> LengthCost:
        """Events are those of the whole call. `cycles` may be a share of it, and energy then is the same share."""
        usage = bench.processor.usage(operations) if bench.processor else None
        energy, events = None if self.nj_per_cycle is None else cycles * self.nj_per_cycle, None
        if self.model and usage:
            events = events_of(usage)
            share = cycles / usage.cycles if bench.build.strategy.reuses_round_keys else 1
            energy = self.model.energy_nj(events) * share
        return LengthCost(
            *size,
            cycles,
            microseconds=1e6 * cycles / self.clock_hz if self.clock_hz else None,
            microjoules=None if energy is None else energy / 1000,
            random_bytes=usage.random_bytes + usage.sharing_random_bytes if usage else None,
            events=events,
        )
