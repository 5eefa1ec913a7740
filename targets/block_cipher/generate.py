"""Turns the table of a function into C: an array, or a bit-sliced circuit for the gates of gates.h."""

from collections.abc import Iterable, Sequence


def array(declaration: str, values: Iterable[int]) -> str:
    return f"static const {declaration} = {{{', '.join(map(hex, values))}}};\n"


def circuit(name: str, table: Sequence[int], output_bits: int) -> str:
    """Return a macro `name(out, in)` over distinct arrays of wires, where wire i is the bit of value 2^i.

    Each output is split as f = g ^ (x & h) on its highest input x, and equal parts are built once. Neither g
    nor h involves x, so the operands of every AND have independent masks in a masked build.
    """
    size = len(table)
    ones = (1 << size) - 1
    inputs = [_truth_table(range(size), bit) for bit in range(size.bit_length() - 1)]
    wires = {function: f"(in)[{bit}]" for bit, function in enumerate(inputs)}
    gates: list[str] = []

    def gate(kind: str, *operands: str) -> str:
        output = f"w[{len(gates)}]"
        gates.append(f"{kind}({output}, {', '.join(operands)})")
        return output

    def build(function: int) -> str:
        if function not in wires:
            wires[function] = split(function)
        return wires[function]

    def split(function: int) -> str:
        if function & 1:
            return gate("NOT", build(function ^ ones))
        for bit, x in reversed(list(enumerate(inputs))):
            low, high = function & ~x, function & x
            rest, factor = low | low << (1 << bit), low ^ high >> (1 << bit)
            factor |= factor << (1 << bit)
            if factor and rest:
                return gate("XOR", build(rest), build(x & factor))
            if factor & 1:
                return gate("AND_NOT", wires[x], build(factor ^ ones))
            if factor:
                return gate("AND", wires[x], build(factor))
        raise ValueError(f"{name} has a constant output")

    outputs = [f"(out)[{bit}] = {build(_truth_table(table, bit))};" for bit in range(output_bits)]
    return " \\\n    ".join(
        [f"#define {name}(out, in) do {{", f"wire w[{len(gates)}];", *gates, *outputs, "} while (0)\n"]
    )


def _truth_table(table: Iterable[int], bit: int) -> int:
    return sum((int(value) >> bit & 1) << index for index, value in enumerate(table))
