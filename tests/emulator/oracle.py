"""Runs the same code from the same state on the lane emulator and on Unicorn."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import unicorn
from unicorn import arm_const, riscv_const

from leakbench._engine import emulator

RAM_BYTES = 0x1000  # at address 0, so that small numbers are pointers
STATUS = 16
ARM_MODELS = {
    "cortex-m0": arm_const.UC_CPU_ARM_CORTEX_M0,
    "cortex-m3": arm_const.UC_CPU_ARM_CORTEX_M3,
    "cortex-m4": arm_const.UC_CPU_ARM_CORTEX_M4,
    "cortex-a9": arm_const.UC_CPU_ARM_CORTEX_A9,
}
STATUS_BITS = {
    "cortex-m0": 0xF000_0000,
    "cortex-m3": 0xF800_0000,
    "cortex-m4": 0xF80F_0000,
    "cortex-a9": 0xF80F_0000,
}
BANK_WORDS = {"cortex-m4": 32, "cortex-a9": 64}


@cache
def return_address():
    """Code that ends here returns by running off its end, and so may use every register."""
    machine = emulator.Machine("cortex-m0", [emulator.Region(0, 4, "flash", bytes.fromhex("7047"))])  # bx lr
    return int(machine.run(1, [emulator.Call(0, 0)]).calls[0].registers[0, 14]) & ~1


def register_numbers(core):
    if core == "neorv32":
        return list(range(1, 32))
    return [*range(15), STATUS, *range(32, 32 + BANK_WORDS.get(core, 0))]


def stack_register(core):
    return 2 if core == "neorv32" else 13


class Unicorn:
    """One Unicorn processor, with registers numbered as in the lane emulator."""

    def __init__(self, core):
        self.core = core
        if core == "neorv32":
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self.names = [riscv_const.UC_RISCV_REG_X0 + number for number in range(1, 32)]
            self.pc_name = riscv_const.UC_RISCV_REG_PC
        else:
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self.cpu.ctl_set_cpu_model(ARM_MODELS[core])
            self.names = [getattr(arm_const, f"UC_ARM_REG_R{number}") for number in range(15)]
            self.pc_name = arm_const.UC_ARM_REG_PC
            if core == "cortex-a9":
                self.cpu.reg_write(arm_const.UC_ARM_REG_C1_C0_2, 0xF << 20)
                self.cpu.reg_write(arm_const.UC_ARM_REG_FPEXC, 1 << 30)
        self.status_name = arm_const.UC_ARM_REG_CPSR
        self.doubles = [arm_const.UC_ARM_REG_D0 + number for number in range(BANK_WORDS.get(core, 0) // 2)]
        self.reset = self.cpu.context_save()

    def load(self, values):
        """Reset the processor, and set the registers of `register_numbers`."""
        self.cpu.context_restore(self.reset)
        if self.core != "neorv32":
            mode = self.cpu.reg_read(self.status_name) & ~STATUS_BITS["cortex-a9"]
            self.cpu.reg_write(self.status_name, mode | int(values[15]))
        doubles = np.ascontiguousarray(values[16:]).view("<u8").tolist() if self.doubles else []
        words = values[: len(self.names)].tolist()
        self.cpu.reg_write_batch(list(zip(self.names + self.doubles, words + doubles, strict=True)))

    def registers(self):
        words = [self.cpu.reg_read(name) for name in self.names]
        if self.core != "neorv32":
            words.append(self.cpu.reg_read(self.status_name) & STATUS_BITS[self.core])
        doubles = np.array([self.cpu.reg_read(name) for name in self.doubles], "<u8")
        return np.array([*words, *doubles.view("<u4")], np.uint32)

    def start(self, address, until, count=0):
        self.cpu.emu_start(address | (self.core != "neorv32"), until, count=count)

    @property
    def pc(self):
        return self.cpu.reg_read(self.pc_name)


@dataclass
class State:
    registers: np.ndarray  # (lanes, register_numbers)
    ram: np.ndarray  # (lanes, RAM_BYTES)

    def lane(self, lane):
        return self.lanes([lane])

    def lanes(self, lanes):
        return State(self.registers[lanes], self.ram[lanes])


class Pair:
    """Both emulators, for code that ends at the return address and has RAM at 0."""

    CODE_BYTES = 0x8000
    MARGIN = bytes(range(255)) * 16  # before the code, for literal loads

    def __init__(self, core):
        self.core = core
        self.numbers = register_numbers(core)
        self.unicorn = Unicorn(core)
        self.unicorn.cpu.mem_map(0, RAM_BYTES)
        self.unicorn.cpu.mem_map(return_address() + 16 - self.CODE_BYTES, self.CODE_BYTES, 5)
        self.code = self.image = b""

    def set_code(self, code):
        self.code = code
        self.image = self.MARGIN + bytes(len(code) % 4) + code
        self.entry = return_address() - len(code)
        self.unicorn.cpu.mem_write(return_address() - len(self.image), self.image)
        self.unicorn.cpu.ctl_remove_cache(return_address() + 16 - self.CODE_BYTES, return_address() + 16)

    def machine(self, **options):
        flash = emulator.Region(return_address() - len(self.image), len(self.image), "flash", self.image)
        return emulator.Machine(
            self.core, [flash, emulator.Region(0, RAM_BYTES)], **{"threads": 1, **options}
        )

    def steps(self, state, **options):
        registers = dict(zip(self.numbers, state.registers.T, strict=True))
        call = emulator.Call(self.entry, 0, registers=registers, **options)
        return [emulator.Write(0, state.ram), call, emulator.Read(0, RAM_BYTES)]

    def ours(self, state, **options):
        run = self.machine().run(len(state.ram), self.steps(state, **options))
        return State(run.calls[0].registers[:, self.numbers], run.reads[0])

    def theirs(self, state, count=0):
        registers, ram = [], []
        for values, memory in zip(state.registers, state.ram, strict=True):
            self.unicorn.load(values)
            self.unicorn.cpu.mem_write(0, memory.tobytes())
            self.unicorn.start(self.entry, return_address(), count)
            registers.append(self.unicorn.registers())
            ram.append(np.frombuffer(self.unicorn.cpu.mem_read(0, RAM_BYTES), np.uint8))
        return State(np.array(registers), np.array(ram))

    def differences(self, ours, theirs):
        found = [
            f"lane {lane} register {self.numbers[index]}: {ours.registers[lane, index]:#x}, "
            f"not {theirs.registers[lane, index]:#x}"
            for lane, index in np.argwhere(ours.registers != theirs.registers)[:3]
        ]
        if not np.array_equal(ours.ram, theirs.ram):
            found.append(f"memory at (lane, address) {np.argwhere(ours.ram != theirs.ram)[0]}")
        return found

    def random_state(self, random, lanes, *, pointers=False):
        """Registers are pointers into RAM, or else words rich in the edge cases of every element size."""
        shape = (lanes, len(self.numbers))
        words = random.integers(0, 1 << 32, shape, dtype=np.uint32)
        edges = random.choice(np.array([0, 0, 1, 0x7F, 0x80, 0xFF, 0xFF], np.uint8), (*shape, 4)).view("<u4")[
            ..., 0
        ]
        small = random.integers(0, 40, shape, dtype=np.uint32)
        registers = np.choose(
            random.choice(4, shape, p=[0.5, 0.3, 0.15, 0.05]), [words, edges, small, ~small]
        )
        if pointers:
            integers = len(self.unicorn.names)
            alignment = int(random.choice([1, 2, 4, 4, 32]))
            registers[:, :integers] = (0x500 + words[:, :integers] % 0x200) // alignment * alignment
        registers[:, self.numbers.index(stack_register(self.core))] &= ~np.uint32(3)
        if self.core != "neorv32":
            registers[:, 15] = words[:, 15] & STATUS_BITS[self.core]
        return State(registers, np.frombuffer(random.bytes(lanes * RAM_BYTES), np.uint8).reshape(lanes, -1))
