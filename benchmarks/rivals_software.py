"""Prints the cost of encryption for ForkAE and its rivals on the simulated Cortex-M0 and M3."""

import leakbench

SKINNY_CIPHERS = ("paef-forkskinny-128-288", "romulus-n", "romulus-n1", "skinny-aead-m1", "skinny-aead-m5")
TARGETS = [
    *(
        f"{cipher}:{strategy}"
        for strategy in ("portable", "fixsliced", "bytetable")
        for cipher in SKINNY_CIPHERS
    ),
    "ascon-128:portable",
    "ascon-aead128:portable",
]
BOARDS = ("stm32f0", "stm32f1")
LENGTHS = (16, 64, 512)

if __name__ == "__main__":
    print(f"Simulated cycles for messages of {' / '.join(map(str, LENGTHS))} bytes, no AD, no wait states\n")
    print(f"| Target | {' | '.join(BOARDS)} |\n" + "|---" * (1 + len(BOARDS)) + "|")
    for target in TARGETS:
        curves = (leakbench.cost(target, board=board, lengths=LENGTHS).encrypt.by_length for board in BOARDS)
        cells = (" / ".join(f"{point.cycles:,.0f}" for point in curve) for curve in curves)
        print(f"| `{target}` | {' | '.join(cells)} |", flush=True)
