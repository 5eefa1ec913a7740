"""Repeats a campaign with other fixed inputs and other wire delays, since one set of either can hide a leak."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

from leakbench.analysis.assessment import Assessment, SetOutcome
from leakbench.analysis.leakage import TvlaOptions
from leakbench.analysis.leakage.result import severity
from leakbench.captures.benches import bench_name
from leakbench.captures.build import Build
from leakbench.captures.settings import DEFAULT_DELAY_SETS, Settings
from leakbench.errors import LeakbenchError

MAX_SETS = 1000


@dataclass(frozen=True)
class Repeats:
    """How many sets to run. `None` leaves the sets of delays to the build."""

    fixed_sets: int = 1
    delay_sets: int | None = None

    def __post_init__(self) -> None:
        for name, count in vars(self).items():
            if count is not None and (isinstance(count, bool) or count not in range(1, MAX_SETS + 1)):
                raise LeakbenchError(f"{name} is {count!r}. Give a whole number from 1 to {MAX_SETS:,}.")

    def changed(self) -> dict[str, int]:
        """Return the counts that are not at their default."""
        return {name: count for name, count in vars(self).items() if count != getattr(Repeats, name)}


ONCE = Repeats(delay_sets=1)


def worst_of_sets(
    build: Build,
    settings: Settings,
    options: TvlaOptions,
    repeats: Repeats,
    run: Callable[[Settings, TvlaOptions], Assessment],
    *,
    prefer_first: bool = False,
) -> Assessment:
    """Run a campaign per set and return the worst, with the error rate split between them.

    With `prefer_first`, a larger |t| alone does not displace the first set.
    """
    rank = slice(-1 if prefer_first else None)
    fixed_sets = range(settings.fixed_set, settings.fixed_set + int(repeats.fixed_sets))
    sets = list(product(delay_sets(build, settings, repeats), fixed_sets))
    options = options.but(alpha=options.alpha / len(sets))
    worst, outcomes, blinded = None, [], False
    for delays, fixed_set in sets:
        result = run(with_set(settings, fixed_set, delays), options)
        outcomes.append(SetOutcome(fixed_set, delays, result.verdict, result.max_abs_t))
        blinded |= result.blinded
        if worst is None or severity(result)[rank] > severity(worst[0])[rank]:
            worst = result, outcomes[-1]
    assert worst is not None
    result, deciding = worst
    if len(sets) > 1:
        reason = f"{result.reason} {_about_sets(deciding, outcomes)}"
        result = replace(result, reason=reason, sets=tuple(outcomes), deciding_set=deciding, blinded=blinded)
    result = replace(result, warnings=(*result.warnings, *idle_warnings(repeats, deciding.delays)))
    return result.with_caveats(result.delay_sets())


def deciding_settings(settings: Settings, result: Assessment) -> Settings:
    """Return the settings of the one campaign that a result's curves come from."""
    deciding = result.deciding_set
    return with_set(settings, deciding.fixed_set, deciding.delays) if deciding else settings


def delay_sets(build: Build, settings: Settings, repeats: Repeats) -> range | list[None]:
    is_simulated = settings.virtual or bench_name(build, settings) == "sim"
    if not (build.board.architecture == "fpga" and is_simulated and settings.glitches):
        return [None]
    from leakbench.captures.cores.options import read_conditions

    several = build.masked and settings.masks and "delays" not in settings.bench_option
    first = read_conditions(settings).delays
    return range(first, first + int(repeats.delay_sets or (DEFAULT_DELAY_SETS if several else 1)))


def idle_warnings(repeats: Repeats, delays: int | None) -> list[str]:
    """Say so if sets of delays were asked for in vain. It is no error, as `compare` mixes cores and firmware."""
    idle = delays is None and (repeats.delay_sets or 1) > 1
    return ["delay_sets has no effect here: only a simulated core with glitches has wire delays."] * idle


def with_set(settings: Settings, fixed_set: int, delays: int | None) -> Settings:
    chosen = {} if delays is None else {"delays": delays}
    return settings.but(fixed_set=fixed_set, bench_option={**settings.bench_option, **chosen})


def _about_sets(deciding: SetOutcome, outcomes: list[SetOutcome]) -> str:
    varied = [
        (kind, flag)
        for kind, flag, values in (
            ("fixed inputs", f"--fixed-set {deciding.fixed_set}", {item.fixed_set for item in outcomes}),
            ("wire delays", f"--bench-option delays={deciding.delays}", {item.delays for item in outcomes}),
        )
        if len(values) > 1
    ]
    kinds, flags = zip(*varied, strict=True)
    sets = f"{len(outcomes):,} sets of {' and '.join(kinds)}"
    if deciding.verdict == "no-leak-detected":
        return f"That holds for each of {sets}."
    alike = sum(item.verdict == deciding.verdict for item in outcomes)
    return f"That is the verdict for {alike:,} of {sets}; the figures are those of {' '.join(flags)}."
