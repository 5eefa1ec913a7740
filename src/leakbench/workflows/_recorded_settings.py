"""The options behind a stored campaign, read back from its provenance."""

from collections.abc import Mapping
from typing import Any


def recorded_options(provenance: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that shaped the build, the plan and a simulation. Imported traces have none."""
    if not {"build", "plan", "bench"} <= provenance.keys():
        return {}
    plan, bench = provenance["plan"], provenance["bench"]
    return {
        **provenance.get("build_options", {}),
        **{
            name: bench[name]
            for name in ("model", "noise", "wait_states", "masks", "glitches")
            if name in bench
        },
        **{name: plan.get(name) for name in ("seed", "fixed", "fixed_set", "message_bytes", "ad_bytes")},
        "bench_option": {"delays": bench["delays"]} if bench.get("delays") else None,
        "weight": bench.get("weights"),
        "board": provenance["build"]["board"],
        "plan": plan["name"],
        "decrypt": plan["direction"] == "decrypt",
    }
