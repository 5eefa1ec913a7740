"""Times rivals in turn, so that a busy machine slows them alike."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any


def cpu_seconds(
    rivals: Mapping[str, Callable[[], Any]], rounds: int
) -> tuple[dict[str, float], dict[str, Any]]:
    """Return each rival's median CPU time over all its threads, and its answer. A first run is not timed."""
    answers = {name: run() for name, run in rivals.items()}
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, run in rivals.items():
            start = time.process_time()
            run()
            times[name].append(time.process_time() - start)
    return {name: statistics.median(seconds) for name, seconds in times.items()}, answers
