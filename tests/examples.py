"""The small programs with planted faults that the notebooks ship."""

from leakbench.captures.paths import NOTEBOOKS

EXAMPLES = NOTEBOOKS / "examples"
