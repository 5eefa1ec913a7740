from typing import Any

import leakbench
from leakbench import accepted_settings
from leakbench.cli.command import Target, command
from leakbench.cli.flags import LENGTHS


@command(LENGTHS, accepted_settings.COST)
def run(target: Target, **options: Any) -> Any:
    """Measure speed, size and energy."""
    return leakbench.cost(target, **options)
