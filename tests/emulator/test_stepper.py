"""The single processor of a virtual board."""

import numpy as np
import pytest

from leakbench._engine import emulator
from tests.emulator.assembly import DEVICE, FLASH, RAM, STACK, WEIGHTS, program

SOURCE = f"""
vectors: .word {STACK}, {FLASH} + reset - vectors + 1
reset: ldr r4, ={DEVICE}
1:  ldrsb r0, [r4, #4]; strh r0, [r4, #8]
    push {{r0}}; eor r0, r0, r0, ror #3; pop {{r1}}; mla r0, r0, r1, r0; str r0, [r4]
    b 1b
"""


@pytest.fixture
def built():
    return program("cortex-m3", SOURCE)


def test_it_boots_and_pauses_at_each_device_access(built):
    stepper = emulator.Stepper(built.machine(), FLASH, WEIGHTS)
    assert stepper.pc == built["reset"]
    assert stepper.run(100) == stepper.run(100) == ("read", DEVICE + 4, 1, 0)
    stepper.answer(0x80)
    assert stepper.run(100) == ("write", DEVICE + 8, 2, 0xFF80)
    mixed = 0xFFFF_FF80 ^ 0x1FFF_FFF0
    assert stepper.run(100) == ("write", DEVICE, 4, (mixed * 0xFFFF_FF80 + mixed) % 2**32)
    assert stepper.read(STACK - 4, 4) == b"\x80\xff\xff\xff"
    with pytest.raises(ValueError, match="no read is waiting"):
        stepper.answer(0)


def test_pauses_change_neither_samples_nor_cycles():
    code = "movs r0, #5; ldr r4, =0x40000000; 1: ldr r1, [r4]; push {r0}; muls r0, r0; str r0, [r4]; pop {r0}"
    source = f".word {STACK}, {FLASH + 9}; f: {code}; subs r0, #1; bne 1b; end: strb r0, [r4, #1]; bx lr"
    built, recording = program("cortex-m3", source), emulator.Recording(WEIGHTS)
    expected = (
        built.machine(wait_states=1).run(1, [built.call("f", stop_at=built["end"])], recording).samples[0]
    )
    stepper = emulator.Stepper(built.machine(), FLASH, WEIGHTS)
    stepper.recording, stepper.wait_states = True, 1
    pieces = []
    while (pause := stepper.run(1))[1] != DEVICE + 1:
        if pause[0] == "read":
            stepper.answer(0)
        pieces.append(stepper.take_samples())
    np.testing.assert_allclose(np.concatenate(pieces), expected * recording.scale, atol=1e-4)
    assert stepper.cycles == len(expected)


def test_nothing_is_sampled_unless_asked_and_faults_are_raised():
    built = program("neorv32", f"li a0, {RAM}; lw a1, 0(a0); lw a1, 0(a1)")
    stepper = emulator.Stepper(built.machine(), FLASH, WEIGHTS)
    stepper.write(RAM, (0x1234).to_bytes(4, "little"))
    with pytest.raises(emulator.Fault, match="address 0x00001234"):
        stepper.run(100)
    assert len(stepper.take_samples()) == 0


def test_an_erased_chip_does_not_boot(built):
    with pytest.raises(ValueError, match="no vector table"):
        emulator.Stepper(built.machine(), FLASH + 0x1000, WEIGHTS)
