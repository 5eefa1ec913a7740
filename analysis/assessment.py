"""A TVLA with what makes it trustworthy: counts, data-quality checks and controls."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from leakbench.analysis.document import Block, Paragraph, Table
from leakbench.analysis.leakage import TvlaResult
from leakbench.analysis.leakage.display import show_t
from leakbench.analysis.result import Verdict
from leakbench.captures.settings import DEFAULT_NOISE


@dataclass(frozen=True)
class Check:
    """One check of the traces themselves."""

    check: str
    passed: bool
    text: str


@dataclass(frozen=True)
class Control:
    """A campaign whose outcome is known beforehand."""

    name: str
    must_leak: bool
    passed: bool
    verdict: Verdict
    max_abs_t: float
    n_traces: int

    @classmethod
    def of(cls, name: str, result: TvlaResult, *, must_leak: bool) -> "Control":
        passed = result.verdict != "invalid" and (result.verdict == "leak") == must_leak
        return cls(name, must_leak, passed, result.verdict, result.max_abs_t, result.n_traces)


@dataclass(frozen=True)
class FixedSet:
    """The outcome with one set of fixed inputs."""

    fixed_set: int
    verdict: Verdict
    max_abs_t: float


@dataclass(frozen=True, eq=False)
class Assessment(TvlaResult):
    """What `tvla` returns. With several fixed sets, the curves and figures are those of the worst."""

    noise: float | None = None  # of a simulation
    traces_at_default_noise: int | None = None  # estimated, for a leak found with less noise
    dropped: tuple[int, int] | None = None  # captures lost, by class
    quality: tuple[Check, ...] = ()
    controls: tuple[Control, ...] = ()
    fixed_sets: tuple[FixedSet, ...] = ()

    @classmethod
    def of(
        cls, result: TvlaResult, quality: Sequence[Check] = (), noise: float | None = None
    ) -> "Assessment":
        values = {item.name: getattr(result, item.name) for item in fields(TvlaResult)}
        values["warnings"] = (*result.warnings, *(check.text for check in quality if not check.passed))
        quieter = noise is not None and noise < DEFAULT_NOISE
        estimate = result.traces_at_noise(DEFAULT_NOISE, noise or 0.0) if quieter else None
        return cls(**values, quality=tuple(quality), noise=noise, traces_at_default_noise=estimate)

    def with_controls(self, controls: Sequence[Control]) -> "Assessment":
        """Add controls. If one failed, the test is invalid whatever it found."""
        checked = replace(self, controls=tuple(controls))
        if failed := checked.failed_controls():
            names = " and ".join(f"'{control.name}'" for control in failed)
            return replace(
                checked, verdict="invalid", reason=f"The control {names} failed, so this test proves nothing."
            )
        return checked

    def failed_controls(self) -> list[Control]:
        return [control for control in self.controls if not control.passed]

    def blocks(self) -> Sequence[Block]:
        return [*super().blocks(), *self.further_blocks(), *self.control_blocks()]

    def further_blocks(self) -> list[Block]:
        """Describe the estimate at the default noise, and the other fixed sets."""
        blocks: list[Block] = []
        if self.traces_at_default_noise:
            blocks.append(
                Paragraph(
                    f"This test ran at noise {self.noise:g}. At noise {DEFAULT_NOISE:g}, detection would take "
                    f"about {self.traces_at_default_noise:,} traces (estimated)."
                )
            )
        if self.fixed_sets:
            rows = [(str(item.fixed_set), item.verdict, show_t(item.max_abs_t)) for item in self.fixed_sets]
            blocks.append(
                Table(
                    ("Fixed set", "Verdict", "Largest |t|"), rows, "The error rate is split between the sets."
                )
            )
        return blocks

    def control_blocks(self) -> list[Block]:
        rows = [
            (
                control.name,
                "must leak" if control.must_leak else "must not leak",
                f"{control.n_traces:,}",
                show_t(control.max_abs_t),
                "passed" if control.passed else "failed",
            )
            for control in self.controls
        ]
        return [Table(("Control", "Expectation", "Traces", "Largest |t|", "Outcome"), rows)] if rows else []
