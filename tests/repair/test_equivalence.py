"""With every possible fix inserted, a random program computes under Unicorn what the original does."""

import random
import subprocess
from collections import Counter

import numpy as np
import pytest

from leakbench.captures.assembly.lifting import Lifter
from leakbench.captures.assembly.text import assembly
from leakbench.captures.benches.inspection import Constants
from leakbench.captures.builds.boards import find_board
from leakbench.captures.builds.cache import digest
from leakbench.captures.firmware.elf import Elf
from leakbench.captures.firmware.link import link
from leakbench.captures.firmware.toolchain import find_toolchain
from leakbench.captures.hardening import wipes
from leakbench.captures.hardening.program import Program
from tests.emulator.oracle import Unicorn, register_numbers, stack_register
from tests.repair.random_programs import BUFFER_BYTES, random_program

BOARDS = {"stm32f0": "cortex-m0", "stm32f1": "cortex-m3", "neorv32": "neorv32"}
COMPONENTS = [wipes.PORT_A, wipes.PORT_B, wipes.RESULT, wipes.SHIFTER, wipes.FLAGS, wipes.LOAD_BUS]
COMPONENTS += [wipes.STORE_BUS, wipes.SHARED_BUS, wipes.PORT_B, wipes.DESTINATION, wipes.CELL]
BUFFER, STACK, END = 0x3000_0000, 0x3000_0F00, 0x3000_0FF0
SEEDS = 4


def assembled(toolchain, text, folder):
    stem = folder / digest(text, toolchain.compiler)  # the linker's cache knows objects by their names
    source, output = stem.with_suffix(".S"), stem.with_suffix(".o")
    source.write_text(text)
    flags = ["-mno-relax"] * (toolchain.board.architecture == "rv32")
    done = subprocess.run(
        [*toolchain.command, *toolchain.machine_flags, *flags, "-c", source, "-o", output],
        capture_output=True,
    )
    assert not done.returncode, done.stderr.decode()
    return output


def hardened(path, architecture, chance, share):
    """Any live register may pass for public here, since no wipe may change a result, whatever it passes around."""
    lifter = Lifter(architecture)
    module = lifter.lift(path, "f.S", {})
    slots = [frozenset(), frozenset({8})]
    known = {
        one.number: Constants(chance.choice([0, chance.getrandbits(32)]), chance.choice(slots))
        for one in module.instructions()
    }
    program, outcomes = Program([module], architecture, known), Counter()
    for _ in range(2):  # the second time for the parts of what was split
        for number in [number for number in program.instructions if number not in program.parts]:
            for component in chance.sample(COMPONENTS, len(COMPONENTS)):
                if chance.random() < share and number not in program.parts:
                    outcomes[program.add(number, component, None)] += 1
    program.prune()
    program.add_scratch_words()
    program.merge()
    assert outcomes["added"] > outcomes["no-room"] and not outcomes["rigid"]
    return assembly(program.modules({})[0], architecture, lifter.sites)


def results(core, image, seed):
    """Return the buffer and the registers that a function must keep, after each of some calls."""
    elf, processor, chance = Elf(image), Unicorn(core), np.random.default_rng(seed)
    loaded = [one for one in elf.sections.values() if one.name in (".text", ".rodata")]
    processor.cpu.mem_map(min(one.address for one in loaded) & ~0xFFF, 0x10_0000)
    processor.cpu.mem_map(BUFFER, 0x1000)
    for section in loaded:
        processor.cpu.mem_write(section.address, section.data)
    numbers, is_arm = register_numbers(core), core != "neorv32"
    given = {0: BUFFER, 14: END | 1, 16: 0} if is_arm else {10: BUFFER, 1: END}
    kept = [0, *range(4, 12), 13] if is_arm else [10, 2, 3, 4, 8, 9, *range(18, 28)]
    for _ in range(12):
        registers = chance.integers(1 << 32, size=len(numbers), dtype=np.uint32)
        for number, value in (given | {stack_register(core): STACK}).items():
            registers[numbers.index(number)] = value
        processor.load(registers)
        processor.cpu.mem_write(BUFFER, chance.bytes(0x1000))
        processor.start(elf.symbols["f"].address & ~1, END, 1_000_000)
        assert processor.pc == END
        after = processor.registers()
        yield bytes(processor.cpu.mem_read(BUFFER, BUFFER_BYTES)), [after[numbers.index(one)] for one in kept]


def check(board, seed, folder):
    chance, core = random.Random(seed), BOARDS[board]
    first, second = (find_toolchain(find_board(board), name) for name in chance.sample(["clang", "gcc"], 2))
    architecture = first.board.architecture
    old = assembled(first, random_program(architecture, seed), folder)
    text = hardened(old, architecture, chance, (1, 0.5, 0.15)[seed % 3])
    new = assembled(second, text, folder)
    before, after = ([*results(core, link(first, [one], roots=["f"]), seed)] for one in (old, new))
    assert before == after and len({memory for memory, _ in before}) == len(before)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("board", BOARDS)
def test_fixes_change_no_result(board, seed, tmp_path):
    check(board, seed, tmp_path)
