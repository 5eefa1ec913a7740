"""The code that replaces one Thumb instruction. No register is reserved: the stack pointer is always public."""

from collections.abc import Iterator
from dataclasses import replace

from leakbench.captures.assembly import thumb
from leakbench.captures.assembly.statements import Instruction
from leakbench.captures.hardening.wipes import (
    ADDRESS,
    CELL,
    DESTINATION,
    FLAGS,
    LOAD_BUS,
    NOTHING,
    PORT_A,
    PORT_B,
    RESULT,
    SHARED_BUS,
    SHIFTER,
    STORE_BUS,
    Room,
    Wipe,
    cheapest,
    cost,
    wipe,
)

_LOW, _GENERAL = thumb.REGISTERS[:8], (*thumb.REGISTERS[:13], "lr")
_PORTS = (PORT_A, PORT_B)
_LOADING, _STORING = (PORT_A, LOAD_BUS, SHARED_BUS), (*_PORTS, STORE_BUS, SHARED_BUS)
_COMMUTATIVE = ("and", "orr", "eor", "mul", "adc")


def fixed(instruction: Instruction, needs: frozenset[str], room: Room, *, is_narrow: bool) -> Wipe | None:
    """Return the instruction with its wipes, or `None` if there is no way. `is_narrow` stands for ARMv6-M."""
    fixer = _Fixer(instruction, needs, is_narrow)
    found = fixer.within(room) or fixer.with_parking(room)
    size = 2 if is_narrow else 4
    return found and replace(
        found, code=tuple(one if one.target else replace(one, size=size) for one in found.code)
    )


def scratch_word(room: Room) -> tuple[Instruction, Instruction] | None:
    """Return the instructions that put a public word on ARMv6-M's stack, and that take it off."""
    public = next((name for name in room.public if name in (*_LOW, "lr")), None)
    return (Instruction.of(f"push {{{public}}}", 2), Instruction.of("add sp, #4", 2)) if public else None


def has_index(instruction: Instruction) -> bool:
    is_store = thumb.operation(instruction)[0] in thumb.SINGLE_STORES
    return is_store and len(thumb.registers_in(instruction.operands[1])) == 2


def _itself(instruction: Instruction) -> Wipe:
    return Wipe(0, frozenset(), (instruction,))


def _cleared(register: str) -> Wipe:
    return wipe(1, (PORT_B, RESULT), f"mov {register}, sp")


