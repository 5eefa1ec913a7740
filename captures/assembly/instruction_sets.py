"""The two instruction sets, behind one interface."""

from typing import Protocol

from leakbench.captures.assembly import riscv, thumb
from leakbench.captures.assembly.statements import Effects, Instruction


class InstructionSet(Protocol):
    @property
    def REGISTERS(self) -> tuple[str, ...]: ...
    @property
    def FLAGS(self) -> frozenset[str]: ...
    @property
    def ARGUMENTS(self) -> frozenset[str]:
        """What a function in another library may read."""

    @property
    def AFTER_RETURN(self) -> frozenset[str]:
        """What a caller in another library may read."""

    @property
    def CALL_KILLS(self) -> frozenset[str]:
        """What no caller expects back from another library."""

    def effects(self, instruction: Instruction) -> Effects: ...


def instruction_set(architecture: str) -> InstructionSet:
    return riscv if architecture == "rv32" else thumb
