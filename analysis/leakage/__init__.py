"""Leakage tests on traces: TVLA at any order, sample pairs, chi-squared, SNR and specific tests."""

from leakbench.analysis.leakage.accumulator import TvlaAccumulator
from leakbench.analysis.leakage.options import Region, TvlaOptions
from leakbench.analysis.leakage.result import TvlaResult
from leakbench.analysis.leakage.run import TvlaProgress, run_tvla
from leakbench.analysis.leakage.verdict import unusable_result

__all__ = [
    "Region",
    "TvlaAccumulator",
    "TvlaOptions",
    "TvlaProgress",
    "TvlaResult",
    "run_tvla",
    "unusable_result",
]
