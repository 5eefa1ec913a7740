from typing import Any

import leakbench
from leakbench.cli.command import Target, command
from leakbench.cli.flags import SARIF, SCOPE_FLAGS


@command(SARIF, "plan", "build", "bench", SCOPE_FLAGS, gate=True)
def run(target: Target, **options: Any) -> Any:
    """Name the source line and the cause of each leak."""
    return leakbench.explain(target, **options)
