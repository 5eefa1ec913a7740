from typing import Any

import leakbench
from leakbench.cli.command import Target, command
from leakbench.cli.flags import VECTORS, WITHOUT_TRACES


@command(VECTORS, *WITHOUT_TRACES, "rounds")
def run(target: Target, **options: Any) -> Any:
    """Check known answers, and that forgeries are refused."""
    return leakbench.kat(target, **options)
