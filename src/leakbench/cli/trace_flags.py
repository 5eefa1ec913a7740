"""The flags of every command that reads traces. Their names are the keywords of `open_traces`."""

from typing import Annotated, Any

import typer

from leakbench.cli.command import Flags


def _flag(kind: Any, metavar: str, help: str) -> tuple[Any, None]:
    option = typer.Option(metavar=metavar, help=help, rich_help_panel="Reading traces")
    return Annotated[kind | None, option], None


_TRANSPOSE = typer.Option("--transpose", help="Traces are in columns.", rich_help_panel="Reading traces")

CLASS_FLAGS: Flags = {
    "labels": _flag(str, "FILE|RULE", "Classes: a file, a field, or a rule such as 'key == fixed'."),
    "class1": _flag(str, "FILE", "The traces of class 1; the source then holds class 0."),
}
READING_FLAGS: Flags = {
    "field": _flag(list[str], "NAME=FILE", "Attach a file with a row per trace."),
    "dataset": _flag(str, "NAME", "The array of an HDF5, MATLAB or .npz file."),
    "channel": _flag(str, "NAME", "The channel of an oscilloscope's file."),
    "transpose": (Annotated[bool, _TRANSPOSE], False),
    "select": _flag(str, "START:STOP", "Use only these traces."),
    "filter": _flag(str, "KIND:EDGE", "Filter, such as lowpass:0.1 or bandpass:5MHz:9MHz."),
    "align": _flag(str, "START:STOP", "Align on these samples of the first trace."),
    "max_shift": _flag(int, "N", "Largest shift of --align; the window's length by default."),
    "crop": _flag(str, "START:STOP", "Keep only these samples."),
    "decimate": _flag(int, "N", "Average every N samples."),
}
TRACE_FLAGS: Flags = {**CLASS_FLAGS, **READING_FLAGS}
