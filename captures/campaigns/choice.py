"""Chooses the cases of an assessment: campaigns that together vary every secret along every path."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any, get_args

from leakbench.base.ciphers import Direction
from leakbench.base.errors import LeakbenchError
from leakbench.base.notices import Notice, Notices, merged
from leakbench.captures.builds.build import Build
from leakbench.captures.campaigns.cases import Case
from leakbench.captures.campaigns.plans import Plan
from leakbench.captures.coverage import explore
from leakbench.captures.coverage.result import Coverage, gap_notice
from leakbench.captures.coverage.routes import Route
from leakbench.captures.options import FixedValues, PlanOptions
from leakbench.captures.subject import Subject

_SINGLE_CAMPAIGNS = ("same", "semi-fixed")  # a control, and a plan that is made for one block


def first_case(subject: Subject, plan: PlanOptions) -> Case:
    """Return the campaign that `tvla` runs with these options."""
    return Case.of(subject.build(plan.direction), plan)


def choose_cases(subject: Subject, plan: PlanOptions, fixed_sets: int = 1) -> list[Case]:
    """Return the cases of software, the first case first. What the user set in `plan` narrows them."""
    first, given = first_case(subject, plan), plan.given()
    if plan.plan in _SINGLE_CAMPAIGNS:
        return [first]
    cases = [first]
    if "plan" not in given:
        cases += _each_input_alone(subject, plan)
    values = [plan.fixed_values] if "fixed_values" in given else get_args(FixedValues)
    sets = [
        {
            "fixed_values": kind,
            "fixed_set": plan.fixed_set + number,
            "fixed": plan.fixed if kind == values[0] else {},
        }
        for kind in values
        for number in range(fixed_sets if kind == "seeded" else 1)
    ]
    for direction in directions(subject, plan):
        routes = coverage_of(subject, plan, direction).cases
        # A wrong tag takes the same paths as a right one, but leaves other values on them.
        rejects = direction == "decrypt" and subject.build(direction).cipher.authenticates
        rejections = [(replace(route, forged=True), sets[len(sets) // 2]) for route in routes if rejects]
        for route, fixed in (*product(routes, sets), *rejections):
            if "plan" not in given:
                name = "forgery" if route.forged else "secrets"
            elif route.forged and not plan.forges:
                continue
            else:
                name = plan.plan
            with suppress(LeakbenchError):  # the user's plan varies an input that is empty on this route
                cases.append(_on_route(subject.build(direction), plan.but(plan=name, **fixed), route))
    return list({(repr(dict(case.options)), case.route): case for case in cases}.values())


def directions(subject: Subject, plan: PlanOptions) -> list[Direction]:
    narrowed = "decrypt" in plan.given() or plan.forges or plan.plan in _SINGLE_CAMPAIGNS
    return [plan.direction] if narrowed else list(subject.directions())


def coverage_of(subject: Subject, plan: PlanOptions, direction: Direction) -> Coverage:
    """Return the paths in one direction, at the lengths that the user left open."""
    lengths: dict[str, Any] = {}
    if _sets_lengths(plan):
        sized = first_case(subject, plan).options
        lengths = {"message_bytes": sized.message_bytes, "ad_bytes": sized.ad_bytes}
    return explore(subject, plan.but(plan="key", fixed={}, decrypt=direction == "decrypt", **lengths))


def coverage_notices(subject: Subject, plan: PlanOptions) -> Notices:
    """Say what the cases leave out. A limit that the user set narrows a pass, and any other gap leaves none."""
    notices = [*_chosen_limits(subject, plan)]
    for direction in directions(subject, plan):
        coverage = coverage_of(subject, plan, direction)
        notices += [*coverage.declarations, *coverage.limits]
        for gap in coverage.gaps:
            chosen = gap.cause == "length" and _sets_lengths(plan)
            notices.append(gap_notice(gap, "blocks" if gap.touches_secret and not chosen else "note"))
    return merged(notices)


def _chosen_limits(subject: Subject, plan: PlanOptions) -> Iterator[Notice]:
    given, first = plan.given(), first_case(subject, plan).options
    limits = {
        f"plan {plan.plan}": "plan" in given,
        f"{plan.direction}ion": len(directions(subject, plan)) < len(list(subject.directions())),
        f"{first.message_bytes:,} message and {first.ad_bytes:,} AD bytes": _sets_lengths(plan),
        f"rounds {subject.build_options.rounds}": subject.build_options.rounds is not None,
        f"fixed values that are {plan.fixed_values}": "fixed_values" in given,
    }
    if named := [text for text, applies in limits.items() if applies]:
        yield Notice("chosen-cases", f"As asked, the power test covers only {'; '.join(named)}.", "narrows")


def _sets_lengths(plan: PlanOptions) -> bool:
    return bool({"message", "ad"} & plan.fixed.keys()) or (plan.message_bytes, plan.ad_bytes) != (None, None)


def _each_input_alone(subject: Subject, plan: PlanOptions) -> Iterator[Case]:
    """These tell which input a leak depends on, if it lies on the usual path."""
    build = subject.build(plan.direction)
    rejects = "decrypt" in directions(subject, plan)
    for name in (*Plan(build.cipher, plan, build.shared_inputs).secrets, *["tag"] * rejects):
        with suppress(LeakbenchError):  # the cipher has no such input, or the user's lengths leave it empty
            case = Case.of(build, plan.but(plan=name))
            if not _sets_lengths(plan) or case.options.ad_bytes == first_case(subject, plan).options.ad_bytes:
                yield case


def _on_route(build: Build, plan: PlanOptions, route: Route) -> Case:
    sized = {"message_bytes": route.message_bytes, "ad_bytes": route.ad_bytes}
    options = plan.but(decrypt=route.direction == "decrypt", **sized)
    special = route.pins or route.placement != "apart"
    return Case.of(build, options, replace(route, draw=0) if special else None)
