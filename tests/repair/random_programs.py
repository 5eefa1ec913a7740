"""Seeded random functions in assembly. `f` loads its registers from a buffer, computes, and stores them there."""

import random
from itertools import count

BUFFER_BYTES = 512
_SCRATCH = 128  # the offset at which random transfers start
_CONDITIONS = ["eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"]


class _Writer:
    """Control flow that all processors share. A far branch is near its limit, so that insertions push it over."""

    def __init__(self, seed):
        self.chance, self._labels = random.Random(seed), count()
        self.choice, self.below = self.chance.choice, self.chance.randrange

    def label(self):
        return f".L{next(self._labels)}"

    def straight(self, length):
        return [line for _ in range(length) for line in self.step()]

    def text(self, blocks):
        kinds = [self.skip, self.skip, self.far_jump, self.loop, self.call, *self.special()]
        body = [line for _ in range(blocks) for line in (*self.straight(4), *self.choice(kinds)())]
        return "\n".join(self.frame(body, self.straight(5))) + "\n"


class _Thumb(_Writer):
    """r7 points to the buffer."""

    registers = [f"r{number}" for number in range(7)]

    def reg(self):
        return self.choice(self.registers)

    def low(self):
        return f"r{self.below(7)}"

    def listed(self, names):
        chosen = self.chance.sample(names, self.below(2, 5))
        return chosen, "{" + ", ".join(sorted(chosen, key=lambda name: int(name[1:]))) + "}"

    def step(self):
        return self.choice([self.arithmetic, self.arithmetic, self.transfer, self.several])()

    def arithmetic(self):
        d, n, m = self.low(), self.low(), self.low()
        two = self.choice(
            [
                "ands",
                "eors",
                "orrs",
                "bics",
                "adcs",
                "sbcs",
                "rors",
                "lsls",
                "lsrs",
                "mvns",
                "cmp",
                "cmn",
                "tst",
                "rev",
                "uxtb",
                "sxth",
            ]
        )
        return [
            self.choice(
                [
                    f"{two} {d}, {m}",
                    f"{two} {d}, {m}",
                    f"{self.choice(['adds', 'subs'])} {d}, {n}, {self.choice([m, f'#{self.below(8)}'])}",
                    f"{self.choice(['adds', 'subs', 'cmp', 'movs'])} {d}, #{self.below(256)}",
                    f"{self.choice(['lsls', 'lsrs', 'asrs'])} {d}, {m}, #{self.below(1, 32)}",
                    f"muls {d}, {m}, {d}",
                    f"negs {d}, {m}",
                    f"{self.choice(['mov', 'add'])} {d}, r{self.below(8, 11)}",
                    f"mov r{self.below(8, 11)}, {m}",
                    f"ldr {d}, ={self.chance.getrandbits(32) | 1 << 31 | 1}",
                ]
            )
        ]

    def transfer(self):
        index, data = self.chance.sample(self.registers[:7], 2)
        kind, size = self.choice([("", 4), ("h", 2), ("b", 1)])
        name = self.choice(["ldr", "str"])
        return self.choice(
            [
                [f"{name}{kind} {data}, [r7, #{size * self.below(32)}]"],
                [f"{name} {data}, [sp, #{4 * self.below(8)}]"],
                [f"movs {index}, #{_SCRATCH + size * self.below(16)}", f"{name}{kind} {data}, [r7, {index}]"],
                [f"movs {index}, #{4 * self.below(64)}", f"ldr{kind} {index}, [r7, {index}]"],
            ]
        )

    def several(self):
        names, listed = self.listed(self.registers[:7])
        base = self.choice([name for name in self.registers[:7] if name not in names])
        others = "{" + ", ".join(sorted(self.chance.sample(self.registers[:7], len(names)))) + "}"
        return self.choice(
            [
                [f"push {listed}", *self.arithmetic(), f"pop {others}"],
                [f"mov {base}, r7", f"{self.choice(['ldm', 'stm'])} {base}!, {listed}"],
                [f"mov {names[0]}, r7", f"ldm {names[0]}, {listed}"],
            ]
        )

    def pool(self):
        beyond = self.label()
        return [f"b {beyond}", ".ltorg", f"{beyond}:"]

    def skip(self):
        beyond = self.label()
        return [f"b{self.choice(_CONDITIONS)} {beyond}", *self.straight(self.below(30)), f"{beyond}:"]

    def far_jump(self):
        there, back, beyond = self.label(), self.label(), self.label()
        middle = [line for _ in range(4) for line in (*self.straight(40), *self.pool())]
        return [f"b {there}", f"{back}:", *middle, f"b {beyond}", f"{there}:", f"b {back}", f"{beyond}:"]

    def loop(self):
        again = self.label()
        counted = ["ldr r0, [sp, #32]", "subs r0, #1", "str r0, [sp, #32]", f"bne {again}"]
        return ["movs r0, #3", "str r0, [sp, #32]", f"{again}:", *self.straight(self.below(25)), *counted]

    def call(self):
        return ["bl helper", *self.pool()]

    def special(self):
        return [self.table]

    def table(self):
        words, beyond, register = self.label(), self.label(), self.low()
        data = f".word {self.chance.getrandbits(32)}, {self.chance.getrandbits(32)}"
        read = [f"adr {register}, {words}", *self.straight(0), f"ldr {register}, [{register}, #4]"]
        return [*read, f"b {beyond}", ".ltorg", ".balign 4", f"{words}:", data, f"{beyond}:"]

    def frame(self, body, helper):
        high = [f"r{number}" for number in range(8, 11)]
        lines = [".syntax unified", ".thumb", ".global f", ".type f, %function", "f:", "push {r4-r7, lr}"]
        lines += [*(f"mov r{4 + at}, {name}" for at, name in enumerate(high)), "push {r4-r6}", "mov r7, r0"]
        lines += ["sub sp, #40", *(f"str r7, [sp, #{4 * slot}]" for slot in range(9))]
        lines += [
            line for at, name in enumerate(high) for line in (f"ldr r0, [r7, #{4 * at}]", f"mov {name}, r0")
        ]
        lines += [f"ldr r{number}, [r7, #{16 + 4 * number}]" for number in range(7)]
        lines += ["cmp r0, r1", *body, "adcs r0, r1"]
        # Those that are not stored are dead, and so free for the fixes.
        lines += [f"str r{number}, [r7, #{4 * number}]" for number in self.chance.sample(range(7), 5)]
        lines += ["add sp, #40", "pop {r4-r6}", *(f"mov {name}, r{4 + at}" for at, name in enumerate(high))]
        lines += [
            "movs r0, #0",
            "pop {r4-r7, pc}",
            ".ltorg",
            ".type helper, %function",
            "helper:",
            "sub sp, #32",
        ]
        lines += [f"str r7, [sp, #{4 * slot}]" for slot in range(8)]
        return [*lines, *helper, "add sp, #32", "cmp r2, r3", "bx lr", ".ltorg"]


