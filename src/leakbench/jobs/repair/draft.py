"""A repaired program as it stands, built in a scratch folder."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from leakbench.captures.assembly.statements import NUMBER_STEP, Module
from leakbench.captures.assembly.text import OWNER, assembly
from leakbench.captures.benches.inspection import Site
from leakbench.captures.coverage.result import Coverage
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.options import BenchOptions, BuildOptions
from leakbench.captures.sources import Resolved
from leakbench.captures.subject import Subject
from leakbench.jobs.repair.original import Compiled

NOBODY = -1


class Draft:
    """Knows which instruction of the original each address stands for."""

    def __init__(
        self,
        folder: Path,
        modules: Sequence[Module],
        sites: Mapping[int, Site],
        original: Compiled,
        bench: BenchOptions,
    ) -> None:
        for module in modules:
            text = assembly(module, original.board.architecture, sites, with_owners=True)
            (folder / module.name).write_text(text, encoding="utf-8")
        # Without debug information it builds faster, and so do its findings.
        options = BuildOptions().but(compiler=original.compiler, cflag=("-g0",))
        self.subject = Subject(
            Resolved("code", folder, label=f"The repair of {original.target}"), options, bench
        )
        symbols = Elf(self.subject.build(original.directions[0]).path).all_symbols
        labels = sorted(
            (one.address, int(one.name.split("_")[2]) - 1) for one in symbols if one.name.startswith(OWNER)
        )
        self._starts, self._owners = [start for start, _ in labels], [owner for _, owner in labels]

    def owner(self, address: int) -> int:
        """Return the number of an instruction, or `NOBODY` in the harness and the libraries."""
        place = bisect_right(self._starts, address)
        return self._owners[place - 1] if place else NOBODY

    def translated(self, coverage: Coverage, earlier: "Draft") -> Coverage:
        """Return what a search found in an earlier draft, with the addresses of this one."""

        def moved(addresses: Collection[int]) -> frozenset[int]:
            owners = {earlier.owner(address) // NUMBER_STEP for address in addresses} - {NOBODY}
            pairs = zip(self._starts, self._owners, strict=True)
            return frozenset(start for start, owner in pairs if owner // NUMBER_STEP in owners)

        return replace(
            coverage,
            ran=moved(coverage.ran),
            secret=moved(coverage.secret),
            declared=moved(coverage.declared),
        )
