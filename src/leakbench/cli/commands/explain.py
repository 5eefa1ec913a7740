from typing import Any

import leakbench
from leakbench.cli.command import Target, command
from leakbench.cli.flags import SARIF, SCOPE_FLAGS, SETS, TRACE_FLAGS, flag

_MEASURED_FLAGS = {
    "measured": flag(str, "--measured", "SOURCE", "Explain these traces of the same image instead."),
    "samples_per_cycle": flag(float, "--samples-per-cycle", "N", "Of the measured traces, if not recorded."),
    "at": flag(list[int], "--at", "SAMPLE", "Name the code behind a measured sample."),
}


@command(SARIF, "plan", SETS, "build", "bench", SCOPE_FLAGS, _MEASURED_FLAGS, TRACE_FLAGS, gate=True)
def run(target: Target, **options: Any) -> Any:
    """Name the source line and the cause of each leak."""
    return leakbench.explain(target, **options)