class _WideThumb(_Thumb):
    registers = (*_Thumb.registers, "r8", "r9", "r10")

    def step(self):
        return self.choice([super().step, lambda: [self.wide("")], self.block, self.wide_transfer])()

    def wide(self, condition):
        d, n, m = self.reg(), self.reg(), self.reg()
        name = self.choice(
            ["and", "eor", "orr", "orn", "bic", "add", "adc", "sub", "sbc", "rsb"]
        ) + self.choice(["", "s"])
        shift = f"{self.choice(['lsl', 'lsr', 'asr', 'ror'])} #{self.below(1, 32)}"
        first, second = self.chance.sample(self.registers, 2)
        name, operands = self.choice(
            [
                (name, f"{d}, {n}, {m}"),
                (name, f"{d}, {d}, {m}, {shift}"),
                (name, f"{d}, {n}, #{self.below(256) << self.below(24)}"),
                (self.choice(["add", "eor", "and", "lsl", "mov", "mvn"]), f"{self.low()}, {self.low()}"),
                (self.choice(["cmp", "teq", "tst", "rbit", "clz", "rrx"]), f"{d}, {m}"),
                (self.choice(["ubfx", "sbfx", "bfi"]), f"{d}, {m}, #{self.below(16)}, #{self.below(1, 16)}"),
                (self.choice(["movw", "movt"]), f"{d}, #{self.below(1 << 16)}"),
                (self.choice(["mla", "mls"]), f"{d}, {n}, {m}, {self.reg()}"),
                (self.choice(["umull", "umlal"]), f"{first}, {second}, {n}, {m}"),
                ("mul", f"{d}, {d}, {m}"),
                (self.choice(["ldr", "str", "ldrb", "strh"]), f"{d}, [r7, #{_SCRATCH + 4 * self.below(64)}]"),
                (self.choice(["ldrd", "strd"]), f"{first}, {second}, [r7, #{4 * self.below(64)}]"),
                (self.choice(["ldm", "stm"]), f"r7, {self.listed(self.registers)[1]}"),
                ("ldr", f"{d}, ={self.chance.getrandbits(32) | 1 << 31 | 1}"),
            ]
        )
        return f"{name}{condition} {operands}"

    def block(self):
        first = self.below(len(_CONDITIONS))
        ways = [0, *(self.below(2) for _ in range(self.below(4)))]
        lines = [self.wide(_CONDITIONS[first ^ way]) for way in ways]
        return [f"i{''.join('te'[way] for way in ways)} {_CONDITIONS[first]}", *lines]

    def wide_transfer(self):
        base, first, second = self.chance.sample(self.registers, 3)
        listed = self.listed([name for name in self.registers if name != base])[1]
        name, step = self.choice(["ldr", "str"]), self.choice([-8, 4, 16])
        transfer = self.choice(
            [
                f"{name} {first}, [{base}], #{step}",
                f"{name} {first}, [{base}, #{step}]!",
                f"{name}d {first}, {second}, [{base}], #{step}",
                f"{name}d {first}, {second}, [{base}, #{step}]!",
                f"ldrd {base}, {second}, [{base}]",
                f"{name[:2]}mdb {base}{self.choice(['', '!'])}, {listed}",
                f"{name[:2]}m {base}!, {listed}",
            ]
        )
        return [f"add {base}, r7, #{2 * _SCRATCH}", transfer]

    def special(self):
        return [self.table, self.zero_test, self.switch]

    def zero_test(self):
        beyond, register = self.label(), self.low()
        test = [f"and {register}, {register}, #1", f"{self.choice(['cbz', 'cbnz'])} {register}, {beyond}"]
        return [*test, *self.straight(self.below(1, 6)), f"{beyond}:"]

    def switch(self):
        table, beyond, register = self.label(), self.label(), self.reg()
        cases = [self.label() for _ in range(4)]
        lines = [f"and {register}, {register}, #3", f"tbb [pc, {register}]", f"{table}:"]
        lines += [f".byte ({case} - {table}) / 2" for case in cases] + [".short 0xbf00"] * self.below(2)
        return [
            *lines,
            *(line for case in cases for line in (f"{case}:", *self.straight(6), f"b {beyond}")),
            f"{beyond}:",
        ]


