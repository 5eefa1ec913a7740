"""The `--bench-option` values that all benches of cores share."""

from leakbench.captures.bench_options import BenchOptions
from leakbench.captures.cores.simulation import DEFAULT_PATIENCE, Conditions
from leakbench.captures.settings import Settings


def read_conditions(settings: Settings) -> Conditions:
    """Return how a simulated core is driven."""
    options = BenchOptions(settings.bench_option)
    patience = options.whole("patience", DEFAULT_PATIENCE, 1, 10**7)
    return Conditions(settings.masks, options.flag("stalls"), patience, options.whole("delays", 0, 0, 2**32))
