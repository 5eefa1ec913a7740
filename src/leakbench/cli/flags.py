"""Flags that several commands share, besides those of `Settings`. Their names are keywords of the functions."""

from pathlib import Path
from typing import Annotated, Any

import typer

from leakbench.cli.command import Flags

DEFAULT_OUT = Path("leakbench-report")
# The settings that matter to a job that records no traces.
WITHOUT_TRACES = (
    *("board", "compiler", "opt", "define", "cflag", "exclude_file", "shares"),
    *("bench", "virtual", "wait_states", "masks", "clock", "bench_option", "seed"),
)


def flag(kind: Any, spelling: str, metavar: str | None, help: str) -> tuple[Any, Any]:
    option = typer.Option(spelling, metavar=metavar, help=help)
    return (Annotated[bool, option], False) if kind is bool else (Annotated[kind | None, option], None)


SCOPE_FLAGS: Flags = {
    "effect": flag(float, "--effect", "D", "Smallest effect that a pass must rule out; 0.25 by default."),
    "alpha": flag(float, "--alpha", "P", "Family-wise error rate; 1e-5 by default."),
    "window": flag(str, "--window", "START:STOP", "Test only these samples."),
    "regions": flag(list[str], "--region", "NAME=START:STOP", "Name some samples."),
    "exclusions": flag(list[str], "--exclude", "START:STOP=REASON", "Leave samples out of the verdict."),
}
TEST_FLAGS: Flags = {
    "order": flag(int, "--order", "D", "Test orders 1 to D; 1 by default."),
    "bivariate": flag(bool, "--bivariate", None, "Also test all pairs of samples."),
    "chi_squared": flag(bool, "--chi-squared", None, "Also test the shape of the distributions."),
    "memory_limit": flag(str, "--memory-limit", "SIZE", "Memory for the pair search; 2G by default."),
    **SCOPE_FLAGS,
}
FIXED_SETS: Flags = {"fixed_sets": flag(int, "--fixed-sets", "N", "Repeat with N sets of fixed inputs.")}
SARIF: Flags = {"sarif": flag(Path, "--sarif", "FILE", "Write the findings as SARIF.")}
VECTORS: Flags = {"vectors": flag(Path, "--vectors", "FILE", "A known-answer file in NIST's format.")}
LENGTHS: Flags = {
    "lengths": flag(
        list[int], "--length", "BYTES", "Message length of the cost curve; 1 to 8 blocks by default."
    ),
    "ad_lengths": flag(list[int], "--ad-length", "BYTES", "AD length of the cost curve; none by default."),
}
