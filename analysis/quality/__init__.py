"""Checks of the traces themselves, for faults of a set-up that fake a leak or hide one."""

from leakbench.analysis.quality.checks import Finding, Quality, QualityChecks

__all__ = ["Finding", "Quality", "QualityChecks"]
