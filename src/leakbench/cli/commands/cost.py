from typing import Any

import leakbench
from leakbench.cli.command import Target, command
from leakbench.cli.flags import LENGTHS, WITHOUT_TRACES


@command(LENGTHS, *WITHOUT_TRACES, "glitches")
def run(target: Target, **options: Any) -> Any:
    """Measure speed, size and energy."""
    return leakbench.cost(target, **options)
