"""The masked builds' leakage and cost: python -m benchmarks.masking [PART ...] [--traces N] [--seed N].

Each line is one check, with the verdict that it needs. The exit status is 1 if any got another.
"""

import argparse
import itertools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import leakbench

PRIMARY = "paef-forkskinny-128-288"
OTHER_CIPHERS = ("romulus-n", "ascon-aead128")
BOARDS = ("stm32f0", "stm32f1")
COMPILERS = ("clang", "gcc")
CLEAN, LEAK = "no-leak-detected", "leak"
CONTROL_TRACES = 5_000
MOST_OVERHEAD = 5
PAIR_SEARCH = {"rounds": "0:2", "bivariate": True}


@dataclass(frozen=True)
class Check:
    """One noise-free TVLA campaign and the verdict that it must get."""

    target: str
    verdict: str
    traces: int
    options: dict[str, Any] = field(default_factory=dict)

    def passes(self, seed: int) -> bool:
        result = leakbench.tvla(self.target, traces=self.traces, noise=0, seed=seed, **self.options)
        settings = " ".join(f"{name}={value}" for name, value in self.options.items())
        pairs = f", pairs {result.pairs.max_abs_t:.2f}" if result.pairs else ""
        passed = bool(result.verdict == self.verdict)
        print(
            f"{'ok  ' if passed else 'FAIL'} {self.target} {settings}: {result.verdict}, "
            f"first order {result.peaks[0].max_abs_t:.2f}{pairs}, threshold {result.threshold:.2f}, "
            f"{result.n_traces:,} traces of {result.n_samples:,} samples",
            flush=True,
        )
        return passed


def first_order(traces: int) -> Iterator[Check]:
    ciphers = (PRIMARY, "saef-forkskinny-128-256")
    for cipher, board, compiler, plan, decrypt in itertools.product(
        ciphers, BOARDS, COMPILERS, ("key", "message"), (False, True)
    ):
        options = {"board": board, "compiler": compiler, "plan": plan, "decrypt": decrypt}
        yield Check(f"{cipher}:masked", CLEAN, traces, options)


def long_campaign(traces: int) -> Iterator[Check]:
    for board in BOARDS:
        yield Check(f"{PRIMARY}:masked", CLEAN, 10 * traces, {"board": board})


def other_inputs(traces: int) -> Iterator[Check]:
    """The other instances and plans, with short last blocks and several blocks."""
    cases = (
        ("paef-forkskinny-128-256", "cw-nano", "nonce", False),
        ("paef-forkskinny-128-192", "stm32f3", "ad", True),
        ("saef-forkskinny-128-192", "stm32f2", "nonce", True),
        ("saef-forkskinny-128-256", "stm32f0", "tag", True),
    )
    for cipher, board, plan, decrypt in cases:
        options = {"board": board, "plan": plan, "decrypt": decrypt, "ad_bytes": 5, "message_bytes": 23}
        yield Check(f"{cipher}:masked", CLEAN, traces, options)


def controls(traces: int) -> Iterator[Check]:
    for board in BOARDS:
        yield Check(f"{PRIMARY}:masked", LEAK, CONTROL_TRACES, {"board": board, "masks": False})
        yield Check(f"{PRIMARY}:masked", LEAK, traces, {"board": board, **PAIR_SEARCH})


def portable(traces: int) -> Iterator[Check]:
    target = f"{PRIMARY}:masked-c"
    yield Check(target, LEAK, CONTROL_TRACES, {"model": "default"})
    for compiler in COMPILERS:
        yield Check(target, CLEAN, traces, {"model": "value", "compiler": compiler})
    for shares, verdict in ((2, LEAK), (3, CLEAN)):
        yield Check(target, verdict, traces, {"model": "value", "shares": shares, **PAIR_SEARCH})


def other_ciphers(traces: int) -> Iterator[Check]:
    for cipher in OTHER_CIPHERS:
        yield Check(f"{cipher}:masked", CLEAN, traces, {"board": "stm32f1"})
        yield Check(f"{cipher}:masked", LEAK, CONTROL_TRACES, {"board": "stm32f1", "masks": False})


def overhead_is_small() -> bool:
    ratios = []
    for cipher, board in itertools.product(("paef-forkskinny-128-256", PRIMARY), BOARDS):
        plain, masked = (leakbench.cost(f"{cipher}:{name}", board=board) for name in ("fixsliced", "masked"))
        for direction, cost in masked.directions().items():
            base = plain.directions()[direction].cycles_per_byte
            ratios.append(cost.cycles_per_byte / base)
            print(
                f"{'ok  ' if ratios[-1] <= MOST_OVERHEAD else 'FAIL'} {cipher} {board} {direction}: "
                f"{cost.cycles_per_byte:,.0f} against {base:,.0f} cycles per byte, {ratios[-1]:.2f} times; "
                + ", ".join(
                    f"{name} {cost.text(name)}" for name in ("rom_bytes", "ram_bytes", "random_bytes")
                )
            )
    return max(ratios) <= MOST_OVERHEAD


CAMPAIGNS: dict[str, Callable[[int], Iterator[Check]]] = {
    "first-order": first_order,
    "other-inputs": other_inputs,
    "controls": controls,
    "masked-c": portable,
    "other-ciphers": other_ciphers,
    "long": long_campaign,
}


def main() -> int:
    parts = ["cost", *CAMPAIGNS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; all by default")
    parser.add_argument(
        "--traces", type=int, default=100_000, help="per campaign; 'long' takes ten times as many"
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is called {', '.join(sorted(unknown))}; choose from {', '.join(parts)}")
    passed = []
    for part in arguments.parts or parts:
        if part == "cost":
            passed.append(overhead_is_small())
        else:
            passed += [check.passes(arguments.seed) for check in CAMPAIGNS[part](arguments.traces)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
