"""Side-channel evaluation of lightweight authenticated encryption.

The names in `__all__` are the public interface. Every submodule is private and may change.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leakbench.errors import LeakbenchError

if TYPE_CHECKING:
    from leakbench.workflows.cost import cost
    from leakbench.workflows.kat import kat
    from leakbench.workflows.list_targets import list_targets

__all__ = ["LeakbenchError", "cost", "kat", "list_targets"]

_WORKFLOWS = Path(__file__).parent / "workflows"


def __getattr__(name: str) -> Any:
    # Each function is loaded on first use, so that the command line starts quickly.
    if name.isidentifier() and not name.startswith("_") and (_WORKFLOWS / f"{name}.py").exists():
        return getattr(importlib.import_module(f"leakbench.workflows.{name}"), name)
    raise AttributeError(f"module 'leakbench' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
