"""Turns the graph of a run's values into formulas for Z3."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import z3

from leakbench.captures.benches.inspection import Followed

Formula = Any  # Z3 has no type annotations
# Z3 counts its own steps, so that an answer does not depend on the machine.
_EFFORT = 2_000_000
_MOST_PRODUCTS = 10  # each becomes thousands of gates before Z3 starts to count


class Formulas:
    """The values of some nodes, as words of 32 bits. Each unknown is free, so there is no value that they lack.

    `bytes` has the unknown of each input byte, by its input and place, and `lengths` those of ad and data.
    What Z3 finds depends on all that its context has seen, so each search has its own.
    """

    def __init__(
        self,
        context: z3.Context,
        followed: Followed,
        roots: Sequence[int],
        limit: int,
        *,
        lengths_vary: bool = False,
    ) -> None:
        self.context = context
        self.bytes: dict[tuple[str, int], Formula] = {}
        self.given: dict[tuple[str, int], int] = {}  # their values in the run
        self.lengths = {name: z3.BitVec(name, 32, self.context) for name in ("ad", "data")}
        self.opaque: list[tuple[Formula, int]] = []  # what was not gone into, with its value in the run
        self._words: dict[int, Formula] = {}
        length_names = [*followed.roles.lengths.values(), *followed.roles.stored_lengths.values()]
        nodes = followed.flow.slice(roots, limit, lengths_vary=lengths_vary)
        products = [
            place for place, row in enumerate(reversed(nodes)) if row[1].startswith(("Multiply", "Divide"))
        ]
        if len(products) > _MOST_PRODUCTS:
            nodes = followed.flow.slice(roots, products[_MOST_PRODUCTS], lengths_vary=lengths_vary)
        for node, name, terms, value, unknown in nodes:
            if not unknown and not lengths_vary:
                word = self.constant(value)
            elif name == "Length":
                word = self.lengths[length_names[terms[0][1]]]
            elif name == "Input":
                place = _input_at(followed, terms[0][1])
                self.bytes[place], self.given[place] = z3.BitVec(f"{place[0]}{place[1]}", 8, context), value
                word = z3.ZeroExt(24, self.bytes[place])
            elif name == "Opaque":
                word = z3.BitVec(f"node{node}", 32, self.context)
                word = word if lengths_vary else word & unknown | value & ~unknown
                self.opaque.append((word, value))
            else:
                inputs = (self._words[term] if term else self.constant(number) for term, number in terms)
                word = operations()[name](*inputs)
            self._words[node] = word

    def __getitem__(self, node: int) -> Formula:
        return self._words[node]

    def constant(self, value: int) -> Formula:
        return z3.BitVecVal(value, 32, self.context)

    def solver(self, effort: int = _EFFORT) -> Formula:
        solver = z3.SolverFor("QF_BV", ctx=self.context)
        solver.set(rlimit=effort)
        return solver


def _input_at(followed: Followed, address: int) -> tuple[str, int]:
    inputs = followed.roles.inputs
    return next((name, address - start) for name, (start, stop) in inputs if start <= address < stop)


def satisfy(solver: Formula, wishes: Sequence[Formula]) -> Formula | None:
    """Return a model that meets as many wishes as it can, the earlier ones first, or None if there is none."""
    flags = [z3.Bool(f"wish{number}", solver.ctx) for number in range(len(wishes))]
    solver.push()
    solver.add([z3.Implies(flag, wish) for flag, wish in zip(flags, wishes, strict=True)])
    while (answer := solver.check(*flags)) == z3.unsat:
        core = {flag.get_id() for flag in solver.unsat_core()}
        if not core:
            break
        del flags[max(place for place, flag in enumerate(flags) if flag.get_id() in core)]
    model = solver.model() if answer == z3.sat else None
    solver.pop()
    return model


def is_impossible(solver: Formula, *claims: Formula) -> bool:
    """Giving up is no proof."""
    return bool(solver.check(*claims) == z3.unsat)


def value_in(model: Formula, word: Formula) -> int:
    return int(model.eval(word, model_completion=True).as_long())


@cache
def operations() -> dict[str, Callable[[Formula, Formula, Formula], Formula]]:
    """Return the engine's word operations. In Z3, `>>` and `<` are signed."""

    def mask(condition: Formula) -> Formula:
        return z3.If(condition, z3.BitVecVal(-1, 32, condition.ctx), 0)

    def high(extend: Callable[[int, Formula], Formula], a: Formula, b: Formula) -> Formula:
        return z3.Extract(63, 32, extend(32, a) * extend(32, b))

    def part(a: Formula, b: Formula, bits: int) -> Formula:
        return z3.Extract(bits - 1, 0, z3.LShR(a, (b & 3) * 8))

    def with_part(a: Formula, b: Formula, c: Formula, ones: int) -> Formula:
        return a & ~(ones << (b & 3) * 8) | (c & ones) << (b & 3) * 8

    def leading_zeros(a: Formula) -> Formula:
        count = z3.BitVecVal(32, 32, a.ctx)
        for bit in range(32):
            count = z3.If(z3.Extract(bit, bit, a) == 1, 31 - bit, count)
        return count

    return {
        "Second": lambda a, b, c: b,
        "Add": lambda a, b, c: a + b,
        "Subtract": lambda a, b, c: a - b,
        "SubtractFrom": lambda a, b, c: b - a,
        "AddWithCarry": lambda a, b, c: a + b + z3.LShR(c, 31),
        "Multiply": lambda a, b, c: a * b,
        "MultiplyHigh": lambda a, b, c: high(z3.ZeroExt, a, b),
        "MultiplyHighSigned": lambda a, b, c: high(z3.SignExt, a, b),
        "Divide": lambda a, b, c: z3.If(b == 0, 0, z3.UDiv(a, b)),
        "DivideSigned": lambda a, b, c: z3.If(b == 0, 0, a / b),
        "LeadingZeros": lambda a, b, c: leading_zeros(a),
        "And": lambda a, b, c: a & b,
        "AndNot": lambda a, b, c: a & ~b,
        "Or": lambda a, b, c: a | b,
        "OrNot": lambda a, b, c: a | ~b,
        "Xor": lambda a, b, c: a ^ b,
        "Select": lambda a, b, c: a & b | c & ~b,
        "Minimum": lambda a, b, c: z3.If(z3.ULT(a, b), a, b),
        "ShiftLeft": lambda a, b, c: a << b,
        "ShiftRight": lambda a, b, c: z3.LShR(a, b),
        "ShiftRightSigned": lambda a, b, c: a >> b,
        "RotateRight": lambda a, b, c: z3.LShR(a, b & 31) | a << (-b & 31),
        "Funnel": lambda a, b, c: z3.LShR(a, b & 31) | c << (-b & 31),
        "SwapBytes": lambda a, b, c: z3.Concat([z3.Extract(low + 7, low, a) for low in (0, 8, 16, 24)]),
        "AddCarry": lambda a, b, c: a & b | (a | b) & ~c,
        "AddOverflow": lambda a, b, c: (a ^ c) & (b ^ c),
        "SubtractCarry": lambda a, b, c: a & ~b | (a | ~b) & ~c,
        "SubtractOverflow": lambda a, b, c: (a ^ b) & (a ^ c),
        "Equal": lambda a, b, c: mask(a == b),
        "Less": lambda a, b, c: mask(a < b),
        "Below": lambda a, b, c: mask(z3.ULT(a, b)),
        "SameSign": lambda a, b, c: mask(a ^ b >= 0),
        "Higher": lambda a, b, c: mask(z3.And(a < 0, b != 0)),
        "Greater": lambda a, b, c: mask(z3.And(a ^ b >= 0, c != 0)),
        "Byte": lambda a, b, c: z3.ZeroExt(24, part(a, b, 8)),
        "SignedByte": lambda a, b, c: z3.SignExt(24, part(a, b, 8)),
        "Half": lambda a, b, c: z3.ZeroExt(16, part(a, b, 16)),
        "SignedHalf": lambda a, b, c: z3.SignExt(16, part(a, b, 16)),
        "WithByte": lambda a, b, c: with_part(a, b, c, 0xFF),
        "WithHalf": lambda a, b, c: with_part(a, b, c, 0xFFFF),
    }
