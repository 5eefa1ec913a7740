"""Headers that the build generates from ForkSkinny's definition."""

from leakbench.targets.forkae.forkskinny import primitive
from leakbench.targets.skinny.generate import header
from leakbench.targets.skinny.rounds import round_constants


def constants(cipher: str) -> dict[str, str]:
    """Return forkskinny_constants.h: one byte per round, and the branch constant as a block."""
    fork = primitive(cipher)
    return header(
        "forkskinny_constants.h",
        FORKSKINNY_ROUND_CONSTANTS=round_constants(fork.rounds, 7),
        FORKSKINNY_BRANCH_CONSTANT=fork.skinny.to_bytes(fork.branch_constant)[0],
    )
