"""Cycle counts from the literature, which our cores must not exceed."""

# Cycles for a forkcipher call, to encrypt and to decrypt: Andreeva et al., "New Results and Insights on ForkAE", 2020.
# ForkSkinny-128-192 has the rounds of 128-256.
_FORKSKINNY = {
    "restart": {"64-192": (2218,), "128-256": (2638,), "128-288": (3058,)},
    "retrace": {"64-192": (2328, 2770), "128-256": (2748, 3298), "128-288": (3168, 3826)},
    "forkreg": {"64-192": (1362, 2770), "128-256": (1614, 3298), "128-288": (1866, 3168)},
}

# Cycles for a block, high-speed and lightweight: Farahmand et al., "Improved Lightweight Implementations of CAESAR
# Authenticated Ciphers", 2018. ACORN's are for 128 bits, and Ascon-AEAD128 has the rate and rounds of Ascon-128a.
_CAESAR = {
    "acorn-128": (4, 16),
    "norx32-4-1": (4, 12),
    "cloc-aes": (23, 190),
    "silc-aes": (23, 182),
    "silc-led": (98, 490),
    "ascon-128": (7, 228),
    "ascon-128a": (9, 304),
    "ascon-aead128": (9, 304),
    "ketje-sr": (1, 160),
}

# A 32-bit bus needs 12 cycles to move a NORX block, and the lightweight figure leaves none for the permutation.
OUT_OF_REACH = ("norx32-4-1:high-speed", "norx32-4-1:lightweight")


def published_cycles(target, direction):
    """Return the published cycles for a block, or None."""
    cipher, strategy = target.split(":")
    if cipher in _CAESAR:
        return _CAESAR[cipher][strategy == "lightweight"]
    if strategy in _FORKSKINNY:
        primitive = cipher.partition("forkskinny-")[2].replace("128-192", "128-256")
        return _FORKSKINNY[strategy][primitive][direction == "decrypt"]
    return None
