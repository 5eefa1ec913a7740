from typing import Any

import leakbench
from leakbench.cli.command import command


@command()
def run() -> Any:
    """Show what is installed and attached, and how to get the rest."""
    return leakbench.doctor()
