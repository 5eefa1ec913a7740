"""Finds the leaks of each case bit by bit, gives each its fix, and looks again."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from leakbench.analysis.bits.findings import BitFinding
from leakbench.analysis.bits.probe import probe_bits
from leakbench.analysis.explain.origins import sort_by_origin
from leakbench.analysis.explain.remedies import BY_BLAME, ONE_WORD
from leakbench.analysis.leakage.options import TvlaOptions
from leakbench.analysis.repair import Fix, Obstacle, Stuck
from leakbench.base.progress import progress
from leakbench.captures.assembly.layout import laid_out
from leakbench.captures.assembly.statements import NUMBER_STEP, Module
from leakbench.captures.benches.inspection import Constants, Site
from leakbench.captures.campaigns.cases import Case
from leakbench.captures.campaigns.choice import choose_cases, coverage_of
from leakbench.captures.campaigns.probing import ProbedCase, Tallies
from leakbench.captures.hardening.program import Program
from leakbench.captures.hardening.wipes import ADDRESS, CELL
from leakbench.captures.options import PlanOptions
from leakbench.jobs.repair.draft import NOBODY, Draft
from leakbench.jobs.repair.original import Original

_SURVEYED_TRACES = 64
_FEW_TRACES = 512  # most leaks show in so few, and the many looks that they take are cheap
_LEFT_OVER = (
    "It overwrites a word that {} left at {}, and even a wipe shows that word. Give its bytes independent masks. "
    "If it was left unmasked before the trace, clear the stack there."
)
_REMEDIES: dict[str, tuple[Obstacle, str]] = {
    "no-room": (
        "no-free-register",
        "The fix needs a free register, or a form of the instruction that writes elsewhere. Free a register here, "
        "or give the result and its sources unrelated masks.",
    ),
    "persists": (
        "persists",
        "It leaks right after a wipe, so one word or one instruction holds related values: bytes under one mask, "
        "an unmasked neighbour, or both shares as operands of a multiply. Give them independent masks.",
    ),
    "rigid": (
        "fixed-code",
        "This code computes with its own address, so nothing can be inserted. Use labels instead.",
    ),
    "foreign": (
        "fixed-code",
        "This is a helper of the compiler, or the random generator. Keep shares out of it, for example by writing "
        "64-bit shifts and products with 32-bit words.",
    ),
}


class Mender:
    """`make` builds some modules. `stuck` has what the latest sweep could not mend."""

    def __init__(
        self,
        original: Original,
        make: Callable[[Sequence[Module]], Draft],
        architecture: str,
        plan: PlanOptions,
        test: TvlaOptions,
    ) -> None:
        self._sites, self._make, self._plan, self._test = original.sites, make, plan, test
        self.unchanged = [laid_out(module, architecture) for module in original.modules]
        self.first = self.draft = make(self.unchanged)
        self.cases = choose_cases(self.first.subject, plan)
        self.paths = [
            self.cases[0],
            *(case for case in self.cases[1:] if case.options.fixed_values == "zeros"),
        ]
        self.program = Program(original.modules, architecture, self._survey())
        self.stuck: dict[tuple[object, ...], Stuck] = {}
        self.needless = 0
        self._tallies = Tallies()

    def mend(self) -> None:
        """Sweep with few traces, take out what that made needless, and then sweep with all."""
        is_masked = self.first.subject.build(self._plan.direction).masked
        self._sweep(self.paths if is_masked else self.paths[:1], _FEW_TRACES)
        if any(one.kind == "unmasked" for one in self.stuck.values()):
            return  # the code must change first
        self.needless = self.program.prune()
        self.program.add_scratch_words()
        self.program.merge()
        self._rebuild()
        self.stuck.clear()
        self._sweep(self.cases, self._plan.traces)
        self._tallies.kept.clear()

    def take(self, findings: Sequence[BitFinding], case: Case) -> bool:
        """Fix findings in the present draft. Tell whether that changed it."""
        probed = ProbedCase(self.draft.subject.bench(case.options.direction), case)
        origins, others = sort_by_origin(findings, probed.processor, probed.example())
        for origin in origins:
            self._give_up(origin.finding, "unmasked", BY_BLAME["input" if origin.is_loaded else "source"])
        asked, changed = set(), False
        for finding in others:
            owner = self.draft.owner(finding.address)
            if finding.kind != "first-order":
                self._give_up(finding, "shares-in-one-word", ONE_WORD)
            elif (owner, finding.component) not in asked:
                asked.add((owner, finding.component))
                earlier = self.draft.owner(finding.earlier.address) if finding.earlier else None
                outcome = (
                    "foreign" if owner == NOBODY else self.program.add(owner, finding.component, earlier)
                )
                changed |= outcome == "added"
                if outcome == "persists" and finding.component == CELL and (left := self._origin(earlier)):
                    self._give_up(finding, "persists", _LEFT_OVER.format(left.function, left.place))
                elif outcome != "added":
                    self._give_up(finding, *_REMEDIES[outcome])
        if changed:
            self._rebuild()
        return changed

    def site(self, address: int) -> Site | None:
        """Return where the code at an address of the present draft came from."""
        return self._origin(self.draft.owner(address))

    def notes(self) -> dict[int, str]:
        """Return the reason for each fix, by the number of its instruction."""
        notes = {
            parts[0].number: "split, so that wipes fit between its words"
            for parts in self.program.parts.values()
        }
        notes |= dict.fromkeys(self.program.edges(), "the wipes nearby have a word of their own on the stack")
        for number, needs in self.program.needs.items():
            reasons = [
                self._reason([name for name in needs if needs[name] == earlier and name != ADDRESS], earlier)
                for earlier in dict.fromkeys(earlier for name, earlier in needs.items() if name != ADDRESS)
            ] + ["its index met its data on port_b"] * (ADDRESS in needs)
            notes |= {number: "; ".join([*filter(None, [notes.get(number)]), *reasons])} if needs else {}
        return notes

    def fixes(self) -> list[Fix]:
        program, notes, fixes = self.program, self.notes(), []
        for whole in sorted({number - number % NUMBER_STEP for number in notes}):
            numbers = [part.number for part in program.parts.get(whole, [program.instructions[whole]])]
            site, needs = self._sites[whole], [name for one in numbers for name in program.needs.get(one, ())]
            fixes.append(
                Fix(
                    kind="split" if whole in program.parts else "wipe",
                    file=site.file,
                    line=site.line,
                    function=site.function,
                    instruction=_text(program.instructions[whole]),
                    components=tuple(dict.fromkeys(name for name in needs if name != ADDRESS)),
                    reason="; ".join(notes[one] for one in numbers if one in notes),
                    code=tuple(_text(line) for one in numbers for line in program.code(one)),
                )
            )
        return fixes

    def _survey(self) -> dict[int, Constants]:
        """Every secret is random here, whichever plan the user chose."""
        known: dict[int, Constants] = {}
        for case in self.paths:
            varied = replace(
                case, options=case.options.but(plan="forgery" if case.options.forges else "secrets")
            )
            probed = ProbedCase(self.first.subject.bench(case.options.direction), varied)
            for address, found in probed.processor.survey(probed.example(_SURVEYED_TRACES, 1)).items():
                known[address] = known[address] & found if address in known else found
        # An IT instruction comes first, and belongs to the instruction after it.
        return {self.first.owner(address): found for address, found in sorted(known.items())}

    def _sweep(self, cases: Sequence[Case], traces: int | None) -> None:
        with progress("Mending", len(cases)) as advance:
            for case in cases:
                settled = dict(self.stuck)
                while self.take(self._findings(case, traces), case):
                    self.stuck = dict(settled)  # a fix elsewhere may have mended it
                advance(1)

    def _findings(self, case: Case, traces: int | None) -> Sequence[BitFinding]:
        direction = case.options.direction
        probed, coverage = ProbedCase(self.draft.subject.bench(direction), case, self._tallies), None
        if probed.has_public_data:
            coverage = self.draft.translated(
                coverage_of(self.first.subject, self._plan, direction), self.first
            )
        return probe_bits(probed, coverage, self._test, traces).findings

    def _rebuild(self) -> None:
        self.draft = self._make(self.program.modules({}))

    def _give_up(self, finding: BitFinding, kind: Obstacle, remedy: str) -> None:
        owner = self.draft.owner(finding.address)
        at = self._origin(owner) or finding
        instruction = finding.instruction if owner == NOBODY else _text(self.program.instructions[owner])
        stuck = Stuck.at(at, kind, instruction, finding.component, remedy)
        self.stuck.setdefault((kind, at.file, at.function, at.line or instruction), stuck)

    def _origin(self, number: int | None) -> Site | None:
        return None if number is None else self._sites.get(number - number % NUMBER_STEP)

    def _reason(self, components: Sequence[str], earlier: int | None) -> str:
        component = ", ".join(components)
        if earlier is None or not (site := self._origin(earlier)):
            return f"{component} held a related value"
        return f"{component} held a related value from {self.program.instructions[earlier].mnemonic} at {site.place}"


def _text(instruction: object) -> str:
    return " ".join(str(instruction).split())
