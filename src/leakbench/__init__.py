"""Side-channel evaluation of lightweight authenticated encryption.

The names in `__all__`, and `__version__`, are the public interface. Every submodule is private and may change.
"""

import importlib
from typing import Any

from leakbench import _layout  # noqa: F401  (lets a checkout import its top-level folders)

# Each name is loaded from its module on first use, so that the command line starts quickly.
_MODULES = {
    **{
        name: f"jobs.{name}"
        for name in (
            "capture",
            "compare",
            "cost",
            "evaluate",
            "explain",
            "export",
            "kat",
            "record",
            "prove",
            "repair",
            "report",
            "timing",
            "tvla",
        )
    },
    **{name: f"jobs.attacks.{name}" for name in ("cpa", "synchronize", "template", "to_scared")},
    **{name: f"jobs.files.{name}" for name in ("convert", "energy", "open_traces")},
    **{name: f"jobs.known_values.{name}" for name in ("snr", "specific")},
    **{
        name: f"jobs.tools.{name}"
        for name in ("copy_notebooks", "doctor", "image_target", "list_targets", "plan", "virtual_scope")
    },
    "verify": "jobs.report.verify",
    "LeakbenchError": "base.errors",
    "Notice": "base.notices",
    "Batch": "base.traces",
    "TraceSet": "base.traces",
    "CampaignPlan": "analysis.leakage.planner",
    "CaptureResult": "analysis.stored",
    "Catalogue": "jobs.tools.list_targets",
    "Comparison": "analysis.comparison.result",
    "ConvertResult": "analysis.stored",
    "CopiedNotebooks": "jobs.tools.copy_notebooks",
    "CostResult": "analysis.cost.result",
    "CpaResult": "analysis.attacks.result",
    "Diagnosis": "jobs.tools.doctor",
    "EnergyResult": "analysis.cost.energy",
    "Evaluation": "analysis.evaluation",
    "Explanation": "analysis.explain.findings",
    "ExportResult": "jobs.export",
    "KatResult": "analysis.known_answers",
    "Operation": "captures.campaigns.handed_out",
    "Recorder": "jobs.record.recorder",
    "Proof": "analysis.probing.result",
    "Repair": "analysis.repair",
    "Report": "analysis.report.outcomes",
    "SnrResult": "analysis.leakage.snr",
    "SpecificResult": "analysis.leakage.specific",
    "TTest": "jobs.tvla.running",
    "SynchronizeResult": "jobs.attacks.synchronize",
    "TimingResult": "analysis.timing.result",
    "TvlaResult": "analysis.leakage.result",
    "Verification": "analysis.report.outcomes",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module 'leakbench' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
