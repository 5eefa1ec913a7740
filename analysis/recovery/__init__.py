"""Key recovery by correlation power analysis (Brier, Clavier and Olivier, CHES 2004)."""

from leakbench.analysis.recovery.result import CpaResult
from leakbench.analysis.recovery.search import find_attack, recover_key

__all__ = ["CpaResult", "find_attack", "recover_key"]
