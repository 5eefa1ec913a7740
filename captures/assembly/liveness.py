"""Which registers and flags may still be read, over a whole program.

Calls and returns are followed, since assembly and GCC's own static functions need not keep the calling convention.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from leakbench.captures.assembly.instruction_sets import InstructionSet
from leakbench.captures.assembly.statements import Directive, Effects, Instruction, Label, Module

_NOWHERE = -1


@dataclass
class _Node:
    instruction: Instruction
    effects: Effects
    module: int
    following: int = _NOWHERE
    within: list[int] = field(default_factory=list)  # successors in the same function
    leaves: bool = False  # for the function's caller
    successors: list[int] = field(default_factory=list)
    reads: int = 0
    kills: int = 0


def live_before(modules: Sequence[Module], machine: InstructionSet) -> Mapping[int, frozenset[str]]:
    """Return the live registers and flags before each instruction, by its number."""
    return _Graph(modules, machine).solve()


class _Graph:
    def __init__(self, modules: Sequence[Module], machine: InstructionSet) -> None:
        self._modules, self._machine = modules, machine
        self._names = (*machine.REGISTERS, *sorted(machine.FLAGS))
        self._everything = self._mask(self._names)
        self._nodes: list[_Node] = []
        self._labels: dict[tuple[int, str], int] = {}
        for number, module in enumerate(modules):
            self._add(number, module)
        self._exported = {
            name: (number, name)
            for is_weak in (True, False)
            for number, module in enumerate(modules)
            for name in module.exported
            if (name in module.weak) == is_weak
        }
        self._return_sites: dict[int, list[int]] = defaultdict(list)  # by the function's first node
        for node in self._nodes:
            self._link(node)
        self._link_returns()

    def solve(self) -> Mapping[int, frozenset[str]]:
        live, changed = [0] * len(self._nodes) + [self._everything], True  # the last is `_NOWHERE`
        while changed:
            changed = False
            for index in reversed(range(len(self._nodes))):
                node, after = self._nodes[index], 0
                for successor in node.successors:
                    after |= live[successor]
                before = node.reads | after & ~node.kills
                changed, live[index] = changed or before != live[index], before
        sets = {
            mask: frozenset(name for bit, name in enumerate(self._names) if mask >> bit & 1)
            for mask in set(live)
        }
        return {node.instruction.number: sets[mask] for node, mask in zip(self._nodes, live, strict=False)}

    def _mask(self, names: Iterable[str]) -> int:
        return sum(1 << self._names.index(name) for name in set(names))

    def _add(self, number: int, module: Module) -> None:
        for section in module.sections:
            last, waiting = None, list[str]()
            for one in section.statements:
                if isinstance(one, Label):
                    waiting.append(one.name)
                elif isinstance(one, Directive):
                    last, waiting = (None, []) if one.is_data else (last, waiting)
                else:
                    self._labels |= {(number, name): len(self._nodes) for name in waiting}
                    if last:
                        last.following = len(self._nodes)
                    last, waiting = _Node(one, self._machine.effects(one), number), []
                    self._nodes.append(last)

    def _find(self, module: int, name: str) -> int | None:
        own = name not in self._modules[module].exported and (module, name) in self._labels
        return self._labels.get((module, name) if own else self._exported.get(name, (module, name)))

    def _link(self, node: _Node) -> None:
        effects, instruction = node.effects, node.instruction
        node.reads, node.kills = self._mask(effects.reads), self._mask(effects.kills)
        target = self._find(node.module, instruction.target)
        # The user's project may replace a weak function.
        is_foreign = target is None or any(instruction.target in one.weak for one in self._modules)
        if effects.flow in ("call", "jump") and is_foreign:
            node.reads |= self._mask(self._machine.ARGUMENTS)
        if effects.flow == "call":
            node.within = [node.following]
            if target is not None:
                node.successors.append(target)
                self._return_sites[target].append(node.following)
            else:
                node.kills |= self._mask(self._machine.CALL_KILLS)
            node.successors += [node.following] * (is_foreign or effects.is_conditional)
        else:
            cases = [self._labels[node.module, name] for name in instruction.cases]
            node.within = [*cases, *([target] if effects.flow == "jump" and target is not None else [])]
            node.within += [node.following] * (effects.flow == "next" or effects.is_conditional)
            node.within += [_NOWHERE] * (effects.flow == "unknown" or (effects.flow == "table" and not cases))
            node.successors = list(node.within)
            node.leaves = effects.flow == "return" or (effects.flow == "jump" and is_foreign)
            if node.leaves and effects.flow == "jump":
                node.reads |= self._mask(self._machine.CALL_KILLS - self._machine.FLAGS)
        node.kills *= not effects.is_conditional

    def _link_returns(self) -> None:
        outside = len(self._nodes)  # a caller in another library
        entries: dict[int, list[int]] = defaultdict(list, self._return_sites)
        for number, module in enumerate(self._modules):
            for names, after in ((module.exported, outside), (module.address_taken, _NOWHERE)):
                for name in names:
                    if (entry := self._labels.get((number, name), self._find(number, name))) is not None:
                        entries[entry].append(after)
        unreached = {index for index, node in enumerate(self._nodes) if node.leaves}
        for entry, sites in entries.items():
            seen, waiting = {_NOWHERE}, [entry]
            while waiting:
                if (index := waiting.pop()) not in seen:
                    seen.add(index)
                    waiting += self._nodes[index].within
                    self._nodes[index].successors += sites if self._nodes[index].leaves else ()
            unreached -= seen
        for index in unreached:
            self._nodes[index].successors.append(_NOWHERE)
        nothing = Effects(frozenset(), frozenset())
        self._nodes.append(_Node(Instruction(""), nothing, 0, reads=self._mask(self._machine.AFTER_RETURN)))
