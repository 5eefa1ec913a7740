"""The CAESAR cores in Icarus. benchmarks/core_answers.py runs them on whole files."""

import pytest

from tests.rtl.cases import Case, cases_of, check, cycles_per_block, flipped, modelled
from tests.rtl.designs import core, cores
from tests.rtl.published import OUT_OF_REACH, published_cycles
from tests.rtl.simulation import Simulation
from tests.tools import needs

pytestmark = needs("iverilog")


@pytest.mark.parametrize("recipe", cores("*:high-speed", "*:lightweight"), ids=lambda recipe: recipe.target)
def test_known_answers_and_cycles(recipe, tmp_path):
    block, simulation = recipe.cipher.block_bytes, Simulation(recipe, tmp_path)
    lengths = [(block + 1, block - 1)]
    if recipe.target.endswith("high-speed"):  # the twin runs the same mode, only slower
        lengths += [(0, 0), (block, 0), (2, block + 2)]
    check(simulation, cases_of(modelled(recipe.cipher, lengths), recipe.directions, forge_every=4))
    if recipe.target not in OUT_OF_REACH:
        assert cycles_per_block(simulation, "decrypt") <= published_cycles(recipe.target, "decrypt")


@pytest.mark.parametrize("name", ["ascon-128", "silc-led", "ketje-sr"])
def test_every_byte_of_the_tag_is_checked(name, tmp_path):
    recipe = core(f"{name}:high-speed")
    (record,) = modelled(recipe.cipher, [(0, 0)])
    bits = [8 * byte + byte % 8 for byte in range(recipe.cipher.tag_bytes)]
    check(
        Simulation(recipe, tmp_path),
        [Case(record, "decrypt", flipped(record.ciphertext, bit)) for bit in bits],
    )
