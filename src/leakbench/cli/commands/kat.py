from typing import Any

import leakbench
from leakbench import accepted_settings
from leakbench.cli.command import Target, command
from leakbench.cli.flags import VECTORS


@command(VECTORS, accepted_settings.KAT)
def run(target: Target, **options: Any) -> Any:
    """Check known answers, and that forgeries are refused."""
    return leakbench.kat(target, **options)
