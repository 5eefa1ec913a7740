"""Visits a target once per direction, since a small board may hold only one at a time."""

from collections.abc import Generator
from contextlib import ExitStack
from os import PathLike

from leakbench.captures.bench import Bench
from leakbench.captures.benches import open_bench
from leakbench.captures.builder import MissingDirectionError, build
from leakbench.captures.ciphers import DIRECTIONS
from leakbench.captures.settings import Settings

TargetName = str | PathLike[str]


def each_direction(target: TargetName, settings: Settings) -> Generator[tuple[Bench, Settings]]:
    """Yield an open bench and settings for each direction that the target has."""
    with ExitStack() as stack:
        bench = None
        for direction in DIRECTIONS:
            directed = settings.but(plan="key", fixed={}, decrypt=direction == "decrypt")
            if bench is None or direction not in bench.build.directions:
                try:
                    built = build(target, directed)
                except MissingDirectionError:
                    continue
                stack.close()  # a real bench serves one image at a time
                bench = stack.enter_context(open_bench(built, directed))
            yield bench, directed
