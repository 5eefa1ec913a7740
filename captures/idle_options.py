"""Options that a campaign was given, but that its build or bench has no use for."""

from leakbench.captures.benches import bench_name
from leakbench.captures.build import Build
from leakbench.captures.settings import Settings


def idle_options(build: Build, settings: Settings) -> list[str]:
    """Return a warning for each. They are no errors, since `compare` gives one set of options to unlike builds."""
    is_core = build.board.architecture == "fpga"
    idle: dict[str, str] = {}
    if not (settings.virtual or bench_name(build, settings) == "sim"):
        idle |= dict.fromkeys(("noise", "model", "weight", "glitches"), "measured traces")
    elif not is_core:
        idle["glitches"] = "a processor"
    if is_core:
        idle |= dict.fromkeys(("model", "weight", "compiler", "opt", "cflag", "wait_states"), "a core")
    return [
        f"The option {name} has no effect on {idle[name]}." for name in settings.changed() if name in idle
    ]
