"""The builds that the tests of this folder share, so that each is compiled once."""

import pytest

from tests.tools import needs

WARNINGS_AS_ERRORS = ("-Wall", "-Wextra", "-Werror")


def case(target, board, compiler="clang", **options):
    gcc = "gcc" if board == "host" else "arm-none-eabi-gcc"
    return pytest.param(
        target,
        {"board": board, "compiler": compiler, "cflag": WARNINGS_AS_ERRORS, **options},
        marks=[needs(gcc)] if compiler == "gcc" else [],
        id="-".join([target, board, compiler, *map(str, options.values())]),
    )


FIXSLICED = [
    case("paef-forkskinny-128-256:fixsliced", "stm32f0"),
    case("paef-forkskinny-128-288:fixsliced", "stm32f1", "gcc"),
    case("rpaef-forkskinny-128-384:fixsliced", "neorv32"),
]
MASKED = [
    case("paef-forkskinny-128-288:masked", "stm32f1"),
    case("saef-forkskinny-128-256:masked", "stm32f0", "gcc"),
    case("paef-forkskinny-128-256:masked", "cw-nano"),
]
MASKED_C = [
    case("paef-forkskinny-64-192:masked-c", "stm32f1"),
    case("saef-forkskinny-128-192:masked-c", "stm32f2", "gcc", shares=3),
]
OTHER_CIPHERS = [
    case("romulus-n:masked", "stm32f0"),
    case("ascon-aead128:masked", "stm32f1"),
]
