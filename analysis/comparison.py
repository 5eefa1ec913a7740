"""Several evaluations side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from leakbench.analysis import comparison_plots
from leakbench.analysis.cost import DirectionCost
from leakbench.analysis.crossover import Crossover
from leakbench.analysis.document import Block, Caution, Heading, Paragraph, Table
from leakbench.analysis.evaluation import Evaluation, demoted
from leakbench.analysis.published import beside_published
from leakbench.analysis.result import Result, Verdict

_OVERHEADS = {
    "cycles_per_byte": "Cycles",
    "rom_bytes": "ROM",
    "ram_bytes": "RAM",
    "luts": "LUTs",
    "nj_per_bit": "Energy",
}
_TABLE_FIGURES = (
    "cycles_per_byte",
    "rom_bytes",
    "ram_bytes",
    "luts",
    "flip_flops",
    "throughput_mbps",
    "kbps_per_lut",
    "mean_power_mw",
    "peak_power_mw",
    "nj_per_bit",
)
_TVLA_FIGURES = ("verdict", "source", "n_traces", "noise", "max_abs_t", "threshold", "traces_to_detection")
_DETAILED_BUILDS = 16


@dataclass(frozen=True)
class Overhead:
    """A masked build against the unmasked one that it is closest to, when encrypting."""

    masked: str
    unmasked: str
    ratios: dict[str, float]
    random_bytes: int | None
    masked_traces_to_detection: int | None
    unmasked_traces_to_detection: int | None


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    """`names` has a short name for each of `builds`."""

    verdict: Verdict
    builds: tuple[Evaluation, ...]
    names: tuple[str, ...]
    overheads: tuple[Overhead, ...]
    crossovers: tuple[Crossover, ...] = ()
    warnings: tuple[str, ...] = ()
    report: str | None = None

    def has_leak(self) -> bool:
        return any(build.has_leak() for build in self.builds)

    def has_wrong_answer(self) -> bool:
        return any(build.has_wrong_answer() for build in self.builds)

    def summary(self) -> Sequence[Block]:
        ending = [Paragraph(f"Report: {self.report}")] if self.report else []
        return [
            self._leakage_table(),
            self._cost_table(),
            *self._overhead_table(),
            *self._crossover_table(),
            *beside_published(self.names, self.builds),
            *map(Caution, self.warnings),
            *ending,
        ]

    def blocks(self) -> Sequence[Block]:
        blocks: list[Block] = [
            Heading("Summary"),
            self._leakage_table(),
            self._cost_table(),
            *map(Caution, self.warnings),
        ]
        blocks += comparison_plots.plots(self.names, self.builds)
        if self.overheads:
            blocks += [Heading("Masked against unmasked"), *self._overhead_table()]
        if published := beside_published(self.names, self.builds):
            blocks += [Heading("Beside the published figures"), *published]
        if self.crossovers:
            blocks += [Heading("Crossovers"), *self._crossover_table()]
        return blocks

    def whole_table(self) -> Table:
        """Return leakage and cost as one table."""
        leakage, cost = self._leakage_table(), self._cost_table()
        rows = [(*left, *right[1:]) for left, right in zip(leakage.rows, cost.rows, strict=True)]
        return Table((*leakage.columns, *cost.columns[1:]), rows, f"{leakage.caption} {cost.caption}")

    def records(self) -> list[dict[str, Any]]:
        """Return the figures of each build as plain numbers and words, for a spreadsheet."""
        records = []
        for build in self.builds:
            record = {name: build.build[name] for name in ("target", "board", "compiler", "opt", "sha256")}
            record.update(verdict=build.verdict, kat_passed=build.kat.passed, kat_failed=build.kat.failed)
            record["timing_verdict"] = build.timing and build.timing.verdict
            record.update({f"tvla_{name}": getattr(build.tvla, name, None) for name in _TVLA_FIGURES})
            for direction, cost in (build.cost.directions() if build.cost else {}).items():
                record.update(
                    {f"{direction}_{n}": getattr(cost, n) for n in cost.captions() if hasattr(cost, n)}
                )
            record["cycles_source"] = build.cost and build.cost.sources["cycles_per_byte"]
            record["energy_source"] = build.cost and build.cost.sources.get("nj_per_bit")
            records.append(record)
        return records

    def report_blocks(self) -> Sequence[Block]:
        """Describe the comparison and then each build."""
        blocks = list(self.blocks())
        detailed = len(self.builds) <= _DETAILED_BUILDS
        for name, build in zip(self.names, self.builds, strict=True):
            blocks += [
                Heading(name),
                *(demoted(build.blocks(cost_plot=False)) if detailed else build.summary()),
            ]
        return blocks

    def _leakage_table(self) -> Table:
        rows = []
        for name, build in zip(self.names, self.builds, strict=True):
            tvla, timing = build.tvla, build.timing
            rows.append(
                (
                    name,
                    "failed" if build.kat.failed else "passed",
                    timing.verdict if timing else "-",
                    ("yes" if timing.secret_addresses else "no")
                    if timing and timing.method == "exact"
                    else "-",
                    *(_power_cells(build) if tvla else ["-"] * 5),
                )
            )
        columns = (
            "Build",
            "Known answers",
            "Timing",
            "Secret addresses",
            "Power",
            "Peak |t|",
            "Threshold",
            "Noise",
            "Traces to detection",
        )
        ciphers = sorted({build.build["cipher"] for build in self.builds})
        sources = sorted({build.tvla.source for build in self.builds if build.tvla})
        caption = f"Leakage of {', '.join(ciphers)}" + (
            f"; traces are {' or '.join(sources)}." if sources else "."
        )
        return Table(columns, rows, caption)

    def _cost_table(self) -> Table:
        costs = [build.cost.directions() if build.cost else {} for build in self.builds]
        shown = {
            name: caption
            for by_direction in costs
            for cost in by_direction.values()
            for name, (caption, _) in cost.captions().items()
            if name in _TABLE_FIGURES and getattr(cost, name, None) is not None
        }
        rows = [
            (
                name,
                *(
                    " / ".join(_text(cost.get(way), figure) for way in ("encrypt", "decrypt"))
                    for figure in shown
                ),
            )
            for name, cost in zip(self.names, costs, strict=True)
        ]
        sources = {
            f"{shown[name]}: {source}": None
            for build in self.builds
            if build.cost
            for name, source in build.cost.sources.items()
            if name in shown
        }
        return Table(("Build", *shown.values()), rows, f"Cost to encrypt / decrypt. {'; '.join(sources)}.")

    def _crossover_table(self) -> list[Block]:
        rows = [
            (c.first, c.second, str(c.ad_bytes), f"{c.below_bytes} and {c.from_bytes}")
            for c in self.crossovers
        ]
        columns = (
            "Faster on shorter messages",
            "Faster on longer ones",
            "AD bytes",
            "The lead last changes between",
        )
        return (
            [Table(columns, rows, "Message lengths in bytes, encrypting, among those measured.")]
            if rows
            else []
        )

    def _overhead_table(self) -> list[Block]:
        figures = [name for name in _OVERHEADS if any(name in item.ratios for item in self.overheads)]
        detection = {name: detection_text(build) for name, build in zip(self.names, self.builds, strict=True)}
        rows = [
            (
                item.masked,
                item.unmasked,
                f"{detection[item.masked]} against {detection[item.unmasked]}",
                *(f"{item.ratios[name]:.2f}x" if name in item.ratios else "-" for name in figures),
                "-" if item.random_bytes is None else f"{item.random_bytes:,}",
            )
            for item in self.overheads
        ]
        columns = (
            "Masked",
            "Unmasked",
            "Traces to detection",
            *(_OVERHEADS[n] for n in figures),
            "Random bytes",
        )
        return [Table(columns, rows, "What masking costs when encrypting.")] if rows else []


def find_overheads(names: Sequence[str], builds: Sequence[Evaluation]) -> tuple[Overhead, ...]:
    """Pair each masked build with an unmasked one of the same cipher, board, compiler and flags."""
    usable = [
        (name, build, build.cost.encrypt)
        for name, build in zip(names, builds, strict=True)
        if build.cost and build.cost.encrypt
    ]
    overheads = []
    for name, masked, cost in usable:
        rivals = [
            item for item in usable if not _is_masked(item[1]) and _setting(item[1]) == _setting(masked)
        ]
        if not _is_masked(masked) or not rivals:
            continue
        # Masked code has no secret addresses, so the fair baseline is the fastest build without any.
        rival_name, rival, base = min(
            rivals,
            key=lambda item: (
                bool(item[1].timing and item[1].timing.secret_addresses),
                item[2].cycles_per_byte,
            ),
        )
        ratios = {
            figure: getattr(cost, figure) / getattr(base, figure)
            for figure in _OVERHEADS
            if getattr(cost, figure, None) and getattr(base, figure, None)
        }
        detections = (build.tvla.traces_to_detection if build.tvla else None for build in (masked, rival))
        overheads.append(Overhead(name, rival_name, ratios, getattr(cost, "random_bytes", None), *detections))
    return tuple(overheads)


def short_names(builds: Sequence[Evaluation]) -> tuple[str, ...]:
    """Name each build by its strategy and board, and by whatever else tells the builds apart."""
    several_ciphers = len({build.target.rpartition(":")[0] for build in builds}) > 1
    extras: list[Callable[[Evaluation], str]] = [
        lambda b: b.build["compiler"],
        lambda b: f"-O{b.build['opt']}",
    ]
    varying = [extra for extra in extras if len({extra(build) for build in builds}) > 1]
    return tuple(
        " ".join(
            [
                build.target if several_ciphers else build.target.rpartition(":")[2],
                "on",
                build.board,
                *(extra(build) for extra in varying),
            ]
        )
        for build in builds
    )


def detection_text(build: Evaluation) -> str:
    """Say how many traces showed the first leak."""
    tvla = build.tvla
    if tvla is None or tvla.verdict == "invalid":
        return "-"
    if tvla.traces_to_detection is None:
        return "-" if tvla.verdict == "leak" else f"none in {tvla.n_traces:,}"
    noisy = f" (about {tvla.traces_at_default_noise:,} at noise 40)" if tvla.traces_at_default_noise else ""
    return f"{tvla.traces_to_detection:,}{noisy}"


def _power_cells(build: Evaluation) -> list[str]:
    assert build.tvla is not None
    tvla = build.tvla
    numbers = (f"{value:,.1f}" if value == value else "-" for value in (tvla.max_abs_t, tvla.threshold))
    return [tvla.verdict, *numbers, "-" if tvla.noise is None else f"{tvla.noise:g}", detection_text(build)]


def _text(cost: DirectionCost | None, figure: str) -> str:
    return cost.text(figure) if cost and figure in cost.captions() else "-"


def _is_masked(build: Evaluation) -> bool:
    return bool((build.build["shares"] or 1) > 1)


def _setting(build: Evaluation) -> tuple[str, ...]:
    return (build.board, *(build.build[name] for name in ("cipher", "compiler", "opt")))
