from typing import Any

import leakbench
from leakbench.cli.command import Target, command
from leakbench.cli.flags import LENGTHS


@command(LENGTHS, "build", "bench", "seed")
def run(target: Target, **options: Any) -> Any:
    """Measure speed, size and energy."""
    return leakbench.cost(target, **options)