class _Riscv(_Writer):
    """s0 points to the buffer."""

    registers = ("a0", "a1", "a2", "a3", "a4", "t0", "t1", "t2", "s1")

    def reg(self):
        return self.choice(self.registers)

    def step(self):
        d, n, m = self.reg(), self.reg(), self.reg()
        name = self.choice(["add", "sub", "and", "or", "xor", "sll", "srl", "sra", "slt", "sltu"])
        return [
            self.choice(
                [
                    f"{name} {d}, {n}, {m}",
                    f"{name} {d}, {d}, {m}",
                    f"{self.choice(['addi', 'xori', 'andi', 'sltiu'])} {d}, {n}, {self.below(-2048, 2048)}",
                    f"{self.choice(['slli', 'srli', 'srai'])} {d}, {d}, {self.below(32)}",
                    f"li {d}, {self.chance.getrandbits(32)}",
                    f"{self.choice(['lw', 'lh', 'lbu', 'sw', 'sh', 'sb'])} {d}, {4 * self.below(128)}(s0)",
                    f"{self.choice(['lw', 'sw'])} {d}, {4 * self.below(8)}(sp)",
                ]
            )
        ]

    def skip(self, most=30):
        beyond, test = self.label(), self.choice(["blt", "bge", "bltu", "bne"])
        return [
            f"{test} {self.reg()}, {self.reg()}, {beyond}",
            *self.straight(self.below(most)),
            f"{beyond}:",
        ]

    def far_jump(self):
        return self.skip(600)

    def loop(self):
        again = self.label()
        return [
            "li t3, 3",
            f"{again}:",
            *self.straight(self.below(25)),
            "addi t3, t3, -1",
            f"bnez t3, {again}",
        ]

    def call(self):
        return ["call helper"]

    def special(self):
        return [self.table]

    def table(self):
        words, register = self.label(), self.reg()
        beyond, data = self.label(), [".balign 4", f"{words}:", f".word {self.chance.getrandbits(32)}"]
        placed = [[".pushsection .rodata", *data, ".popsection"], [f"j {beyond}", *data, f"{beyond}:"]]
        absolute = [f"lui {register}, %hi({words})", f"lw {register}, %lo({words})({register})"]
        relative = [f"lla {register}, {words}", f"lw {register}, 0({register})"]
        return [*self.choice(placed), *self.choice([absolute, relative, [f"lw {register}, {words}"]])]

    def frame(self, body, helper):
        saved = list(enumerate(("ra", "s0", "s1"), 8))
        lines = [".global f", ".type f, %function", "f:", "addi sp, sp, -48"]
        lines += [*(f"sw {name}, {4 * slot}(sp)" for slot, name in saved), "mv s0, a0"]
        lines += [f"sw s0, {4 * slot}(sp)" for slot in range(8)]
        lines += [f"lw {name}, {4 * at}(s0)" for at, name in enumerate(self.registers)]
        lines += [*body, *(f"sw {self.reg()}, {4 * at}(s0)" for at in range(8))]
        lines += [
            *(f"lw {name}, {4 * slot}(sp)" for slot, name in saved),
            "addi sp, sp, 48",
            "li a0, 0",
            "ret",
        ]
        return [*lines, ".type helper, %function", "helper:", *helper, "ret"]


def random_program(architecture, seed, blocks=8):
    return {"armv6m": _Thumb, "armv7m": _WideThumb, "rv32": _Riscv}[architecture](seed).text(blocks)
