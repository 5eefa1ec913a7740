"""All that a report is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from leakbench.analysis.assessment import Assessment
from leakbench.analysis.cost import CostResult
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.known_answers import KatResult
from leakbench.analysis.result import Verdict
from leakbench.analysis.timing import TimingResult

NOT_RECORDED = "not recorded"


@dataclass(frozen=True, kw_only=True)
class Dossier:
    """The results of one subject. A test that was not run is `None`."""

    subject: str
    verdict: Verdict
    reason: str
    notes: Mapping[str, Any]  # the lab's own, from the [report] table
    build: Mapping[str, Any]
    sample_rate: float | None = None
    kat: KatResult | None = None
    timing: TimingResult | None = None
    tvla: Assessment | None = None
    explain: Explanation | None = None
    cost: CostResult | None = None

    @property
    def provenance(self) -> Mapping[str, Any]:
        return self.tvla.provenance if self.tvla else {}

    @property
    def simulated(self) -> bool:
        return self.tvla is not None and self.tvla.source == "simulated"

    def recorded(self, name: str) -> Any:
        """Return a field from the lab's notes, else from what leakbench recorded itself, else `None`."""
        plan, bench = self.provenance.get("plan", {}), self.provenance.get("bench", {})
        own = {
            "platform": self.build.get("board"),
            "shares": self.build.get("shares"),
            "sample_rate": self.sample_rate,
            "inputs": plan.get("description"),
            "randomness": "Philox4x64-10 on the host, from the seed" if plan else None,
            **{key: bench.get(key) for key in ("clock", "adc_bits")},
        }
        value = self.notes.get(name, own.get(name))
        return None if value == "" else value
