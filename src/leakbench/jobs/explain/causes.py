"""Sorts findings by cause. Two further builds tell the compiler's part, and the lines in macros."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from leakbench.analysis.assessment import bit_measurement
from leakbench.analysis.bits.findings import BitFinding
from leakbench.analysis.bits.probe import probe_bits
from leakbench.analysis.explain.causes import Blame, Cause, Line, group_causes
from leakbench.analysis.explain.findings import Explanation
from leakbench.analysis.explain.origins import Origin, shows_value, sort_by_origin
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.base.errors import LeakbenchError
from leakbench.base.traces import UnusableTracesError
from leakbench.captures.benches.base import Bench
from leakbench.captures.campaigns.cases import Case
from leakbench.captures.campaigns.choice import coverage_of, first_case
from leakbench.captures.campaigns.probing import ProbedCase
from leakbench.captures.firmware import macro_lines
from leakbench.captures.options import PlanOptions
from leakbench.captures.subject import Subject

_ASSEMBLY = (".S", ".s", ".inc")


def has_causes(bench: Bench) -> bool:
    """In code without masks, every secret leaks for the one reason."""
    return bool(bench.processor and bench.build.masked and bench.setup.masks)


def with_causes(
    explanation: Explanation, subject: Subject, plan: PlanOptions, test: TvlaOptions
) -> Explanation:
    """Look at each bit of masked software. What that finds counts, also if the summed traces hide it."""
    bench = subject.bench(plan.direction)
    if not has_causes(bench) or explanation.verdict == "invalid":
        return explanation
    case = first_case(subject, plan)
    probed = ProbedCase(bench, case)
    coverage = coverage_of(subject, plan, plan.direction) if probed.has_public_data else None
    found = probe_bits(probed, coverage, test, plan.traces)
    seen = [bit_measurement(found, case, test.effect)] if found.findings else []
    causes = causes_of(subject, case, found.findings)
    return replace(explanation, causes=causes, measurements=(*explanation.measurements, *seen))


def causes_of(subject: Subject, case: Case, findings: Sequence[BitFinding]) -> tuple[Cause, ...]:
    if not findings:
        return ()
    with subject.emulator(case.options.direction) as bench:
        probed = ProbedCase(bench, case)
        origins, others = sort_by_origin(findings, probed.processor, probed.example())
    blames = blames_of(subject, case, origins)
    shown = (*others, *(origin.finding for origin in origins))
    addresses = [one.address for one in shown if not one.file.endswith(_ASSEMBLY)]
    return group_causes(origins, others, blames.__getitem__, _inside_macros(subject, case, addresses))


def blames_of(subject: Subject, case: Case, origins: Sequence[Origin]) -> Mapping[Origin, Blame]:
    """The compiler is to blame for a file that has nothing unmasked without optimisation."""
    built = subject.build(case.options.direction)
    in_doubt = [one for one in origins if not one.is_loaded and not one.finding.file.endswith(_ASSEMBLY)]
    plain = unmasked_files(subject.varied(built, opt="0"), case) if in_doubt and built.compiler else None

    def blame(origin: Origin) -> Blame:
        if origin not in in_doubt:
            return "input" if origin.is_loaded else "source"
        if plain is None or not origin.finding.file:
            return "unknown"
        return "source" if Path(origin.finding.file) in plain else "compiler"

    return {origin: blame(origin) for origin in origins}


def unmasked_files(subject: Subject, case: Case) -> set[Path] | None:
    """Return the source files in which a value becomes unmasked, or `None` if the build does not work."""
    with suppress(LeakbenchError, UnusableTracesError), subject.emulator(case.options.direction) as bench:
        probed = ProbedCase(bench, case, components=("value", "compare"))
        coverage = (
            coverage_of(subject, case.options, case.options.direction) if probed.has_public_data else None
        )
        values = [*filter(shows_value, probe_bits(probed, coverage, TvlaOptions()).findings)]
        return {
            Path(one.finding.file) for one in sort_by_origin(values, probed.processor, probed.example())[0]
        }
    return None


def _inside_macros(subject: Subject, case: Case, addresses: Sequence[int]) -> Mapping[int, Line]:
    """The lines of the second build hold for the first only if both have the same code."""
    built = subject.build(case.options.direction)
    marked = subject.varied(built, define=(*subject.build_options.define, macro_lines.MACRO))
    with suppress(LeakbenchError):
        if addresses and built.compiler and marked.build(case.options.direction).sha256 == built.sha256:
            with marked.emulator(case.options.direction) as bench:
                assert bench.processor
                sites = map(bench.processor.site, addresses)
                return {site.address: (site.file, site.line) for site in sites if site.file}
    return {}
