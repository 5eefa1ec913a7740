"""The parts of a program in assembly."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

# Where control goes: on; to `target`; into it and back; to the caller; to one of `cases`; or nobody knows.
Flow = Literal["next", "jump", "call", "return", "table", "unknown"]
NUMBER_STEP = 32  # leaves numbers for the parts of an instruction that is split
_OPERAND = re.compile(r"(?:\[[^]]*\]!?|\{[^}]*\}|[^,])+")


@dataclass(frozen=True)
class Instruction:
    mnemonic: str  # without an IT block's condition
    operands: tuple[str, ...] = ()
    condition: str = ""  # of its IT block
    opens_block: bool = False
    target: str = ""  # the label or symbol that is its last operand
    cases: tuple[str, ...] = ()  # the labels in the table of a table branch
    literal: tuple[str, ...] = ()  # the words that it loads from `target`
    size: int = 4  # at most
    number: int = -1  # what is inserted for an instruction has that one's number
    note: str = ""

    @classmethod
    def of(cls, text: str, size: int = 4) -> "Instruction":
        mnemonic, _, operands = text.partition(" ")
        return cls(mnemonic, tuple(part.strip() for part in _OPERAND.findall(operands)), size=size)

    def aimed_at(self, target: str) -> "Instruction":
        return replace(self, operands=(*self.operands[:-1], target), target=target)

    def __str__(self) -> str:
        name, dot, suffix = self.mnemonic.partition(".")
        name, dot, suffix = (name, dot, suffix) if name else (self.mnemonic, "", "")
        return f"{f'{name}{self.condition}{dot}{suffix}':7} {', '.join(self.operands)}".rstrip()


@dataclass(frozen=True)
class Label:
    name: str


@dataclass(frozen=True)
class Directive:
    text: str
    size: int = 0  # at most
    is_data: bool = False


Statement = Instruction | Label | Directive


@dataclass(frozen=True)
class Effects:
    """`kills` are the registers and flags that an instruction is sure to overwrite."""

    reads: frozenset[str]
    kills: frozenset[str]
    flow: Flow = "next"
    is_conditional: bool = False
    is_load: bool = False
    is_store: bool = False


@dataclass(frozen=True)
class Section:
    statements: Sequence[Statement]
    is_rigid: bool = False  # it computes with its own addresses, so nothing in it may move


@dataclass(frozen=True)
class Module:
    """What one source file became."""

    name: str
    sections: Sequence[Section]
    exported: frozenset[str]
    weak: frozenset[str]
    imported: frozenset[str]
    address_taken: frozenset[str]

    def instructions(self) -> Iterator[Instruction]:
        statements = (one for section in self.sections for one in section.statements)
        return (one for one in statements if isinstance(one, Instruction))

    def rewritten(self, rewrite: Callable[[Instruction], Iterable[Statement]]) -> "Module":
        def statements(section: Section) -> Iterator[Statement]:
            for one in section.statements:
                yield from rewrite(one) if isinstance(one, Instruction) else [one]

        return replace(self, sections=[replace(one, statements=[*statements(one)]) for one in self.sections])