class _Fixer:
    def __init__(self, instruction: Instruction, needs: frozenset[str], is_narrow: bool) -> None:
        self._instruction, self._needs, self._is_narrow = instruction, needs, is_narrow
        self._effects, self._usable = thumb.effects(instruction), _LOW if is_narrow else _GENERAL
        self._name = thumb.operation(instruction)[0]
        self._destination = next(iter(self._effects.kills & set(_GENERAL)), "")
        self._detours = ADDRESS in needs or (
            DESTINATION in needs and self._destination in self._effects.reads
        )

    def within(self, room: Room) -> Wipe | None:
        if self._detours:
            spare = next((name for name in self._usable if name in room.dead), None)
            return self._detour(spare, room) if spare and not self._instruction.condition else None
        wipes = self._wipes(self._needs, room, self._destination)
        return wipes and wipes + _itself(self._instruction)

    def with_parking(self, room: Room) -> Wipe | None:
        """Most of ARMv6-M reaches only the low registers, so one of them waits in a high one."""
        high = next((name for name in reversed(_GENERAL[8:]) if name in room.dead), None)
        if not (self._is_narrow and high) or high in self._effects.kills:
            return None
        low = next(name for name in _LOW if name not in self._effects.reads | self._effects.kills)
        park = _cleared(high) + wipe(1, (), f"mov {high}, {low}") + _cleared(low)
        back = wipe(1, (), f"mov {low}, {high}") + _cleared(high)
        room = replace(room, dead=room.dead - {high} | {low}, public=(low,))
        if self._detours:
            inner = self._detour(low, room)
            return inner and park + inner + _cleared(low) + back
        # What is stored first must come last, and needs the low register until then.
        if not (wipes := self._wipes(self._needs, room, self._destination)):
            return None
        return park + wipes + back + _itself(self._instruction)

    def _detour(self, spare: str, room: Room) -> Wipe | None:
        """Compute into another register, or form the address in it."""
        instruction, needs, destination = self._instruction, self._needs, self._destination
        if ADDRESS in needs:
            data, address = instruction.operands
            base, index, *shift = address.strip("[]").split(", ")
            added = wipe(2, (), f"mov {spare}, {base}", f"add {spare}, {index}")
            added = (
                added if self._is_narrow else wipe(1, (), f"add.w {', '.join((spare, base, index, *shift))}")
            )
            first = self._wipes(frozenset({*_PORTS, RESULT, DESTINATION}), room, spare)
            plain = _Fixer(
                replace(instruction, operands=(data, f"[{spare}]")), needs - {ADDRESS}, self._is_narrow
            )
            rest = plain.within(replace(room, dead=room.dead - {spare}))
            return first and rest and first + added + rest + _cleared(spare)
        if not (elsewhere := self._computing_into(spare)):
            return None
        first = self._wipes(needs | {*_PORTS, RESULT} if len(elsewhere.code) > 1 else needs, room, spare)
        back = _cleared(destination) + wipe(1, (), f"mov {destination}, {spare}") + _cleared(spare)
        return first and first + elsewhere + back

    def _computing_into(self, spare: str) -> Wipe | None:
        instruction, name = self._instruction, self._name
        _, *sources = instruction.operands
        if (
            name in ("movt", "bfi", "bfc")
            or self._effects.flow != "next"
            or len(self._effects.kills - thumb.FLAGS) > 1
        ):
            return None
        if name in thumb.SINGLE_LOADS and (len(sources) > 1 or sources[0].endswith("!")):
            return None
        if thumb.sources_are_short(instruction) or name == "mul":
            sources = [sources[0], self._destination] if name == "mul" and self._is_narrow else sources
            if self._is_narrow and name in _COMMUTATIVE:
                swapped = replace(
                    instruction, operands=(spare, self._destination, *[spare] * (name == "mul"))
                )
                return wipe(1, (), f"mov {spare}, {sources[0]}") + _cleared("sp") + _itself(swapped)
            short = sources[0].startswith("#") and int(sources[0][1:], 0) > 7
            if self._is_narrow and (instruction.mnemonic not in ("adds", "subs") or short):
                return None
            sources = [self._destination, *sources] if len(sources) == 1 else sources
        if instruction.mnemonic == "muls" or instruction.target:
            return None
        return _itself(replace(instruction, operands=(spare, *sources)))

    def _wipes(self, needs: frozenset[str], room: Room, destination: str) -> Wipe | None:
        dead = [name for name in self._usable if name in room.dead]
        spare = destination if destination in dead else next(iter(dead), "")
        public = next((name for name in room.public if name in self._usable), "")
        ways = [cheapest(needs, [*self._choices(room, spare, public, destination)])]
        if spare and not public:
            first = _cleared(spare) + wipe(0, [DESTINATION] * (spare == destination))
            rest = cheapest(needs - first.clears, [*self._choices(room, spare, spare, destination)])
            ways.append(rest and first + rest)
        return min(filter(None, ways), key=cost, default=None) if needs else NOTHING

    def _choices(self, room: Room, spare: str, public: str, destination: str) -> Iterator[Wipe]:
        own = [DESTINATION] * (spare == destination)
        if spare and room.slots:
            yield wipe(2, (*_LOADING, *own), f"ldr {spare}, [sp, #{room.slots[0]}]")
        yield from self._with_flags(room, spare, public, own)
        yield from (
            self._narrow(spare, public, own, room) if self._is_narrow else self._wide(spare, public, own)
        )
        yield from (wipe(1, (PORT_A, RESULT), "add sp, #0"), _cleared("sp"))
        if destination and destination not in self._effects.reads:
            move = replace(Instruction.of(f"mov {destination}, sp"), condition=self._instruction.condition)
            yield Wipe(1, frozenset({DESTINATION, *(() if move.condition else (PORT_B, RESULT))}), (move,))
        if public:
            yield wipe(4, (*_LOADING, *self._below_stack()), f"push {{{public}}}", f"pop {{{public}}}")
            yield from self._store_first(public)

    def _narrow(self, spare: str, public: str, own: list[str], room: Room) -> Iterator[Wipe]:
        if spare:
            yield wipe(1, (PORT_A, RESULT, *own), f"add {spare}, sp, #0")
        if public and room.has_scratch:
            yield wipe(2, _STORING, f"str {public}, [sp]")
        if pushed := public or "lr" * ("lr" in room.public):
            yield wipe(3, (RESULT, *self._below_stack()), f"push {{{pushed}}}", "add sp, #4")

    def _wide(self, spare: str, public: str, own: list[str]) -> Iterator[Wipe]:
        if spare:
            yield wipe(1, (*_PORTS, RESULT, *own), f"mov.w {spare}, sp")
        if spare and public:
            yield wipe(1, (*_PORTS, RESULT, SHIFTER, *own), f"lsl.w {spare}, {public}, #1")
        if public:
            yield wipe(1, (*_PORTS, RESULT), f"orr.w {public}, {public}, {public}")
            yield wipe(2, (*_PORTS, RESULT, SHIFTER), *[f"ror.w {public}, {public}, #16"] * 2)
        yield wipe(1, self._below_stack(), f"str {public or 'sp'}, [sp, #-4]")

    def _with_flags(self, room: Room, spare: str, public: str, own: list[str]) -> Iterator[Wipe]:
        """These set flags, which must be dead. They clear the component if they set all that the instruction does."""
        choices: list[tuple[str, tuple[str, ...], str]] = []
        if public:
            choices.append(("NZCV", _PORTS, f"cmp {public}, {public}"))
            choices.append(("NZ", (*_PORTS, RESULT), f"ands {public}, {public}"))
            choices.append(("NZCV", (PORT_A, RESULT), f"adds {public}, #0"))
        if spare:
            choices.append(("NZ", (RESULT, *own), f"movs {spare}, #0"))
        if spare and public:
            choices.append(("NZCV", (*_PORTS, RESULT, *own), f"adds {spare}, {public}, {public}"))
            choices.append(("NZC", (PORT_B, RESULT, SHIFTER, *own), f"lsls {spare}, {public}, #1"))
        if not public:
            choices.append(("NZCV", _PORTS, "cmp sp, sp"))
        shifts = self._name in thumb.SHIFTS or len(self._instruction.operands) > 3
        changed = (self._effects.kills & thumb.FLAGS | set("C" * shifts)) & room.dead
        for flags, clears, text in choices:
            if room.dead.issuperset(flags):
                yield wipe(1, (*clears, *[FLAGS] * changed.issubset(flags)), text)

    def _below_stack(self) -> tuple[str, ...]:
        return (*_STORING, *[CELL] * (self._name == "push"))

    def _store_first(self, public: str) -> Iterator[Wipe]:
        """A public value goes to the same address. Of a word that is written in part, the rest still moves."""
        instruction = self._instruction
        if self._name == "stm":
            mnemonic, address = "str", f"[{instruction.operands[0].rstrip('!')}]"
        elif self._name in thumb.SINGLE_STORES:
            mnemonic, address = self._name, instruction.operands[1].rstrip("!")
        else:
            return
        if CELL in self._needs:  # then it is RAM, and no device
            store = replace(
                Instruction.of(f"{mnemonic} {public}, {address}"), condition=instruction.condition
            )
            whole = mnemonic == "str" and not instruction.condition
            clears = {CELL, *(STORE_BUS, SHARED_BUS) * whole, *[PORT_B] * (not has_index(instruction))}
            yield Wipe(2 if self._is_narrow else 1, frozenset(clears), (store,))
