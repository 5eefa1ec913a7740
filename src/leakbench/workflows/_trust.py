"""Which settings may be taken from a store or an evidence file, which someone else may have written."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leakbench.captures.settings import OPTIONS, Settings
from leakbench.errors import LeakbenchError

# Other flags can make a compiler load a plug-in, run a program or write a file.
_HARMLESS_FLAG = re.compile(
    r"-(?:[DU]\w+(?:=.*)?|O\w|std=\w+|W(?:no-)?[a-z-]+|m(?!llvm)[\w=.+-]+|f(?:no-)?[a-z0-9-]+)"
)


def safe_to_rebuild(settings: Settings) -> bool:
    """Whether these settings only compile and simulate: no instrument, no command, and no native code."""
    on_simulator = settings.bench in (None, "sim") and settings.board != "host"
    harmless = all(_HARMLESS_FLAG.fullmatch(flag) for flag in settings.cflag)
    return on_simulator and harmless and set(settings.bench_option) <= {"stalls", "patience", "delays"}


def require_safe(origin: Path, options: Mapping[str, Any]) -> None:
    """Refuse to run again what a file describes, unless that is only a simulation."""
    if not safe_to_rebuild(
        Settings.from_options({name: options[name] for name in OPTIONS if name in options})
    ):
        raise LeakbenchError(
            f"'{origin}' describes a run on an instrument, on this machine or with unusual compiler flags, which "
            "leakbench will not repeat from a file. Store the traces with `leakbench capture`, and report on those."
        )
