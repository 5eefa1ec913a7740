"""What a campaign that found no leak could not have found, by its provenance."""

from collections.abc import Mapping
from typing import Any

from leakbench.analysis.leakage import TvlaResult
from leakbench.captures.settings import DEFAULT_DELAY_SETS

CONTROL_ONLY = (
    "Plan same is a control: both classes have the same inputs, so a pass says nothing about the build."
)


def is_control(result: TvlaResult) -> bool:
    return bool(result.provenance.get("plan", {}).get("name") == "same")


def is_masked(build: Mapping[str, Any]) -> bool:
    """Code behind the plain interface can be masked without a known number of shares."""
    return bool(build.get("masked")) or (build.get("shares") or 1) > 1


def simulated_noise(result: TvlaResult) -> float | None:
    return result.provenance.get("bench", {}).get("noise") if result.source == "simulated" else None


def depends_on_delays(result: TvlaResult) -> bool:
    """Whether the traces are those of a simulated core with shares, whose glitches other wires would change."""
    bench = result.provenance.get("bench", {})
    glitches = result.source == "simulated" and "delays" in bench and bench.get("glitches")
    return bool(glitches and is_masked(result.provenance.get("build", {})) and not is_control(result))


def caveats_of(result: TvlaResult, delay_sets: int = 1) -> list[str]:
    """Return the warnings for a test that found no leak."""
    if result.verdict in ("leak", "invalid"):
        return []
    if is_control(result):
        return [CONTROL_ONLY]
    if not is_masked(result.provenance.get("build", {})) or result.source != "simulated":
        return []
    bench, caveats = result.provenance.get("bench", {}), []
    if noise := simulated_noise(result):
        caveats.append(
            f"The weak leaks of a masked build hide in simulated noise of {noise:g}. Repeat with --noise 0."
        )
    if "delays" in bench and not bench.get("glitches"):
        caveats.append("Glitches were not counted, and they are how masked hardware most often leaks.")
    elif "delays" in bench and delay_sets == 1:
        caveats.append(
            "This holds for one set of wire delays, and others can show a glitch leak. "
            f"`leakbench evaluate` on the target tries {DEFAULT_DELAY_SETS} sets."
        )
    return caveats
