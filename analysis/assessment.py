"""A TVLA with what makes it trustworthy: counts, data-quality checks and controls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

from leakbench.analysis.caveats import (
    CONTROL_ONLY,
    caveats_of,
    depends_on_delays,
    is_control,
    simulated_noise,
)
from leakbench.analysis.document import Block, Paragraph, Table
from leakbench.analysis.leakage import TvlaResult
from leakbench.analysis.leakage.display import show_t
from leakbench.analysis.quality import Quality
from leakbench.analysis.result import INTERNAL, Verdict
from leakbench.captures.settings import DEFAULT_DELAY_SETS, DEFAULT_NOISE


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
class SetOutcome:
    """The outcome with one set of fixed inputs and, for a simulated core, of wire delays."""

    fixed_set: int
    delays: int | None
    verdict: Verdict
    max_abs_t: float


@dataclass(frozen=True, eq=False)
class Assessment(TvlaResult):
    """What `tvla` returns. With several sets, the curves and figures are those of the deciding one."""

    noise: float | None = None  # of a simulation
    traces_at_default_noise: int | None = None  # estimated, for a leak found with less noise
    dropped_by_class: tuple[int, int] | None = None  # captures lost
    quality: tuple[Check, ...] = ()
    controls: tuple[Control, ...] = ()
    sets: tuple[SetOutcome, ...] = ()
    deciding_set: SetOutcome | None = None
    blinded: bool = field(
        default=False, metadata=INTERNAL, repr=False
    )  # by a fault of the traces, in any set

    @classmethod
    def of(cls, result: TvlaResult, checked: Quality | None = None) -> "Assessment":
        quality = tuple(Check(*finding) for finding in checked.findings) if checked else ()
        blinding = _blinding(result, checked) if checked else ()
        failed = [check for check in quality if not check.passed]
        values = {item.name: getattr(result, item.name) for item in fields(TvlaResult)}
        values["warnings"] = (*result.warnings, *(check.text for check in failed))
        if failed and result.verdict == "no-leak-detected":
            values["verdict"], values["reason"] = _despite(result, failed, blinding)
        noise = simulated_noise(result)
        quieter = noise is not None and noise < DEFAULT_NOISE
        estimate = result.traces_at_noise(DEFAULT_NOISE, noise or 0.0) if quieter else None
        return cls(
            **values, quality=quality, noise=noise, traces_at_default_noise=estimate, blinded=bool(blinding)
        )

    def delay_sets(self) -> int:
        return len({item.delays for item in self.sets}) or 1

    def with_caveats(self, delay_sets: int | None) -> "Assessment":
        """Add what the campaign could not have found. It depends on the sets, so it comes last.

        `delay_sets` is how many were run, or `None` for traces whose one set the user has not accepted.
        """
        if delay_sets or not depends_on_delays(self):
            return replace(self, warnings=(*self.warnings, *caveats_of(self, delay_sets or 1)))
        caveats = caveats_of(self, DEFAULT_DELAY_SETS)  # the verdict itself speaks of the delays
        result = replace(self, warnings=(*self.warnings, *caveats), blinded=True)
        if self.verdict != "no-leak-detected":
            return result
        reason = (
            "Nothing crossed the threshold, but these traces have one set of wire delays, and others can show a "
            f"glitch leak. Test the target, which tries {DEFAULT_DELAY_SETS} sets, or accept one with --delay-sets 1."
        )
        return replace(result, verdict="inconclusive", reason=reason)

    def on_build(self) -> tuple[Verdict, str]:
        """Return the verdict and reason as they bear on the build, of which a control says nothing."""
        if self.verdict == "no-leak-detected" and is_control(self):
            return "inconclusive", CONTROL_ONLY
        return self.verdict, self.reason

    def has_leak(self) -> bool:
        """A leak stands if the only control that failed is one that should have leaked too."""
        if not (failed := self.failed_controls()):
            return super().has_leak()
        return self.traces_to_detection is not None and all(control.must_leak for control in failed)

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

    def scope(self) -> str | None:
        """Say what a campaign covered, and how its controls went."""
        if not (plan := self.provenance.get("plan")):
            return None
        noise = "" if self.noise is None else f", at noise {self.noise:g}"
        passed = len(self.controls) - len(self.failed_controls())
        controls = f" {passed} of {len(self.controls)} controls passed." if self.controls else ""
        return (
            f"Power was tested for {plan['direction']}ion under plan {plan['name']}, to order "
            f"{self.options.order}{noise}.{controls}"
        )

    def noise_estimate(self) -> str | None:
        if not self.traces_at_default_noise:
            return None
        return (
            f"This test ran at noise {self.noise:g}. At noise {DEFAULT_NOISE:g}, detection would take "
            f"about {self.traces_at_default_noise:,} traces (estimated)."
        )

    def further_blocks(self) -> list[Block]:
        """Describe the estimate at the default noise, and the other sets."""
        estimate = self.noise_estimate()
        blocks: list[Block] = [Paragraph(estimate)] if estimate else []
        if self.sets:
            columns = ["Fixed set", "Wire delays", "Verdict", "Largest |t|"]
            rows = [[str(s.fixed_set), str(s.delays), s.verdict, show_t(s.max_abs_t)] for s in self.sets]
            if self.sets[0].delays is None:
                for row in (columns, *rows):
                    del row[1]
            blocks.append(Table(columns, rows, "The error rate is split between the sets."))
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


def _blinding(result: TvlaResult, quality: Quality) -> tuple[str, ...]:
    enough = result.options.effect * math.sqrt(quality.distinct_share)
    too_alike = quality.distinct_share < 1 and result.min_detectable_effect > enough
    return (*quality.blinding, *(["too few traces are distinct"] if too_alike else []))


def _despite(result: TvlaResult, failed: Sequence[Check], blinding: Sequence[str]) -> tuple[Verdict, str]:
    """Return what is left of a pass on traces that failed some checks."""
    if blinding:
        return (
            "inconclusive",
            f"Nothing crossed the threshold, but {' and '.join(blinding)}, which hides leaks.",
        )
    names = ", ".join(check.check for check in failed)
    return result.verdict, f"{result.reason} The traces failed a quality check ({names})."
