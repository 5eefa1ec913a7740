"""Flags that several commands share, besides those of `Settings`. Their names are keywords of the functions."""

from pathlib import Path
from typing import Annotated, Any

import typer

from leakbench.captures.settings import DEFAULT_DELAY_SETS
from leakbench.cli.command import Flags

DEFAULT_OUT = Path("leakbench-report")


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
SETS: Flags = {
    "fixed_sets": flag(int, "--fixed-sets", "N", "Repeat with N sets of fixed inputs."),
    "delay_sets": flag(
        int,
        "--delay-sets",
        "N",
        f"Repeat a simulated core with N sets of wire delays; {DEFAULT_DELAY_SETS} by default if it has shares.",
    ),
}
SARIF: Flags = {"sarif": flag(Path, "--sarif", "FILE", "Write the findings as SARIF.")}
VECTORS: Flags = {"vectors": flag(Path, "--vectors", "FILE", "A known-answer file in NIST's format.")}
LENGTHS: Flags = {
    "lengths": flag(
        list[int], "--length", "BYTES", "Message length of the cost curve; 1 to 8 blocks by default."
    ),
    "ad_lengths": flag(list[int], "--ad-length", "BYTES", "AD length of the cost curve; none by default."),
}
NOTES: Flags = {"notes": flag(list[str], "--note", "NAME=TEXT", "A field for reports, such as lab=Example.")}

READING_FLAGS: Flags = {
    "field": flag(list[str], "--field", "NAME=FILE", "Attach a file with a row per trace."),
    "dataset": flag(str, "--dataset", "NAME", "The array of an HDF5, MATLAB or .npz file."),
    "channel": flag(str, "--channel", "NAME", "The channel of an oscilloscope's file."),
    "transpose": flag(bool, "--transpose", None, "Traces are in columns."),
    "select": flag(str, "--select", "START:STOP", "Use only these traces."),
    "filter": flag(str, "--filter", "KIND:EDGE", "Filter, such as lowpass:0.1 or bandpass:5MHz:9MHz."),
    "align": flag(str, "--align", "START:STOP", "Align on these samples of the first trace."),
    "max_shift": flag(int, "--max-shift", "N", "Largest shift of --align; the window's length by default."),
    "crop": flag(str, "--crop", "START:STOP", "Keep only these samples."),
    "decimate": flag(int, "--decimate", "N", "Average every N samples."),
}
TRACE_FLAGS: Flags = {
    "labels": flag(
        str, "--labels", "FILE|RULE", "Classes: a file, a field, or a rule such as 'key == fixed'."
    ),
    "class1": flag(str, "--class1", "FILE", "The traces of class 1; the source then holds class 0."),
    **READING_FLAGS,
}

# For the commands that sort traces by a known value.
Source = Annotated[str, typer.Argument(help="A target, run with plan random; or a store or trace file.")]
Value = Annotated[
    str, typer.Option(metavar="NAME", help="A field, or an intermediate such as call0.round3.sbox.")
]
VALUE_FLAGS: Flags = {
    "byte": flag(list[int], "--byte", "N", "Byte of the value; all by default."),
    "cipher": flag(str, "--cipher", "NAME", "The cipher of imported traces."),
}
